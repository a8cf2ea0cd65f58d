import { Euler, MathUtils, Object3D, Vector3 } from "three";

import { PermissionDenied, type Session, type WatchUpdate } from "../src/index.js";
import { Character } from "../src/three/character.js";
import { type DrawnWorld, drawnWorlds } from "../src/three/drawn-world.js";
import type { Controls } from "./controls.js";
import { toast } from "./dom.js";
import type { Stage } from "./stage.js";

// The walker's build and pace, in its own metres.
const RADIUS = 0.25;
const HEIGHT = 1.7;
const EYE_HEIGHT = 1.6;
const MAX_STEP = 0.3;
const SPEED = 1.8;
const JUMP_HEIGHT = 0.6;
/** A walk goes on where the last one ended, unless the camera has since gone this far. */
const RESUME_DISTANCE = 4;
/** In a scene of a smaller radius than this the walker shrinks to fit. */
const SMALLEST_SCENE_RADIUS = 3;
const START_CANDIDATES = 32;

export interface WatchedWorld extends DrawnWorld {
  readonly latest: WatchUpdate | undefined;
}

/** Where a walk ended. */
export interface Stand {
  instanceId: string;
  eye: Vector3;
  /** On the body that it stood on, wherever that is by now. */
  feetIn: (world: DrawnWorld) => Vector3;
}

/** The walker's metre in scene units. */
function meterOf(stage: Stage, session: Session): number {
  return Math.min(session.settings.unitsPerMeter, stage.extent.radius / SMALLEST_SCENE_RADIUS);
}

/** Open, level floor near the camera; undefined if none has been seen. */
async function findStart(stage: Stage, session: Session): Promise<Vector3 | undefined> {
  const meter = meterOf(stage, session);
  const near = stage.camera.position.clone().addScaledVector(stage.up, -EYE_HEIGHT * meter);
  const [radius, height] = [RADIUS * meter, HEIGHT * meter];
  const feet = await session.findStandingPoints(START_CANDIDATES, { near, radius, height });
  const places = Array.from({ length: feet.length / 3 }, (_, row) =>
    new Vector3().fromArray(feet, 3 * row),
  );
  if (places.length === 0) return undefined;

  // Standing points take no account of bodies.
  const above = (lift: number): Vector3[] =>
    places.map((point) => point.clone().addScaledVector(stage.up, lift * meter));
  const { collision } = await session.queryCapsules(
    above(MAX_STEP + RADIUS),
    above(HEIGHT - RADIUS),
    radius,
    { includeBodies: true },
  );
  return places.find((_, row) => !collision[row]);
}

/**
 * A first-person camera on a character. That is a body while the server's clock runs, and otherwise
 * the page's own, which a read-only token allows so long as it pushes nothing.
 */
export class Walker {
  /** Why it does not move as asked, or "". */
  hindrance = "";

  private character: Character | undefined;
  private mode: "body" | "own" | "weightless" | undefined;
  /** A read-only token allows neither of the first two modes, and a play token only a body. */
  private readonly refusedModes = new Set<string>();
  private readonly feet = new Object3D();
  private readonly meter: number;
  /** Pitch and yaw in the upright frame. */
  private readonly look = new Euler(0, 0, 0, "YXZ");

  private constructor(
    private readonly stage: Stage,
    private readonly world: WatchedWorld,
    private readonly start: Vector3,
  ) {
    this.meter = meterOf(stage, world.session);
    this.feet.position.copy(start);
    this.look.setFromQuaternion(stage.upright.clone().invert().multiply(stage.camera.quaternion));
    this.look.set(-0.2, this.look.y, 0);
    drawnWorlds.set(world.session, world);
  }

  static async start(stage: Stage, world: WatchedWorld, last: Stand | undefined): Promise<Walker> {
    const { session } = world;
    const resumes =
      last?.instanceId === session.instanceId &&
      last.eye.distanceTo(stage.camera.position) < RESUME_DISTANCE * meterOf(stage, session);
    const start = resumes ? last.feetIn(world) : await findStart(stage, session);
    if (!start) throw new Error("No open, level floor has been seen to walk on. Is gravity right?");
    return new Walker(stage, world, start);
  }

  get bodyId(): number | undefined {
    return this.character?.id;
  }

  /** Undefined if that is no place to go on from. */
  stop(): Stand | undefined {
    const groundId = this.character?.groundBodyId ?? 0;
    this.character?.dispose();
    this.stage.maxNear = Infinity;
    if (this.character?.stuck) return undefined;
    const feet = this.feet.position;
    const then = this.world.drawnPose(groundId);
    return {
      instanceId: this.world.session.instanceId,
      eye: this.stage.camera.position.clone(),
      feetIn: (world) => {
        const now = world.drawnPose(groundId);
        if (!then || !now) return feet;
        const turn = now.rotation.multiply(then.rotation.clone().invert());
        return feet.clone().sub(then.position).applyQuaternion(turn).add(now.position);
      },
    };
  }

  turn(yaw: number, pitch: number): void {
    this.look.y += yaw;
    this.look.x = MathUtils.clamp(this.look.x + pitch, -1.5, 1.5);
    this.stage.camera.quaternion.setFromEuler(this.look).premultiply(this.stage.upright);
    this.stage.redraw();
  }

  advance(controls: Controls, seconds: number): void {
    const { meter } = this;
    const { camera, up, upright, extent } = this.stage;
    const character = this.chooseCharacter();
    this.stage.maxNear = (RADIUS / 2) * meter;
    const { x: right, y: forward } = controls.walk;
    const velocity = new Vector3(right, 0, -forward)
      .multiplyScalar(SPEED * meter)
      .applyEuler(new Euler(0, this.look.y, 0))
      .applyQuaternion(upright);
    const gravity = Math.hypot(...this.world.session.settings.gravity);
    if (controls.takeJump()) character.jump(Math.sqrt(2 * gravity * JUMP_HEIGHT * meter));
    const before = character.feet.clone();
    character.update(velocity, seconds);
    if (character.turn !== 0) this.turn(character.turn, 0);
    if (character.feet.clone().sub(extent.center).dot(up) < -2 * extent.radius)
      character.teleport(this.start);

    const hasStopped =
      character.grounded && velocity.lengthSq() > 0 && character.feet.equals(before);
    if (character.stuck) {
      this.hindrance = "You are stuck in something. Stop and walk again to get out.";
    } else if (hasStopped && character.unknownAhead) {
      this.hindrance = "The ground ahead was never seen, so you stop here.";
    } else if (!character.unknownAhead) {
      this.hindrance = "";
    }

    const eye = this.feet.position.clone().addScaledVector(up, EYE_HEIGHT * meter);
    if (eye.distanceTo(camera.position) < 1e-4 * meter) return;
    camera.position.copy(eye);
    this.stage.redraw();
  }

  private chooseCharacter(): Character {
    const { world, meter } = this;
    const wanted = world.latest?.clockRunning ? "body" : "own";
    const mode = this.refusedModes.has(wanted) ? "weightless" : wanted;
    if (this.character && mode === this.mode) return this.character;
    this.mode = mode;
    this.character?.dispose();
    return (this.character = new Character(mode === "body" ? world : world.session, this.feet, {
      radius: RADIUS * meter,
      height: HEIGHT * meter,
      maxStep: MAX_STEP * meter,
      mass: mode === "weightless" ? 0 : undefined,
      onLost: () => this.character?.teleport(this.start),
      onError: (error) => {
        if (error instanceof PermissionDenied && mode !== "weightless") this.refusedModes.add(mode);
        else toast(error);
      },
    }));
  }
}
