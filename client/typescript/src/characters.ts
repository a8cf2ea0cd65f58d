/** A character's build, and the mover for upright capsules that the caller owns. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import { CHANGE, type ChangeOptions, requestIdOf } from "./channel.js";
import {
  type Column,
  type Packed,
  type Vec3,
  packFlags,
  packFloats,
  packInts,
  unpackBytes,
  unpackFloats,
  unpackIds,
} from "./columns.js";
import { type FrameStamp, decodeStamp } from "./frames.js";
import { checkOptions, namesOf } from "./options.js";
import * as pb from "./proto.js";
import { TARGETS, type Targets, encodeTargets } from "./queries.js";

export interface CharacterBuild<Value = number> {
  /** Default 0.3 m. */
  radius?: Value;
  /** From feet to crown; default 1.7 m. */
  height?: Value;
  /** The highest step to climb and to snap down; default 0.3 m. */
  maxStep?: Value;
  /** Default 45. */
  maxSlopeDeg?: Value;
  /** Do not walk off into unseen space, unless something below would catch it; default false. */
  stopAtUnknown?: boolean;
}

export const BUILD = namesOf<CharacterBuild>({
  radius: 0,
  height: 0,
  maxStep: 0,
  maxSlopeDeg: 0,
  stopAtUnknown: 0,
});

/** Of one that the caller owns. The scene and all bodies block it, unless `Targets` say otherwise. */
export interface CharacterOptions<Value = number> extends CharacterBuild<Value>, Targets {
  /** The kilograms that push dynamic bodies; default 70. 0 pushes nothing. */
  mass?: Value;
}

export const CHARACTER = [...BUILD, "mass", ...TARGETS];

export interface MoveOptions<Value = number> extends CharacterOptions<Value>, ChangeOptions {
  /** The seconds that the move takes, for the speed of pushes; default 1/60. */
  dt?: number;
}

export interface CharacterMove extends FrameStamp {
  /** The new feet. */
  position: Vec3;
  grounded: boolean;
  /** Zero in the air. */
  groundNormal: Vec3;
  /** The body that it stands on, or 0. */
  groundBodyId: number;
  /** The ground just ahead has never been seen. */
  unknownAhead: boolean;
  /** It is inside something and cannot get free, so it has not moved. */
  stuck: boolean;
  /** Of the body that it stands on, at its feet. */
  groundVelocity: Vec3;
  /** The simulated time of the bodies that it met. */
  time: number;
}

/** The fields of `CharacterMove`, one row for each character. */
export interface CharacterMoves extends FrameStamp {
  position: Float32Array;
  grounded: Uint8Array;
  groundNormal: Float32Array;
  groundBodyId: Float64Array;
  unknownAhead: Uint8Array;
  stuck: Uint8Array;
  groundVelocity: Float32Array;
  time: number;
}

export function encodeBuild(
  options: CharacterBuild<Column>,
): Record<"radii" | "heights" | "maxSteps" | "maxSlopesDeg" | "stopAtUnknown", Packed | undefined> {
  return {
    radii: packFloats("radius", options.radius),
    heights: packFloats("height", options.height),
    maxSteps: packFloats("maxStep", options.maxStep),
    maxSlopesDeg: packFloats("maxSlopeDeg", options.maxSlopeDeg),
    stopAtUnknown: packFlags(options.stopAtUnknown),
  };
}

export function encodeMoves(
  session: string,
  feet: Column,
  displacements: Column,
  options: MoveOptions<Column>,
): MessageInitShape<typeof pb.MoveCharactersRequestSchema> {
  checkOptions(options, CHARACTER, "dt", CHANGE);
  return {
    session,
    feet: packFloats("feet", feet, 3),
    displacements: packFloats("displacement", displacements, 3),
    ...encodeBuild(options),
    masses: packFloats("mass", options.mass),
    worlds: packInts("world", options.world),
    dt: options.dt,
    targets: encodeTargets({ ...options, includeBodies: options.includeBodies ?? true }),
    requestId: requestIdOf(options),
    form: pb.ArrayForm.PACKED,
  };
}

export function decodeMoves(reply: pb.MoveCharactersResponse): CharacterMoves {
  const grounded = unpackBytes(reply.grounded);
  return {
    ...decodeStamp(reply.frame),
    position: unpackFloats(reply.positions),
    grounded,
    groundNormal: unpackFloats(reply.groundNormals),
    groundBodyId: unpackIds(reply.groundBodyIds, grounded.length),
    unknownAhead: unpackBytes(reply.unknownAhead),
    stuck: unpackBytes(reply.stuck),
    groundVelocity: unpackFloats(reply.groundVelocities),
    time: reply.time,
  };
}

export function firstMove(moves: CharacterMoves): CharacterMove {
  const { position, groundNormal, groundVelocity } = moves;
  return {
    ...moves,
    position: [position[0], position[1], position[2]],
    grounded: moves.grounded[0] === 1,
    groundNormal: [groundNormal[0], groundNormal[1], groundNormal[2]],
    groundBodyId: moves.groundBodyId[0],
    unknownAhead: moves.unknownAhead[0] === 1,
    stuck: moves.stuck[0] === 1,
    groundVelocity: [groundVelocity[0], groundVelocity[1], groundVelocity[2]],
  };
}
