import type { Camera } from "./camera.js";
import { FailedPrecondition, Unavailable } from "./errors.js";
import {
  type BatchFrame,
  FRAME,
  type FrameFields,
  type FrameOptions,
  type FrameReport,
  MAX_SOURCES,
  type Pixels,
  encodeBatch,
  encodeFrame,
  sourcesOf,
} from "./frames.js";
import { checkOptions } from "./options.js";

/**
 * Sends frames without making the caller wait. One frame travels at a time, and of those that
 * arrive meanwhile only each source's newest is kept.
 */
export class FrameStream {
  /** Frames that a newer one of their source overtook, or that found the server unreachable. */
  dropped = 0;
  /** The server's report on the last frame that took effect. */
  latest: FrameReport | undefined;

  private waiting: FrameFields[] = [];
  private sending: Promise<void> | undefined;
  private failure: Error | undefined;
  private closed = false;

  /** Made by `Session.stream`. */
  constructor(private readonly push: (frame: FrameFields) => Promise<FrameReport>) {}

  /** Copies the frame and returns. If the server refused an earlier frame, throws that error once. */
  send(depth: Pixels, camera: Camera, options: FrameOptions): void {
    checkOptions(options, FRAME);
    this.offer(() => encodeFrame(depth, camera, options));
  }

  /** As `send`, for frames of several cameras that take effect together. */
  sendBatch(frames: readonly BatchFrame[]): void {
    this.offer(() => encodeBatch(frames));
  }

  /** Resolves once the last frame sent is in effect. */
  async flush(): Promise<void> {
    await this.sending;
    this.throwFailure();
  }

  /** Flushes, and takes no more frames. */
  async close(): Promise<void> {
    this.closed = true;
    await this.flush();
  }

  private offer(encode: () => FrameFields): void {
    if (this.closed) throw new FailedPrecondition("the frame stream is closed");
    // The next frame is itself the retry after an outage.
    if (this.failure instanceof Unavailable) this.failure = undefined;
    this.throwFailure();
    const frame = encode();
    const sources = sourcesOf(frame);
    const kept = this.waiting.filter(
      (older) => !sourcesOf(older).every((s) => sources.includes(s)),
    );
    kept.push(frame);
    while (kept.flatMap(sourcesOf).length > MAX_SOURCES) kept.shift();
    this.dropped += this.waiting.length + 1 - kept.length;
    this.waiting = kept;
    this.sending ??= this.drain();
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      // All that wait are taken together, so that a busy source cannot starve another.
      for (const frame of this.waiting.splice(0)) {
        try {
          this.latest = await this.push(frame);
          if (this.failure instanceof Unavailable) this.failure = undefined;
        } catch (error) {
          if (error instanceof Unavailable) this.dropped++;
          this.failure = error as Error;
        }
      }
    }
    this.sending = undefined;
  }

  private throwFailure(): void {
    const { failure } = this;
    this.failure = undefined;
    if (failure) throw failure;
  }
}
