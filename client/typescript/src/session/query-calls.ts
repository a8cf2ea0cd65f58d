import { CALL, type CallOptions, rpc } from "../channel.js";
import type { Column, Ids } from "../columns.js";
import { checkOptions } from "../options.js";
import {
  type Hits,
  type PairResult,
  type QueryOptions,
  type QueryResult,
  SEARCH,
  type SearchOptions,
  type SweepResult,
  decodeHits,
  decodePairs,
  decodeQuery,
  decodeSweep,
  encodeQuery,
  encodeRays,
  encodeSweeps,
} from "../queries.js";
import { type Batch, type Shape, encodeBatches } from "../shapes.js";
import { form } from "./base.js";
import { SceneCalls } from "./scene-calls.js";

/** Shapes, rays and sweeps against the scene and the bodies. */
export class QueryCalls extends SceneCalls {
  /** Tests batches of any shapes; the result has their rows one batch after another. */
  async query(shapes: Batch | readonly Batch[], options: QueryOptions = {}): Promise<QueryResult> {
    checkOptions(options, "margin", SEARCH, CALL);
    const request = encodeQuery(this.name, { ...options, shapes });
    return decodeQuery(await this.channel.call(rpc.query, request, options));
  }

  queryPoints(points: Column, options?: QueryOptions): Promise<QueryResult> {
    return this.query({ points }, options);
  }

  querySpheres(centers: Column, radii: Column, options?: QueryOptions): Promise<QueryResult> {
    return this.query({ centers, radii }, options);
  }

  queryBoxes(
    centers: Column,
    halfExtents: Column,
    rotations?: Column,
    options?: QueryOptions,
  ): Promise<QueryResult> {
    return this.query({ centers, halfExtents, rotations }, options);
  }

  /** `a` and `b` are the centres of the two caps. */
  queryCapsules(a: Column, b: Column, radii: Column, options?: QueryOptions): Promise<QueryResult> {
    return this.query({ a, b, radii }, options);
  }

  /** Copies of any shape, or of registered ones. */
  queryShapes(
    shape: Shape | Ids,
    positions: Column,
    rotations?: Column,
    options?: QueryOptions,
  ): Promise<QueryResult> {
    return this.query({ shape, positions, rotations }, options);
  }

  /** A ray meets the scene's surfaces from their seen side only. */
  async raycast(
    origins: Column,
    directions: Column,
    maxDistance?: Column,
    options: SearchOptions & CallOptions = {},
  ): Promise<Hits> {
    checkOptions(options, SEARCH, CALL);
    const request = encodeRays(this.name, { ...options, origins, directions, maxDistance });
    return decodeHits(await this.channel.call(rpc.raycast, request, options));
  }

  /** Moves shapes along straight lines, without turning, until they touch something. */
  async sweep(
    shapes: Batch | readonly Batch[],
    displacements: Column,
    options: SearchOptions & CallOptions = {},
  ): Promise<SweepResult> {
    checkOptions(options, SEARCH, CALL);
    const request = encodeSweeps(this.name, { ...options, shapes, displacements });
    return decodeSweep(await this.channel.call(rpc.sweep, request, options));
  }

  /** As `Client.collide`, and the batches may use this session's registered shapes. */
  async collide(
    a: Batch | readonly Batch[],
    b: Batch | readonly Batch[],
    options: CallOptions = {},
  ): Promise<PairResult> {
    checkOptions(options, CALL);
    const request = { session: this.name, a: encodeBatches(a), b: encodeBatches(b), form };
    return decodePairs(await this.channel.call(rpc.collideShapes, request, options));
  }
}
