import {
  type ArrayCamera,
  Color,
  Layers,
  Matrix4,
  type OrthographicCamera,
  type PerspectiveCamera,
  type Scene,
  type WebGLRenderTarget,
  type WebGLRenderer,
} from "three";
import type { WebGPURenderer } from "three/webgpu";

import { Camera } from "../camera.js";
import { FailedPrecondition, InvalidArgument } from "../errors.js";
import type { FrameOptions, FrameReport } from "../frames.js";
import { checkOptions, namesOf } from "../options.js";
import type { Session } from "../session.js";
import { Background, type ErrorHandling } from "./background.js";
import type { DepthBackend } from "./depth-backend.js";
import { Overrides, type SplatsFound, drawSceneryAsDepth } from "./scenery.js";
import { WebGlDepth } from "./webgl-depth.js";

export interface DepthPusherOptions extends ErrorHandling, Pick<FrameOptions, "source"> {
  /** The Three.js layers, 0 to 31, that hold the scenery. */
  layers: readonly number[];
  /** The longer side of a frame in pixels; default 320. The other follows the camera's aspect. */
  size?: number;
  /**
   * What a pixel without scenery means. "empty" erases what the session has there, so the default
   * is "unknown" unless the frame holds the scene's splats.
   */
  background?: FrameOptions["background"];
}

const OPTIONS = namesOf<DepthPusherOptions>({
  layers: 0,
  size: 0,
  background: 0,
  source: 0,
  onError: 0,
});

/** Of an `ArrayCamera`, such as WebXR's, the first eye counts. */
export type DepthCamera = PerspectiveCamera | OrthographicCamera | ArrayCamera;

function eyeOf(camera: DepthCamera): PerspectiveCamera | OrthographicCamera {
  const eye = "isArrayCamera" in camera ? camera.cameras.at(0) : camera;
  if (!eye) throw new FailedPrecondition("the ArrayCamera has no eyes yet");
  if (["isPerspectiveCamera", "isOrthographicCamera"].some((key) => key in eye)) return eye;
  throw new InvalidArgument("camera is not a PerspectiveCamera, OrthographicCamera or ArrayCamera");
}

/** Renders the depth of a scene's scenery and pushes it to a session. */
export class DepthPusher {
  private readonly layers = new Layers();
  private readonly size: number;
  private readonly background: Background;
  private backend: DepthBackend | undefined;
  private hasWarned = false;

  constructor(
    private readonly session: Session,
    private readonly renderer: WebGLRenderer | WebGPURenderer,
    private readonly options: DepthPusherOptions,
  ) {
    checkOptions(options, OPTIONS);
    const { layers, size = 320 } = options;
    if (!Array.isArray(layers) || layers.length === 0 || layers.some((n) => n !== (n & 31))) {
      throw new InvalidArgument(`layers is [${String(layers)}]; expected one or more of 0 to 31`);
    }
    if (!Number.isInteger(size) || size < 1) {
      throw new InvalidArgument(`size is ${size}; expected a whole number of pixels from 1`);
    }
    if (!("isWebGPURenderer" in renderer)) this.backend = new WebGlDepth(renderer);
    this.layers.disableAll();
    for (const layer of options.layers) this.layers.enable(layer);
    this.size = size;
    this.background = new Background(options);
  }

  /** Call it once a frame. It starts a push unless one is under way, and never waits. */
  update(scene: Scene, camera: DepthCamera): void {
    // WebXR's camera has no eyes until its first frame.
    if (!this.background.idle || ("isArrayCamera" in camera && camera.cameras.length === 0)) return;
    this.background.start(async () => {
      await this.push(scene, camera);
    });
  }

  /** Renders one frame now, and resolves once it is in effect. */
  async push(scene: Scene, camera: DepthCamera): Promise<FrameReport> {
    const eye = eyeOf(camera);
    const backend = this.backend ?? (await this.loadWebGpuBackend());
    // An eye's `aspect` need not be that of its projection.
    const { elements } = eye.projectionMatrix;
    const aspect = Math.abs(elements[5] / elements[0]);
    const width = Math.max(1, Math.round(this.size * Math.min(1, aspect)));
    const height = Math.max(1, Math.round(this.size / Math.max(1, aspect)));
    backend.target.setSize(width, height);
    const splats = this.render(scene, eye, eye !== camera, backend);

    // An orthographic camera sees from its near plane, which may lie behind it.
    const start = "isOrthographicCamera" in eye ? eye.near : 0;
    // The view matrix is what was rendered with: unlike matrixWorld, it may leave scale out.
    const pose = eye.matrixWorldInverse
      .clone()
      .invert()
      .multiply(new Matrix4().makeTranslation(0, 0, -start));
    const view = Camera.threejs(eye.projectionMatrix, pose);

    const { rgba, rowLength } = await backend.read();
    const depth = new Float32Array(width * height);
    const alpha = new Uint8ClampedArray(width * height);
    for (let pixel = 0; pixel < depth.length; pixel++) {
      const red = Math.floor(pixel / width) * rowLength + 4 * (pixel % width);
      const opacity = rgba[red + 3];
      depth[pixel] = opacity > 0 ? rgba[red] / opacity - start : 0;
      alpha[pixel] = 255 * opacity;
    }
    const { source, background = splats.drawn && !splats.missed ? "empty" : "unknown" } =
      this.options;
    const { rowOrder } = backend;
    const report = await this.session.pushDepth(depth, view, {
      width,
      height,
      alpha,
      rowOrder,
      source,
      background,
    });
    if (splats.missed) this.warn(splats.missed.name || splats.missed.constructor.name, report);
    return report;
  }

  dispose(): void {
    this.backend?.dispose();
  }

  private async loadWebGpuBackend(): Promise<DepthBackend> {
    const renderer = this.renderer as WebGPURenderer;
    const [{ WebGpuDepth }] = await Promise.all([import("./webgpu-depth.js"), renderer.init()]);
    return (this.backend ??= new WebGpuDepth(renderer));
  }

  private warn(name: string, report: FrameReport): void {
    const warning =
      `the splats of "${name}" are not in the depth. DepthPusher draws a SparkRenderer or a ` +
      "GaussianSplat on its layers; for other splats, scan their file into the session";
    report.warnings.push(warning);
    // Whoever states the background knows what the frames leave out.
    if (!this.hasWarned && !this.options.background) console.warn("splatcollide:", warning);
    this.hasWarned = true;
  }

  private render(
    scene: Scene,
    eye: DepthCamera,
    isOneOfMany: boolean,
    backend: DepthBackend,
  ): SplatsFound {
    // The two renderers agree in all that is used here.
    const renderer = this.renderer as WebGLRenderer;
    const target = renderer.getRenderTarget();
    const clearColor = renderer.getClearColor(new Color());
    const clearAlpha = renderer.getClearAlpha();
    const overrides = new Overrides();
    try {
      const splats = drawSceneryAsDepth(scene, this.layers, backend, overrides);
      overrides.set(scene, "background", null);
      if ("backgroundNode" in scene) overrides.set(scene, "backgroundNode", null);
      overrides.set(scene, "overrideMaterial", null);
      overrides.set(eye.layers, "mask", this.layers.mask);
      // WebXR places its eyes in the world itself, with no parent to derive that from.
      if (isOneOfMany) overrides.set(eye, "matrixWorldAutoUpdate", false);
      overrides.set(renderer.shadowMap, "enabled", false);
      overrides.set(renderer.xr, "enabled", false);
      renderer.setRenderTarget(backend.target as WebGLRenderTarget);
      renderer.setClearColor(0, 0);
      renderer.clear();
      renderer.render(scene, eye);
      return splats;
    } finally {
      overrides.restore();
      renderer.setRenderTarget(target);
      renderer.setClearColor(clearColor, clearAlpha);
    }
  }
}
