import {
  type BodyShapes,
  type SimulateOptions,
  type SimulateResult,
  type StepCount,
  type StepResult,
  type WatchUpdate,
  type WorldState,
  checkedSteps,
  decodeShapes,
  decodeStep,
  decodeWatch,
  decodeWorld,
  simulate,
} from "./bodies.js";
import type { Camera } from "./camera.js";
import {
  CALL,
  CHANGE,
  type CallOptions,
  type ChangeOptions,
  type Channel,
  requestIdOf,
  rpc,
} from "./channel.js";
import {
  type CharacterMove,
  type CharacterMoves,
  type MoveOptions,
  decodeMoves,
  encodeMoves,
  firstMove,
} from "./characters.js";
import {
  type Column,
  type Ids,
  type Region,
  type Row,
  concatenate,
  oneRow,
  packFloats,
  toBigIds,
  toBounds,
  toVector,
  unpackFloats,
  unpackIds,
} from "./columns.js";
import {
  type AddBodies,
  type BodyProperties,
  type BodyUpdate,
  DRIVE,
  type Drive,
  type Edit,
  NEW_CHARACTER,
  type NewCharacter,
  PROPERTIES,
  PUSH,
  type Push,
  UPDATE,
  encodeEdit,
} from "./edits.js";
import { FrameStream } from "./frame-stream.js";
import {
  type BatchFrame,
  FRAME,
  type Frame,
  type FrameFields,
  type FrameOptions,
  type FrameReport,
  type Pixels,
  decodeFrame,
  decodeReport,
  encodeBatch,
  encodeFrame,
} from "./frames.js";
import { checkOptions } from "./options.js";
import * as pb from "./proto.js";
import {
  type Hits,
  type PairResult,
  type QueryOptions,
  type QueryResult,
  type SweepResult,
  TARGETS,
  type Targets,
  decodeHits,
  decodePairs,
  decodeQuery,
  encodeTargets,
} from "./queries.js";
import {
  SETTINGS,
  type SessionInfo,
  type Settings,
  type SettingsChange,
  decodeInfo,
  encodeSettings,
} from "./settings.js";
import { type Batch, type Shape, encodeBatches, encodeShape } from "./shapes.js";
import {
  type Ground,
  type SurfaceChanges,
  type TriangleMesh,
  collectChanges,
  collectMesh,
  decodeGround,
} from "./surface.js";

export interface Clock {
  running: boolean;
  dt: number;
  tick: number;
}

export interface NewBodyOptions extends BodyProperties, ChangeOptions {
  /** Quaternions x, y, z, w; default the identity. */
  rotation?: Column;
}

export interface ClockOptions extends ChangeOptions {
  /** The length of a tick in seconds; at first 1/60. */
  dt?: number;
}

export interface WatchOptions extends CallOptions {
  /** The most updates a second; default 60. */
  maxRateHz?: number;
  includeShapes?: boolean;
  includeContacts?: boolean;
}

const form = pb.ArrayForm.PACKED;

/** Checks the options, and parts those of the call itself from the `others`. */
function splitChange<Options extends ChangeOptions>(
  options: Options,
  others: readonly string[],
): [Omit<Options, keyof ChangeOptions>, ChangeOptions] {
  checkOptions(options, others, CHANGE);
  const { requestId, signal, timeoutMs, ...rest } = options;
  return [rest, { requestId, signal, timeoutMs }];
}

/** A named world on the server: its latest frame, scene memory and bodies. */
export class Session {
  readonly name: string;
  readonly instanceId: string;
  /** As last seen: on opening, `configure` and `describe`. */
  settings: Settings;
  private readonly channel: Channel;

  /** Made by `Client.session`. */
  constructor(channel: Channel, info: SessionInfo) {
    this.name = info.name;
    this.instanceId = info.instanceId;
    this.settings = info.settings;
    this.channel = channel.forSession(info.name, info.instanceId);
  }

  /** Applies the given settings and leaves the rest. */
  async configure(change: SettingsChange & CallOptions): Promise<SessionInfo> {
    checkOptions(change, SETTINGS, CALL);
    const request = { session: this.name, settings: encodeSettings(change) };
    return this.remember((await this.channel.call(rpc.configureSession, request, change)).info);
  }

  async describe(options: CallOptions = {}): Promise<SessionInfo> {
    checkOptions(options, CALL);
    const reply = await this.channel.call(rpc.describeSession, { session: this.name }, options);
    return this.remember(reply.info);
  }

  /** Ends the session for all its clients, and deletes its saved copy unless told to keep it. */
  async close(options: { keepSaved?: boolean } & CallOptions = {}): Promise<void> {
    checkOptions(options, "keepSaved", CALL);
    await this.channel.call(
      rpc.closeSession,
      { session: this.name, keepSaved: options.keepSaved },
      options,
    );
  }

  /** Resolves, to its size in bytes, once the session is durable in the server's state folder. */
  async save(options: CallOptions = {}): Promise<number> {
    checkOptions(options, CALL);
    return Number(
      (await this.channel.call(rpc.saveSession, { session: this.name }, options)).bytes,
    );
  }

  /** The whole session as bytes, which a gRPC client can restore. */
  async snapshot(options: CallOptions = {}): Promise<Uint8Array> {
    checkOptions(options, CALL);
    const chunks = [];
    for await (const piece of this.channel.stream(
      rpc.snapshotSession,
      { session: this.name },
      options,
    )) {
      chunks.push(piece.chunk);
    }
    return concatenate(chunks);
  }

  /** Resolves once the frame is in effect. */
  async pushDepth(
    depth: Pixels,
    camera: Camera,
    options: FrameOptions & CallOptions,
  ): Promise<FrameReport> {
    checkOptions(options, FRAME, CALL);
    return this.pushFrame(encodeFrame(depth, camera, options), options);
  }

  /** Frames of several cameras, which take effect together under one frame id. */
  async pushBatch(frames: readonly BatchFrame[], options: CallOptions = {}): Promise<FrameReport> {
    checkOptions(options, CALL);
    return this.pushFrame(encodeBatch(frames), options);
  }

  /** For a render loop, which must not wait for the server. */
  stream(): FrameStream {
    return new FrameStream((frame) => this.pushFrame(frame, {}));
  }

  /** The latest frame, decoded and cleaned, and thinned to `maxSize` pixels a side. */
  async getFrame(options: { maxSize?: number } & CallOptions = {}): Promise<Frame | undefined> {
    checkOptions(options, "maxSize", CALL);
    const request = { session: this.name, maxSize: options.maxSize, form };
    return decodeFrame(await this.channel.call(rpc.getFrame, request, options));
  }

  /** Tests batches of any shapes; the result has their rows one batch after another. */
  async query(shapes: Batch | readonly Batch[], options: QueryOptions = {}): Promise<QueryResult> {
    checkOptions(options, "margin", TARGETS, CALL);
    const request = {
      session: this.name,
      shapes: encodeBatches(shapes),
      margin: options.margin,
      targets: encodeTargets(options),
      form,
    };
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
    options: Targets & CallOptions = {},
  ): Promise<Hits> {
    checkOptions(options, TARGETS, CALL);
    const request = {
      session: this.name,
      origins: packFloats("origins", origins, 3),
      directions: packFloats("directions", directions, 3),
      maxDistances: packFloats("maxDistance", maxDistance),
      targets: encodeTargets(options),
      form,
    };
    return decodeHits(await this.channel.call(rpc.raycast, request, options));
  }

  /** Moves shapes along straight lines, without turning, until they touch something. */
  async sweep(
    shapes: Batch | readonly Batch[],
    displacements: Column,
    options: Targets & CallOptions = {},
  ): Promise<SweepResult> {
    checkOptions(options, TARGETS, CALL);
    const request = {
      session: this.name,
      shapes: encodeBatches(shapes),
      displacements: packFloats("displacements", displacements, 3),
      targets: encodeTargets(options),
      form,
    };
    const reply = await this.channel.call(rpc.sweep, request, options);
    return { ...decodeHits(reply), time: unpackFloats(reply.times) };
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

  /** Stores shapes, so that hulls are built and sent once. The ids stand for them in batches. */
  async registerShapes(shapes: readonly Shape[], options: ChangeOptions = {}): Promise<number[]> {
    checkOptions(options, CHANGE);
    const request = {
      session: this.name,
      shapes: shapes.map(encodeShape),
      requestId: requestIdOf(options),
    };
    return (await this.channel.call(rpc.registerShapes, request, options)).shapeIds.map(Number);
  }

  async releaseShapes(ids: Ids, options: ChangeOptions = {}): Promise<void> {
    checkOptions(options, CHANGE);
    const request = {
      session: this.name,
      shapeIds: toBigIds("ids", ids),
      requestId: requestIdOf(options),
    };
    await this.channel.call(rpc.releaseShapes, request, options);
  }

  /** Applies edits in order, all or none, and resolves to the ids of the bodies that they add. */
  async edit(edits: readonly Edit[], options: ChangeOptions = {}): Promise<Float64Array> {
    checkOptions(options, CHANGE);
    const request = {
      session: this.name,
      edits: edits.map(encodeEdit),
      requestId: requestIdOf(options),
      form,
    };
    return unpackIds((await this.channel.call(rpc.editBodies, request, options)).addedIds);
  }

  /** Resolves to the body's id. `shape` may be an id from `registerShapes`. */
  async addBody(
    shape: Shape | number,
    options: { position?: Row } & NewBodyOptions = {},
  ): Promise<number> {
    checkOptions(options, "position", "rotation", PROPERTIES, CHANGE);
    const { position, ...rest } = options;
    return (await this.addBodies(shape, oneRow("position", position ?? 0, 3), rest))[0];
  }

  async addBodies(
    shape: Shape | Ids,
    positions: Column,
    options: NewBodyOptions = {},
  ): Promise<Float64Array> {
    const [{ rotation, ...properties }, change] = splitChange(options, ["rotation", ...PROPERTIES]);
    return this.edit([{ ...properties, add: { shape, positions, rotations: rotation } }], change);
  }

  /** Teleports bodies or changes them, and wakes them. */
  async updateBodies(ids: Ids, options: BodyUpdate & ChangeOptions): Promise<void> {
    const [update, change] = splitChange(options, UPDATE);
    await this.edit([{ ...update, update: ids }], change);
  }

  async applyImpulse(ids: Ids, linear: Column, options: Push & ChangeOptions = {}): Promise<void> {
    const [push, change] = splitChange(options, PUSH);
    await this.edit([{ ...push, impulse: ids, linear }], change);
  }

  /** The force acts throughout the next `step` call, or the clock's next tick. */
  async applyForce(ids: Ids, linear: Column, options: Push & ChangeOptions = {}): Promise<void> {
    const [push, change] = splitChange(options, PUSH);
    await this.edit([{ ...push, force: ids, linear }], change);
  }

  async removeBodies(ids: Ids, options?: ChangeOptions): Promise<void> {
    await this.edit([{ remove: ids }], options);
  }

  /** The bodies as they are, with their shapes if asked. */
  async bodies(
    options: { includeShapes?: boolean } & CallOptions = {},
  ): Promise<WorldState & Partial<BodyShapes>> {
    checkOptions(options, "includeShapes", CALL);
    const { includeShapes } = options;
    const reply = await this.channel.call(
      rpc.getBodies,
      { session: this.name, includeShapes, form },
      options,
    );
    return { ...decodeWorld(reply), ...(includeShapes ? decodeShapes(reply.shapes) : {}) };
  }

  /** Advances the bodies by `dt` x `steps` seconds. Refused while the server's clock runs. */
  async step(dt: number, options: StepCount & ChangeOptions = {}): Promise<StepResult> {
    checkOptions(options, "steps", CHANGE);
    const request = {
      session: this.name,
      dt,
      steps: checkedSteps(options),
      requestId: requestIdOf(options),
      form,
    };
    return decodeStep(await this.channel.call(rpc.step, request, options));
  }

  /** Steps bodies that the caller owns against this session's scene, and keeps nothing. */
  simulate(
    bodies: readonly AddBodies[],
    dt: number,
    options: SimulateOptions = {},
  ): Promise<SimulateResult> {
    return simulate(this.channel, this.name, bodies, dt, options);
  }

  /** Adds an upright capsule that walks, falls and rides with each step. Resolves to its body's id. */
  async addCharacter(feet: Row, options?: NewCharacter & ChangeOptions): Promise<number> {
    return (await this.addCharacters(oneRow("feet", feet, 3), options))[0];
  }

  async addCharacters(
    feet: Column,
    options: NewCharacter & ChangeOptions = {},
  ): Promise<Float64Array> {
    const [character, change] = splitChange(options, NEW_CHARACTER);
    return this.edit([{ ...character, addCharacters: feet }], change);
  }

  /** Sets walking velocities, which hold until they are changed. */
  async driveCharacters(
    ids: Ids,
    velocity: Column,
    options: Drive & ChangeOptions = {},
  ): Promise<void> {
    const [drive, change] = splitChange(options, DRIVE);
    await this.edit([{ ...drive, drive: ids, velocity }], change);
  }

  /** Walks an upright capsule that the caller owns. `displacement` includes any fall or jump. */
  async moveCharacter(feet: Row, displacement: Row, options?: MoveOptions): Promise<CharacterMove> {
    const moves = await this.moveCharacters(
      oneRow("feet", feet, 3),
      oneRow("displacement", displacement, 3),
      options,
    );
    return firstMove(moves);
  }

  async moveCharacters(
    feet: Column,
    displacements: Column,
    options: MoveOptions<Column> = {},
  ): Promise<CharacterMoves> {
    const request = encodeMoves(this.name, feet, displacements, options);
    return decodeMoves(await this.channel.call(rpc.moveCharacters, request, options));
  }

  /** Has the server step the session in real time, so that several clients can `watch` it. */
  runClock(options: ClockOptions = {}): Promise<Clock> {
    return this.controlClock(pb.ClockAction.RUN, options);
  }

  pauseClock(options: ClockOptions = {}): Promise<Clock> {
    return this.controlClock(pb.ClockAction.PAUSE, options);
  }

  /** Pauses the server's clock, then takes one step. */
  stepClock(options: ClockOptions = {}): Promise<Clock> {
    return this.controlClock(pb.ClockAction.STEP, options);
  }

  /** Yields the world at once, then after steps, edits and clock changes, until the loop is left. */
  async *watch(options: WatchOptions = {}): AsyncGenerator<WatchUpdate, void> {
    checkOptions(options, "maxRateHz", "includeShapes", "includeContacts", CALL);
    const { maxRateHz, includeShapes, includeContacts } = options;
    const request = { session: this.name, maxRateHz, includeShapes, includeContacts, form };
    for await (const reply of this.channel.follow(rpc.watch, request, options)) {
      yield decodeWatch(reply);
    }
  }

  /** Forgets the scene, or a region of it. The latest frames stay, unless `latestFrames` is set. */
  async clearMemory(
    options: { region?: Region; latestFrames?: boolean } & CallOptions = {},
  ): Promise<void> {
    checkOptions(options, "region", "latestFrames", CALL);
    const request = {
      session: this.name,
      region: toBounds("region", options.region),
      latestFrames: options.latestFrames,
    };
    await this.channel.call(rpc.clearMemory, request, options);
  }

  /**
   * The surface as one mesh: scene memory, or the latest frame with memory off. Triangles are
   * merged where that moves the surface by no more than about `maxError`.
   */
  async exportMesh(
    options: { region?: Region; maxError?: number } & CallOptions = {},
  ): Promise<TriangleMesh> {
    checkOptions(options, "region", "maxError", CALL);
    const region = toBounds("region", options.region);
    const request = { session: this.name, form, region, maxError: options.maxError };
    return collectMesh(this.channel.stream(rpc.exportMesh, request, options));
  }

  /** The blocks of remembered surface that changed since a revision; 0 asks for all. */
  async surfaceChanges(sinceRevision = 0, options: CallOptions = {}): Promise<SurfaceChanges> {
    checkOptions(options, CALL);
    const request = {
      session: this.name,
      sinceRevision: toBigIds("sinceRevision", sinceRevision)[0],
      form,
    };
    const replies = this.channel.stream(rpc.getSurfaceChanges, request, options);
    return collectChanges(replies, sinceRevision);
  }

  /** The likeliest ground plane, judging by the surface. It changes nothing. */
  async estimateGround(options: CallOptions = {}): Promise<Ground> {
    checkOptions(options, CALL);
    const reply = await this.channel.call(rpc.estimateGround, { session: this.name }, options);
    return decodeGround(reply);
  }

  /**
   * Up to `count` feet positions on known ground with headroom, three numbers each. The nearest to
   * `near` come first, or else the most open.
   */
  async findStandingPoints(
    count = 1,
    options: { near?: Row; radius?: number; height?: number } & CallOptions = {},
  ): Promise<Float32Array> {
    checkOptions(options, "near", "radius", "height", CALL);
    const { radius, height } = options;
    const near = toVector("near", options.near);
    const request = { session: this.name, count, near, radius, height, form };
    return unpackFloats((await this.channel.call(rpc.findStandingPoints, request, options)).points);
  }

  private remember(message: pb.SessionInfo | undefined): SessionInfo {
    const info = decodeInfo(message);
    this.settings = info.settings;
    return info;
  }

  private async pushFrame(frame: FrameFields, options: CallOptions): Promise<FrameReport> {
    return decodeReport(
      await this.channel.call(rpc.pushFrame, { session: this.name, ...frame }, options),
    );
  }

  private async controlClock(action: pb.ClockAction, options: ClockOptions): Promise<Clock> {
    checkOptions(options, "dt", CHANGE);
    const request = { session: this.name, action, dt: options.dt, requestId: requestIdOf(options) };
    const { running, dt, tick } = await this.channel.call(rpc.controlClock, request, options);
    return { running, dt, tick: Number(tick) };
  }
}
