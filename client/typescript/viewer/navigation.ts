import { MathUtils, Vector3 } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";

import { Controls } from "./controls.js";
import { element, setText } from "./dom.js";
import type { Stage } from "./stage.js";
import { type Stand, Walker, type WatchedWorld } from "./walker.js";

const ORBIT_HINT = "Click to throw · Drag to orbit · Scroll to zoom · WASD to walk";
const WALK_HINT = "WASD to walk · Space to jump · Drag to look · Click to throw · Esc to stop";
const TOUCH_WALK_HINT = "Drag the stick to walk · Drag elsewhere to look · Tap to throw";
const OVERVIEW_ELEVATION = MathUtils.degToRad(35);

/** Moves the camera: in orbit around a point, or on foot. */
export class Navigation {
  /** The user has chosen a view, so the viewer no longer does. */
  isChosen = false;

  private orbit: OrbitControls;
  private readonly controls: Controls;
  private walker: Walker | undefined;
  private lastStand: Stand | undefined;
  /** Counts changes of mode, so that a slow start of a walk can tell that it was called off. */
  private mode = 0;

  constructor(private readonly stage: Stage) {
    this.orbit = this.makeOrbit();
    this.setWalker(undefined);
    this.controls = new Controls(stage.canvas);
    this.controls.onLook = (yaw, pitch) => this.walker?.turn(yaw, pitch);
    addEventListener("pagehide", () => this.stopWalking());
  }

  /** The walker's, while it is a body. */
  get bodyId(): number | undefined {
    return this.walker?.bodyId;
  }

  get isWalking(): boolean {
    return this.walker !== undefined;
  }

  /** OrbitControls reads the camera's up only once, so a new up takes new controls. */
  adoptUp(): void {
    const { target } = this.orbit;
    this.orbit.dispose();
    this.orbit = this.makeOrbit();
    this.lookAt(this.stage.camera.position, target);
  }

  lookAt(eye: Vector3, target: Vector3): void {
    this.setWalker(undefined);
    this.stage.camera.position.copy(eye);
    this.orbit.target.copy(target);
    this.orbit.update();
    this.stage.redraw();
  }

  /** Looks down on the whole scene, facing as `heading` does. */
  overview(heading = this.stage.camera.getWorldDirection(new Vector3())): void {
    const { camera, extent, up, upright } = this.stage;
    const level = heading.clone().projectOnPlane(up);
    if (level.length() < 0.01) level.set(-0.6, 0, -0.8).applyQuaternion(upright);
    const halfView = Math.atan(
      Math.tan(MathUtils.degToRad(camera.fov / 2)) * Math.min(1, camera.aspect),
    );
    const eye = level
      .setLength(-Math.cos(OVERVIEW_ELEVATION))
      .addScaledVector(up, Math.sin(OVERVIEW_ELEVATION))
      .multiplyScalar(extent.radius / Math.sin(halfView))
      .add(extent.center);
    this.lookAt(eye, extent.center);
  }

  async walk(world: WatchedWorld): Promise<void> {
    const mode = ++this.mode;
    this.isChosen = true;
    const walker = await Walker.start(this.stage, world, this.lastStand);
    this.controls.takeJump();
    if (mode === this.mode) this.setWalker(walker);
  }

  stopWalking(): void {
    if (!this.walker) return;
    const { camera, extent } = this.stage;
    const ahead = camera.getWorldDirection(new Vector3()).multiplyScalar(extent.radius / 2);
    this.lookAt(camera.position, ahead.add(camera.position));
  }

  advance(seconds: number): void {
    this.walker?.advance(this.controls, seconds);
    const hindrance = this.walker?.hindrance ?? "";
    setText("hindrance", hindrance);
    element("hindrance").hidden = !hindrance;
  }

  private setWalker(walker: Walker | undefined): void {
    this.mode++;
    if (this.walker) this.lastStand = this.walker.stop();
    this.walker = walker;
    element("touch").hidden = !walker;
    this.orbit.enabled = !walker;
    walker?.turn(0, 0);
    element("walk").setAttribute("aria-pressed", String(this.isWalking));
    const walkHint = matchMedia("(pointer: coarse)").matches ? TOUCH_WALK_HINT : WALK_HINT;
    setText("hint", walker ? walkHint : ORBIT_HINT);
  }

  private makeOrbit(): OrbitControls {
    const orbit = new OrbitControls(this.stage.camera, this.stage.canvas);
    orbit.zoomToCursor = true;
    orbit.addEventListener("start", () => (this.isChosen = true));
    orbit.addEventListener("change", () => this.stage.redraw());
    return orbit;
  }
}
