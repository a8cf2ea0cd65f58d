/**
 * Finds the convex shape of a geometry. It judges by the vertices, because a geometry's
 * `parameters` go stale once it is translated, rotated or scaled.
 */
import { Box3, type BufferGeometry, Line3, type Matrix4, Quaternion, Vector3 } from "three";

import { InvalidArgument } from "../errors.js";
import { Box, Capsule, Compound, Hull, type Shape, Sphere } from "../shapes.js";
import { trianglesOf } from "./fitting/triangles.js";

/** "auto" takes a sphere, box or capsule where the mesh is exactly one, and otherwise its hull. */
export type ConvexKind = "auto" | "sphere" | "box" | "capsule" | "hull";

/** Lengths agree when they differ by less than this share of the mesh's diagonal. */
export const RELATIVE_TOLERANCE = 1e-4;
/** A flat mesh becomes a slab whose thickness is this share of its diagonal. */
const SLAB_THICKNESS = 2e-3;
const Y_AXIS = new Vector3(0, 1, 0);

/** The vertices of a mesh in its body's frame. */
class Cloud {
  readonly points: Vector3[];
  readonly bounds: Box3;
  readonly center: Vector3;
  readonly size: Vector3;
  readonly tolerance: number;

  constructor(
    readonly geometry: BufferGeometry,
    objectToBody: Matrix4,
  ) {
    const { vertices } = trianglesOf(geometry, objectToBody);
    const count = vertices.length / 3;
    this.points = Array.from({ length: count }, (_, index) =>
      new Vector3().fromArray(vertices, 3 * index),
    );
    this.bounds = new Box3().setFromPoints(this.points);
    this.center = this.bounds.getCenter(new Vector3());
    this.size = this.bounds.getSize(new Vector3());
    this.tolerance = RELATIVE_TOLERANCE * this.size.length();
    if (!(this.tolerance > 0 && Number.isFinite(this.tolerance))) {
      throw new InvalidArgument(
        `the mesh has ${count} vertices and a diagonal of ${this.size.length()}; expected a finite size above 0`,
      );
    }
  }

  /** The greatest value of `measure` over the vertices. */
  max(measure: (point: Vector3) => number): number {
    return this.points.reduce((most, point) => Math.max(most, measure(point)), -Infinity);
  }

  farthest(measure: (point: Vector3) => number): Vector3 {
    return this.points.reduce((best, point) => (measure(point) > measure(best) ? point : best));
  }

  /** `shape`, moved and turned within the body unless it already lies right. */
  placed(shape: Shape, position: Vector3, axis = Y_AXIS): Shape {
    if (position.length() <= this.tolerance && Math.hypot(axis.x, axis.z) < RELATIVE_TOLERANCE)
      return shape;
    return new Compound([
      { shape, position, rotation: new Quaternion().setFromUnitVectors(Y_AXIS, axis) },
    ]);
  }
}

function distanceTo(line: Line3, clamped: boolean): (point: Vector3) => number {
  const nearest = new Vector3();
  return (point) => line.closestPointToPoint(point, clamped, nearest).distanceTo(point);
}

function fitSphere(cloud: Cloud, center = cloud.center): Shape {
  return cloud.placed(new Sphere(cloud.max((point) => point.distanceTo(center))), center);
}

function fitBox(cloud: Cloud): Shape {
  const thinnest = SLAB_THICKNESS * cloud.size.length();
  const halfExtents = cloud.size
    .toArray()
    .map((size) => (size > cloud.tolerance ? size : thinnest) / 2);
  return cloud.placed(new Box(halfExtents), cloud.center);
}

/** The capsule whose tips are the ends of `spine`, as wide as the mesh. */
function capsuleAlong(cloud: Cloud, spine: Line3): { shape: Shape; exact: boolean } {
  const radius = cloud.max(distanceTo(spine, false));
  const halfLength = spine.distance() / 2 - radius;
  const center = spine.getCenter(new Vector3());
  if (halfLength <= cloud.tolerance)
    return { shape: cloud.placed(new Sphere(radius), center), exact: false };
  const axis = spine.delta(new Vector3()).normalize();
  const [a, b] = [-halfLength, halfLength].map((along) =>
    center.clone().addScaledVector(axis, along),
  );
  const distance = distanceTo(new Line3(a, b), true);
  return {
    shape: cloud.placed(new Capsule(radius, halfLength), center, axis),
    exact: cloud.max((point) => Math.abs(distance(point) - radius)) <= cloud.tolerance,
  };
}

/** Along the longest side of the mesh's bounds. */
function fitCapsule(cloud: Cloud): Shape {
  const sides = cloud.size.toArray();
  const longest = Math.max(...sides);
  const half = new Vector3().setComponent(sides.indexOf(longest), longest / 2);
  return capsuleAlong(
    cloud,
    new Line3(cloud.center.clone().sub(half), cloud.center.clone().add(half)),
  ).shape;
}

/** The normal of the plane that holds every vertex, if there is one. */
function flatNormal(cloud: Cloud): Vector3 | undefined {
  const a = cloud.points[0];
  const b = cloud.farthest((point) => point.distanceTo(a));
  const c = cloud.farthest(distanceTo(new Line3(a, b), false));
  const normal = b.clone().sub(a).cross(c.clone().sub(a)).normalize();
  const height = cloud.max((point) => Math.abs(point.dot(normal) - a.dot(normal)));
  return height <= cloud.tolerance ? normal : undefined;
}

function fitHull(cloud: Cloud): Shape {
  const offset = flatNormal(cloud)?.setLength((SLAB_THICKNESS * cloud.size.length()) / 2);
  const points = offset
    ? cloud.points.flatMap((point) => [point.clone().add(offset), point.clone().sub(offset)])
    : cloud.points;
  return new Hull(new Float32Array(points.flatMap((point) => point.toArray())));
}

/** If all eight corners of the bounds are vertices, the hull is that box. */
function isBox({ points, bounds: { min, max }, tolerance }: Cloud): boolean {
  const corners = Array.from(
    { length: 8 },
    (_, bits) =>
      new Vector3(bits & 1 ? max.x : min.x, bits & 2 ? max.y : min.y, bits & 4 ? max.z : min.z),
  );
  return corners.every((corner) => points.some((point) => point.distanceTo(corner) <= tolerance));
}

function fitAuto(cloud: Cloud): Shape {
  const { geometry, points } = cloud;
  // These two geometries run from pole to pole.
  const spine = new Line3(points[0], points[points.length - 1]);
  if (geometry.type === "CapsuleGeometry") {
    const capsule = capsuleAlong(cloud, spine);
    if (capsule.exact) return capsule.shape;
  }
  const { phiLength = 2 * Math.PI, detail = 0 } =
    (geometry as { parameters?: Record<string, number | undefined> }).parameters ?? {};
  const isGlobe = geometry.type === "SphereGeometry" && phiLength >= 2 * Math.PI;
  if (isGlobe || (geometry.type === "IcosahedronGeometry" && detail > 0)) {
    const center = isGlobe ? spine.getCenter(new Vector3()) : cloud.center;
    const radius = points[0].distanceTo(center);
    const error = cloud.max((point) => Math.abs(point.distanceTo(center) - radius));
    if (error <= cloud.tolerance) return fitSphere(cloud, center);
  }
  return isBox(cloud) ? fitBox(cloud) : fitHull(cloud);
}

const FITS: Record<ConvexKind, (cloud: Cloud) => Shape> = {
  auto: fitAuto,
  sphere: fitSphere,
  box: fitBox,
  capsule: fitCapsule,
  hull: fitHull,
};

export function fitShape(geometry: BufferGeometry, objectToBody: Matrix4, kind: ConvexKind): Shape {
  return FITS[kind](new Cloud(geometry, objectToBody));
}
