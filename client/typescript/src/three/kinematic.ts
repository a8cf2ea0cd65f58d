import { type Object3D, Vector3 } from "three";

import type { Edit } from "../edits.js";
import { type Pose, worldPose } from "./placement.js";

/** Makes a kinematic body follow an object that the application moves. */
export class KinematicFollower {
  private moving = false;

  constructor(
    private readonly object: Object3D,
    private pose: Pose,
  ) {}

  /**
   * The edit that carries body `id` from the object's last pose to its present one in `seconds`,
   * by velocity, so that it pushes what it meets. Undefined while both are at rest.
   */
  follow(id: number, seconds: number): Edit | undefined {
    const from = this.pose;
    const to = (this.pose = worldPose(this.object));
    const wasMoving = this.moving;
    this.moving = !to.position.equals(from.position) || !to.rotation.equals(from.rotation);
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
