import type { Camera } from "./camera.js";
import { FailedPrecondition, Unavailable } from "./errors.js";
import {
  type FrameMessage,
  type FrameOptions,
  type FrameReport,
  type Pixels,
  encodeFrame,
} from "./frames.js";

/**
 * Sends frames without making the caller wait. One frame travels at a time, and of those that
 * arrive meanwhile only the newest is kept.
 */
export class FrameStream {
  /** Frames that a newer one overtook, or that found the server unreachable. */
  dropped = 0;
  /** The server's report on the last frame that took effect. */
  latest: FrameReport | undefined;

  private waiting: FrameMessage | undefined;
  private sending: Promise<void> | undefined;
  private failure: Error | undefined;
  private closed = false;

  /** Made by `Session.stream`. */
  constructor(private readonly push: (frame: FrameMessage) => Promise<FrameReport>) {}

  /** Copies the frame and returns. If the server refused an earlier frame, throws that error once. */
  send(depth: Pixels, camera: Camera, options: FrameOptions): void {
    if (this.closed) throw new FailedPrecondition("the frame stream is closed");
    // The next frame is itself the retry after an outage.
    if (this.failure instanceof Unavailable) this.failure = undefined;
    this.throwFailure();
    const frame = encodeFrame(depth, camera, options);
    if (this.waiting) this.dropped++;
    this.waiting = frame;
    this.sending ??= this.drain();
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

  private async drain(): Promise<void> {
    while (this.waiting) {
      const frame = this.waiting;
      this.waiting = undefined;
      try {
        this.latest = await this.push(frame);
        if (this.failure instanceof Unavailable) this.failure = undefined;
      } catch (error) {
        if (error instanceof Unavailable) this.dropped++;
        this.failure = error as Error;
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
