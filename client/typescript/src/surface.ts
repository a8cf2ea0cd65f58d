/** The scene's surface as the server describes it: meshes, their changes and the ground. */
import { type Vec3, concatenate, fromVector, unpackFloats, unpackUints } from "./columns.js";
import type * as pb from "./proto.js";
import { TriangleMesh } from "./shapes.js";

export interface SurfaceChanges {
  /** Ask for changes since this one next time. */
  revision: number;
  /** Drop every block that you hold before applying these. */
  reset: boolean;
  /** The new mesh of each changed block; an empty one means that the block is gone. */
  blocks: Map<string, TriangleMesh>;
}

export interface Ground {
  up: Vec3;
  point: Vec3;
  /** The share of the surface that lies on it, 0 to 1. */
  share: number;
}

export async function collectMesh(
  replies: AsyncIterable<pb.ExportMeshResponse>,
): Promise<TriangleMesh> {
  const vertices = [];
  const triangles = [];
  for await (const { mesh } of replies) {
    if (mesh?.vertices) vertices.push(mesh.vertices.packed);
    if (mesh?.triangles) triangles.push(mesh.triangles.packed);
  }
  return new TriangleMesh(
    new Float32Array(concatenate(vertices).buffer),
    new Uint32Array(concatenate(triangles).buffer),
  );
}

export async function collectChanges(
  replies: AsyncIterable<pb.GetSurfaceChangesResponse>,
  sinceRevision: number,
): Promise<SurfaceChanges> {
  const changes: SurfaceChanges = { revision: sinceRevision, reset: false, blocks: new Map() };
  for await (const reply of replies) {
    changes.revision = Number(reply.revision);
    changes.reset ||= reply.reset;
    for (const { key, mesh } of reply.blocks) {
      changes.blocks.set(
        key,
        new TriangleMesh(unpackFloats(mesh?.vertices), unpackUints(mesh?.triangles)),
      );
    }
  }
  return changes;
}

export function decodeGround(reply: pb.EstimateGroundResponse): Ground {
  return { up: fromVector(reply.up), point: fromVector(reply.point), share: reply.share };
}
