import {
  FloatType,
  type Material,
  type Mesh,
  NearestFilter,
  NoBlending,
  ShaderMaterial,
  WebGLRenderTarget,
  type WebGLRenderer,
} from "three";

import { FailedPrecondition } from "../errors.js";
import { type DepthBackend, StandIns } from "./depth-backend.js";

// Meshes and splats share the depth buffer, so with a logarithmic one both must write that.
const VERTEX_SHADER = /* glsl */ `
  #include <common>
  #include <batching_pars_vertex>
  #include <morphtarget_pars_vertex>
  #include <skinning_pars_vertex>
  #include <logdepthbuf_pars_vertex>
  varying float vDepth;
  void main() {
    #include <batching_vertex>
    #include <skinbase_vertex>
    #include <morphinstance_vertex>
    #include <begin_vertex>
    #include <morphtarget_vertex>
    #include <skinning_vertex>
    #include <project_vertex>
    #include <logdepthbuf_vertex>
    vDepth = -mvPosition.z;
  }`;

const FRAGMENT_SHADER = /* glsl */ `
  #include <logdepthbuf_pars_fragment>
  varying float vDepth;
  void main() {
    #include <logdepthbuf_fragment>
    gl_FragColor = vec4(vDepth, 0.0, 0.0, 1.0);
  }`;

/** Keeps the opacity that Spark's shader gives a fragment, and swaps its colour for its depth. */
function splatDepthShader(sparkShader: string): string {
  return /* glsl */ `
    ${sparkShader.replace("void main()", "void shadeSplat()")}
    uniform mat4 projectionMatrix;
    void main() {
      shadeSplat();
      float depth = isOrthographic
        ? (projectionMatrix[3][2] - vNdc.z) / projectionMatrix[2][2]
        : 1.0 / gl_FragCoord.w;
      fragColor.rgb = vec3(fragColor.a * depth, 0.0, 0.0);
    }`;
}

export class WebGlDepth implements DepthBackend {
  readonly target = new WebGLRenderTarget(1, 1, {
    type: FloatType,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  });
  readonly rowOrder = "bottom_first";
  private readonly standIns = new StandIns();

  constructor(private readonly renderer: WebGLRenderer) {
    this.require("EXT_color_buffer_float");
  }

  forMesh({ side }: Material): Material {
    return this.standIns.get(
      side,
      () =>
        new ShaderMaterial({
          vertexShader: VERTEX_SHADER,
          fragmentShader: FRAGMENT_SHADER,
          blending: NoBlending,
          side,
        }),
    );
  }

  /** For the `SparkRenderer` of `@sparkjsdev/spark`, which draws all of a scene's splats. */
  forSplats(mesh: Mesh): Material | undefined {
    if (!("activeSplats" in mesh)) return undefined;
    this.require("EXT_float_blend");
    const spark = mesh.material as ShaderMaterial;
    const { glslVersion, vertexShader, uniforms, side } = spark;
    return this.standIns.get(
      spark,
      () =>
        new ShaderMaterial({
          glslVersion,
          vertexShader,
          fragmentShader: splatDepthShader(spark.fragmentShader),
          uniforms,
          side,
          transparent: true,
          premultipliedAlpha: true,
          depthWrite: false,
        }),
    );
  }

  async read(): ReturnType<DepthBackend["read"]> {
    const { width, height } = this.target;
    const rgba = new Float32Array(4 * width * height);
    await this.renderer.readRenderTargetPixelsAsync(this.target, 0, 0, width, height, rgba);
    return { rgba, rowLength: 4 * width };
  }

  dispose(): void {
    this.target.dispose();
    this.standIns.dispose();
  }

  private require(extension: string): void {
    if (this.renderer.extensions.has(extension)) return;
    throw new FailedPrecondition(`this browser's WebGL lacks ${extension}`);
  }
}
