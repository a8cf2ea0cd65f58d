/** What passes between a character and the server. Times are seconds on the character's own clock. */
import type { Vector3 } from "three";

/** The character goes on by itself for this long, and then waits for the server. */
export const MAX_GUESS_SECONDS = 1;

/** What the player asked for in one frame. */
export interface Input {
  start: number;
  seconds: number;
  /** Level. */
  velocity: Vector3;
  /** The speed of a jump at its start, or 0. */
  jump: number;
}

/** A point, and the body under it, at a simulated time. */
export interface Foothold {
  feet: Vector3;
  groundBodyId: number;
  groundVelocity: Vector3;
  simulatedTime: number;
}

/** Where the server had the character once it had followed all input up to `inputTime`. */
export interface Report extends Foothold {
  inputTime: number;
  receivedTime: number;
  grounded: boolean;
  unknownAhead: boolean;
  stuck: boolean;
  /** Its velocity in the air, apart from walking. */
  flight: Vector3;
}

/** Carries input to the server, and reports back. */
export interface Link {
  /** The character's body, if it has one. */
  readonly id: number | undefined;
  /** The newest since the last teleport. */
  readonly report: Report | undefined;
  /** Call it once a frame, with the recent input, of which the last is new. */
  send(inputs: readonly Input[]): void;
  teleport(feet: Vector3, now: number): void;
  close(): Promise<void>;
}

export function endOf({ start, seconds }: Input): number {
  return start + seconds;
}

/** The inputs after `time`, of which the first may be cut short. */
export function inputsAfter(inputs: readonly Input[], time: number): Input[] {
  return inputs
    .filter((input) => endOf(input) > time)
    .map((input) =>
      input.start >= time
        ? input
        : { ...input, start: time, seconds: endOf(input) - time, jump: 0 },
    );
}
