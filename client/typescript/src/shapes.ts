/** Shapes, and batches of them placed in the world. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import {
  type Column,
  type Ids,
  type Row,
  bytesOf,
  flatten,
  fromVector,
  oneRow,
  packFloats,
  packIds,
  toIndices,
  toVector,
  unpackFloats,
  unpackUints,
} from "./columns.js";
import { InvalidArgument } from "./errors.js";
import { checkObject, checkOptions } from "./options.js";
import type * as pb from "./proto.js";

/** A ball about the origin. */
export class Sphere {
  readonly kind = "sphere";
  constructor(readonly radius: number) {}
}

/** A box about the origin. One number makes a cube. */
export class Box {
  readonly kind = "box";
  constructor(readonly halfExtents: number | Row) {}
}

/** All points within `radius` of the segment from (0, -halfLength, 0) to (0, halfLength, 0). */
export class Capsule {
  readonly kind = "capsule";
  constructor(
    readonly radius: number,
    readonly halfLength: number,
  ) {}
}

/** The convex hull of points that do not lie in one plane. */
export class Hull {
  readonly kind = "hull";
  constructor(readonly points: Column) {}
}

export interface CompoundPart {
  shape: Shape;
  position?: Row;
  /** A quaternion x, y, z, w. */
  rotation?: Row;
}

/** Several shapes fixed together. */
export class Compound {
  readonly kind = "compound";
  constructor(readonly parts: readonly CompoundPart[]) {}
}

/** The solid half-space behind a plane through the origin. For static bodies only. */
export class Plane {
  readonly kind = "plane";
  constructor(readonly normal: Row) {}
}

/** A surface of any form, met from both sides. For static and kinematic bodies only. */
export class TriangleMesh {
  readonly kind = "triangleMesh";
  readonly vertices: Float32Array;
  /** Three indices into the vertices for each triangle. */
  readonly triangles: Uint32Array;

  /** Arrays that have the fields' types already are kept, not copied. */
  constructor(vertices: Column, triangles: Column) {
    this.vertices =
      vertices instanceof Float32Array
        ? vertices
        : new Float32Array(flatten("vertices", vertices, 3));
    this.triangles =
      triangles instanceof Uint32Array ? triangles : toIndices("triangles", triangles, 3);
  }
}

export type Shape = Sphere | Box | Capsule | Hull | Compound | Plane | TriangleMesh;

/** Shapes placed in the world. `shape` may be ids from `registerShapes`, one for each row. */
export type Batch =
  | { points: Column }
  | { centers: Column; radii: Column }
  | { centers: Column; halfExtents: Column; rotations?: Column }
  | { a: Column; b: Column; radii: Column }
  | { shape: Shape | Ids; positions: Column; rotations?: Column };

export function encodeShape(shape: Shape): MessageInitShape<typeof pb.ShapeSchema> {
  switch (shape.kind) {
    case "sphere":
      return { kind: { case: "sphere", value: { radius: shape.radius } } };
    case "box":
      return {
        kind: { case: "box", value: { halfExtents: toVector("halfExtents", shape.halfExtents) } },
      };
    case "capsule":
      return {
        kind: { case: "capsule", value: { radius: shape.radius, halfLength: shape.halfLength } },
      };
    case "hull":
      return { kind: { case: "hull", value: { points: packFloats("points", shape.points, 3) } } };
    case "plane":
      return { kind: { case: "plane", value: { normal: toVector("normal", shape.normal) } } };
    case "triangleMesh": {
      const vertices = packFloats("vertices", shape.vertices, 3);
      const triangles = {
        packed: bytesOf(new Uint32Array(flatten("triangles", shape.triangles, 3))),
      };
      return { kind: { case: "triangleMesh", value: { vertices, triangles } } };
    }
    case "compound": {
      for (const part of shape.parts) checkOptions(part, "shape", "position", "rotation");
      const parts = shape.parts.map((part) => ({
        shape: encodeShape(part.shape),
        position: toVector("position", part.position),
        rotation: part.rotation ? oneRow("rotation", part.rotation, 4) : [],
      }));
      return { kind: { case: "compound", value: { parts } } };
    }
    default:
      throw new InvalidArgument(
        "shape is not a Sphere, Box, Capsule, Hull, Compound, Plane or TriangleMesh of this package",
      );
  }
}

/** A kind of shape that this version does not know becomes an empty compound. */
export function decodeShape(shape: pb.Shape | undefined): Shape {
  const kind = shape?.kind;
  switch (kind?.case) {
    case "sphere":
      return new Sphere(kind.value.radius);
    case "box":
      return new Box(fromVector(kind.value.halfExtents));
    case "capsule":
      return new Capsule(kind.value.radius, kind.value.halfLength);
    case "hull":
      return new Hull(unpackFloats(kind.value.points));
    case "plane":
      return new Plane(fromVector(kind.value.normal));
    case "triangleMesh":
      return new TriangleMesh(unpackFloats(kind.value.vertices), unpackUints(kind.value.triangles));
    case "compound":
      return new Compound(
        kind.value.parts.map((part) => ({
          shape: decodeShape(part.shape),
          position: fromVector(part.position),
          rotation: part.rotation.length > 0 ? part.rotation : undefined,
        })),
      );
    default:
      return new Compound([]);
  }
}

type BatchMessage = MessageInitShape<typeof pb.ShapeBatchSchema>;

export function encodeBatch(batch: Batch): BatchMessage {
  checkObject("a batch of shapes", batch);
  if ("points" in batch) {
    checkOptions(batch, "points");
    return {
      kind: { case: "points", value: { positions: packFloats("points", batch.points, 3) } },
    };
  }
  if ("a" in batch) {
    checkOptions(batch, "a", "b", "radii");
    const value = {
      a: packFloats("a", batch.a, 3),
      b: packFloats("b", batch.b, 3),
      radii: packFloats("radii", batch.radii),
    };
    return { kind: { case: "capsules", value } };
  }
  if ("radii" in batch) {
    checkOptions(batch, "centers", "radii");
    const value = {
      centers: packFloats("centers", batch.centers, 3),
      radii: packFloats("radii", batch.radii),
    };
    return { kind: { case: "spheres", value } };
  }
  const rotations = packFloats("rotations", batch.rotations, 4);
  if ("halfExtents" in batch) {
    checkOptions(batch, "centers", "halfExtents", "rotations");
    const value = {
      centers: packFloats("centers", batch.centers, 3),
      halfExtents: packFloats("halfExtents", batch.halfExtents, 3),
      rotations,
    };
    return { kind: { case: "boxes", value } };
  }
  if (!("shape" in batch)) {
    throw new InvalidArgument("a batch needs one of points, radii, halfExtents and shape");
  }
  checkOptions(batch, "shape", "positions", "rotations");
  const { shape } = batch;
  const source =
    typeof shape === "number" || "length" in shape
      ? { case: "shapeIds" as const, value: packIds("shape", shape) }
      : { case: "shape" as const, value: encodeShape(shape) };
  const positions = packFloats("positions", batch.positions, 3);
  return { kind: { case: "instances", value: { source, positions, rotations } } };
}

export function encodeBatches(batches: Batch | readonly Batch[]): BatchMessage[] {
  return [batches].flat().map(encodeBatch);
}
