/** Changes to a session's bodies and joints. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import { BUILD, type CharacterBuild, encodeBuild } from "./characters.js";
import { type Column, type Ids, packBits, packFloats, packIds } from "./columns.js";
import { InvalidArgument } from "./errors.js";
import {
  type AddJoints,
  type UpdateJoints,
  encodeAddJoints,
  encodeUpdateJoints,
} from "./joints.js";
import { checkObject, checkOptions, namesOf } from "./options.js";
import { type BodyProperties, PROPERTIES, encodeProperties } from "./properties.js";
import type * as pb from "./proto.js";
import { type Batch, type Shape, encodeBatch, encodeShape } from "./shapes.js";

/** A teleport, a new shape or new properties. */
export interface BodyUpdate extends BodyProperties {
  position?: Column;
  rotation?: Column;
  shape?: Shape;
}

export const UPDATE = [
  ...namesOf<Omit<BodyUpdate, keyof BodyProperties>>({ position: 0, rotation: 0, shape: 0 }),
  ...PROPERTIES,
];

/** An impulse, or a force. */
export interface Push {
  linear?: Column;
  angular?: Column;
  /** Where `linear` acts, in the world; default the centre of mass. */
  point?: Column;
}

export const PUSH = namesOf<Push>({ linear: 0, angular: 0, point: 0 });

export interface Force extends Push {
  /** It acts until the body's next lasting force replaces it, and `point` moves with the body. */
  lasting?: boolean;
}

export const FORCE = [...PUSH, "lasting"];

/** A character that is a body. Its mass is 70 kg by default. */
export interface NewCharacter
  extends
    CharacterBuild<Column>,
    Omit<
      BodyProperties,
      "kind" | "response" | "density" | "lockedAxes" | "sensor" | "centerOfMass"
    > {
  /** It is lost after this many simulated seconds without a drive; the default, 0, is never. */
  timeout?: Column;
}

export const NEW_CHARACTER = [...BUILD, "timeout", ...PROPERTIES];

export interface Drive {
  /** The speed at which it leaves the ground, if it stands at the next step. */
  jump?: Column;
  /** For calls that may overtake each other: a velocity is ignored after one with a higher number. */
  sequence?: Ids;
}

export const DRIVE = namesOf<Drive>({ jump: 0, sequence: 0 });

export type AddBodies = { add: Batch } & BodyProperties;

export type Edit =
  | AddBodies
  | ({ update: Ids } & BodyUpdate)
  | ({ impulse: Ids } & Push)
  | ({ force: Ids } & Force)
  | { remove: Ids }
  | ({ addCharacters: Column } & NewCharacter)
  | ({ drive: Ids; velocity: Column } & Drive)
  | AddJoints
  | UpdateJoints
  | { removeJoints: Ids };

function encodePush(ids: Ids, push: Force): MessageInitShape<typeof pb.PushBodiesSchema> {
  return {
    ids: packIds("ids", ids),
    linear: packFloats("linear", push.linear, 3),
    angular: packFloats("angular", push.angular, 3),
    points: packFloats("point", push.point, 3),
    lasting: push.lasting,
  };
}

export function encodeAdd(edit: AddBodies): MessageInitShape<typeof pb.AddBodiesSchema> {
  checkOptions(edit, "add", PROPERTIES);
  return { shapes: encodeBatch(edit.add), properties: encodeProperties(edit) };
}

export function encodeEdit(edit: Edit): MessageInitShape<typeof pb.BodyEditSchema> {
  checkObject("an edit", edit);
  if ("add" in edit) return { kind: { case: "add", value: encodeAdd(edit) } };
  if ("impulse" in edit) {
    checkOptions(edit, "impulse", PUSH);
    return { kind: { case: "impulse", value: encodePush(edit.impulse, edit) } };
  }
  if ("force" in edit) {
    checkOptions(edit, "force", FORCE);
    return { kind: { case: "force", value: encodePush(edit.force, edit) } };
  }
  if ("remove" in edit) {
    checkOptions(edit, "remove");
    return { kind: { case: "remove", value: packIds("ids", edit.remove) } };
  }
  if ("addCharacters" in edit) {
    checkOptions(edit, "addCharacters", NEW_CHARACTER);
    const value = {
      feet: packFloats("feet", edit.addCharacters, 3),
      ...encodeBuild(edit),
      timeouts: packFloats("timeout", edit.timeout),
      properties: encodeProperties(edit),
    };
    return { kind: { case: "addCharacters", value } };
  }
  if ("drive" in edit) {
    checkOptions(edit, "drive", "velocity", DRIVE);
    const value = {
      ids: packIds("ids", edit.drive),
      velocities: packFloats("velocity", edit.velocity, 3),
      jumps: packFloats("jump", edit.jump),
      sequences: packBits("sequence", edit.sequence),
    };
    return { kind: { case: "drive", value } };
  }
  if ("addJoints" in edit) return { kind: { case: "addJoints", value: encodeAddJoints(edit) } };
  if ("updateJoints" in edit) {
    return { kind: { case: "updateJoints", value: encodeUpdateJoints(edit) } };
  }
  if ("removeJoints" in edit) {
    checkOptions(edit, "removeJoints");
    return { kind: { case: "removeJoints", value: packIds("ids", edit.removeJoints) } };
  }
  if (!("update" in edit)) {
    throw new InvalidArgument(
      "an edit needs one of add, update, impulse, force, remove, addCharacters, drive, " +
        "addJoints, updateJoints and removeJoints",
    );
  }
  checkOptions(edit, "update", UPDATE);
  const value = {
    ids: packIds("ids", edit.update),
    positions: packFloats("position", edit.position, 3),
    rotations: packFloats("rotation", edit.rotation, 4),
    shape: edit.shape && encodeShape(edit.shape),
    properties: encodeProperties(edit),
  };
  return { kind: { case: "update", value } };
}
