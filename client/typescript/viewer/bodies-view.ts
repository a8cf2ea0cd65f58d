import {
  BoxGeometry,
  type BufferGeometry,
  CapsuleGeometry,
  CircleGeometry,
  Color,
  Group,
  Matrix4,
  MeshStandardMaterial,
  Quaternion,
  SphereGeometry,
  Vector3,
} from "three";
import { ConvexGeometry } from "three/addons/geometries/ConvexGeometry.js";

import { type Row, flatten, oneRow } from "../src/columns.js";
import { BodyKind, type Shape, type WatchUpdate } from "../src/index.js";
import type { Pose } from "../src/three/placement.js";
import { type Poses, Timeline } from "../src/three/timeline.js";
import { Instances } from "./instances.js";
import type { Stage } from "./stage.js";

/** By id, so that every viewer shows a body in the same colour. */
const DYNAMIC_COLORS = [0xff7a3d, 0xffc93c, 0x3d8bff, 0xf0476b, 0x2fc48d, 0xa071ff].map(
  (hex) => new Color(hex),
);
const KINEMATIC_COLOR = new Color(0xe6ebf5);
const STATIC_COLOR = new Color(0x77829a);
const SLEEP_COLOR = new Color(0x8b909b);
const UNIT_SCALE = new Vector3(1, 1, 1);

interface Part {
  instances: Instances;
  partToBody: Matrix4;
  /** A plane has no size of its own, and is drawn as wide as the scene. */
  isPlane: boolean;
}

interface Body {
  parts: Part[];
  kind: BodyKind;
  asleep: boolean;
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

function sameNumbers(a: ArrayLike<number>, b: ArrayLike<number>): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

/** A session's bodies, gliding between the states that the server sends. */
export class BodiesView extends Group {
  /** The body that the camera is in. */
  hiddenId: number | undefined;

  private readonly material = new MeshStandardMaterial({ roughness: 0.38 });
  private instances = new Map<string, Instances>();
  private bodies = new Map<number, Body>();
  private timeline = new Timeline();
  private poses: Poses | undefined;
  private latest: WatchUpdate | undefined;
  private greySleepers = false;
  /** When the states last differed, in simulated time. A world at rest is not drawn again. */
  private changedAt: number | undefined;

  constructor(private readonly stage: Stage) {
    super();
  }

  receive(update: WatchUpdate): void {
    const { latest } = this;
    const columns = ["positions", "rotations", "asleep"] as const;
    if (
      update.shapes ||
      !latest ||
      columns.some((name) => !sameNumbers(update[name], latest[name]))
    ) {
      this.changedAt = update.time;
    }
    if (update.shapes && update.kinds) this.setShapes(update.ids, update.shapes, update.kinds);
    update.ids.forEach((id, row) => {
      const body = this.bodies.get(id);
      if (body) body.asleep = update.asleep[row] === 1;
    });
    this.latest = update;
    this.timeline.push(update);
  }

  advance(seconds: number): void {
    const poses = this.timeline.advance(seconds);
    if (!poses) return;
    this.poses = poses;
    if (this.changedAt === undefined) return;
    this.arrange();
    if (poses.time >= this.changedAt) this.changedAt = undefined;
  }

  drawnPose(id: number): Pose | undefined {
    const row = this.poses?.ids.indexOf(id) ?? -1;
    if (!this.poses || row < 0) return undefined;
    return {
      position: new Vector3().fromArray(this.poses.positions, 3 * row),
      rotation: new Quaternion().fromArray(this.poses.rotations, 4 * row),
    };
  }

  setLook(greySleepers: boolean): void {
    this.greySleepers = greySleepers;
    this.arrange();
  }

  reset(): void {
    this.setShapes(new Float64Array(), [], new Uint32Array());
    this.hiddenId = undefined;
    this.timeline = new Timeline();
    this.poses = undefined;
    this.latest = undefined;
  }

  private setShapes(ids: Float64Array, shapes: Shape[], kinds: Uint32Array): void {
    const unused = this.instances;
    this.instances = new Map();
    const instancesOf = (key: string, geometry: () => BufferGeometry): Instances => {
      const look = { castShadow: key !== "plane", receiveShadow: true };
      const instances =
        this.instances.get(key) ??
        unused.get(key) ??
        new Instances(geometry(), this.material, look);
      unused.delete(key);
      this.instances.set(key, instances);
      if (!instances.parent) this.add(instances);
      return instances;
    };
    const parts = new Map(
      Array.from(new Set(shapes), (shape) => [shape, partsOf(shape, instancesOf)]),
    );
    this.bodies = new Map(
      shapes.map((shape, row) => [
        ids[row],
        { parts: parts.get(shape) ?? [], kind: kinds[row], asleep: false },
      ]),
    );
    for (const instances of unused.values()) instances.release();
  }

  private colorOf(id: number, { kind, asleep }: Body): Color {
    if (kind === BodyKind.STATIC) return STATIC_COLOR;
    if (kind === BodyKind.KINEMATIC) return KINEMATIC_COLOR;
    return asleep && this.greySleepers ? SLEEP_COLOR : DYNAMIC_COLORS[id % DYNAMIC_COLORS.length];
  }

  private arrange(): void {
    for (const instances of this.instances.values()) instances.begin();
    this.stage.redraw();
    if (!this.poses) return;
    const { ids, positions, rotations } = this.poses;
    const { center, radius } = this.stage.extent;
    const [position, rotation, bodyToWorld, partToWorld] = [
      new Vector3(),
      new Quaternion(),
      new Matrix4(),
      new Matrix4(),
    ];
    ids.forEach((id, row) => {
      const body = this.bodies.get(id);
      if (!body || id === this.hiddenId) return;
      bodyToWorld.compose(
        position.fromArray(positions, 3 * row),
        rotation.fromArray(rotations, 4 * row),
        UNIT_SCALE,
      );
      for (const part of body.parts) {
        partToWorld.multiplyMatrices(bodyToWorld, part.partToBody);
        if (part.isPlane)
          partToWorld.scale(new Vector3().setScalar(position.distanceTo(center) + 2 * radius));
        part.instances.place(partToWorld, this.colorOf(id, body));
      }
    });
  }
}

/** Shapes that differ only in size share a geometry, which `instancesOf` finds by its key. */
function partsOf(
  shape: Shape,
  instancesOf: (key: string, geometry: () => BufferGeometry) => Instances,
): Part[] {
  const part = (key: string, geometry: () => BufferGeometry, scale = UNIT_SCALE): Part[] => [
    {
      instances: instancesOf(key, geometry),
      partToBody: new Matrix4().scale(scale),
      isPlane: false,
    },
  ];
  switch (shape.kind) {
    case "sphere":
      return part("sphere", () => new SphereGeometry(1, 28, 18), vector(shape.radius));
    case "box":
      return part("box", () => new BoxGeometry(2, 2, 2), vector(shape.halfExtents));
    case "capsule": {
      const length = ((2 * shape.halfLength) / shape.radius).toPrecision(3);
      return part(
        `capsule ${length}`,
        () => new CapsuleGeometry(1, Number(length), 8, 20),
        vector(shape.radius),
      );
    }
    case "hull": {
      const points = flatten("points", shape.points, 3);
      return part(`hull ${Array.from(points).join()}`, () => hullGeometry(points));
    }
    case "plane": {
      const turn = new Quaternion().setFromUnitVectors(
        new Vector3(0, 0, 1),
        vector(shape.normal).normalize(),
      );
      const instances = instancesOf("plane", () => new CircleGeometry(1, 96));
      return [
        { instances, partToBody: new Matrix4().makeRotationFromQuaternion(turn), isPlane: true },
      ];
    }
    case "compound":
      return shape.parts.flatMap(
        ({ shape: child, position = [0, 0, 0], rotation = [0, 0, 0, 1] }) => {
          const turn = new Quaternion().fromArray(oneRow("rotation", rotation, 4));
          const childToBody = new Matrix4().compose(vector(position), turn, UNIT_SCALE);
          const parts = partsOf(child, instancesOf);
          for (const { partToBody } of parts) partToBody.premultiply(childToBody);
          return parts;
        },
      );
  }
}
