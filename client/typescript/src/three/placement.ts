/** Converts between a body's rigid world pose and an object's transform under any parents. */
import { Matrix4, type Object3D, Quaternion, Vector3 } from "three";

export const UNIT_SCALE = new Vector3(1, 1, 1);
const RELATIVE_TOLERANCE = 1e-5;

const scratch = {
  position: new Vector3(),
  scale: new Vector3(),
  rotation: new Quaternion(),
  matrix: new Matrix4(),
};

/** Objects that the server moves. They are never scenery, or they would collide with themselves. */
export const boundObjects = new WeakSet<Object3D>();

export interface Pose {
  position: Vector3;
  rotation: Quaternion;
}

function rotationOf(matrix: Matrix4, rotation: Quaternion): Quaternion {
  matrix.decompose(scratch.position, rotation, scratch.scale);
  return rotation.normalize();
}

/** A parent's world transform, worked out once for all its children. */
export class ParentFrame {
  readonly worldToParent = new Matrix4();
  readonly inverseRotation = new Quaternion();
  /** Neither stretches nor mirrors, so a child turns rigidly when only its quaternion changes. */
  readonly isSimilarity: boolean = true;

  constructor(parent: Object3D | null) {
    if (!parent) return;
    parent.updateWorldMatrix(true, false);
    const { matrixWorld } = parent;
    this.worldToParent.copy(matrixWorld).invert();
    const rotation = rotationOf(matrixWorld, this.inverseRotation);
    const scale = matrixWorld.getMaxScaleOnAxis();
    const similar = scratch.matrix.compose(
      scratch.position,
      rotation,
      scratch.scale.setScalar(scale),
    );
    this.isSimilarity = similar.elements.every(
      (value, index) => Math.abs(value - matrixWorld.elements[index]) <= RELATIVE_TOLERANCE * scale,
    );
    this.inverseRotation.invert();
  }
}

/** The rigid part of the object's world transform. */
export function worldPose(object: Object3D): Pose {
  object.updateWorldMatrix(true, false);
  const rotation = new Quaternion();
  if (object.matrixAutoUpdate) {
    // Built from the object's own quaternion, which a negative scale would hide in the matrix.
    if (object.parent) rotationOf(object.parent.matrixWorld, rotation);
    rotation.multiply(object.quaternion).normalize();
  } else {
    rotationOf(object.matrixWorld, rotation);
  }
  return { position: new Vector3().setFromMatrixPosition(object.matrixWorld), rotation };
}

/** A world transform, split into a rigid pose and the stretch that the body keeps. */
export interface Placed {
  readonly start: Pose;
  /** From the object's own frame to its body's: scale, and any shear or mirroring. */
  readonly objectToBody: Matrix4;
  /** Whose frame `moveTo` takes. */
  readonly parent: Object3D | null;
  pose(): Pose;
  moveTo(pose: Pose, parent: ParentFrame): void;
  /** Hands the object's matrix back to Three.js. */
  release(): void;
}

export class Placement implements Placed {
  readonly start: Pose;
  readonly objectToBody = new Matrix4();
  private readonly hadAutoUpdate: boolean;

  constructor(readonly object: Object3D) {
    this.hadAutoUpdate = object.matrixAutoUpdate;
    this.start = worldPose(object);
    this.objectToBody
      .makeRotationFromQuaternion(this.start.rotation)
      .transpose()
      .multiply(object.matrixWorld)
      .setPosition(0, 0, 0);
  }

  get parent(): Object3D | null {
    return this.object.parent;
  }

  pose(): Pose {
    const { object } = this;
    const pose = worldPose(object);
    if (object.matrixAutoUpdate) return pose;
    // A shear or a mirror would pass for a turn, so the stretch is taken out first.
    const rigid = scratch.matrix.copy(this.objectToBody).invert().premultiply(object.matrixWorld);
    rotationOf(rigid, pose.rotation);
    return pose;
  }

  moveTo({ position, rotation }: Pose, parent: ParentFrame): void {
    const { object } = this;
    object.position.copy(position).applyMatrix4(parent.worldToParent);
    object.quaternion.multiplyQuaternions(parent.inverseRotation, rotation);
    if (parent.isSimilarity && object.matrixAutoUpdate) return;
    // Under a stretched parent, staying rigid takes a shear, which only the matrix can hold.
    object.matrixAutoUpdate = false;
    object.matrix
      .compose(position, rotation, UNIT_SCALE)
      .multiply(this.objectToBody)
      .premultiply(parent.worldToParent);
    object.matrixWorldNeedsUpdate = true;
  }

  release(): void {
    this.object.matrixAutoUpdate = this.hadAutoUpdate;
  }
}
