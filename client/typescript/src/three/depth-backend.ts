import type { Material, Mesh, RenderTarget } from "three";

/**
 * What differs between Three.js's two renderers. Stand-in materials draw opacity times z-depth in
 * red, and opacity in alpha. Blended back to front, splats then give their expected depth.
 */
export interface DepthBackend {
  /** Float RGBA, the one float format that every implementation reads back. */
  readonly target: RenderTarget;
  readonly rowOrder: "top_first" | "bottom_first";
  forMesh(material: Material): Material;
  /** Undefined unless the mesh holds splats that this renderer can draw. */
  forSplats(mesh: Mesh): Material | undefined;
  /** The target's pixels. Its rows may be padded. */
  read(): Promise<{ rgba: Float32Array; rowLength: number }>;
  dispose(): void;
}

/** Makes each stand-in material once. */
export class StandIns {
  private readonly materials = new Map<unknown, Material>();

  get(key: unknown, make: () => Material): Material {
    const material = this.materials.get(key) ?? make();
    this.materials.set(key, material);
    return material;
  }

  dispose(): void {
    for (const material of this.materials.values()) material.dispose();
  }
}
