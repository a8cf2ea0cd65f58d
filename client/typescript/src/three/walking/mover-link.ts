import { Vector3 } from "three";

import type { CharacterOptions } from "../../characters.js";
import type { Session } from "../../session.js";
import { Background, type ErrorHandling } from "../background.js";
import { upOf } from "../drawn-world.js";
import { type Input, type Link, type Report, endOf, inputsAfter } from "./link.js";

/** A fall is no faster than this many seconds of gravity make it. */
const MAX_FALL_SECONDS = 5;
/** Bodies whose time has stood still for this long are paused, whatever their velocity. */
const PAUSED_AFTER_SECONDS = 0.2;
/** A lift may start down between two moves, so one that stands on a body reaches down this fast, in m/s. */
const LIFT_SPEED = 4;

/** For a character that the page owns: each call moves it by the input since the last. */
export class MoverLink implements Link {
  readonly id = undefined;
  report: Report | undefined;

  private readonly background: Background;
  private start = new Vector3();
  private movedUntil = 0;
  private now = 0;
  private steppedAt = -Infinity;

  constructor(
    private readonly session: Session,
    private readonly options: CharacterOptions,
    errors: ErrorHandling,
  ) {
    this.background = new Background(errors);
  }

  send(inputs: readonly Input[]): void {
    this.now = endOf(inputs[inputs.length - 1]);
    if (!this.background.idle) return;
    const waiting = inputsAfter(inputs, this.movedUntil);
    // A jump begins a move of its own.
    const jumpAt = waiting.findIndex(({ jump }, index) => index > 0 && jump > 0);
    const taken = jumpAt < 0 ? waiting : waiting.slice(0, jumpAt);
    if (taken.length > 0) this.background.start(() => this.move(taken));
  }

  teleport(feet: Vector3, now: number): void {
    this.start = feet.clone();
    this.report = undefined;
    this.movedUntil = now;
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private async move(inputs: readonly Input[]): Promise<void> {
    const { session, start, report: last } = this;
    const inputTime = (this.movedUntil = endOf(inputs[inputs.length - 1]));
    const dt = inputTime - inputs[0].start;
    const up = upOf(session);
    const gravity = Math.hypot(...session.settings.gravity);
    const feet = (last?.feet ?? start).clone();
    const flight = last?.flight.clone() ?? new Vector3();
    const jump = last?.grounded ? inputs[0].jump : 0;
    const stands = last?.grounded === true && jump === 0;
    if (stands) feet.addScaledVector(last.groundVelocity, dt);
    if (last && jump > 0) flight.copy(last.groundVelocity).addScaledVector(up, jump);

    const startSpeed = flight.dot(up);
    const endSpeed = Math.max(startSpeed - gravity * dt, -gravity * MAX_FALL_SECONDS);
    const reach =
      stands && last.groundBodyId !== 0 ? LIFT_SPEED * session.settings.unitsPerMeter : 0;
    const rise = ((startSpeed + endSpeed) / 2 - reach) * dt;
    flight.projectOnPlane(up);
    const displacement = flight.clone().multiplyScalar(dt).addScaledVector(up, rise);
    for (const { velocity, seconds } of inputs) displacement.addScaledVector(velocity, seconds);

    const move = await session.moveCharacter(feet, displacement, { ...this.options, dt });
    if (start !== this.start) return;
    if (last && move.time !== last.simulatedTime) this.steppedAt = this.now;
    const isPaused = this.now - this.steppedAt > PAUSED_AFTER_SECONDS;
    const end = new Vector3(...move.position);
    const hitCeiling = rise > 0 && end.clone().sub(feet).dot(up) < rise / 2;
    if (stands) flight.copy(last.groundVelocity).projectOnPlane(up);
    if (!hitCeiling) flight.addScaledVector(up, endSpeed);
    this.report = {
      ...move,
      feet: end,
      groundVelocity: isPaused ? new Vector3() : new Vector3(...move.groundVelocity),
      simulatedTime: move.time,
      inputTime,
      receivedTime: this.now,
      flight: move.grounded || move.stuck ? new Vector3() : flight,
    };
  }
}
