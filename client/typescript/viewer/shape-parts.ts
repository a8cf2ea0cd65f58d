/** Draws shapes as instances of shared geometries. */
import {
  Box3,
  BoxGeometry,
  BufferAttribute,
  BufferGeometry,
  CapsuleGeometry,
  CircleGeometry,
  DoubleSide,
  Group,
  Matrix4,
  MeshStandardMaterial,
  Quaternion,
  Sphere,
  SphereGeometry,
  Vector3,
} from "three";
import { ConvexGeometry } from "three/addons/geometries/ConvexGeometry.js";

import { type Row, flatten, oneRow } from "../src/columns.js";
import type { Shape, TriangleMesh } from "../src/index.js";
import { UNIT_SCALE } from "../src/three/placement.js";
import { Instances } from "./instances.js";

const SOLID = new MeshStandardMaterial({ roughness: 0.38 });
/** A triangle mesh has no normals, and is met from both sides. */
const SHEET = new MeshStandardMaterial({ roughness: 0.7, flatShading: true, side: DoubleSide });

export interface Part {
  instances: Instances;
  partToBody: Matrix4;
  /** A plane has no size of its own, and is drawn as wide as the scene. */
  isPlane: boolean;
  isRound: boolean;
}

function vector(row: number | Row): Vector3 {
  return new Vector3().fromArray(oneRow("vector", row, 3));
}

function hullGeometry(points: ArrayLike<number>): BufferGeometry {
  return new ConvexGeometry(
    Array.from({ length: points.length / 3 }, (_, index) =>
      new Vector3().fromArray(points, 3 * index),
    ),
  );
}

function meshGeometry({ vertices, triangles }: TriangleMesh): BufferGeometry {
  return new BufferGeometry()
    .setAttribute("position", new BufferAttribute(vertices, 3))
    .setIndex(new BufferAttribute(triangles, 1));
}

/** Around the parts, in the world. */
export function boundsOf(parts: readonly Part[], bodyToWorld: Matrix4): Box3 {
  const bounds = new Box3();
  for (const { instances, partToBody, isRound } of parts) {
    const partToWorld = bodyToWorld.clone().multiply(partToBody);
    // The box around a ball's own box would swell and shrink as it rolls.
    bounds.union(
      isRound
        ? new Sphere(new Vector3(), 1).applyMatrix4(partToWorld).getBoundingBox(new Box3())
        : instances.bounds.clone().applyMatrix4(partToWorld),
    );
  }
  return bounds;
}

/** Shapes that differ only in size share a geometry, which is found by a key. */
export class ShapeParts extends Group {
  private readonly instances = new Map<string | Shape, Instances>();
  private parts = new Map<Shape, Part[]>();

  /** Has parts for these shapes, and for no others. */
  keep(shapes: readonly Shape[]): void {
    const before = this.parts;
    this.parts = new Map(
      Array.from(new Set(shapes), (shape) => [shape, before.get(shape) ?? this.build(shape)]),
    );
    const used = new Set([...this.parts.values()].flat().map(({ instances }) => instances));
    for (const [key, instances] of this.instances) {
      if (used.has(instances)) continue;
      instances.release();
      this.instances.delete(key);
    }
  }

  of(shape: Shape): Part[] {
    return this.parts.get(shape) ?? [];
  }

  begin(): void {
    for (const instances of this.instances.values()) instances.begin();
  }

  private part(key: string | Shape, geometry: () => BufferGeometry, scale = UNIT_SCALE): Part {
    const isPlane = key === "plane";
    const look = { castShadow: !isPlane, receiveShadow: true };
    const material = typeof key === "string" ? SOLID : SHEET;
    const instances = this.instances.get(key) ?? new Instances(geometry(), material, look);
    this.instances.set(key, instances);
    if (!instances.parent) this.add(instances);
    return {
      instances,
      partToBody: new Matrix4().scale(scale),
      isPlane,
      isRound: key === "sphere",
    };
  }

  private build(shape: Shape): Part[] {
    switch (shape.kind) {
      case "sphere":
        return [this.part("sphere", () => new SphereGeometry(1, 28, 18), vector(shape.radius))];
      case "box":
        return [this.part("box", () => new BoxGeometry(2, 2, 2), vector(shape.halfExtents))];
      case "capsule": {
        const length = ((2 * shape.halfLength) / shape.radius).toPrecision(3);
        const geometry = (): BufferGeometry => new CapsuleGeometry(1, Number(length), 8, 20);
        return [this.part(`capsule ${length}`, geometry, vector(shape.radius))];
      }
      case "hull": {
        const points = flatten("points", shape.points, 3);
        return [this.part(`hull ${Array.from(points).join()}`, () => hullGeometry(points))];
      }
      case "triangleMesh":
        return [this.part(shape, () => meshGeometry(shape))];
      case "plane": {
        const part = this.part("plane", () => new CircleGeometry(1, 96));
        const normal = vector(shape.normal).normalize();
        part.partToBody.makeRotationFromQuaternion(
          new Quaternion().setFromUnitVectors(new Vector3(0, 0, 1), normal),
        );
        return [part];
      }
      case "compound":
        return shape.parts.flatMap(
          ({ shape: child, position = [0, 0, 0], rotation = [0, 0, 0, 1] }) => {
            const turn = new Quaternion().fromArray(oneRow("rotation", rotation, 4));
            const childToBody = new Matrix4().compose(vector(position), turn, UNIT_SCALE);
            const parts = this.build(child);
            for (const { partToBody } of parts) partToBody.premultiply(childToBody);
            return parts;
          },
        );
    }
  }
}
