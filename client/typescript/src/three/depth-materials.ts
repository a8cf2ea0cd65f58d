import { type Material, NoBlending, ShaderMaterial, type Side } from "three";

const VERTEX_SHADER = /* glsl */ `
  #include <common>
  #include <batching_pars_vertex>
  #include <morphtarget_pars_vertex>
  #include <skinning_pars_vertex>
  varying float vDepth;
  void main() {
    #include <batching_vertex>
    #include <skinbase_vertex>
    #include <morphinstance_vertex>
    #include <begin_vertex>
    #include <morphtarget_vertex>
    #include <skinning_vertex>
    #include <project_vertex>
    vDepth = -mvPosition.z;
  }`;

const FRAGMENT_SHADER = /* glsl */ `
  varying float vDepth;
  void main() { gl_FragColor = vec4(vDepth, 0.0, 0.0, 1.0); }`;

/** Keeps the opacity that Spark's shader gives a fragment, and swaps its colour for its depth. */
function splatDepthShader(sparkShader: string): string {
  return /* glsl */ `
    ${sparkShader.replace("void main()", "void shadeSplat()")}
    void main() {
      shadeSplat();
      fragColor.rgb = vec3(fragColor.a / gl_FragCoord.w, 0.0, 0.0);
    }`;
}

/** Stand-in materials that draw opacity times z-depth in red, and opacity in alpha. */
export class DepthMaterials {
  private readonly standIns = new Map<Side | ShaderMaterial, ShaderMaterial>();

  forMesh(material: Material): Material {
    if (!material.visible) return material;
    const { side } = material;
    return this.cached(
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

  /** Blended back to front, splats give their expected depth. */
  forSplats(spark: ShaderMaterial): ShaderMaterial {
    const { glslVersion, vertexShader, uniforms, side } = spark;
    return this.cached(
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

  dispose(): void {
    for (const material of this.standIns.values()) material.dispose();
  }

  private cached(key: Side | ShaderMaterial, make: () => ShaderMaterial): ShaderMaterial {
    const material = this.standIns.get(key) ?? make();
    this.standIns.set(key, material);
    return material;
  }
}
