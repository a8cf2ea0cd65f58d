/** Changes to a session's bodies. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import { BUILD, type CharacterBuild, encodeBuild } from "./characters.js";
import {
  type Column,
  type Flags,
  type Ids,
  packBits,
  packFlags,
  packFloats,
  packIds,
} from "./columns.js";
import { InvalidArgument, choose } from "./errors.js";
import { checkOptions, namesOf } from "./options.js";
import * as pb from "./proto.js";
import { type Batch, type Shape, encodeBatch, encodeShape } from "./shapes.js";

const KINDS = {
  dynamic: pb.BodyKind.DYNAMIC,
  kinematic: pb.BodyKind.KINEMATIC,
  static: pb.BodyKind.STATIC,
};
const RESPONSES = {
  bounce: pb.ContactResponse.BOUNCE,
  slide: pb.ContactResponse.SLIDE,
  stop: pb.ContactResponse.STOP,
};
const RULES = {
  average: pb.CombineRule.AVERAGE,
  minimum: pb.CombineRule.MINIMUM,
  product: pb.CombineRule.PRODUCT,
  maximum: pb.CombineRule.MAXIMUM,
};

/** Unset properties take their default in a new body, and stay in an update. */
export interface BodyProperties {
  /** Default "dynamic". */
  kind?: keyof typeof KINDS;
  /** Default "bounce". */
  response?: keyof typeof RESPONSES;
  velocity?: Column;
  /** About the world axes, in radians per second. */
  angularVelocity?: Column;
  /** 0 to 1; default 0. */
  restitution?: Column;
  /** Default 0.5. */
  friction?: Column;
  /** Resisting torque / (normal force x radius); default 0.02. */
  rollingResistance?: Column;
  /** In kilograms per cubic metre; default 1000. Not with `mass`. */
  density?: Column;
  /** In kilograms. */
  mass?: Column;
  /** Per second. */
  linearDamping?: Column;
  angularDamping?: Column;
  gravityScale?: Column;
  /** Bits 0 to 2 lock movement along world x, y, z, and bits 3 to 5 rotation about them. */
  lockedAxes?: number | ArrayLike<number>;
  /** Two bodies meet if each has a layer bit in the other's mask. */
  layer?: number | ArrayLike<number>;
  mask?: number | ArrayLike<number>;
  /** Reports contacts with bodies, and neither pushes nor is pushed. */
  sensor?: Flags;
  /** Continuous collision; default true. */
  continuous?: Flags;
  canSleep?: Flags;
  restitutionRule?: keyof typeof RULES;
  frictionRule?: keyof typeof RULES;
}

export const PROPERTIES = namesOf<BodyProperties>({
  kind: 0,
  response: 0,
  velocity: 0,
  angularVelocity: 0,
  restitution: 0,
  friction: 0,
  rollingResistance: 0,
  density: 0,
  mass: 0,
  linearDamping: 0,
  angularDamping: 0,
  gravityScale: 0,
  lockedAxes: 0,
  layer: 0,
  mask: 0,
  sensor: 0,
  continuous: 0,
  canSleep: 0,
  restitutionRule: 0,
  frictionRule: 0,
});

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

/** A character that is a body. Its mass is 70 kg by default. */
export interface NewCharacter
  extends
    CharacterBuild<Column>,
    Omit<BodyProperties, "kind" | "response" | "density" | "lockedAxes" | "sensor"> {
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
  | ({ force: Ids } & Push)
  | { remove: Ids }
  | ({ addCharacters: Column } & NewCharacter)
  | ({ drive: Ids; velocity: Column } & Drive);

function encodeProperties(body: BodyProperties): MessageInitShape<typeof pb.BodyPropertiesSchema> {
  return {
    kind: body.kind && choose("kind", body.kind, KINDS),
    response: body.response && choose("response", body.response, RESPONSES),
    velocities: packFloats("velocity", body.velocity, 3),
    angularVelocities: packFloats("angularVelocity", body.angularVelocity, 3),
    restitutions: packFloats("restitution", body.restitution),
    frictions: packFloats("friction", body.friction),
    rollingResistances: packFloats("rollingResistance", body.rollingResistance),
    densities: packFloats("density", body.density),
    masses: packFloats("mass", body.mass),
    linearDampings: packFloats("linearDamping", body.linearDamping),
    angularDampings: packFloats("angularDamping", body.angularDamping),
    gravityScales: packFloats("gravityScale", body.gravityScale),
    lockedAxes: packBits("lockedAxes", body.lockedAxes),
    layers: packBits("layer", body.layer),
    masks: packBits("mask", body.mask),
    sensors: packFlags(body.sensor),
    continuous: packFlags(body.continuous),
    canSleep: packFlags(body.canSleep),
    restitutionRule: body.restitutionRule && choose("restitutionRule", body.restitutionRule, RULES),
    frictionRule: body.frictionRule && choose("frictionRule", body.frictionRule, RULES),
  };
}

function encodePush(ids: Ids, push: Push): MessageInitShape<typeof pb.PushBodiesSchema> {
  return {
    ids: packIds("ids", ids),
    linear: packFloats("linear", push.linear, 3),
    angular: packFloats("angular", push.angular, 3),
    points: packFloats("point", push.point, 3),
  };
}

export function encodeAdd(edit: AddBodies): MessageInitShape<typeof pb.AddBodiesSchema> {
  checkOptions(edit, "add", PROPERTIES);
  return { shapes: encodeBatch(edit.add), properties: encodeProperties(edit) };
}

export function encodeEdit(edit: Edit): MessageInitShape<typeof pb.BodyEditSchema> {
  if ("add" in edit) return { kind: { case: "add", value: encodeAdd(edit) } };
  if ("impulse" in edit) {
    checkOptions(edit, "impulse", PUSH);
    return { kind: { case: "impulse", value: encodePush(edit.impulse, edit) } };
  }
  if ("force" in edit) {
    checkOptions(edit, "force", PUSH);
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
  if (!("update" in edit)) {
    throw new InvalidArgument(
      "an edit needs one of add, update, impulse, force, remove, addCharacters and drive",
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
