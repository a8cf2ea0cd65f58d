/** Body states and events, as steps return them, and the stateless step. */
import { CALL, type CallOptions, type Channel, rpc } from "./channel.js";
import {
  type Region,
  type Row,
  toBounds,
  toVector,
  unpackBytes,
  unpackFloats,
  unpackIds,
  unpackUints,
} from "./columns.js";
import { type AddBodies, encodeAdd } from "./edits.js";
import { InvalidArgument } from "./errors.js";
import { type FrameStamp, decodeStamp } from "./frames.js";
import { checkOptions } from "./options.js";
import * as pb from "./proto.js";
import { type Shape, decodeShape } from "./shapes.js";

export enum EventKind {
  /** The body began to touch something. */
  BEGIN = 1,
  END = 2,
  /** The body fell far below all that is known, or was a character past its timeout. It is gone. */
  LOST = 3,
  /** A joint between the body and the other broke, and is gone. */
  JOINT_BROKE = 4,
  /** The body came to rest on a support plane, where no surface was seen. */
  ASSUMED_GROUND = 5,
}

export enum BodyKind {
  DYNAMIC = 1,
  KINEMATIC = 2,
  STATIC = 3,
}

/** The bodies that are characters, in order of id, as their last step left them. */
export interface CharacterStates {
  ids: Float64Array;
  grounded: Uint8Array;
  /** Zero in the air. */
  groundNormal: Float32Array;
  /** The body that it stands on, or 0. */
  groundBodyId: Float64Array;
  /** Of that body, at the feet. */
  groundVelocity: Float32Array;
  /** The ground just ahead has never been seen. */
  unknownAhead: Uint8Array;
  /** It is inside something and cannot get free. */
  stuck: Uint8Array;
  /** The highest of its drives. */
  sequence: Uint32Array;
  /** Simulated since its walking velocity was last set. */
  drivenSeconds: Float32Array;
}

/** Bodies in order of id. Vectors are three numbers a row, and rotations x, y, z, w. */
export interface BodyStates {
  ids: Float64Array;
  positions: Float32Array;
  rotations: Float32Array;
  velocities: Float32Array;
  angularVelocities: Float32Array;
  /** 1 while the body sleeps, has stopped or is static. */
  asleep: Uint8Array;
  /** 1 while a support plane carries the body where no surface was seen. */
  onAssumedGround: Uint8Array;
  characters: CharacterStates;
}

/** Events in order of time, one row each. */
export interface Events {
  /** Values of `EventKind`. */
  kinds: Uint8Array;
  ticks: Float64Array;
  bodyIds: Float64Array;
  /** 0 is the scene or the world bounds. */
  otherIds: Float64Array;
  points: Float32Array;
  /** From the other towards the body. */
  normals: Float32Array;
  impulses: Float32Array;
  /** The joint that broke; 0 for other kinds. */
  jointIds: Float64Array;
  /** Events left out because the reply reached its limit. */
  dropped: number;
}

/** What the bodies beside it look like, row for row. Bodies of one shape share the object. */
export interface BodyShapes {
  shapes: Shape[];
  /** Values of `BodyKind`. */
  kinds: Uint32Array;
}

export interface WorldState extends BodyStates {
  /** The steps taken since the session began. */
  tick: number;
  /** Simulated time, in seconds. */
  time: number;
}

export interface SimulateResult extends BodyStates, FrameStamp {
  events: Events;
}

export interface StepResult extends WorldState, SimulateResult {}

export interface StepCount {
  /** How many steps of `dt` to take; default 1. */
  steps?: number;
}

export interface SimulateOptions extends StepCount, CallOptions {
  gravity?: Row;
  worldBounds?: Region;
}

export function checkedSteps({ steps = 1 }: StepCount): number {
  if (steps === steps >>> 0) return steps;
  throw new InvalidArgument(`steps is ${steps}; expected a whole number from 1`);
}

function decodeCharacters(states: pb.CharacterStates | undefined): CharacterStates {
  return {
    ids: unpackIds(states?.ids),
    grounded: unpackBytes(states?.grounded),
    groundNormal: unpackFloats(states?.groundNormals),
    groundBodyId: unpackIds(states?.groundBodyIds),
    groundVelocity: unpackFloats(states?.groundVelocities),
    unknownAhead: unpackBytes(states?.unknownAhead),
    stuck: unpackBytes(states?.stuck),
    sequence: unpackUints(states?.sequences),
    drivenSeconds: unpackFloats(states?.drivenSeconds),
  };
}

function decodeStates(states: pb.BodyStates | undefined): BodyStates {
  return {
    ids: unpackIds(states?.ids),
    positions: unpackFloats(states?.positions),
    rotations: unpackFloats(states?.rotations),
    velocities: unpackFloats(states?.velocities),
    angularVelocities: unpackFloats(states?.angularVelocities),
    asleep: unpackBytes(states?.asleep),
    onAssumedGround: unpackBytes(states?.onAssumedGround),
    characters: decodeCharacters(states?.characters),
  };
}

function decodeEvents(events: pb.Events | undefined): Events {
  const kinds = unpackBytes(events?.kinds);
  return {
    kinds,
    ticks: unpackIds(events?.ticks),
    bodyIds: unpackIds(events?.bodyIds),
    otherIds: unpackIds(events?.otherIds),
    points: unpackFloats(events?.points),
    normals: unpackFloats(events?.normals),
    impulses: unpackFloats(events?.impulses),
    jointIds: unpackIds(events?.jointIds, kinds.length),
    dropped: Number(events?.dropped ?? 0),
  };
}

export function decodeShapes(message: pb.BodyShapes | undefined): BodyShapes {
  const distinct = message?.shapes.map(decodeShape) ?? [];
  return {
    shapes: Array.from(unpackUints(message?.shapeIndices), (index) => distinct[index]),
    kinds: unpackUints(message?.kinds),
  };
}

export function decodeWorld(
  reply: pb.GetBodiesResponse | pb.StepResponse | pb.WatchResponse,
): WorldState {
  return { ...decodeStates(reply.bodies), tick: Number(reply.tick), time: reply.time };
}

export function decodeStep(reply: pb.StepResponse | pb.WatchResponse): StepResult {
  return { ...decodeWorld(reply), ...decodeStamp(reply.frame), events: decodeEvents(reply.events) };
}

export async function simulate(
  channel: Channel,
  session: string,
  bodies: readonly AddBodies[],
  dt: number,
  options: SimulateOptions,
): Promise<SimulateResult> {
  checkOptions(options, "steps", "gravity", "worldBounds", CALL);
  const request = {
    session,
    bodies: bodies.map(encodeAdd),
    dt,
    steps: checkedSteps(options),
    gravity: toVector("gravity", options.gravity),
    worldBounds: toBounds("worldBounds", options.worldBounds),
    allEventKinds: true,
    form: pb.ArrayForm.PACKED,
  };
  const reply = await channel.call(rpc.simulate, request, options);
  return {
    ...decodeStates(reply.bodies),
    ...decodeStamp(reply.frame),
    events: decodeEvents(reply.events),
  };
}
