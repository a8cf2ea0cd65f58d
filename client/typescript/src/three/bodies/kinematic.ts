import { Vector3 } from "three";

import type { Edit } from "../../edits.js";
import type { Placed, Pose } from "../placement.js";

function isEqual(a: Pose, b: Pose): boolean {
  return a.position.equals(b.position) && a.rotation.equals(b.rotation);
}

/** Makes a kinematic body follow an object that the application moves. */
export class KinematicFollower {
  /** Where the body was last sent. */
  pose: Pose;
  private moving = false;

  constructor(private readonly placement: Placed) {
    this.pose = placement.pose();
  }

  /** The body has been told to stop, and the object has not moved since. */
  get isAtRest(): boolean {
    return !this.moving && isEqual(this.placement.pose(), this.pose);
  }

  /** Has `follow` give an edit even at rest, since the last one was lost. */
  repeat(): void {
    this.moving = true;
  }

  /**
   * The edit that carries body `id` from the object's last pose to its present one in `seconds`,
   * by velocity, so that it pushes what it meets. Undefined while both are at rest.
   */
  follow(id: number, seconds: number): Edit | undefined {
    const from = this.pose;
    const to = (this.pose = this.placement.pose());
    const wasMoving = this.moving;
    this.moving = !isEqual(to, from);
    if (!this.moving && !wasMoving) return undefined;

    const turn = to.rotation.clone().multiply(from.rotation.clone().invert());
    const axis = new Vector3(turn.x, turn.y, turn.z).multiplyScalar(turn.w < 0 ? -1 : 1);
    const angle = this.moving ? 2 * Math.atan2(axis.length(), Math.abs(turn.w)) : 0;
    return {
      update: id,
      position: from.position,
      rotation: from.rotation,
      velocity: to.position.clone().sub(from.position).divideScalar(seconds),
      angularVelocity: axis.setLength(angle / seconds),
    };
  }
}
