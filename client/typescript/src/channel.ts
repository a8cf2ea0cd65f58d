/** The connection to one server: headers, deadlines, retries and errors. */
import {
  type DescMessage,
  type DescMethodStreaming,
  type DescMethodUnary,
  type MessageInitShape,
  type MessageShape,
  create,
  equals,
} from "@bufbuild/protobuf";
import type { Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";

import { InvalidArgument, Unavailable, toSplatcollideError } from "./errors.js";
import { checkOptions, namesOf } from "./options.js";
import { CollisionService } from "./proto.js";

export const rpc = CollisionService.method;

export interface ConnectOptions {
  /** A bearer token from the server's `--token_file`. */
  token?: string;
  /** Use https for an address that has no scheme. */
  tls?: boolean;
  /** The deadline of each call except `watch`, retries included; default 30 s. 0 is none. */
  timeoutMs?: number;
  /** How long in all a call pauses between retries while the server is away; default 1.5 s. */
  reconnectTimeoutMs?: number;
  /** Replaces the default transport, which uses `fetch`. */
  transport?: Transport;
}

const CONNECT = namesOf<ConnectOptions>({
  token: 0,
  tls: 0,
  timeoutMs: 0,
  reconnectTimeoutMs: 0,
  transport: 0,
});

export interface CallOptions {
  /** Cancels the call. */
  signal?: AbortSignal;
  /** Overrides the client's deadline. */
  timeoutMs?: number;
}

export const CALL = namesOf<CallOptions>({ signal: 0, timeoutMs: 0 });

export interface ChangeOptions extends CallOptions {
  /** A call repeated with the same id is applied once. By default each call gets a new one. */
  requestId?: string;
}

export const CHANGE = namesOf<ChangeOptions>({ requestId: 0, signal: 0, timeoutMs: 0 });

const DEFAULT_TIMEOUT_MS = 30_000;
const DEFAULT_RECONNECT_TIMEOUT_MS = 1500;
const FIRST_RETRY_DELAY_MS = 50;
const LONGEST_RETRY_DELAY_MS = 800;
/** `fetch` cannot ping, so on an endless stream the server sends an empty message this often. */
const HEARTBEAT_MS = 3000;
const LONGEST_SILENCE_MS = 10_000;
/** A browser may hold six connections to a server, and all may have died together. */
const MAX_SILENT_ATTEMPTS = 7;

/** Repeating these after a lost reply could undo another client's work, or report a false error. */
const NEVER_RETRIED = new Set<unknown>([rpc.closeSession, rpc.clearMemory, rpc.pushFrame]);

const requestIdPrefix = [0, 1].map(() => Math.random().toString(36).slice(2)).join("");
let requestCount = 0;

export function requestIdOf(options: ChangeOptions): string {
  return options.requestId ?? `${requestIdPrefix}-${++requestCount}`;
}

/** Percent-encodes all but RFC 3986's unreserved characters, so that every client routes alike. */
function routingKey(session: string): string {
  try {
    return encodeURIComponent(session).replace(
      /[!'()*]/g,
      (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  } catch (cause) {
    throw new InvalidArgument("session has a lone surrogate; expected valid Unicode", { cause });
  }
}

function baseUrl(address: string, tls: boolean): string {
  const url = address.includes("://") ? address : `${tls ? "https" : "http"}://${address}`;
  try {
    if (/^https?:$/.test(new URL(url).protocol)) return url;
  } catch {
    // Reported below.
  }
  throw new InvalidArgument(`address is "${address}"; expected HOST:PORT or an http(s) URL`);
}

/** Resolves after `milliseconds`, or as soon as `signal` aborts. */
export function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, signal?.aborted ? 0 : milliseconds);
    signal?.addEventListener("abort", finish);
  });
}

export class Channel {
  private constructor(
    private readonly url: string,
    private readonly transport: Transport,
    private readonly timeoutMs: number,
    private readonly reconnectTimeoutMs: number,
    private readonly headers: Record<string, string>,
  ) {}

  static open(address: string, options: ConnectOptions): Channel {
    checkOptions(options, CONNECT);
    const url = baseUrl(address, options.tls ?? false);
    const token = options.token?.trim();
    if (token && /[^\x21-\x7e]/.test(token)) {
      throw new InvalidArgument("token has a space or a character outside ASCII");
    }
    return new Channel(
      url,
      options.transport ?? createConnectTransport({ baseUrl: url, useBinaryFormat: true }),
      options.timeoutMs ?? DEFAULT_TIMEOUT_MS,
      options.reconnectTimeoutMs ?? DEFAULT_RECONNECT_TIMEOUT_MS,
      token ? { authorization: `Bearer ${token}` } : {},
    );
  }

  /** A channel whose calls are routed to `session`, and fail if it has another `instanceId`. */
  forSession(session: string, instanceId?: string): Channel {
    return new Channel(this.url, this.transport, this.timeoutMs, this.reconnectTimeoutMs, {
      ...this.headers,
      "x-splatcollide-session": routingKey(session),
      ...(instanceId ? { "x-splatcollide-instance": instanceId } : {}),
    });
  }

  async call<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    { signal, timeoutMs = this.timeoutMs }: CallOptions,
  ): Promise<MessageShape<Out>> {
    const deadline = timeoutMs > 0 ? performance.now() + timeoutMs : Infinity;
    let patienceMs = NEVER_RETRIED.has(method) ? 0 : this.reconnectTimeoutMs;
    for (let delay = FIRST_RETRY_DELAY_MS; ; delay = Math.min(4 * delay, LONGEST_RETRY_DELAY_MS)) {
      const leftMs =
        timeoutMs > 0 ? Math.max(1, Math.ceil(deadline - performance.now())) : undefined;
      try {
        return (await this.transport.unary(method, signal, leftMs, this.headers, request)).message;
      } catch (reason) {
        const error = toSplatcollideError(reason, this.url);
        patienceMs -= delay;
        const retries = error instanceof Unavailable && patienceMs >= 0;
        if (!retries || performance.now() + delay >= deadline) throw error;
        await sleep(delay, signal);
      }
    }
  }

  /** Calls a server-streaming method. Leaving the loop over its replies cancels it. */
  async *stream<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodStreaming<In, Out>,
    request: MessageInitShape<In>,
    { signal, timeoutMs = this.timeoutMs }: CallOptions,
  ): AsyncGenerator<MessageShape<Out>, void> {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    const requests = async function* (): AsyncGenerator<MessageInitShape<In>> {
      yield await Promise.resolve(request);
    };
    try {
      const response = await this.transport.stream(
        method,
        controller.signal,
        timeoutMs > 0 ? timeoutMs : undefined,
        this.headers,
        requests(),
      );
      yield* response.message;
    } catch (reason) {
      throw toSplatcollideError(reason, this.url);
    } finally {
      signal?.removeEventListener("abort", abort);
      abort();
    }
  }

  /**
   * As `stream`, for one that has no end and starts with the whole state. If its connection dies in
   * silence, it is opened again.
   */
  async *follow<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodStreaming<In, Out>,
    request: MessageInitShape<In>,
    { signal, timeoutMs = 0 }: CallOptions,
  ): AsyncGenerator<MessageShape<Out>, void> {
    const headers = { ...this.headers, "x-splatcollide-heartbeat-ms": String(HEARTBEAT_MS) };
    const channel = new Channel(this.url, this.transport, 0, 0, headers);
    const heartbeat = create(method.output);
    const deadline = performance.now() + timeoutMs;
    for (let silences = 0; silences < MAX_SILENT_ATTEMPTS; silences++) {
      const attempt = new AbortController();
      const abort = (): void => attempt.abort();
      if (signal?.aborted) abort();
      signal?.addEventListener("abort", abort);
      let timer = setTimeout(abort, LONGEST_SILENCE_MS);
      const leftMs = timeoutMs && Math.max(1, Math.ceil(deadline - performance.now()));
      try {
        for await (const reply of channel.stream(method, request, {
          signal: attempt.signal,
          timeoutMs: leftMs,
        })) {
          clearTimeout(timer);
          silences = 0;
          if (!equals(method.output, reply, heartbeat)) yield reply;
          timer = setTimeout(abort, LONGEST_SILENCE_MS);
        }
        return;
      } catch (error) {
        if (signal?.aborted || !attempt.signal.aborted) throw error;
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
      }
    }
    throw new Unavailable(`${this.url} takes connections and does not answer`);
  }
}
