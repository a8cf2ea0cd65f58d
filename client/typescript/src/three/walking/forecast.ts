import { Vector3 } from "three";

import type { Session } from "../../session.js";
import { type DrawnWorld, upOf } from "../drawn-world.js";
import { Anchor } from "./anchor.js";
import { type Input, MAX_GUESS_SECONDS, type Report, inputsAfter } from "./link.js";
import type { Probe } from "./probe.js";
import type { StateLog } from "./state-log.js";

/** A turn sharper than this, as a cosine, starts from where the walls let the walk end. */
const SHARP_TURN = 0.8;

export interface Prediction {
  feet: Vector3;
  /** How long it has stood; 0 in the air. */
  standingSeconds: number;
}

/** A report and the surroundings at that place, from which later input is played forward. */
export class Forecast {
  private readonly anchor: Anchor;
  private readonly floor: Anchor | undefined;

  constructor(
    private readonly session: Session,
    readonly report: Report,
    private readonly probe: Probe | undefined,
    world: DrawnWorld | undefined,
    states: StateLog,
    probedAt: number,
  ) {
    // In the air it moves with what it will land on.
    const floor = report.grounded ? undefined : probe?.floor;
    const carrier = {
      ...(floor ?? report),
      feet: report.feet,
      simulatedTime: report.simulatedTime,
    };
    this.anchor = new Anchor(carrier, (report.inputTime + report.receivedTime) / 2, world, states);
    this.floor = floor && new Anchor(floor, probedAt, world, states);
  }

  /** The body whose motion it shares, or 0. */
  get carrierId(): number {
    return this.anchor.foothold.groundBodyId;
  }

  /** Whether that body moves. */
  get isCarried(): boolean {
    return this.anchor.foothold.groundVelocity.lengthSq() > 0;
  }

  /** The end is shifted by `offset`, as far as walls allow. */
  predict(inputs: readonly Input[], now: number, offset = new Vector3()): Prediction {
    const { report, probe } = this;
    const up = upOf(this.session);
    const gravity = Math.hypot(...this.session.settings.gravity);
    const origin = this.anchor.pointAt(now);
    const drift = report.flight.clone();
    if (!report.grounded) drift.sub(this.anchor.foothold.groundVelocity);
    let upwardSpeed = drift.dot(up);
    drift.projectOnPlane(up);
    const floorHeight = this.floor?.pointAt(now).sub(origin).dot(up) ?? -Infinity;
    const deflect = (walk: Vector3): Vector3 => probe?.deflect(walk) ?? new Vector3();

    const walk = new Vector3();
    const heading = new Vector3();
    let standingSeconds = report.grounded ? Infinity : 0;
    let height = 0;
    for (const { start, seconds, velocity, jump } of inputsAfter(inputs, report.inputTime)) {
      if (report.stuck || start > report.inputTime + MAX_GUESS_SECONDS) break;
      const direction = velocity.clone().normalize();
      if (direction.lengthSq() > 0 && direction.dot(heading) < SHARP_TURN) {
        walk.add(deflect(walk).projectOnPlane(up));
        heading.copy(direction);
      }
      walk.addScaledVector(velocity, seconds);
      if (standingSeconds > 0 && jump > 0) [standingSeconds, upwardSpeed] = [0, jump];
      if (standingSeconds === 0) {
        walk.addScaledVector(drift, seconds);
        height += (upwardSpeed - (gravity * seconds) / 2) * seconds;
        height = Math.min(height, probe?.headroom ?? Infinity);
        upwardSpeed -= gravity * seconds;
      }
      const ground = report.grounded ? deflect(walk).dot(up) : floorHeight;
      if (standingSeconds > 0 || (height <= ground && upwardSpeed <= 0)) {
        standingSeconds += seconds;
        height = ground;
      }
      height = Math.max(height, ground);
    }
    walk.add(offset.clone().projectOnPlane(up));
    walk.add(deflect(walk).projectOnPlane(up)).addScaledVector(up, height + offset.dot(up));
    return { feet: origin.add(walk), standingSeconds };
  }
}
