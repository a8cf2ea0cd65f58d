/** Options and results of queries, rays and sweeps. Vectors are three numbers a row. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import type { CallOptions } from "./channel.js";
import {
  type Ids,
  toBigIds,
  unpackBytes,
  unpackFloats,
  unpackIds,
  unpackUints,
} from "./columns.js";
import { type FrameStamp, decodeStamp } from "./frames.js";
import { namesOf } from "./options.js";
import type * as pb from "./proto.js";

/** Where a shape is, relative to what has been seen. */
export enum State {
  /** In space seen to be empty, further than `tolerance` from any surface. */
  CLEAR = 1,
  /** Cuts a surface, or is within `tolerance` of one. */
  CONTACT = 2,
  /** Wholly behind a surface, in space never seen empty. */
  HIDDEN = 3,
  /** No data. */
  UNKNOWN = 4,
}

/** What to test against. */
export interface Targets {
  /** Also test the session's bodies, except sensors. */
  includeBodies?: boolean;
  /** False leaves the scanned scene out. */
  includeScene?: boolean;
  /** Only bodies with a layer bit in this mask. */
  mask?: number;
  /** Bodies to leave out. */
  ignore?: Ids;
}

export const TARGETS = namesOf<Targets>({ includeBodies: 0, includeScene: 0, mask: 0, ignore: 0 });

export interface QueryOptions extends Targets, CallOptions {
  /** How far from a shape to look for surface; default 0.05 m. */
  margin?: number;
}

/** The surface that each row found; zeros where it found none. */
export interface SurfacePoints extends FrameStamp {
  normal: Float32Array;
  point: Float32Array;
  /** The body that it belongs to, or 0 for the scene. */
  bodyId: Float64Array;
}

export interface QueryResult extends SurfacePoints {
  /** 1 or 0. */
  collision: Uint8Array;
  /** Values of `State`. */
  state: Uint8Array;
  /** Negative is penetration. With no surface within the margin: Infinity, or -Infinity if hidden. */
  distance: Float32Array;
}

export interface Hits extends SurfacePoints {
  /** 1 or 0. */
  hit: Uint8Array;
  /** Infinity for a miss. */
  distance: Float32Array;
}

export interface SweepResult extends Hits {
  /** The time of impact as a share of the displacement; Infinity for a miss. */
  time: Float32Array;
}

export interface PairResult {
  /** 1 or 0. */
  overlap: Uint8Array;
  /** The depth of penetration; minus the gap when apart. */
  depth: Float32Array;
  /** From a to b. */
  normal: Float32Array;
  pointCount: Uint32Array;
  /** Four points a row; unused ones are zero. */
  points: Float32Array;
}

export function encodeTargets(targets: Targets): MessageInitShape<typeof pb.TargetsSchema> {
  return {
    includeBodies: targets.includeBodies,
    excludeScene: targets.includeScene === false,
    mask: targets.mask === undefined ? undefined : targets.mask >>> 0,
    ignoreBodyIds: toBigIds("ignore", targets.ignore ?? []),
  };
}

function decodeSurfacePoints(
  frame: pb.FrameStamp | undefined,
  columns: pb.QueryResponse | pb.Hits | undefined,
): SurfacePoints & { distance: Float32Array } {
  const distance = unpackFloats(columns?.distances);
  return {
    ...decodeStamp(frame),
    distance,
    normal: unpackFloats(columns?.normals),
    point: unpackFloats(columns?.points),
    bodyId: unpackIds(columns?.bodyIds, distance.length),
  };
}

export function decodeQuery(reply: pb.QueryResponse): QueryResult {
  return {
    ...decodeSurfacePoints(reply.frame, reply),
    collision: unpackBytes(reply.collisions),
    state: unpackBytes(reply.states),
  };
}

export function decodeHits({ frame, hits }: pb.RaycastResponse | pb.SweepResponse): Hits {
  return { ...decodeSurfacePoints(frame, hits), hit: unpackBytes(hits?.hits) };
}

export function decodePairs(reply: pb.CollideShapesResponse): PairResult {
  return {
    overlap: unpackBytes(reply.overlaps),
    depth: unpackFloats(reply.depths),
    normal: unpackFloats(reply.normals),
    pointCount: unpackUints(reply.pointCounts),
    points: unpackFloats(reply.points),
  };
}
