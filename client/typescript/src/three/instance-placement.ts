import { type InstancedMesh, Matrix4, Quaternion, Vector3 } from "three";

import { type ParentFrame, type Placed, type Pose, UNIT_SCALE } from "./placement.js";

const scratch = new Matrix4();

function rigidPart(matrix: Matrix4): Pose {
  const [position, rotation] = [new Vector3(), new Quaternion()];
  matrix.decompose(position, rotation, new Vector3());
  return {
    position,
    rotation: rotation.lengthSq() > 0 ? rotation.normalize() : rotation.identity(),
  };
}

/** As `Placement`, for one instance of an `InstancedMesh`. */
export class InstancePlacement implements Placed {
  readonly start: Pose;
  readonly objectToBody: Matrix4;

  constructor(
    readonly parent: InstancedMesh,
    private readonly instance: number,
  ) {
    const toWorld = this.toWorld();
    this.start = rigidPart(toWorld);
    this.objectToBody = new Matrix4()
      .makeRotationFromQuaternion(this.start.rotation)
      .transpose()
      .multiply(toWorld)
      .setPosition(0, 0, 0);
  }

  pose(): Pose {
    return rigidPart(this.toWorld().multiply(scratch.copy(this.objectToBody).invert()));
  }

  moveTo({ position, rotation }: Pose, frame: ParentFrame): void {
    const mesh = this.parent;
    scratch.compose(position, rotation, UNIT_SCALE).multiply(this.objectToBody);
    mesh.setMatrixAt(this.instance, scratch.premultiply(frame.worldToParent));
    mesh.instanceMatrix.needsUpdate = true;
    // Three.js culls and picks by these, and works them out again only when they are unset.
    mesh.boundingSphere = mesh.boundingBox = null;
  }

  release(): void {
    // An instance has only its matrix, so nothing was taken from Three.js.
  }

  private toWorld(): Matrix4 {
    const mesh = this.parent;
    mesh.updateWorldMatrix(true, false);
    return new Matrix4()
      .fromArray(mesh.instanceMatrix.array, 16 * this.instance)
      .premultiply(mesh.matrixWorld);
  }
}
