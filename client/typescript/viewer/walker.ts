import { Euler, MathUtils, Object3D, Vector3 } from "three";

import type { Session } from "../src/index.js";
import { Character } from "../src/three/character.js";
import { isViewerKey, toast } from "./dom.js";
import type { Stage } from "./stage.js";

// The walker's build and pace, in its own metres.
const RADIUS = 0.25;
const HEIGHT = 1.7;
const EYE_HEIGHT = 1.6;
const MAX_STEP = 0.3;
const SPEED = 1.8;
const JUMP_HEIGHT = 0.6;
/** In a scene of a smaller radius than this the walker shrinks to fit. */
const SMALLEST_SCENE_RADIUS = 3;
const LOOK_RADIANS_PER_PIXEL = 0.004;
const START_CANDIDATES = 32;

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

/** The keys that are down now. */
const heldKeys = new Set<string>();
addEventListener("keydown", (event) => isViewerKey(event) && heldKeys.add(event.code));
addEventListener("keyup", (event) => heldKeys.delete(event.code));
addEventListener("blur", () => heldKeys.clear());

function held(...codes: string[]): number {
  return codes.some((code) => heldKeys.has(code)) ? 1 : 0;
}

/** A first-person camera on the server's character mover. */
export class Walker {
  private readonly character: Character;
  private readonly meter: number;
  /** Pitch and yaw in the upright frame. */
  private readonly look = new Euler(0, 0, 0, "YXZ");

  private constructor(
    private readonly stage: Stage,
    private readonly session: Session,
    private readonly start: Vector3,
  ) {
    const meter = (this.meter = meterOf(stage, session));
    const build = { radius: RADIUS * meter, height: HEIGHT * meter, maxStep: MAX_STEP * meter };
    this.character = new Character(session, new Object3D(), { ...build, onError: toast });
    this.character.teleport(start);
    this.look.setFromQuaternion(stage.upright.clone().invert().multiply(stage.camera.quaternion));
    this.look.set(-0.2, this.look.y, 0);
  }

  static async start(stage: Stage, session: Session): Promise<Walker> {
    const start = await findStart(stage, session);
    if (!start) throw new Error("No open, level floor has been seen to walk on. Is gravity right?");
    return new Walker(stage, session, start);
  }

  turn(rightPixels: number, downPixels: number): void {
    this.look.y -= rightPixels * LOOK_RADIANS_PER_PIXEL;
    this.look.x = MathUtils.clamp(this.look.x - downPixels * LOOK_RADIANS_PER_PIXEL, -1.5, 1.5);
    this.stage.camera.quaternion.setFromEuler(this.look).premultiply(this.stage.upright);
    this.stage.redraw();
  }

  advance(seconds: number): void {
    const { character, meter } = this;
    const { camera, up, upright, extent } = this.stage;
    const right = held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft");
    const back = held("KeyS", "ArrowDown") - held("KeyW", "ArrowUp");
    const velocity = new Vector3(right, 0, back)
      .setLength(SPEED * meter * (1 + held("ShiftLeft", "ShiftRight")))
      .applyEuler(new Euler(0, this.look.y, 0))
      .applyQuaternion(upright);
    if (held("Space"))
      character.jump(
        Math.sqrt(2 * Math.hypot(...this.session.settings.gravity) * JUMP_HEIGHT * meter),
      );
    character.update(velocity, seconds);
    if (character.feet.clone().sub(extent.center).dot(up) < -2 * extent.radius)
      character.teleport(this.start);

    const eye = character.object.position.clone().addScaledVector(up, EYE_HEIGHT * meter);
    if (eye.distanceTo(camera.position) < 1e-4 * meter) return;
    camera.position.copy(eye);
    this.stage.redraw();
  }
}
