import {
  BufferAttribute,
  BufferGeometry,
  Group,
  type Material,
  Mesh,
  MeshBasicMaterial,
  ShaderMaterial,
  ShadowMaterial,
} from "three";

import type { SurfaceChanges, TriangleMesh } from "../src/index.js";
import { RENDER_ORDER, type Stage } from "./stage.js";

/** Blocks share a mesh, so that there are few draw calls and a change rebuilds little. */
const BLOCKS_PER_PATCH = 64;

const VERTEX_SHADER = /* glsl */ `
  varying vec3 vWorld;
  void main() {
    vWorld = position;
    gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
  }`;

// Floors and walls differ in hue, what is low is darker, and an upright grid shows shape and scale.
const FRAGMENT_SHADER = /* glsl */ `
  uniform vec4 upright;
  uniform vec3 center;
  uniform vec3 up;
  uniform float radius;
  uniform float spacing;
  uniform float opacity;
  varying vec3 vWorld;
  void main() {
    vec3 point = vWorld + 2.0 * cross(upright.xyz, cross(upright.xyz, vWorld) - upright.w * vWorld);
    vec3 normal = normalize(cross(dFdx(point), dFdy(point)));
    vec3 color = mix(vec3(0.66, 0.72, 0.84), vec3(0.52, 0.80, 0.75), smoothstep(0.55, 0.98, normal.y));
    color *= 0.76 + 0.24 * dot(normal, normalize(vec3(0.7, 0.65, 0.2)));
    color *= 1.0 + 0.28 * clamp(4.0 * dot(vWorld - center, up) / radius, -1.0, 0.3);

    vec3 cell = point / spacing;
    vec3 width = fwidth(cell) + 1e-6;
    vec3 lines = 1.0 - min(abs(fract(cell - 0.5) - 0.5) / width, 1.0);
    lines *= (1.0 - smoothstep(0.5, 0.8, abs(normal))) * (1.0 - smoothstep(0.1, 0.4, width));
    float line = max(lines.x, max(lines.y, lines.z));
    gl_FragColor = vec4(mix(color, vec3(0.93, 1.0, 0.98), 0.25 * line), mix(opacity, 1.0, line));
  }`;

/** The 1, 2 or 5 times a power of ten at or below `length`. */
function roundLength(length: number): number {
  const power = 10 ** Math.floor(Math.log10(length));
  return power * ([5, 2].find((digit) => digit * power <= length) ?? 1);
}

function merge(blocks: TriangleMesh[]): BufferGeometry {
  const vertices = new Float32Array(
    blocks.reduce((size, block) => size + block.vertices.length, 0),
  );
  const triangles = new Uint32Array(
    blocks.reduce((size, block) => size + block.triangles.length, 0),
  );
  let vertexCount = 0;
  let indexCount = 0;
  for (const block of blocks) {
    vertices.set(block.vertices, 3 * vertexCount);
    for (const index of block.triangles) triangles[indexCount++] = vertexCount + index;
    vertexCount += block.vertices.length / 3;
  }
  return new BufferGeometry()
    .setAttribute("position", new BufferAttribute(vertices, 3))
    .setIndex(new BufferAttribute(triangles, 1));
}

interface Patch {
  blocks: Map<string, TriangleMesh>;
  passes: Mesh[];
}

/** The fused surface. Hidden, it still catches the bodies' shadows for the splats. */
export class SurfaceView extends Group {
  private patches: Patch[] = [];
  private readonly patchOfBlock = new Map<string, Patch>();
  private readonly depth = new MeshBasicMaterial({
    colorWrite: false,
    polygonOffset: true,
    polygonOffsetFactor: 1,
    polygonOffsetUnits: 1,
  });
  private readonly shadows = new ShadowMaterial({
    opacity: 0.35,
    depthWrite: false,
    polygonOffset: true,
    polygonOffsetFactor: -1,
    polygonOffsetUnits: -2,
  });
  private readonly paint = new ShaderMaterial({
    vertexShader: VERTEX_SHADER,
    fragmentShader: FRAGMENT_SHADER,
  });

  constructor(private readonly stage: Stage) {
    super();
    this.paint.uniforms = {
      upright: { value: stage.upright },
      center: { value: stage.extent.center },
      up: { value: stage.up },
      radius: { value: 1 },
      spacing: { value: 1 },
      opacity: { value: 1 },
    };
  }

  get clouds(): Float32Array[] {
    return this.patches.flatMap(({ blocks }) =>
      Array.from(blocks.values(), (block) => block.vertices),
    );
  }

  /** Over splats the surface is drawn after them, and lets them show through. */
  setLook(shown: boolean, overSplats: boolean, catchShadows: boolean): void {
    this.paint.visible = shown;
    this.paint.uniforms.opacity.value = overSplats ? 0.6 : 1;
    this.paint.uniforms.spacing.value = roundLength(this.stage.extent.radius / 8);
    this.paint.uniforms.radius.value = this.stage.extent.radius;
    this.shadows.visible = catchShadows && (shown || overSplats);
    this.depth.visible = overSplats && (shown || catchShadows);
    for (const material of [this.paint, this.depth]) {
      if (material.transparent === overSplats) continue;
      material.transparent = overSplats;
      material.needsUpdate = true;
    }
  }

  apply({ reset, blocks }: SurfaceChanges): void {
    if (reset) this.reset();
    const changed = new Set<Patch>();
    for (const [key, block] of blocks) {
      const isGone = block.triangles.length === 0;
      const patch = this.patchOfBlock.get(key) ?? (isGone ? undefined : this.openPatch());
      if (!patch) continue;
      changed.add(patch);
      if (isGone) {
        patch.blocks.delete(key);
        this.patchOfBlock.delete(key);
      } else {
        patch.blocks.set(key, block);
        this.patchOfBlock.set(key, patch);
      }
    }
    for (const patch of changed) {
      patch.passes[0].geometry.dispose();
      const geometry = merge([...patch.blocks.values()]);
      for (const pass of patch.passes) pass.geometry = geometry;
    }
  }

  reset(): void {
    for (const { passes } of this.patches) passes[0].geometry.dispose();
    this.patches = [];
    this.patchOfBlock.clear();
    this.clear();
  }

  private openPatch(): Patch {
    const open = this.patches.find(({ blocks }) => blocks.size < BLOCKS_PER_PATCH);
    if (open) return open;
    const pass = (material: Material, renderOrder: number): Mesh =>
      Object.assign(new Mesh(undefined, material), { renderOrder, receiveShadow: true });
    const passes = [
      pass(this.depth, RENDER_ORDER.surfaceDepth),
      pass(this.paint, RENDER_ORDER.surface),
      pass(this.shadows, RENDER_ORDER.shadows),
    ];
    this.add(...passes);
    const patch = { blocks: new Map<string, TriangleMesh>(), passes };
    this.patches.push(patch);
    return patch;
  }
}
