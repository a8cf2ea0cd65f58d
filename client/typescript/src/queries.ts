/** Options and results of queries, rays and sweeps. Vectors are three numbers a row. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import type { CallOptions } from "./channel.js";
import {
  type Column,
  type Ids,
  packFloats,
  packInts,
  toBigIds,
  unpackBytes,
  unpackFloats,
  unpackIds,
  unpackUints,
} from "./columns.js";
import { choose } from "./errors.js";
import { type FrameStamp, decodeStamp } from "./frames.js";
import { namesOf } from "./options.js";
import * as pb from "./proto.js";
import { type Batch, encodeBatches } from "./shapes.js";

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
  /** The world whose bodies are met, one for all rows or one a row; default 0. */
  world?: number | ArrayLike<number>;
}

export const TARGETS = namesOf<Targets>({
  includeBodies: 0,
  includeScene: 0,
  mask: 0,
  ignore: 0,
  world: 0,
});

const UNKNOWN_SPACES = { free: pb.UnknownSpace.FREE, solid: pb.UnknownSpace.SOLID };

/** What queries, rays and sweeps all take. */
export interface SearchOptions extends Targets {
  /** What space that was never seen to be empty counts as; default "free". */
  unknown?: keyof typeof UNKNOWN_SPACES;
}

export const SEARCH = [...TARGETS, "unknown"];

export interface QueryOptions extends SearchOptions, CallOptions {
  /** How far from a shape to look for surface; default 0.05 m. */
  margin?: number;
}

/** The arguments of `query`, for a step to carry. */
export interface ShapeQuery extends Omit<QueryOptions, keyof CallOptions> {
  shapes: Batch | readonly Batch[];
}

/** The arguments of `raycast`, for a step to carry. */
export interface Rays extends SearchOptions {
  origins: Column;
  directions: Column;
  maxDistance?: Column;
}

/** The arguments of `sweep`, for a step to carry. */
export interface Sweeps extends SearchOptions {
  shapes: Batch | readonly Batch[];
  displacements: Column;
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
  /** Values of `State`: CONTACT on a surface, or else the state of the place where it ended. */
  state: Uint8Array;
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

function encodeSearch(
  session: string,
  options: SearchOptions,
): Pick<
  MessageInitShape<typeof pb.QueryRequestSchema>,
  "session" | "targets" | "worlds" | "unknown" | "form"
> {
  return {
    session,
    targets: encodeTargets(options),
    worlds: packInts("world", options.world),
    unknown:
      options.unknown === undefined
        ? undefined
        : choose("unknown", options.unknown, UNKNOWN_SPACES),
    form: pb.ArrayForm.PACKED,
  };
}

export function encodeQuery(
  session: string,
  query: ShapeQuery,
): MessageInitShape<typeof pb.QueryRequestSchema> {
  return {
    ...encodeSearch(session, query),
    shapes: encodeBatches(query.shapes),
    margin: query.margin,
  };
}

export function encodeRays(
  session: string,
  rays: Rays,
): MessageInitShape<typeof pb.RaycastRequestSchema> {
  return {
    ...encodeSearch(session, rays),
    origins: packFloats("origins", rays.origins, 3),
    directions: packFloats("directions", rays.directions, 3),
    maxDistances: packFloats("maxDistance", rays.maxDistance),
  };
}

export function encodeSweeps(
  session: string,
  sweeps: Sweeps,
): MessageInitShape<typeof pb.SweepRequestSchema> {
  return {
    ...encodeSearch(session, sweeps),
    shapes: encodeBatches(sweeps.shapes),
    displacements: packFloats("displacements", sweeps.displacements, 3),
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
  return {
    ...decodeSurfacePoints(frame, hits),
    hit: unpackBytes(hits?.hits),
    state: unpackBytes(hits?.states),
  };
}

export function decodeSweep(reply: pb.SweepResponse): SweepResult {
  return { ...decodeHits(reply), time: unpackFloats(reply.times) };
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
