import { type SimulateOptions, type SimulateResult, simulate } from "./bodies.js";
import { CALL, type CallOptions, Channel, type ConnectOptions, rpc } from "./channel.js";
import { packFloats, unpackBytes } from "./columns.js";
import type { AddBodies } from "./edits.js";
import { checkOptions } from "./options.js";
import { ArrayForm } from "./proto.js";
import { type PairResult, decodePairs } from "./queries.js";
import { Session } from "./session.js";
import {
  SETTINGS,
  type SessionInfo,
  type SettingsChange,
  decodeInfo,
  encodeSettings,
} from "./settings.js";
import { type Batch, encodeBatches } from "./shapes.js";

export interface OpenOptions extends SettingsChange, CallOptions {
  /** Default true. If false, a missing session is `NotFound`. */
  create?: boolean;
}

/** Row-major 4x4 transforms: 16 numbers each, in one flat array or in a list. */
export type Transforms = ArrayLike<number> | readonly ArrayLike<number>[];

const form = ArrayForm.PACKED;

/** A server. It holds no connection of its own, so there is nothing to close. */
export class Client {
  /** Made by `connect`. */
  constructor(private readonly channel: Channel) {}

  /** Creates or joins a session, applying the settings that are given. */
  async session(name: string, options: OpenOptions = {}): Promise<Session> {
    checkOptions(options, "create", SETTINGS, CALL);
    const request = { session: name, settings: encodeSettings(options), create: options.create };
    const reply = await this.channel.forSession(name).call(rpc.openSession, request, options);
    return new Session(this.channel, decodeInfo(reply.info));
  }

  /** The sessions that the token may read, in order of name. */
  async listSessions(options: CallOptions = {}): Promise<SessionInfo[]> {
    checkOptions(options, CALL);
    const reply = await this.channel.call(rpc.listSessions, {}, options);
    return reply.sessions.map((info) => decodeInfo(info));
  }

  /** 1 for each pair of boxes that overlap. A box is an affine image of the cube [-1, 1]^3. */
  async overlapBoxes(a: Transforms, b: Transforms, options: CallOptions = {}): Promise<Uint8Array> {
    checkOptions(options, CALL);
    const request = { a: packFloats("a", a, 16), b: packFloats("b", b, 16), form };
    return unpackBytes((await this.channel.call(rpc.overlapBoxes, request, options)).overlaps);
  }

  /** The contact between row i of `a` and row i of `b`. A side of one row meets every row. */
  async collide(
    a: Batch | readonly Batch[],
    b: Batch | readonly Batch[],
    options: CallOptions = {},
  ): Promise<PairResult> {
    checkOptions(options, CALL);
    const request = { a: encodeBatches(a), b: encodeBatches(b), form };
    return decodePairs(await this.channel.call(rpc.collideShapes, request, options));
  }

  /** Steps bodies that the caller owns, with no scene, and keeps nothing. They get ids from 1. */
  simulate(
    bodies: readonly AddBodies[],
    dt: number,
    options: SimulateOptions = {},
  ): Promise<SimulateResult> {
    return simulate(this.channel, "", bodies, dt, options);
  }
}

/** A client of the server whose HTTP port is at `address`: HOST:PORT, or a URL. */
export function connect(address = "127.0.0.1:8080", options: ConnectOptions = {}): Client {
  return new Client(Channel.open(address, options));
}
