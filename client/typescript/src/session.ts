import { CALL, CHANGE, type CallOptions, type ChangeOptions, requestIdOf, rpc } from "./channel.js";
import { concatenate } from "./columns.js";
import { NotFound } from "./errors.js";
import { checkOptions } from "./options.js";
import type * as pb from "./proto.js";
import { StepCalls } from "./session/step-calls.js";
import {
  SETTINGS,
  type SessionInfo,
  type SettingsChange,
  decodeInfo,
  encodeSettings,
} from "./settings.js";

export interface ForkOptions extends ChangeOptions {
  /** Replace a session of the new name; otherwise one that exists is `AlreadyExists`. */
  replace?: boolean;
}

/**
 * A named world on the server: its latest frame, scene memory and bodies. Here are the calls about
 * the session as a whole; it inherits the rest from the classes in `session/`.
 */
export class Session extends StepCalls {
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

  /** Resolves to an independent copy, which shares the memory of the surface until either changes it. */
  async fork(name: string, options: ForkOptions = {}): Promise<Session> {
    checkOptions(options, "replace", CHANGE);
    const { replace, signal, timeoutMs } = options;
    const request = { session: name, replace, requestId: requestIdOf(options) };
    const copy = (
      from: Partial<Pick<pb.ForkSessionRequest, "source" | "sourceInstanceId" | "snapshot">>,
    ): Promise<pb.ForkSessionResponse> =>
      this.server.forSession(name).call(rpc.forkSession, { ...request, ...from }, options);
    const reply = await copy({ source: this.name, sourceInstanceId: this.instanceId }).catch(
      async (error: unknown) => {
        if (!(error instanceof NotFound)) throw error;
        // Behind a proxy, the new name may belong to a server that does not have this session.
        return copy({ snapshot: await this.snapshot({ signal, timeoutMs }) });
      },
    );
    return new Session(this.server, decodeInfo(reply.info));
  }

  private remember(message: pb.SessionInfo | undefined): SessionInfo {
    const info = decodeInfo(message);
    this.settings = info.settings;
    return info;
  }
}
