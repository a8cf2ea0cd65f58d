/** Makes a scene draw the depth of its scenery, for the length of one render. */
import type { Layers, Material, Mesh, Object3D } from "three";

import type { DepthBackend } from "./depth-backend.js";
import { boundObjects } from "./placement.js";

/** Sets properties, and puts them all back later. */
export class Overrides {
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

/** The splats that a scene holds. */
export interface SplatsFound {
  /** Some are in the frame. */
  drawn: boolean;
  /** A mesh that the picture shows as splats and the frame does not. */
  missed: Object3D | undefined;
}

export function isMesh(object: Object3D): object is Mesh {
  return "isMesh" in object;
}

/** Splat libraries draw instanced quads with a shader of their own. */
export function looksLikeSplats(mesh: Mesh): boolean {
  if (["getSplatCount", "isGaussianSplat", "activeSplats"].some((key) => key in mesh)) return true;
  const { vertexShader = "" } = mesh.material as { vertexShader?: string };
  return "isInstancedBufferGeometry" in mesh.geometry && /splat|gaussian/i.test(vertexShader);
}

/** Scenery is what `layers` hold of solid meshes and splats, but for bound objects and their children. */
export function drawSceneryAsDepth(
  scene: Object3D,
  layers: Layers,
  backend: DepthBackend,
  overrides: Overrides,
): SplatsFound {
  const found: SplatsFound = { drawn: false, missed: undefined };
  const forMesh = (material: Material): Material =>
    material.visible ? backend.forMesh(material) : material;

  const drawSplats = (mesh: Mesh): boolean => {
    const material = mesh.layers.test(layers) ? backend.forSplats(mesh) : undefined;
    if (!material) {
      found.missed ??= mesh;
      return false;
    }
    overrides.set(mesh, "material", material);
    // Spark's splats stay as they were sorted for the picture. Until they load, there are none.
    if ("autoUpdate" in mesh) overrides.set(mesh, "autoUpdate", false);
    found.drawn ||= !("activeSplats" in mesh) || mesh.activeSplats !== 0;
    return true;
  };

  const drawSolid = (mesh: Mesh): boolean => {
    const { material } = mesh;
    if (!mesh.layers.test(layers) || ![material].flat().some((part) => part.depthWrite))
      return false;
    overrides.set(
      mesh,
      "material",
      Array.isArray(material) ? material.map(forMesh) : forMesh(material),
    );
    return true;
  };

  const visit = (object: Object3D): void => {
    if (!object.visible) return;
    if (boundObjects.has(object)) {
      overrides.set(object, "visible", false);
      return;
    }
    const isDrawn = isMesh(object) && (looksLikeSplats(object) ? drawSplats : drawSolid)(object);
    // Lines, points and sprites would draw their colours as depth.
    if (!isDrawn && object.layers.test(layers)) overrides.set(object.layers, "mask", 0);
    object.children.forEach(visit);
  };
  visit(scene);
  return found;
}
