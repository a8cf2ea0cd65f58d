/** A geometry's drawn triangles as plain arrays, however its attributes are stored. */
import { BufferAttribute, BufferGeometry, type Matrix4, Vector3 } from "three";

import { InvalidArgument } from "../../errors.js";

export interface Triangles {
  vertices: Float64Array;
  /** Counter-clockwise from the front. */
  indices: Uint32Array;
}

/** Only the vertices that are drawn, in their order: a GLB's meshes often share one buffer. */
export function trianglesOf(geometry: BufferGeometry, transform: Matrix4): Triangles {
  if (!geometry.hasAttribute("position")) return joinTriangles([]);
  const { index, drawRange } = geometry;
  const { position } = geometry.attributes;
  const first = Math.max(drawRange.start, 0);
  const end = Math.min((index ?? position).count, drawRange.start + drawRange.count);
  const corners = new Uint32Array(Math.max(end - first, 0));
  const isDrawn = new Uint8Array(position.count);
  for (let at = first; at < end; at++) {
    const vertex = index ? index.getX(at) : at;
    if (!(vertex < position.count)) {
      throw new InvalidArgument(
        `the geometry's index ${at} is ${vertex}; expected one under its ${position.count} vertices`,
      );
    }
    corners[at - first] = vertex;
    isDrawn[vertex] = 1;
  }

  const renumbered = new Uint32Array(position.count);
  const vertices = new Float64Array(3 * isDrawn.reduce((count, flag) => count + flag, 0));
  const point = new Vector3();
  for (let vertex = 0, count = 0; vertex < position.count; vertex++) {
    if (!isDrawn[vertex]) continue;
    point.fromBufferAttribute(position, vertex).applyMatrix4(transform);
    point.toArray(vertices, 3 * count);
    renumbered[vertex] = count++;
  }
  const indices = corners
    .subarray(0, corners.length - (corners.length % 3))
    .map((vertex) => renumbered[vertex]);
  // A mirror turns triangles inside out, and Three.js turns them back.
  return { vertices, indices: transform.determinant() < 0 ? indices.reverse() : indices };
}

export function joinTriangles(parts: readonly Triangles[]): Triangles {
  const lengthOf = (array: keyof Triangles): number =>
    parts.reduce((length, part) => length + part[array].length, 0);
  const vertices = new Float64Array(lengthOf("vertices"));
  const indices = new Uint32Array(lengthOf("indices"));
  let [vertexCount, indexCount] = [0, 0];
  for (const part of parts) {
    vertices.set(part.vertices, 3 * vertexCount);
    for (const index of part.indices) indices[indexCount++] = vertexCount + index;
    vertexCount += part.vertices.length / 3;
  }
  return { vertices, indices };
}

export function toGeometry({ vertices, indices }: Triangles): BufferGeometry {
  return new BufferGeometry()
    .setAttribute("position", new BufferAttribute(new Float32Array(vertices), 3))
    .setIndex(new BufferAttribute(indices, 1));
}
