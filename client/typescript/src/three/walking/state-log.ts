import { Quaternion, Vector3 } from "three";

import type { WorldState } from "../../bodies.js";
import { type Foothold, MAX_GUESS_SECONDS } from "./link.js";

/** The world's recent states, which say where a body was when the server placed a character on it. */
export class StateLog {
  /** Oldest first. */
  private states: WorldState[] = [];

  note(state: WorldState | undefined): void {
    if (!state || state === this.states.at(-1)) return;
    const isKept = ({ time }: WorldState): boolean =>
      time < state.time && time > state.time - MAX_GUESS_SECONDS;
    this.states = [...this.states.filter(isKept), state];
  }

  /** A foothold in the frame of the body under it; undefined if no state has that body. */
  toLocal({ feet, groundBodyId, groundVelocity, simulatedTime }: Foothold): Vector3 | undefined {
    const around = [
      this.states.filter(({ time }) => time <= simulatedTime).at(-1),
      this.states.find(({ time }) => time >= simulatedTime),
    ];
    let local: Vector3 | undefined;
    let leastMismatch = Infinity;
    // The body may have changed course between the two, so the one that moves alike is taken.
    for (const state of around) {
      const row = state?.ids.indexOf(groundBodyId) ?? -1;
      if (!state || row < 0) continue;
      const mismatch = new Vector3()
        .fromArray(state.velocities, 3 * row)
        .distanceTo(groundVelocity);
      if (mismatch >= leastMismatch) continue;
      leastMismatch = mismatch;
      local = feet
        .clone()
        .addScaledVector(groundVelocity, state.time - simulatedTime)
        .sub(new Vector3().fromArray(state.positions, 3 * row))
        .applyQuaternion(new Quaternion().fromArray(state.rotations, 4 * row).invert());
    }
    return local;
  }
}
