import { MathUtils, type Object3D, Quaternion, Vector3, type Vector3Like } from "three";

import { CHARACTER, type CharacterOptions } from "../characters.js";
import { InvalidArgument } from "../errors.js";
import { checkOptions } from "../options.js";
import type { UserData } from "../properties.js";
import type { Session } from "../session.js";
import { Background, type ErrorHandling, FrameClock } from "./background.js";
import { type DrawnWorld, drawnWorlds, upOf } from "./drawn-world.js";
import { boundObjects } from "./placement.js";
import { BodyLink } from "./walking/body-link.js";
import { Forecast } from "./walking/forecast.js";
import { type Input, type Link, MAX_GUESS_SECONDS, type Report, endOf } from "./walking/link.js";
import { MoverLink } from "./walking/mover-link.js";
import { Probe } from "./walking/probe.js";
import { StateLog } from "./walking/state-log.js";

export interface WalkOptions extends CharacterOptions, ErrorHandling {
  /** Stop, rather than fall, where the ground has never been seen; default true. */
  stopAtUnknown?: boolean;
  /** Its body's layer bits; default 1. */
  layer?: number;
  /** The world that it walks in; default 0. */
  world?: number;
  /** Its body's, by which other clients can tell who it is. */
  name?: string;
  userData?: UserData;
  /** Its body fell out of the world, or someone removed it. `teleport` makes a new one. */
  onLost?: () => void;
}

/** A wrong guess fades over about this long. */
const EASE_SECONDS = 0.08;
/** While it walks, an error within this many metres changes its speed by at most this share. */
const SLIGHT_ERROR = 0.15;
const SLIGHT_CORRECTION = 0.03;
/** Beyond this many metres the server has moved it elsewhere, and it does not glide there. */
const MAX_ERROR = 3;
/** The server may land it a few steps later, and would drop a jump that came before that. */
const SETTLE_SECONDS = 0.05;
/** The least time between probes while it moves, and while it rests. */
const PROBE_SECONDS = 0.07;
const RESTING_PROBE_SECONDS = 0.25;
/** A probe's walks, in metres, cover the time until the next has come, within these bounds. */
const MIN_REACH = 0.75;
const MAX_REACH = 3;
/** They are longer by this factor, since a wall beyond them is unknown if the next is late. */
const REACH_MARGIN = 1.4;

/**
 * Walks an object, whose origin is at its feet, under the session's gravity. It answers input at
 * once by prediction, and eases to what the server then says.
 */
export class Character {
  /** The feet in the world, as the server last placed them. */
  readonly feet: Vector3;
  /** In the world, as it is drawn. */
  readonly velocity = new Vector3();
  grounded = false;
  /** The body that it stands on, or 0. */
  groundBodyId = 0;
  /** The ground just ahead has never been seen. */
  unknownAhead = false;
  /** It is inside something and cannot get free. */
  stuck = false;
  /** The radians about up by which its ground turned it in the last update. */
  turn = 0;
  /** The option `world`. */
  readonly worldId: number;

  private readonly session: Session;
  private readonly build: CharacterOptions;
  private readonly link: Link;
  private readonly probing: Background;
  private readonly clock = new FrameClock();
  private readonly states = new StateLog();
  private readonly drawn = new Vector3();
  /** From the prediction to where it is drawn. */
  private readonly error = new Vector3();
  private readonly heading = new Vector3();
  private inputs: Input[] = [];
  private now = 0;
  private forecast: Forecast;
  private nextForecast: Forecast | undefined;
  private probedAt = -Infinity;
  private probeSeconds = 0;
  private standingSeconds = 0;
  private jumpSpeed = 0;
  private teleports = 0;
  private carrier: { id: number; rotation: Quaternion } | undefined;
  private isDisposed = false;

  /**
   * Given a `Physics`, the character is a body in its world. Given a session, the page owns it:
   * it needs no steps, and nothing else sees it.
   */
  constructor(
    private readonly source: Session | DrawnWorld,
    readonly object: Object3D,
    options: WalkOptions = {},
  ) {
    checkOptions(options, CHARACTER, "layer", "name", "userData", "onLost", "onError");
    const { layer, name, userData, onLost, onError, stopAtUnknown = true, ...rest } = options;
    this.build = { ...rest, stopAtUnknown };
    this.worldId = options.world ?? 0;
    if ("session" in source) {
      const { includeBodies, includeScene, ignore, ...build } = this.build;
      if (includeBodies === false || includeScene === false || ignore) {
        throw new InvalidArgument("a character that is a body chooses what it meets by mask alone");
      }
      this.session = source.session;
      this.link = new BodyLink(source, { ...build, layer, name, userData }, { onLost, onError });
    } else {
      this.session = source;
      this.link = new MoverLink(source, this.build, { onError });
    }
    this.probing = new Background(options);
    this.feet = object.getWorldPosition(new Vector3());
    this.forecast = this.startAt(this.feet);
    boundObjects.add(object);
  }

  /** Its body; undefined until the server has added that, and if the page owns the character. */
  get id(): number | undefined {
    return this.link.id;
  }

  /**
   * Walks at `velocity`, in the world, for `seconds`: by default the time since the last call.
   * Call it once a frame, after `Physics.update`. It never waits for the server.
   */
  update(velocity: Vector3Like, seconds?: number): void {
    const elapsed = this.clock.tick(seconds);
    if (this.isDisposed || elapsed === 0) return;
    const walk = new Vector3().copy(velocity).projectOnPlane(upOf(this.session));
    if (!Number.isFinite(walk.lengthSq())) {
      throw new InvalidArgument("velocity is not finite; expected numbers x, y and z");
    }
    this.record({ start: this.now, seconds: elapsed, velocity: walk, jump: this.jumpSpeed });
    this.states.note(this.world?.latest);
    this.link.send(this.inputs);
    const { report } = this.link;
    if (report) this.adopt(report);
    if (report && this.isProbeDue(report, walk)) this.probing.start(() => this.probe(report));

    this.takeNextForecast();
    this.ease(walk.length(), elapsed);
    const { feet: drawn, standingSeconds } = this.forecast.predict(
      this.inputs,
      this.now,
      this.error,
    );
    this.velocity.subVectors(drawn, this.drawn).divideScalar(elapsed);
    this.standingSeconds = standingSeconds;
    this.show(drawn);
    this.turnWithGround();
  }

  /** Leaves the ground at `speed`. In the air it does nothing. */
  jump(speed: number): void {
    if (this.link.report && this.standingSeconds >= SETTLE_SECONDS) this.jumpSpeed = speed;
  }

  teleport(feet: Vector3Like): void {
    this.feet.copy(feet);
    this.forecast = this.startAt(this.feet);
  }

  /** Removes its body, and lets the object count as scenery again. */
  dispose(): void {
    this.isDisposed = true;
    boundObjects.delete(this.object);
    this.probing.start(() => this.link.close());
  }

  private get world(): DrawnWorld | undefined {
    return "session" in this.source ? this.source : drawnWorlds.get(this.session);
  }

  /** Until the server answers, it takes the ground to be level and open. */
  private startAt(feet: Vector3): Forecast {
    const { now } = this;
    this.link.teleport(feet, now);
    this.teleports++;
    this.nextForecast = undefined;
    this.jumpSpeed = 0;
    this.error.set(0, 0, 0);
    this.show(feet);
    const report = {
      feet: feet.clone(),
      groundBodyId: 0,
      groundVelocity: new Vector3(),
      simulatedTime: 0,
      inputTime: now,
      receivedTime: now,
      grounded: false,
      unknownAhead: false,
      stuck: false,
      flight: new Vector3(),
    };
    this.adopt(report);
    return new Forecast(
      this.session,
      { ...report, grounded: true },
      undefined,
      undefined,
      this.states,
      now,
    );
  }

  private record(input: Input): void {
    this.now = endOf(input);
    this.jumpSpeed = 0;
    if (input.velocity.lengthSq() > 0) this.heading.copy(input.velocity);
    // The forecast plays the first of them, and the link sends the last.
    const { inputTime } = this.forecast.report;
    const isNeeded = ({ start, seconds }: Input): boolean =>
      start + seconds > inputTime &&
      (start < inputTime + MAX_GUESS_SECONDS || start > this.now - MAX_GUESS_SECONDS);
    this.inputs = [...this.inputs.filter(isNeeded), input];
  }

  private adopt(report: Report): void {
    this.feet.copy(report.feet);
    this.grounded = report.grounded;
    this.groundBodyId = report.groundBodyId;
    this.unknownAhead = report.unknownAhead;
    this.stuck = report.stuck;
  }

  private isProbeDue(report: Report, walk: Vector3): boolean {
    const last = this.forecast.report;
    const rests = walk.lengthSq() === 0 && report.feet.equals(last.feet);
    const pause = rests ? RESTING_PROBE_SECONDS : PROBE_SECONDS;
    return report !== last && this.probing.idle && this.now - this.probedAt >= pause;
  }

  private async probe(report: Report): Promise<void> {
    const { session, teleports, now: sentAt, id } = this;
    this.probedAt = sentAt;
    const meter = session.settings.unitsPerMeter;
    const age = sentAt - report.inputTime;
    const horizon = age + this.probeSeconds + Math.max(this.probeSeconds, PROBE_SECONDS);
    const reach = MathUtils.clamp(
      REACH_MARGIN * this.heading.length() * horizon,
      MIN_REACH * meter,
      MAX_REACH * meter,
    );
    const ahead = this.heading.lengthSq() > 0 ? this.heading.clone() : levelAxisOf(upOf(session));
    // Its ground moves on while the report and the call travel.
    const travelSeconds = sentAt - report.receivedTime + this.probeSeconds;
    const feet = report.feet.clone().addScaledVector(report.groundVelocity, travelSeconds);
    const options = id === undefined ? this.build : { ...this.build, ignore: id };
    const probe = await Probe.take(session, feet, ahead.setLength(reach), options);
    this.probeSeconds = this.now - sentAt;
    if (teleports !== this.teleports) return;
    const probedAt = (sentAt + this.now) / 2;
    this.nextForecast = new Forecast(session, report, probe, this.world, this.states, probedAt);
  }

  /** A new forecast takes over without a jump, by moving the difference into the error. */
  private takeNextForecast(): void {
    if (!this.nextForecast) return;
    const old = this.forecast.predict(this.inputs, this.now, this.error);
    [this.forecast, this.nextForecast] = [this.nextForecast, undefined];
    this.error.subVectors(old.feet, this.forecast.predict(this.inputs, this.now).feet);
  }

  private ease(speed: number, seconds: number): void {
    const meter = this.session.settings.unitsPerMeter;
    const up = upOf(this.session);
    const { error } = this;
    if (error.length() > MAX_ERROR * meter) error.set(0, 0, 0);
    const share = 1 - Math.exp(-seconds / EASE_SECONDS);
    const height = error.dot(up) * (1 - share);
    const length = error.projectOnPlane(up).length();
    const gentle =
      SLIGHT_CORRECTION * speed * seconds + share * Math.max(length - SLIGHT_ERROR * meter, 0);
    error.setLength(length - (speed > 0 ? Math.min(share * length, gentle) : share * length));
    // No error may take it under a deck that moves.
    error.addScaledVector(up, this.forecast.isCarried ? Math.max(height, 0) : height);
  }

  private show(feet: Vector3): void {
    const { object } = this;
    this.drawn.copy(feet);
    object.position.copy(object.parent?.worldToLocal(feet.clone()) ?? feet);
  }

  private turnWithGround(): void {
    const id = this.forecast.carrierId;
    const rotation = this.world?.drawnPose(id)?.rotation;
    const before = this.carrier;
    this.carrier = rotation && { id, rotation };
    this.turn = 0;
    if (!rotation || before?.id !== id || before.rotation.equals(rotation)) return;
    const up = upOf(this.session);
    const { x, y, z, w } = rotation.clone().multiply(before.rotation.clone().invert());
    this.turn = 2 * Math.atan(up.dot({ x, y, z }) / w);
    const parentRotation = this.object.parent?.getWorldQuaternion(new Quaternion());
    this.object.rotateOnWorldAxis(
      parentRotation ? up.applyQuaternion(parentRotation.invert()) : up,
      this.turn,
    );
  }
}

function levelAxisOf(up: Vector3): Vector3 {
  return new Vector3(1, 0, 0).applyQuaternion(
    new Quaternion().setFromUnitVectors(new Vector3(0, 1, 0), up),
  );
}
