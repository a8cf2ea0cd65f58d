/** Joints between two bodies, or between a body and the scene. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import {
  type Column,
  type Flags,
  type Ids,
  packFlags,
  packFloats,
  packIds,
  unpackFloats,
  unpackIds,
  unpackUints,
} from "./columns.js";
import { choose } from "./errors.js";
import { checkOptions, namesOf } from "./options.js";
import type * as pb from "./proto.js";

export enum JointKind {
  FIXED = 1,
  BALL = 2,
  HINGE = 3,
  SLIDER = 4,
  DISTANCE = 5,
}

const KINDS: Record<Lowercase<keyof typeof JointKind>, number> = {
  fixed: JointKind.FIXED,
  ball: JointKind.BALL,
  hinge: JointKind.HINGE,
  slider: JointKind.SLIDER,
  distance: JointKind.DISTANCE,
};

export type JointKindName = keyof typeof KINDS;

/**
 * A joint's position is what it leaves free: an angle in radians, a travel or a length. Unset
 * properties take their default in a new joint, and stay in an update.
 */
export interface JointProperties {
  /** The lowest and the highest position; either may be infinite. */
  limits?: Column;
  /** The motor holds this speed, or goes to its target no faster. Given alone, it drops the target. */
  motorSpeed?: Column;
  /** The position that the spring goes to, or without one the motor. */
  motorTarget?: Column;
  /** The motor's greatest force or torque; by default it suits the load. 0 turns it off. */
  motorMax?: Column;
  /** The frequency of a spring; the default, 0, is none. */
  springHertz?: Column;
  /** Default 1, which is critical. */
  springDamping?: Column;
  /** The joint breaks under a greater force. */
  breakForce?: Column;
  breakTorque?: Column;
  /** Whether the two bodies still collide; default false. */
  collide?: Flags;
}

export const JOINT_PROPERTIES = namesOf<JointProperties>({
  limits: 0,
  motorSpeed: 0,
  motorTarget: 0,
  motorMax: 0,
  springHertz: 0,
  springDamping: 0,
  breakForce: 0,
  breakTorque: 0,
  collide: 0,
});

/** Anchors and the axis are in the world, as the bodies stand when the joint is made. */
export interface NewJoint extends JointProperties {
  /** On `a`; default its centre of mass. */
  anchor?: Column;
  /** On `b`; default `anchor`. A distance joint to the scene needs it. */
  anchorB?: Column;
  /** Hinges and sliders need it. */
  axis?: Column;
}

export const NEW_JOINT = ["anchor", "anchorB", "axis", ...JOINT_PROPERTIES];

/** `b` is 0 for the scene, which is the default. */
export type AddJoints = { addJoints: JointKindName; a: Ids; b?: Ids } & NewJoint;

export type UpdateJoints = { updateJoints: Ids } & JointProperties;

/** One row a joint. Vectors are three numbers a row, in the world now. */
export interface JointStates {
  ids: Float64Array;
  /** Values of `JointKind`. */
  kind: Uint32Array;
  a: Float64Array;
  /** 0 is the scene. */
  b: Float64Array;
  /** An angle in radians, a travel or a length. */
  position: Float32Array;
  /** Of the position, per second. */
  speed: Float32Array;
  /** On `a`, on average over its last 1/60 s awake. */
  force: Float32Array;
  /** Likewise, about the anchor. */
  torque: Float32Array;
  anchor: Float32Array;
  anchorB: Float32Array;
  axis: Float32Array;
}

function encodeProperties(
  joint: JointProperties,
): MessageInitShape<typeof pb.JointPropertiesSchema> {
  return {
    limits: packFloats("limits", joint.limits, 2),
    motorSpeeds: packFloats("motorSpeed", joint.motorSpeed),
    motorTargets: packFloats("motorTarget", joint.motorTarget),
    motorMaxes: packFloats("motorMax", joint.motorMax),
    springHertz: packFloats("springHertz", joint.springHertz),
    springDampings: packFloats("springDamping", joint.springDamping),
    breakForces: packFloats("breakForce", joint.breakForce),
    breakTorques: packFloats("breakTorque", joint.breakTorque),
    collide: packFlags(joint.collide),
  };
}

export function encodeAddJoints(edit: AddJoints): MessageInitShape<typeof pb.AddJointsSchema> {
  checkOptions(edit, "addJoints", "a", "b", NEW_JOINT);
  return {
    kind: choose("kind", edit.addJoints, KINDS),
    a: packIds("a", edit.a),
    b: edit.b === undefined ? undefined : packIds("b", edit.b),
    anchors: packFloats("anchor", edit.anchor, 3),
    anchorsB: packFloats("anchorB", edit.anchorB, 3),
    axes: packFloats("axis", edit.axis, 3),
    properties: encodeProperties(edit),
  };
}

export function encodeUpdateJoints(
  edit: UpdateJoints,
): MessageInitShape<typeof pb.UpdateJointsSchema> {
  checkOptions(edit, "updateJoints", JOINT_PROPERTIES);
  return { ids: packIds("ids", edit.updateJoints), properties: encodeProperties(edit) };
}

export function decodeJoints(joints: pb.JointStates | undefined): JointStates {
  return {
    ids: unpackIds(joints?.ids),
    kind: unpackUints(joints?.kinds),
    a: unpackIds(joints?.a),
    b: unpackIds(joints?.b),
    position: unpackFloats(joints?.positions),
    speed: unpackFloats(joints?.speeds),
    force: unpackFloats(joints?.forces),
    torque: unpackFloats(joints?.torques),
    anchor: unpackFloats(joints?.anchors),
    anchorB: unpackFloats(joints?.anchorsB),
    axis: unpackFloats(joints?.axes),
  };
}
