/** A step, with the edits that come before it and the queries that follow it. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import { type StepCount, type StepResult, checkedSteps, decodeStep } from "./bodies.js";
import { CHANGE, type ChangeOptions, requestIdOf } from "./channel.js";
import { unpackIds } from "./columns.js";
import { type Edit, encodeEdit } from "./edits.js";
import { InvalidArgument } from "./errors.js";
import { type JointStates, decodeJoints } from "./joints.js";
import { checkOptions } from "./options.js";
import * as pb from "./proto.js";
import {
  type Hits,
  type QueryResult,
  type Rays,
  SEARCH,
  type ShapeQuery,
  type SweepResult,
  type Sweeps,
  decodeHits,
  decodeQuery,
  decodeSweep,
  encodeQuery,
  encodeRays,
  encodeSweeps,
} from "./queries.js";

/** If any part of a step fails, nothing changes. */
export interface StepOptions extends StepCount, ChangeOptions {
  /** Applied before the steps, as by `edit`. */
  edits?: readonly Edit[];
  /** These three are answered after the steps. */
  queries?: readonly ShapeQuery[];
  raycasts?: readonly Rays[];
  sweeps?: readonly Sweeps[];
  includeJoints?: boolean;
}

export interface StepReply extends StepResult {
  /** The bodies and joints that `edits` added, in order. */
  addedIds: Float64Array;
  /** These three have a result for each that was asked. */
  queries: QueryResult[];
  raycasts: Hits[];
  sweeps: SweepResult[];
  /** Every joint; empty unless asked for. */
  joints: JointStates;
  /** Grows whenever a body or a joint comes or goes, or a body's shape or properties change. */
  descriptionsRevision: number;
}

function listOf<Item>(option: string, items: readonly Item[] = []): readonly Item[] {
  if (Array.isArray(items)) return items as Item[];
  throw new InvalidArgument(`${option} is of type ${typeof items}; expected a list`);
}

export function encodeStep(
  session: string,
  dt: number,
  options: StepOptions,
): MessageInitShape<typeof pb.StepRequestSchema> {
  checkOptions(options, "steps", "edits", "queries", "raycasts", "sweeps", "includeJoints", CHANGE);
  return {
    session,
    dt,
    steps: checkedSteps(options),
    allEventKinds: true,
    edits: listOf("edits", options.edits).map(encodeEdit),
    queries: listOf("queries", options.queries).map((query) => {
      checkOptions(query, "shapes", "margin", SEARCH);
      return encodeQuery("", query);
    }),
    raycasts: listOf("raycasts", options.raycasts).map((rays) => {
      checkOptions(rays, "origins", "directions", "maxDistance", SEARCH);
      return encodeRays("", rays);
    }),
    sweeps: listOf("sweeps", options.sweeps).map((sweeps) => {
      checkOptions(sweeps, "shapes", "displacements", SEARCH);
      return encodeSweeps("", sweeps);
    }),
    includeJoints: options.includeJoints,
    requestId: requestIdOf(options),
    form: pb.ArrayForm.PACKED,
  };
}

export function decodeStepReply(reply: pb.StepResponse): StepReply {
  return {
    ...decodeStep(reply),
    addedIds: unpackIds(reply.addedIds),
    queries: reply.queries.map(decodeQuery),
    raycasts: reply.raycasts.map(decodeHits),
    sweeps: reply.sweeps.map(decodeSweep),
    joints: decodeJoints(reply.joints),
    descriptionsRevision: Number(reply.descriptionsRevision),
  };
}
