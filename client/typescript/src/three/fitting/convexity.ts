/** Tells whether a convex shape can stand for some triangles, without building their hull. */
import { Box3, Plane, Triangle, Vector2, Vector3 } from "three";

import type { Triangles } from "./triangles.js";

/** "solid" and "flat" are convex. "concave" covers all that is open, hollow or in several pieces. */
export type Form = "solid" | "flat" | "concave" | "empty";

/** Each face is tried against at least this many vertices, or all, and neighbours against others. */
const VERTICES_PER_FACE = 128;
/** A triangle lower than this share of the diagonal has a normal that is mostly rounding. */
const SLIVER_HEIGHT = 1e-6;

function forEachTriangle(
  { vertices, indices }: Triangles,
  visit: (triangle: Triangle, index: number) => void,
): void {
  const triangle = new Triangle();
  for (let at = 0; at < indices.length; at += 3) {
    triangle.a.fromArray(vertices, 3 * indices[at]);
    triangle.b.fromArray(vertices, 3 * indices[at + 1]);
    triangle.c.fromArray(vertices, 3 * indices[at + 2]);
    visit(triangle, at / 3);
  }
}

/** The share of all directions from `eye` in which it sees a triangle's back, less their fronts'. */
function enclosure(triangles: Triangles, eye: Vector3): number {
  const cross = new Vector3();
  let solidAngle = 0;
  forEachTriangle(triangles, ({ a, b, c }) => {
    for (const corner of [a, b, c]) corner.sub(eye).normalize();
    // Van Oosterom and Strackee's formula.
    solidAngle +=
      2 * Math.atan2(cross.crossVectors(b, c).dot(a), 1 + a.dot(b) + b.dot(c) + c.dot(a));
  });
  return solidAngle / (4 * Math.PI);
}

function isAnyVertexInFront(triangles: Triangles, diagonal: number, tolerance: number): boolean {
  const { vertices } = triangles;
  const stride = Math.max(1, Math.floor(vertices.length / 3 / VERTICES_PER_FACE));
  const plane = new Plane();
  let isFound = false;
  forEachTriangle(triangles, (triangle, index) => {
    if (isFound) return;
    const { a, b, c } = triangle;
    const base = Math.max(a.distanceTo(b), b.distanceTo(c), c.distanceTo(a));
    if (2 * triangle.getArea() <= SLIVER_HEIGHT * diagonal * base) return;
    const { x, y, z } = triangle.getPlane(plane).normal;
    const limit = tolerance * diagonal - plane.constant;
    for (let at = 3 * (index % stride); at < vertices.length; at += 3 * stride) {
      isFound ||= x * vertices[at] + y * vertices[at + 1] + z * vertices[at + 2] > limit;
    }
  });
  return isFound;
}

/** Of the convex outline of points in a plane, by Andrew's monotone chain. */
function outlineArea(points: Vector2[]): number {
  const turn = (a: Vector2, b: Vector2, c: Vector2): number =>
    (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
  const sorted = points.sort((a, b) => a.x - b.x || a.y - b.y);
  let area = 0;
  for (const side of [sorted, [...sorted].reverse()]) {
    const chain: Vector2[] = [];
    for (const point of side) {
      while (chain.length > 1 && turn(chain[chain.length - 2], chain[chain.length - 1], point) <= 0)
        chain.pop();
      chain.push(point);
    }
    for (let at = 1; at < chain.length; at++) area += turn(sorted[0], chain[at - 1], chain[at]) / 2;
  }
  return area;
}

/** The vertices within the plane through `origin`; undefined if any lies further off than `reach`. */
function inPlane(
  vertices: Float64Array,
  origin: Vector3,
  normal: Vector3,
  reach: number,
): Vector2[] | undefined {
  const u = new Vector3(...(Math.abs(normal.x) < 0.5 ? [1, 0, 0] : [0, 1, 0]))
    .cross(normal)
    .normalize();
  const v = normal.clone().cross(u);
  const point = new Vector3();
  const points = [];
  for (let at = 0; at < vertices.length; at += 3) {
    point.fromArray(vertices, at).sub(origin);
    if (Math.abs(point.dot(normal)) > reach) return undefined;
    points.push(new Vector2(point.dot(u), point.dot(v)));
  }
  return points;
}

/** `tolerance` is the share of the diagonal that a dent may have, and of the surface that a hole may. */
export function formOf(triangles: Triangles, tolerance: number): Form {
  const { vertices } = triangles;
  const [mean, point, vectorArea] = [new Vector3(), new Vector3(), new Vector3()];
  for (let at = 0; at < vertices.length; at += 3) mean.add(point.fromArray(vertices, at));
  mean.divideScalar(vertices.length / 3);
  const diagonal = new Box3().setFromArray(vertices).getSize(point).length();
  if (Number.isNaN(mean.length())) return vertices.length === 0 ? "empty" : "concave";
  let area = 0;
  forEachTriangle(triangles, ({ a, b, c }) => {
    vectorArea.addScaledVector(b.sub(a).cross(c.sub(a)), 0.5);
    area += b.length() / 2;
  });
  if (area === 0) return "empty";

  // The areas of a closed surface cancel, however thin it is.
  const isOneSided = vectorArea.length() > area / 2;
  const flat = isOneSided && inPlane(vertices, mean, vectorArea.normalize(), tolerance * diagonal);
  if (flat) return area >= (1 - tolerance) * outlineArea(flat) ? "flat" : "concave";
  // Triangles that all lie on their hull cover it only if they surround a point inside.
  const isClosed = Math.abs(enclosure(triangles, mean) - 1) <= tolerance;
  return isClosed && !isAnyVertexInFront(triangles, diagonal, tolerance) ? "solid" : "concave";
}
