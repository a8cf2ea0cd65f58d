import {
  Color,
  FloatType,
  Layers,
  type Mesh,
  NearestFilter,
  type Object3D,
  type PerspectiveCamera,
  type Scene,
  type ShaderMaterial,
  WebGLRenderTarget,
  type WebGLRenderer,
} from "three";

import { Camera } from "../camera.js";
import { FailedPrecondition, InvalidArgument } from "../errors.js";
import type { FrameOptions, FrameReport } from "../frames.js";
import type { Session } from "../session.js";
import { Background, type ErrorHandling } from "./background.js";
import { DepthMaterials } from "./depth-materials.js";
import { boundObjects } from "./placement.js";

export interface DepthPusherOptions
  extends ErrorHandling, Pick<FrameOptions, "source" | "background"> {
  /** The Three.js layers, 0 to 31, that hold the scenery. */
  layers: readonly number[];
  /** The longer side of a frame in pixels; default 320. The other follows the camera's aspect. */
  size?: number;
}

function isMesh(object: Object3D): object is Mesh {
  return "isMesh" in object;
}

/** The object of `@sparkjsdev/spark` that draws all of a scene's splats. */
type SparkRenderer = Object3D & { material: ShaderMaterial; autoUpdate: boolean };

function isSparkRenderer(object: Object3D): object is SparkRenderer {
  return isMesh(object) && "activeSplats" in object;
}

/** Sets properties, and puts them all back later. */
class Overrides {
  private readonly undos: (() => void)[] = [];

  set<Target, Key extends keyof Target>(target: Target, key: Key, value: Target[Key]): void {
    const before = target[key];
    this.undos.push(() => (target[key] = before));
    target[key] = value;
  }

  restore(): void {
    for (const undo of this.undos.reverse()) undo();
  }
}

/**
 * Renders the depth of a scene's scenery and pushes it to a session. Scenery is what the chosen layers
 * hold of solid meshes and Spark's splats. Bound meshes and characters, with their children, never are.
 */
export class DepthPusher {
  private readonly layers = new Layers();
  private readonly size: number;
  private readonly background: Background;
  private readonly frameOptions: Pick<FrameOptions, "source" | "background">;
  private readonly materials = new DepthMaterials();
  // Float RGBA is the one float format that every WebGL 2 implementation reads back.
  private readonly target = new WebGLRenderTarget(1, 1, {
    type: FloatType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });

  constructor(
    private readonly session: Session,
    private readonly renderer: WebGLRenderer,
    options: DepthPusherOptions,
  ) {
    const { layers, size = 320 } = options;
    if (layers.length === 0 || layers.some((layer) => layer !== (layer & 31))) {
      throw new InvalidArgument(
        `layers is [${layers.join(", ")}]; expected one or more of 0 to 31`,
      );
    }
    if (!Number.isInteger(size) || size < 1) {
      throw new InvalidArgument(`size is ${size}; expected a whole number of pixels from 1`);
    }
    this.require("EXT_color_buffer_float");
    this.layers.disableAll();
    for (const layer of layers) this.layers.enable(layer);
    this.size = size;
    this.frameOptions = { source: options.source, background: options.background };
    this.background = new Background(options);
  }

  /** Call it once a frame. It starts a push unless one is under way, and never waits. */
  update(scene: Scene, camera: PerspectiveCamera): void {
    if (!this.background.idle) return;
    this.background.start(async () => {
      await this.push(scene, camera);
    });
  }

  /** Renders one frame now, and resolves once it is in effect. */
  async push(scene: Scene, camera: PerspectiveCamera): Promise<FrameReport> {
    if (!("isPerspectiveCamera" in camera))
      throw new InvalidArgument("camera is not a PerspectiveCamera");
    const width = Math.ceil(this.size * Math.min(1, camera.aspect));
    const height = Math.ceil(this.size / Math.max(1, camera.aspect));
    this.target.setSize(width, height);
    this.render(scene, camera);
    // The view matrix is what was rendered with: unlike matrixWorld, it may leave scale out.
    const view = Camera.threejs(
      camera.projectionMatrix,
      camera.matrixWorldInverse.clone().invert(),
    );

    const rgba = new Float32Array(4 * width * height);
    await this.renderer.readRenderTargetPixelsAsync(this.target, 0, 0, width, height, rgba);
    const depth = new Float32Array(width * height);
    const alpha = new Uint8ClampedArray(width * height);
    for (let pixel = 0; pixel < depth.length; pixel++) {
      const opacity = rgba[4 * pixel + 3];
      depth[pixel] = opacity > 0 ? rgba[4 * pixel] / opacity : 0;
      alpha[pixel] = 255 * opacity;
    }
    return this.session.pushDepth(depth, view, { width, height, alpha, ...this.frameOptions });
  }

  dispose(): void {
    this.target.dispose();
    this.materials.dispose();
  }

  private render(scene: Scene, camera: PerspectiveCamera): void {
    const { renderer } = this;
    const target = renderer.getRenderTarget();
    const clearColor = renderer.getClearColor(new Color());
    const clearAlpha = renderer.getClearAlpha();
    const overrides = new Overrides();
    try {
      this.keepScenery(scene, overrides);
      overrides.set(scene, "background", null);
      overrides.set(scene, "overrideMaterial", null);
      overrides.set(camera.layers, "mask", this.layers.mask);
      overrides.set(renderer.shadowMap, "enabled", false);
      overrides.set(renderer.xr, "enabled", false);
      renderer.setRenderTarget(this.target);
      renderer.setClearColor(0, 0);
      renderer.clear();
      renderer.render(scene, camera);
    } finally {
      overrides.restore();
      renderer.setRenderTarget(target);
      renderer.setClearColor(clearColor, clearAlpha);
    }
  }

  private keepScenery(object: Object3D, overrides: Overrides): void {
    if (!object.visible) return;
    if (boundObjects.has(object)) {
      overrides.set(object, "visible", false);
      return;
    }
    if (object.layers.test(this.layers)) this.drawAsDepth(object, overrides);
    for (const child of object.children) this.keepScenery(child, overrides);
  }

  private drawAsDepth(object: Object3D, overrides: Overrides): void {
    const { materials } = this;
    if (isSparkRenderer(object)) {
      this.require("EXT_float_blend");
      // The splats stay as they were sorted for the picture.
      overrides.set(object, "autoUpdate", false);
      overrides.set(object, "material", materials.forSplats(object.material));
    } else if (isMesh(object) && [object.material].flat().some(({ depthWrite }) => depthWrite)) {
      const { material } = object;
      overrides.set(
        object,
        "material",
        Array.isArray(material)
          ? material.map((part) => materials.forMesh(part))
          : materials.forMesh(material),
      );
    } else {
      // Lines, points and sprites would draw their colours as depth.
      overrides.set(object.layers, "mask", 0);
    }
  }

  private require(extension: string): void {
    if (this.renderer.extensions.has(extension)) return;
    throw new FailedPrecondition(`this browser's WebGL lacks ${extension}`);
  }
}
