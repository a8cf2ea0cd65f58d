import type { Vector3 } from "three";

import type { DrawnWorld } from "../drawn-world.js";
import { type Foothold, MAX_GUESS_SECONDS } from "./link.js";
import type { StateLog } from "./state-log.js";

/**
 * A point that moves with the body under it. A page draws that body a little in the past or the
 * future, so the point is kept in the body's frame. If it is not drawn, its velocity stands in.
 */
export class Anchor {
  private readonly local: Vector3 | undefined;

  /** `time` is when the foothold was true, on the character's clock. */
  constructor(
    readonly foothold: Foothold,
    private readonly time: number,
    private readonly world: DrawnWorld | undefined,
    states: StateLog,
  ) {
    this.local = states.toLocal(foothold);
  }

  pointAt(now: number): Vector3 {
    const { feet, groundBodyId, groundVelocity } = this.foothold;
    const pose = this.world?.drawnPose(groundBodyId);
    return pose && this.local
      ? this.local.clone().applyQuaternion(pose.rotation).add(pose.position)
      : feet.clone().addScaledVector(groundVelocity, Math.min(now - this.time, MAX_GUESS_SECONDS));
  }
}
