import { Unavailable } from "../errors.js";

/** A frame longer than this, such as the first after a hidden tab, counts as this long. */
const MAX_FRAME_SECONDS = 0.25;
/** After a failure, calls pause for this long rather than fail at the frame rate. */
const PAUSE_AFTER_ERROR_MS = 500;

export interface ErrorHandling {
  /** Gets the errors of calls that `update` starts; by default they go to the console. */
  onError?: (error: Error) => void;
}

/** Runs one call at a time beside a render loop, which never waits for it. */
export class Background {
  private running = false;
  private resumeAtMs = 0;
  private lastMessage = "";

  constructor(private readonly options: ErrorHandling) {}

  get idle(): boolean {
    return !this.running && performance.now() >= this.resumeAtMs;
  }

  start(task: () => Promise<void>): void {
    this.running = true;
    task()
      .then(
        () => (this.lastMessage = ""),
        (error: unknown) => this.fail(error as Error),
      )
      .finally(() => (this.running = false))
      .catch(console.error);
  }

  private fail(error: Error): void {
    this.resumeAtMs = performance.now() + PAUSE_AFTER_ERROR_MS;
    if (this.options.onError) {
      this.options.onError(error);
    } else if (error.message !== this.lastMessage) {
      (error instanceof Unavailable ? console.warn : console.error)("splatcollide:", error);
    }
    this.lastMessage = error.message;
  }
}

/** Measures the time between a render loop's frames. */
export class FrameClock {
  private lastMs: number | undefined;

  /** `seconds` if it is given, and otherwise the time since the last call. */
  tick(seconds?: number): number {
    const nowMs = performance.now();
    const elapsed = seconds ?? (nowMs - (this.lastMs ?? nowMs)) / 1000;
    this.lastMs = nowMs;
    return elapsed > 0 ? Math.min(elapsed, MAX_FRAME_SECONDS) : 0;
  }
}
