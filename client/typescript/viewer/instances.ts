import {
  Box3,
  type BufferGeometry,
  type Color,
  Group,
  InstancedBufferAttribute,
  InstancedMesh,
  type Material,
  type Matrix4,
} from "three";

/** Copies of one geometry in one draw call, listed afresh for each frame. */
export class Instances extends Group {
  /** Around the geometry. */
  readonly bounds: Box3;
  private mesh: InstancedMesh;

  constructor(
    geometry: BufferGeometry,
    material: Material,
    private readonly look: Partial<
      Pick<InstancedMesh, "castShadow" | "receiveShadow" | "renderOrder">
    >,
  ) {
    super();
    geometry.computeBoundingBox();
    this.bounds = geometry.boundingBox ?? new Box3();
    this.mesh = this.allocate(geometry, material, 16);
  }

  begin(): void {
    this.mesh.count = 0;
    this.visible = false;
  }

  place(matrix: Matrix4, color: Color): void {
    if (this.mesh.count === this.mesh.instanceMatrix.count) this.grow();
    const { mesh } = this;
    mesh.setMatrixAt(mesh.count, matrix);
    mesh.setColorAt(mesh.count++, color);
    mesh.instanceMatrix.needsUpdate = true;
    if (mesh.instanceColor) mesh.instanceColor.needsUpdate = true;
    this.visible = true;
  }

  release(): void {
    this.removeFromParent();
    this.mesh.geometry.dispose();
    this.mesh.dispose();
  }

  private allocate(
    geometry: BufferGeometry,
    material: Material | Material[],
    capacity: number,
  ): InstancedMesh {
    const mesh = new InstancedMesh(geometry, material, capacity);
    Object.assign(mesh, this.look, { count: 0, frustumCulled: false });
    this.add(mesh);
    return mesh;
  }

  private grow(): void {
    const full = this.mesh;
    this.mesh = this.allocate(full.geometry, full.material, 2 * full.count);
    this.mesh.count = full.count;
    this.mesh.instanceMatrix.array.set(full.instanceMatrix.array);
    if (full.instanceColor) {
      const colors = new Float32Array(2 * full.instanceColor.array.length);
      colors.set(full.instanceColor.array);
      this.mesh.instanceColor = new InstancedBufferAttribute(colors, 3);
    }
    full.removeFromParent().dispose();
  }
}
