/** Loaded only for a `WebGPURenderer`, so that other pages need not have `three/webgpu`. */
import {
  FloatType,
  type Material,
  type Mesh,
  NearestFilter,
  NoBlending,
  type Node,
  NodeMaterial,
  RenderTarget,
  TSL,
  WebGPUCoordinateSystem,
  type WebGPURenderer,
} from "three/webgpu";

import { FailedPrecondition } from "../errors.js";
import { type DepthBackend, StandIns } from "./depth-backend.js";

/** WebGPU pads rows to 256 bytes, and some releases of Three.js pass the padding on. */
const ROW_ALIGNMENT_FLOATS = 64;

function depthMaterial(opacity: Node<"float">): NodeMaterial {
  const material = new NodeMaterial();
  material.fragmentNode = TSL.vec4(TSL.positionView.z.negate(), 0, 0, opacity);
  material.fog = false;
  return material;
}

export class WebGpuDepth implements DepthBackend {
  readonly target = new RenderTarget(1, 1, {
    type: FloatType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });
  readonly rowOrder: DepthBackend["rowOrder"];
  private readonly standIns = new StandIns();
  /** The renderer falls back on WebGL 2 where a browser has no WebGPU. */
  private readonly isNative: boolean;

  constructor(private readonly renderer: WebGPURenderer) {
    this.isNative = renderer.coordinateSystem === WebGPUCoordinateSystem;
    this.rowOrder = this.isNative ? "top_first" : "bottom_first";
  }

  forMesh({ side }: Material): Material {
    return this.standIns.get(side, () =>
      Object.assign(depthMaterial(TSL.float(1)), { side, blending: NoBlending }),
    );
  }

  /** For Three.js's own `GaussianSplat`. */
  forSplats(mesh: Mesh): Material | undefined {
    if (!("isGaussianSplat" in mesh)) return undefined;
    if (this.isNative && !this.renderer.hasFeature("float32-blendable")) {
      throw new FailedPrecondition("this browser's WebGPU lacks float32-blendable");
    }
    const original = mesh.material as NodeMaterial;
    return this.standIns.get(original, () => {
      const material = depthMaterial((original.colorNode as Node<"vec4">).a);
      // The splats choose their vertex node as they are about to be drawn.
      Object.defineProperty(material, "vertexNode", { get: () => original.vertexNode });
      return Object.assign(material, {
        transparent: true,
        depthWrite: false,
        side: original.side,
        forceSinglePass: true,
      });
    });
  }

  async read(): ReturnType<DepthBackend["read"]> {
    const { width, height } = this.target;
    const rgba = await this.renderer.readRenderTargetPixelsAsync(this.target, 0, 0, width, height);
    const padded = Math.ceil((4 * width) / ROW_ALIGNMENT_FLOATS) * ROW_ALIGNMENT_FLOATS;
    return {
      rgba: rgba as Float32Array,
      rowLength: rgba.length === 4 * width * height ? 4 * width : padded,
    };
  }

  dispose(): void {
    this.target.dispose();
    this.standIns.dispose();
  }
}
