import { type SimulateOptions, type SimulateResult, simulate } from "../bodies.js";
import { CHANGE, type ChangeOptions, requestIdOf, rpc } from "../channel.js";
import type { AddBodies } from "../edits.js";
import { checkOptions } from "../options.js";
import * as pb from "../proto.js";
import { type StepOptions, type StepReply, decodeStepReply, encodeStep } from "../steps.js";
import { type WatchOptions, type WatchUpdate, WorldMirror, encodeWatch } from "../watch.js";
import { CharacterCalls } from "./character-calls.js";

export interface Clock {
  running: boolean;
  dt: number;
  tick: number;
}

export interface ClockOptions extends ChangeOptions {
  /** The length of a tick in seconds; at first 1/60. */
  dt?: number;
}

/** Advancing the bodies, by steps or by the server's clock, and following them. */
export class StepCalls extends CharacterCalls {
  /** Advances the bodies by `dt` x `steps` seconds. Refused while the server's clock runs. */
  async step(dt: number, options: StepOptions = {}): Promise<StepReply> {
    const reply = await this.channel.call(rpc.step, encodeStep(this.name, dt, options), options);
    this.skippedTriangles += reply.skippedTriangles;
    return decodeStepReply(reply);
  }

  /** Steps bodies that the caller owns against this session's scene, and keeps nothing. */
  simulate(
    bodies: readonly AddBodies[],
    dt: number,
    options: SimulateOptions = {},
  ): Promise<SimulateResult> {
    return simulate(this.channel, this.name, bodies, dt, options);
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
    const request = encodeWatch(this.name, options);
    const mirror = new WorldMirror({ ...options });
    for await (const reply of this.channel.follow(rpc.watch, request, options)) {
      yield mirror.apply(reply);
    }
  }

  private async controlClock(action: pb.ClockAction, options: ClockOptions): Promise<Clock> {
    checkOptions(options, "dt", CHANGE);
    const request = { session: this.name, action, dt: options.dt, requestId: requestIdOf(options) };
    const { running, dt, tick } = await this.channel.call(rpc.controlClock, request, options);
    return { running, dt, tick: Number(tick) };
  }
}
