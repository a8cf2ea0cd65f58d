import { Vector3 } from "three";

import type { WorldState } from "../../bodies.js";
import type { NewCharacter } from "../../edits.js";
import { NotFound } from "../../errors.js";
import { Background, type ErrorHandling } from "../background.js";
import type { DrawnWorld } from "../drawn-world.js";
import { type Input, type Link, type Report, endOf } from "./link.js";

/** The server removes the body of a page that has been silent for this long. */
const TIMEOUT_SECONDS = 10;
const HEARTBEAT_SECONDS = 2;
/** A browser has six connections to a server, and the watch and the probes need some. */
const MAX_CALLS = 3;
/** Steering by less than this share of the speed is sent at a lower rate. */
const SLIGHT_CHANGE = 0.2;
const SLIGHT_CHANGE_SECONDS = 0.05;

interface SentDrive {
  sequence: number;
  time: number;
  velocity: Vector3;
}

/** For a character that is a body: it sends changes of input, and reads the world's states. */
export class BodyLink implements Link {
  id: number | undefined;
  report: Report | undefined;

  private readonly calls: Background[];
  /** Those that the server may still be following, oldest first. */
  private drives: SentDrive[] = [];
  private sequence = 0;
  private jump = 0;
  private mustDrive = true;
  private drivenAtMs = 0;
  /** Where the body is yet to be added or teleported. */
  private destination: Vector3 | undefined;
  private placing: Promise<void> | undefined;
  private read: WorldState | undefined;
  private wasListed = false;

  constructor(
    private readonly world: DrawnWorld,
    private readonly build: NewCharacter,
    private readonly handlers: ErrorHandling & { onLost?: () => void },
  ) {
    this.calls = Array.from({ length: MAX_CALLS }, () => new Background(handlers));
  }

  send(inputs: readonly Input[]): void {
    const input = inputs[inputs.length - 1];
    this.receive(endOf(input));
    this.jump ||= input.jump;
    const { destination, id } = this;
    if (this.placing) return;
    if (destination) {
      if (this.calls[0].idle)
        this.calls[0].start(() => (this.placing = this.place(destination, input)));
    } else if (id !== undefined && this.isDue(input)) {
      this.calls.find((call) => call.idle)?.start(() => this.drive(id, input));
    }
  }

  teleport(feet: Vector3): void {
    this.destination = feet.clone();
    this.report = undefined;
    this.drives = [];
    this.jump = 0;
  }

  async close(): Promise<void> {
    await this.placing?.catch(() => undefined);
    const { id } = this;
    this.id = this.destination = undefined;
    if (id !== undefined) await this.world.session.removeBodies(id).catch(ignoreNotFound);
  }

  private isDue({ start, velocity }: Input): boolean {
    const last = this.drives.at(-1);
    if (!last || this.mustDrive || this.jump > 0) return true;
    const change = velocity.distanceTo(last.velocity);
    if (change > SLIGHT_CHANGE * velocity.length()) return true;
    return start - last.time >= (change > 0 ? SLIGHT_CHANGE_SECONDS : HEARTBEAT_SECONDS);
  }

  private note({ start, velocity }: Input): number {
    this.drives.push({ sequence: ++this.sequence, time: start, velocity });
    this.drivenAtMs = performance.now();
    this.mustDrive = false;
    return this.sequence;
  }

  private async place(feet: Vector3, input: Input): Promise<void> {
    const { session } = this.world;
    try {
      if (this.id === undefined) {
        this.wasListed = false;
        const adding = session.addCharacters(feet, { ...this.build, timeout: TIMEOUT_SECONDS });
        this.world.claim?.(adding);
        [this.id] = await adding;
      } else {
        // States from before the teleport have a lower sequence, and so are not read.
        await session.edit([
          { update: this.id, position: feet },
          { drive: this.id, velocity: input.velocity, sequence: this.note(input) },
        ]);
      }
      if (this.destination === feet) this.destination = undefined;
    } catch (error) {
      if (!(error instanceof NotFound) || this.id === undefined) throw error;
      this.id = undefined;
    } finally {
      this.placing = undefined;
    }
  }

  private async drive(id: number, input: Input): Promise<void> {
    const options = { jump: this.jump, sequence: this.note(input) };
    this.jump = 0;
    try {
      await this.world.session.driveCharacters(id, input.velocity, options);
    } catch (error) {
      this.mustDrive = true;
      ignoreNotFound(error);
    }
  }

  private receive(now: number): void {
    const state = this.world.latest;
    if (!state || state === this.read || this.id === undefined || this.destination) return;
    this.read = state;
    const { characters } = state;
    const row = characters.ids.indexOf(this.id);
    if (row < 0) {
      if (this.wasListed) this.lose();
      return;
    }
    this.wasListed = true;
    const followed = this.drives.findIndex(({ sequence }) => sequence === characters.sequence[row]);
    // What the server has yet to step says nothing of a jump or a teleport that came with it.
    if (followed < 0 || characters.drivenSeconds[row] === 0) return;
    this.drives.splice(0, followed);
    const [drive, next] = [this.drives[0], this.drives.at(1)];
    const at = 3 * state.ids.indexOf(this.id);
    const grounded = characters.grounded[row] === 1;
    this.report = {
      feet: new Vector3().fromArray(state.positions, at),
      groundBodyId: characters.groundBodyId[row],
      groundVelocity: new Vector3().fromArray(characters.groundVelocity, 3 * row),
      simulatedTime: state.time,
      inputTime: Math.min(drive.time + characters.drivenSeconds[row], next?.time ?? now),
      receivedTime: now,
      grounded,
      unknownAhead: characters.unknownAhead[row] === 1,
      stuck: characters.stuck[row] === 1,
      flight: grounded
        ? new Vector3()
        : new Vector3().fromArray(state.velocities, at).sub(drive.velocity),
    };
  }

  /** A page that was hidden for too long gets a new body where the old one stood. */
  private lose(): void {
    this.id = undefined;
    const silentSeconds = (performance.now() - this.drivenAtMs) / 1000;
    const timedOut = silentSeconds > 2 * HEARTBEAT_SECONDS;
    if (timedOut && this.report) this.teleport(this.report.feet);
    else this.handlers.onLost?.();
  }
}

/** The next state will show that the body is gone. */
function ignoreNotFound(error: unknown): void {
  if (!(error instanceof NotFound)) throw error;
}
