import { MathUtils, Quaternion, Vector3 } from "three";

import type { WorldState } from "../bodies.js";
import { rowOf } from "../tables.js";
import type { Pose } from "./placement.js";

export type Poses = Pick<WorldState, "time" | "ids" | "positions" | "rotations">;

/** Undefined if the body is not among the poses. */
export function poseIn(poses: Poses | undefined, id: number): Pose | undefined {
  const row = poses ? rowOf(poses.ids, id) : -1;
  if (!poses || row < 0) return undefined;
  return {
    position: new Vector3().fromArray(poses.positions, 3 * row),
    rotation: new Quaternion().fromArray(poses.rotations, 4 * row),
  };
}

/** Playback trails the newest state by this many intervals on average, to ride out a late one. */
const LAG_INTERVALS = 1;
/** Playback never trails by more, however slowly states come or however long the page was hidden. */
const MAX_LAG_SECONDS = 0.5;
/** How much faster playback runs for each interval that it is too far behind. */
const CATCH_UP_PER_INTERVAL = 0.1;

/**
 * Plays back body states, which arrive unevenly, at the even pace of a render loop: snapshot
 * interpolation, after Glenn Fiedler.
 */
export class Timeline {
  private snapshots: Poses[] = [];
  private playhead = 0;
  private interval = 1 / 60;
  private shown: Poses | undefined;
  private positions = new Float32Array();
  private rotations = new Float32Array();

  /** `unchangedUntil` is the time until which the state before this one stayed true, if that is known. */
  push(state: Poses, unchangedUntil = 0): void {
    this.hold(Math.min(unchangedUntil, state.time));
    const newest = this.snapshots.at(-1);
    if (!newest || state.time < newest.time) {
      this.snapshots = [];
      this.playhead = state.time;
    } else if (state.time === newest.time) {
      this.snapshots.pop();
    } else {
      const interval = Math.min(state.time - newest.time, MAX_LAG_SECONDS);
      this.interval = MathUtils.lerp(this.interval, interval, 0.2);
    }
    this.snapshots.push(state);
    this.seek(Math.max(this.playhead, state.time - MAX_LAG_SECONDS));
  }

  /** The poses `seconds` later, valid until the next call; undefined if nothing changed. */
  advance(seconds: number): Poses | undefined {
    const newest = this.snapshots.at(-1);
    if (!newest || newest === this.shown) return undefined;
    const excessLag = (newest.time - this.playhead - seconds) / this.interval - LAG_INTERVALS;
    const rate = MathUtils.clamp(1 + CATCH_UP_PER_INTERVAL * excessLag, 0.8, 2);
    this.seek(Math.min(this.playhead + seconds * rate, newest.time));
    if (this.snapshots.length === 1) return (this.shown = newest);
    const [from, to] = this.snapshots;
    return this.blend(from, to, (this.playhead - from.time) / (to.time - from.time));
  }

  /** Has `advance` give poses again, though none changed. */
  repeat(): void {
    this.shown = undefined;
  }

  /** A rest is skipped, not played, so that what moves next is shown without delay. */
  private hold(time: number): void {
    const newest = this.snapshots.at(-1);
    if (!newest || time <= newest.time) return;
    const restSeconds = time - newest.time;
    this.snapshots = this.snapshots.map((poses) => ({ ...poses, time: poses.time + restSeconds }));
    this.playhead += restSeconds;
  }

  private seek(time: number): void {
    this.playhead = time;
    while (this.snapshots.length > 1 && this.snapshots[1].time <= time) this.snapshots.shift();
  }

  /** Has the bodies of `to`. One that `from` lacks waits at its first known pose. */
  private blend(from: Poses, to: Poses, share: number): Poses {
    if (this.positions.length !== to.positions.length) {
      this.positions = new Float32Array(to.positions.length);
      this.rotations = new Float32Array(to.rotations.length);
    }
    const { positions, rotations } = this;
    positions.set(to.positions);
    rotations.set(to.rotations);
    let fromRow = 0;
    for (let row = 0; row < to.ids.length; row++) {
      while (fromRow < from.ids.length && from.ids[fromRow] < to.ids[row]) fromRow++;
      if (from.ids[fromRow] !== to.ids[row]) continue;
      for (let axis = 0; axis < 3; axis++) {
        const start = from.positions[3 * fromRow + axis];
        positions[3 * row + axis] = start + (positions[3 * row + axis] - start) * share;
      }
      blendRotation(from.rotations, 4 * fromRow, rotations, 4 * row, share);
    }
    return { time: this.playhead, ids: to.ids, positions, rotations };
  }
}

/** Normalised linear interpolation the short way round, written over the quaternion in `to`. */
function blendRotation(
  from: Float32Array,
  fromAt: number,
  to: Float32Array,
  toAt: number,
  share: number,
): void {
  let dot = 0;
  for (let i = 0; i < 4; i++) dot += from[fromAt + i] * to[toAt + i];
  const fromWeight = dot < 0 ? share - 1 : 1 - share;
  const length = Math.sqrt(fromWeight * fromWeight + share * share + 2 * fromWeight * share * dot);
  for (let i = 0; i < 4; i++) {
    to[toAt + i] = (from[fromAt + i] * fromWeight + to[toAt + i] * share) / length;
  }
}
