import { type Object3D, Vector3, type Vector3Like } from "three";

import { CHARACTER, type CharacterOptions } from "../characters.js";
import { checkOptions } from "../options.js";
import type { Session } from "../session.js";
import { Background, type ErrorHandling, FrameClock } from "./background.js";
import { boundObjects } from "./placement.js";

export interface WalkOptions extends CharacterOptions, ErrorHandling {
  /** Stop, rather than fall, where the ground has never been seen; default true. */
  stopAtUnknown?: boolean;
}

/** The object trails the server's answers by about this long, which hides their unevenness. */
const SMOOTHING_SECONDS = 0.04;
/** The most walking that is saved up while a call is under way. */
const MAX_BACKLOG_SECONDS = 0.25;
/** A fall is no faster than this many seconds of gravity make it. */
const MAX_FALL_SECONDS = 5;

/** Walks an object, whose origin is at its feet, under the session's gravity. */
export class Character {
  /** The feet in the world, as the server last placed them. */
  readonly feet: Vector3;
  grounded = false;
  /** The ground just ahead has never been seen. */
  unknownAhead = false;

  private readonly background: Background;
  private readonly clock = new FrameClock();
  private readonly walked = new Vector3();
  private backlogSeconds = 0;
  private upwardSpeed = 0;
  private jumpSpeed = 0;
  private teleports = 0;

  constructor(
    private readonly session: Session,
    readonly object: Object3D,
    private readonly options: WalkOptions = {},
  ) {
    checkOptions(options, CHARACTER, "stopAtUnknown", "onError");
    this.feet = object.getWorldPosition(new Vector3());
    this.background = new Background(options);
    boundObjects.add(object);
  }

  /**
   * Walks at `velocity`, in the world, for `seconds`: by default the time since the last call.
   * Call it once a frame. It never waits for the server.
   */
  update(velocity: Vector3Like, seconds?: number): void {
    const elapsed = this.clock.tick(seconds);
    const counted = Math.min(elapsed, MAX_BACKLOG_SECONDS - this.backlogSeconds);
    this.walked.addScaledVector(new Vector3().copy(velocity), counted);
    this.backlogSeconds += counted;
    if (this.backlogSeconds > 0 && this.background.idle) this.background.start(() => this.move());
    this.show(1 - Math.exp(-elapsed / SMOOTHING_SECONDS));
  }

  /** Leaves the ground at `speed`. In the air it does nothing. */
  jump(speed: number): void {
    if (this.grounded) this.jumpSpeed = speed;
  }

  teleport(feet: Vector3Like): void {
    this.teleports++;
    this.feet.copy(feet);
    this.grounded = false;
    this.upwardSpeed = 0;
    this.jumpSpeed = 0;
    this.show(1);
  }

  /** Lets the object count as scenery again. */
  dispose(): void {
    boundObjects.delete(this.object);
  }

  private show(share: number): void {
    const { object } = this;
    object.position.lerp(object.parent?.worldToLocal(this.feet.clone()) ?? this.feet, share);
  }

  private async move(): Promise<void> {
    const { teleports, backlogSeconds: dt } = this;
    const up = new Vector3(...this.session.settings.gravity).negate();
    const gravity = up.length();
    up.normalize();
    const startSpeed = this.jumpSpeed || this.upwardSpeed;
    const endSpeed = Math.max(startSpeed - gravity * dt, -gravity * MAX_FALL_SECONDS);
    const rise = ((startSpeed + endSpeed) / 2) * dt;
    const displacement = this.walked.clone().addScaledVector(up, rise);
    const isWalking = this.walked.lengthSq() > 0;
    this.walked.set(0, 0, 0);
    this.backlogSeconds = 0;
    this.jumpSpeed = 0;

    const options = { ...this.options, stopAtUnknown: undefined, onError: undefined, dt };
    const move = await this.session.moveCharacter(this.feet, displacement, options);
    if (teleports !== this.teleports) return;
    this.unknownAhead = move.unknownAhead;
    const walksOff = move.unknownAhead && !move.grounded && isWalking && this.grounded && rise <= 0;
    if (walksOff && (this.options.stopAtUnknown ?? true)) return;

    const feet = new Vector3(...move.position);
    const hitCeiling = rise > 0 && feet.clone().sub(this.feet).dot(up) < rise / 2;
    this.feet.copy(feet);
    this.grounded = move.grounded && (rise <= 0 || hitCeiling);
    this.upwardSpeed = this.grounded || hitCeiling ? 0 : endSpeed;
  }
}
