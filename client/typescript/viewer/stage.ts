import {
  DirectionalLight,
  HemisphereLight,
  PerspectiveCamera,
  Quaternion,
  Scene,
  Sphere,
  Vector3,
  WebGLRenderer,
} from "three";

import { FrameClock } from "../src/three/background.js";

const Y_AXIS = new Vector3(0, 1, 0);
/** Nearly overhead, in a frame with y up, so that a shadow shows where its body stands. */
const SUN_DIRECTION = new Vector3(0.22, 1, 0.3).normalize();

/** The order of what is drawn over the splats, which write no depth and come at 0. */
export const RENDER_ORDER = { surfaceDepth: 1, surface: 2, shadows: 3, contacts: 4, joints: 5 };

/** Multisampling makes splats much slower: it is not for dense screens, or for drawing on the CPU. */
function isAntialiasingWorthwhile(): boolean {
  const gl = document.createElement("canvas").getContext("webgl2");
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const name = info ? String(gl?.getParameter(info.UNMASKED_RENDERER_WEBGL)) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return devicePixelRatio < 2 && !/swiftshader|llvmpipe|basic render/i.test(name);
}

/** The renderer, camera and lights. It draws only when something has changed. */
export class Stage {
  readonly renderer: WebGLRenderer;
  readonly scene = new Scene();
  readonly camera = new PerspectiveCamera(53);
  /** Against gravity. */
  readonly up = Y_AXIS.clone();
  /** Turns a frame with y up into the world's. */
  readonly upright = new Quaternion();
  /** Around the bulk of the scene. Every size and speed in the viewer derives from it. */
  readonly extent = new Sphere(new Vector3(), 5);
  /** The most for the camera's near plane, so that one on foot does not see through walls. */
  maxNear = Infinity;
  /** Runs before each frame, with the seconds since the last. */
  onFrame: (seconds: number) => void = () => undefined;
  /** Runs after each picture is drawn. */
  onDrawn: () => void = () => undefined;

  private readonly sky = new HemisphereLight(0xffffff, 0x6a6f7c, 1.7);
  private readonly sun = new DirectionalLight(0xfff6ea, 1.6);
  private readonly clock = new FrameClock();
  private isStale = true;

  constructor(readonly canvas: HTMLCanvasElement) {
    this.renderer = new WebGLRenderer({
      canvas,
      alpha: true,
      antialias: isAntialiasingWorthwhile(),
    });
    this.renderer.shadowMap.enabled = true;
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.setScalar(2048);
    this.sun.shadow.radius = 3;
    this.scene.add(this.sky, this.sun, this.sun.target);
    new ResizeObserver(() => this.resize()).observe(canvas);
    canvas.addEventListener("webglcontextrestored", () => this.redraw());
    this.renderer.setAnimationLoop(() => this.frame());
  }

  redraw(): void {
    this.isStale = true;
  }

  /** Without gravity, up stays as it was. Returns whether it changed. */
  setGravity(gravity: Vector3): boolean {
    const up = gravity.clone().negate().normalize();
    if (up.lengthSq() === 0 || up.equals(this.up)) return false;
    this.up.copy(up);
    this.upright.setFromUnitVectors(Y_AXIS, up);
    this.camera.up.copy(up);
    this.redraw();
    return true;
  }

  private resize(): void {
    const { clientWidth, clientHeight } = this.canvas;
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(clientWidth, clientHeight, false);
    this.camera.aspect = clientWidth / Math.max(1, clientHeight);
    this.draw();
  }

  private frame(): void {
    this.onFrame(this.clock.tick());
    if (this.isStale) this.draw();
  }

  private draw(): void {
    this.isStale = false;
    const { camera, sun } = this;
    const { center, radius } = this.extent;
    const reach = Math.max(radius, camera.position.distanceTo(center));
    camera.near = Math.min(reach / 200, this.maxNear);
    camera.far = reach * 200;
    camera.updateProjectionMatrix();

    this.sky.position.copy(this.up);
    sun.target.position.copy(center);
    sun.position
      .copy(SUN_DIRECTION)
      .applyQuaternion(this.upright)
      .multiplyScalar(2 * radius)
      .add(center);
    const side = 1.2 * radius;
    Object.assign(sun.shadow.camera, {
      left: -side,
      right: side,
      bottom: -side,
      top: side,
      near: 0,
      far: 4 * radius,
    });
    sun.shadow.camera.updateProjectionMatrix();
    sun.shadow.normalBias = radius / 400;
    this.renderer.render(this.scene, camera);
    this.onDrawn();
  }
}
