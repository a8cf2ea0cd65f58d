import type { StepResult } from "../../bodies.js";
import { InvalidArgument, choose } from "../../errors.js";
import type { Session } from "../../session.js";
import type { Bodies } from "../../session/body-calls.js";
import { Background, type ErrorHandling } from "../background.js";

export interface DriveOptions extends ErrorHandling {
  /**
   * "step", the default, steps the session from `update`. "watch" follows a session that the
   * server's clock, or another client, steps.
   */
  drive?: "step" | "watch";
  /** The length of a step in seconds; default 1/60. */
  dt?: number;
  /** The most states to ask the server for a second; default 30. More lag less, and cost more. */
  maxRateHz?: number;
}

/** The side of a driver that knows the objects. */
export interface Passenger {
  /** Whether `list` has any use for shapes. */
  readonly takesShapes: boolean;
  /** Whether it needs shapes now, given the bodies that there are. */
  needsShapes(ids: Float64Array): Promise<boolean>;
  /** Sends what the application did to its objects, for the next `seconds`. */
  lead(seconds: number): Promise<void>;
  receive(state: StepResult, unchangedUntil: number): void;
  /** Gets all bodies' properties whenever some may have changed. */
  list(bodies: Bodies): void;
}

/** When the server cannot keep up, time slows rather than each call growing longer. */
const MAX_BACKLOG_SECONDS = 0.25;
/** Keeps a count of steps that is whole on paper from rounding the wrong way. */
const ROUNDING = 1e-6;
/** A listing costs several steps' bytes, and a page may add a body in every frame. */
const LISTING_PAUSE_SECONDS = 0.2;

/** Steps or watches a session beside a render loop. */
export class Driver {
  /** The simulated time between states. */
  readonly intervalSeconds: number;

  private readonly syncing: Background;
  private readonly reading: Background;
  private readonly dt: number;
  private readonly stepsPerCall: number;
  private backlogSeconds = 0;
  private listed = { revision: 0, time: -Infinity };

  constructor(
    private readonly session: Session,
    private readonly options: DriveOptions,
    private readonly passenger: Passenger,
    private readonly signal: AbortSignal,
  ) {
    choose("drive", options.drive ?? "step", { step: 0, watch: 0 });
    this.dt = options.dt ?? 1 / 60;
    if (!(this.dt > 0 && this.dt <= MAX_BACKLOG_SECONDS)) {
      throw new InvalidArgument(
        `dt is ${this.dt}; expected seconds above 0, up to ${MAX_BACKLOG_SECONDS}`,
      );
    }
    const { maxRateHz = 30 } = options;
    if (!(maxRateHz >= 10))
      throw new InvalidArgument(`maxRateHz is ${maxRateHz}; expected 10 or more`);
    this.stepsPerCall = Math.max(1, Math.ceil(1 / (maxRateHz * this.dt) - ROUNDING));
    this.intervalSeconds = this.stepsPerCall * this.dt;
    this.syncing = new Background(options);
    this.reading = new Background(options);
  }

  advance(seconds: number): void {
    this.backlogSeconds = Math.min(this.backlogSeconds + seconds, MAX_BACKLOG_SECONDS);
    const steps = Math.floor(this.backlogSeconds / this.dt + ROUNDING);
    if (steps >= this.stepsPerCall && this.syncing.idle) {
      this.backlogSeconds -= steps * this.dt;
      this.syncing.start(() => this.sync(steps));
    }
    if (this.options.drive === "watch" && this.reading.idle)
      this.reading.start(() => this.untilStopped(this.watch()));
  }

  private async sync(steps: number): Promise<void> {
    try {
      await this.passenger.lead(steps * this.dt);
    } finally {
      // An edit fails if someone else removed its body, and it takes a step to find that out.
      if (this.options.drive !== "watch") await this.step(steps);
    }
  }

  private async step(steps: number): Promise<void> {
    const state = await this.session.step(this.dt, { steps });
    this.passenger.receive(state, 0);
    const { descriptionsRevision: revision, time, ids } = state;
    const isDue =
      revision !== this.listed.revision && time >= this.listed.time + LISTING_PAUSE_SECONDS;
    if (!isDue || !this.reading.idle) return;
    const list = async (): Promise<void> => {
      const includeShapes = await this.passenger.needsShapes(ids);
      const { signal } = this;
      this.passenger.list(
        await this.session.bodies({ includeShapes, includeProperties: true, signal }),
      );
      this.listed = { revision, time };
    };
    this.reading.start(() => this.untilStopped(list()));
  }

  private async watch(): Promise<void> {
    let shapes: Bodies["shapes"];
    for await (const update of this.session.watch({
      signal: this.signal,
      maxRateHz: 1 / this.intervalSeconds,
      changesOnly: true,
      includeProperties: true,
      includeShapes: this.passenger.takesShapes,
    })) {
      shapes = update.shapes ?? shapes;
      this.passenger.receive(update, update.unchangedUntil);
      if (update.properties) this.passenger.list({ ...update, shapes });
    }
  }

  private async untilStopped(task: Promise<void>): Promise<void> {
    try {
      await task;
    } catch (error) {
      if (!this.signal.aborted) throw error;
    }
  }
}
