/** Following a session. Whatever a watch leaves off the wire, each update has the whole state. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import {
  type BodyShapes,
  type BodyStates,
  type CharacterStates,
  type StepResult,
  decodeShapes,
  decodeStep,
} from "./bodies.js";
import { CALL, type CallOptions } from "./channel.js";
import { type Ids, packIds, unpackIds } from "./columns.js";
import { type Contacts, decodeContacts } from "./contacts.js";
import { type JointStates, decodeJoints } from "./joints.js";
import { checkOptions, namesOf } from "./options.js";
import { type PropertyColumns, decodeProperties } from "./properties.js";
import * as pb from "./proto.js";
import { type Table, copyColumns, mergeRows, without } from "./tables.js";

export interface WatchOptions extends CallOptions {
  /** The most updates a second; default 60. */
  maxRateHz?: number;
  includeShapes?: boolean;
  includeProperties?: boolean;
  includeJoints?: boolean;
  includeContacts?: boolean;
  /** With `includeContacts`, only these bodies' contacts. */
  contactIds?: Ids;
  /** Only what changed travels, and a world at rest gives at most five updates a second. */
  changesOnly?: boolean;
}

const WATCH = namesOf<Omit<WatchOptions, keyof CallOptions>>({
  maxRateHz: 0,
  includeShapes: 0,
  includeProperties: 0,
  includeJoints: 0,
  includeContacts: 0,
  contactIds: 0,
  changesOnly: 0,
});

/**
 * `shapes`, `kinds` and `properties` have a row for every body. They are there when asked for, in
 * the first update and whenever they change.
 */
export interface WatchUpdate extends StepResult, Partial<BodyShapes> {
  properties?: PropertyColumns;
  /** Every joint; empty unless asked for. */
  joints: JointStates;
  /** Empty unless asked for. `points` and `normals` are `point` and `normal` again. */
  contacts: Contacts & { points: Float32Array; normals: Float32Array };
  /** The bodies that the update before did not have. */
  addedIds: Float64Array;
  /** The bodies that it had, and this one does not. */
  removedIds: Float64Array;
  /** With `changesOnly`, the simulated time until which the update before stayed true; else 0. */
  unchangedUntil: number;
  clockRunning: boolean;
  /** The time that the last step took to compute. */
  stepSeconds: number;
}

export function encodeWatch(
  session: string,
  options: WatchOptions,
): MessageInitShape<typeof pb.WatchRequestSchema> {
  checkOptions(options, WATCH, CALL);
  const { maxRateHz, includeShapes, includeProperties, includeJoints, includeContacts } = options;
  return {
    session,
    maxRateHz,
    includeShapes,
    includeProperties,
    includeJoints,
    includeContacts,
    contactIds:
      options.contactIds === undefined ? undefined : packIds("contactIds", options.contactIds),
    changesOnly: options.changesOnly,
    allEventKinds: true,
    form: pb.ArrayForm.PACKED,
  };
}

/** The seconds since a drive grow without being sent, so the time of the drive is what is kept. */
type CharacterRows = Omit<CharacterStates, "drivenSeconds"> & { drivenAt: Float64Array };

/** Adds up the replies of one watch. It hands out copies, so that its caller cannot spoil it. */
export class WorldMirror {
  private bodies: Omit<BodyStates, "characters"> | undefined;
  private characters: CharacterRows | undefined;
  private joints: JointStates | undefined;
  private contacts = decodeContacts(undefined);
  private shapes: (Table & BodyShapes) | undefined;
  private properties: (Table & PropertyColumns) | undefined;

  constructor(private readonly options: WatchOptions) {}

  /** A reply that is not partial, as the first after a reconnect, replaces all. */
  apply(reply: pb.WatchResponse): WatchUpdate {
    const step = decodeStep(reply);
    const { ids, positions, rotations, velocities, angularVelocities, asleep } = step;
    const { onAssumedGround } = step;
    const rows = {
      ids,
      positions,
      rotations,
      velocities,
      angularVelocities,
      asleep,
      onAssumedGround,
    };
    const before = this.bodies?.ids ?? new Float64Array();
    const isFirst = !this.bodies;
    if (!reply.partial) this.bodies = this.characters = this.joints = undefined;

    this.bodies = mergeRows(this.bodies, rows, unpackIds(reply.removedIds));
    const removedIds = without(before, this.bodies.ids);
    const haveRowsChanged = isFirst || removedIds.length > 0;
    this.joints = mergeRows(
      this.joints,
      decodeJoints(reply.joints),
      unpackIds(reply.removedJointIds),
    );
    if (reply.contacts || !reply.partial) this.contacts = decodeContacts(reply.contacts);
    const contacts = copyColumns(this.contacts);
    const { includeShapes, includeProperties } = this.options;
    return {
      ...step,
      ...copyColumns(this.bodies),
      characters: this.applyCharacters(step, removedIds),
      ...(includeShapes &&
        (reply.shapes || haveRowsChanged) &&
        this.applyShapes(reply.shapes, ids, removedIds)),
      ...(includeProperties &&
        (reply.descriptions || haveRowsChanged) && {
          properties: this.applyProperties(reply.descriptions, removedIds),
        }),
      joints: copyColumns(this.joints),
      contacts: { ...contacts, points: contacts.point, normals: contacts.normal },
      addedIds: without(this.bodies.ids, before),
      removedIds,
      unchangedUntil: reply.unchangedUntil,
      clockRunning: reply.clockRunning,
      stepSeconds: reply.stepSeconds,
    };
  }

  private applyCharacters(step: StepResult, removedIds: Float64Array): CharacterStates {
    const { drivenSeconds, ...changes } = step.characters;
    const drivenAt = Float64Array.from(drivenSeconds, (seconds) => step.time - seconds);
    // A body that came without a character's row is no character now.
    const gone = Float64Array.from([
      ...removedIds,
      ...(this.characters?.ids.length ? step.ids : []),
    ]);
    this.characters = mergeRows(this.characters, { ...changes, drivenAt }, gone);
    const { drivenAt: times, ...columns } = copyColumns(this.characters);
    return { ...columns, drivenSeconds: Float32Array.from(times, (time) => step.time - time) };
  }

  private applyShapes(
    message: pb.BodyShapes | undefined,
    bodyIds: Float64Array,
    removedIds: Float64Array,
  ): BodyShapes {
    const ids = message && !message.ids ? bodyIds : unpackIds(message?.ids);
    this.shapes = mergeRows(this.shapes, { ids, ...decodeShapes(message) }, removedIds);
    return copyColumns({ shapes: this.shapes.shapes, kinds: this.shapes.kinds });
  }

  private applyProperties(
    message: pb.BodyDescriptions | undefined,
    removedIds: Float64Array,
  ): PropertyColumns {
    const changes = { ids: unpackIds(message?.ids), ...decodeProperties(message) };
    this.properties = mergeRows(this.properties, changes, removedIds);
    const columns: PropertyColumns & Partial<Table> = copyColumns(this.properties);
    delete columns.ids;
    return columns;
  }
}
