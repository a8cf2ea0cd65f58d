/** A session's settings and counters. */
import { type MessageInitShape, create } from "@bufbuild/protobuf";

import {
  type Bounds,
  type Region,
  type Row,
  type Vec3,
  fromBounds,
  fromVector,
  toBigIds,
  toBounds,
  toVector,
} from "./columns.js";
import { type FrameStamp, decodeStamp } from "./frames.js";
import { namesOf } from "./options.js";
import * as pb from "./proto.js";

/** The settings in effect. Lengths are in scene units. */
export interface Settings {
  /** Scales every default length, speed and gravity. Changes only while memory is empty. */
  unitsPerMeter: number;
  /** Up is its opposite. */
  gravity: Vec3;
  /** Fuse frames into a lasting surface. */
  memory: boolean;
  /** The spacing of remembered surface; 0 lets the first frame decide. */
  voxelSize: number;
  /** A shape this near a surface is in contact. */
  tolerance: number;
  /** A hidden shape deeper than this does not collide. */
  thickness: number;
  /** Depth beyond this makes no surface. */
  maxDepth: number;
  memoryBudgetBytes: number;
  /** How far a body keeps its support in unseen space. */
  supportReach: number;
  /** Walls that bodies bounce off from inside. */
  worldBounds: Bounds | undefined;
}

/** Settings to apply; the rest stay. `worldBounds: null` removes the walls. */
export interface SettingsChange extends Partial<Omit<Settings, "gravity" | "worldBounds">> {
  gravity?: Row;
  worldBounds?: Region | null;
}

export const SETTINGS = namesOf<SettingsChange>({
  unitsPerMeter: 0,
  gravity: 0,
  memory: 0,
  voxelSize: 0,
  tolerance: 0,
  thickness: 0,
  maxDepth: 0,
  memoryBudgetBytes: 0,
  supportReach: 0,
  worldBounds: 0,
});

export interface MemoryInfo {
  bytes: number;
  surfaceSamples: number;
  /** Grows whenever the remembered surface changes. */
  revision: number;
  framesFused: number;
  framesSkipped: number;
  evictedBytes: number;
  bounds: Bounds | undefined;
}

/** A session as it is now, with the stamp of its latest frame. */
export interface SessionInfo extends FrameStamp {
  name: string;
  /** New each time a session of this name is created, restored or loaded. */
  instanceId: string;
  settings: Settings;
  frameAgeSeconds: number;
  framesDropped: number;
  memory: MemoryInfo;
  bodyCount: number;
  jointCount: number;
  tick: number;
  time: number;
  clockRunning: boolean;
  saved: boolean;
  /** False for a saved session that is only on disk; then only `name` and `saved` mean anything. */
  loaded: boolean;
  fromSnapshot: boolean;
}

export function encodeSettings(change: SettingsChange): MessageInitShape<typeof pb.SettingsSchema> {
  const budget = change.memoryBudgetBytes;
  return {
    unitsPerMeter: change.unitsPerMeter,
    gravity: toVector("gravity", change.gravity),
    memory: change.memory,
    voxelSize: change.voxelSize,
    tolerance: change.tolerance,
    thickness: change.thickness,
    maxDepth: change.maxDepth,
    memoryBudgetBytes: budget === undefined ? undefined : toBigIds("memoryBudgetBytes", budget)[0],
    supportReach: change.supportReach,
    worldBounds: change.worldBounds === null ? {} : toBounds("worldBounds", change.worldBounds),
  };
}

function decodeSettings(settings = create(pb.SettingsSchema)): Settings {
  return {
    unitsPerMeter: settings.unitsPerMeter ?? 1,
    gravity: fromVector(settings.gravity),
    memory: settings.memory ?? true,
    voxelSize: settings.voxelSize ?? 0,
    tolerance: settings.tolerance ?? 0,
    thickness: settings.thickness ?? Infinity,
    maxDepth: settings.maxDepth ?? Infinity,
    memoryBudgetBytes: Number(settings.memoryBudgetBytes ?? 0),
    supportReach: settings.supportReach ?? 0,
    worldBounds: fromBounds(settings.worldBounds),
  };
}

function decodeMemory(memory = create(pb.MemoryInfoSchema)): MemoryInfo {
  return {
    bytes: Number(memory.bytes),
    surfaceSamples: Number(memory.surfaceSamples),
    revision: Number(memory.revision),
    framesFused: Number(memory.framesFused),
    framesSkipped: Number(memory.framesSkipped),
    evictedBytes: Number(memory.evictedBytes),
    bounds: fromBounds(memory.bounds),
  };
}

export function decodeInfo(info = create(pb.SessionInfoSchema)): SessionInfo {
  return {
    ...decodeStamp(info.frame),
    name: info.name,
    instanceId: info.instanceId,
    settings: decodeSettings(info.settings),
    frameAgeSeconds: info.frameAgeSeconds,
    framesDropped: Number(info.framesDropped),
    memory: decodeMemory(info.memory),
    bodyCount: Number(info.bodyCount),
    jointCount: Number(info.jointCount),
    tick: Number(info.tick),
    time: info.time,
    clockRunning: info.clockRunning,
    saved: info.saved,
    loaded: info.loaded,
    fromSnapshot: info.fromSnapshot,
  };
}
