/** Finds the meshes that make up a body. */
import {
  BackSide,
  BufferAttribute,
  BufferGeometry,
  type InstancedMesh,
  type LOD,
  Matrix4,
  type Mesh,
  type Object3D,
  Vector3,
} from "three";

import { InvalidArgument } from "../../errors.js";
import { boundObjects } from "../placement.js";
import { isMesh, looksLikeSplats } from "../scenery.js";

export interface Piece {
  geometry: BufferGeometry;
  /** From the geometry's frame to the body's. */
  toBody: Matrix4;
  /** Drawn from the inside, as a room or a dome is. */
  isHollow: boolean;
  /** Its mesh's parent. A loader makes one mesh of each material, under one parent. */
  family: Object3D | null;
}

export function isInstanced(object: Object3D): object is InstancedMesh {
  return "isInstancedMesh" in object;
}

/** For messages. */
export function titleOf(object: Object3D): string {
  return object.name ? `the ${object.type} ${JSON.stringify(object.name)}` : `a ${object.type}`;
}

/** As it is drawn now, with skinning and morph targets applied. */
function posedGeometry(mesh: Mesh): BufferGeometry {
  const { geometry } = mesh;
  const isDeformed = "isSkinnedMesh" in mesh || mesh.morphTargetInfluences?.some(Boolean);
  if (!isDeformed || !geometry.hasAttribute("position")) return geometry;
  const positions = new Float32Array(3 * geometry.attributes.position.count);
  const point = new Vector3();
  for (let at = 0; at < positions.length; at += 3)
    mesh.getVertexPosition(at / 3, point).toArray(positions, at);
  const posed = new BufferGeometry().setAttribute("position", new BufferAttribute(positions, 3));
  posed.setDrawRange(geometry.drawRange.start, geometry.drawRange.count);
  return posed.setIndex(geometry.index);
}

export function pieceOf(mesh: Mesh, toBody: Matrix4): Piece {
  if ("isBatchedMesh" in mesh) {
    throw new InvalidArgument(
      `${titleOf(mesh)} is a BatchedMesh; expected a Mesh or an InstancedMesh, or use session.addBodies`,
    );
  }
  const materials = [mesh.material].flat();
  const isHollow = materials.length > 0 && materials.every(({ side }) => side === BackSide);
  return { geometry: posedGeometry(mesh), toBody, isHollow, family: mesh.parent };
}

/** Every mesh at or under `root`, visible or not, but for splats and what is a body of its own. */
export function piecesUnder(root: Object3D, rootToBody: Matrix4): Piece[] {
  const pieces: Piece[] = [];
  const visit = (object: Object3D, toBody: Matrix4): void => {
    if (isInstanced(object)) {
      for (let instance = 0; instance < object.count; instance++) {
        const matrix = new Matrix4().fromArray(object.instanceMatrix.array, 16 * instance);
        pieces.push(pieceOf(object, matrix.premultiply(toBody)));
      }
    } else if (isMesh(object) && !("isLineSegments2" in object) && !looksLikeSplats(object)) {
      pieces.push(pieceOf(object, toBody));
    }
    const coarseLevels = (object as Partial<LOD>).levels?.slice(1).map((level) => level.object);
    for (const child of object.children) {
      if (boundObjects.has(child) || coarseLevels?.includes(child)) continue;
      visit(child, toBody.clone().multiply(child.matrix));
    }
  };
  visit(root, rootToBody);
  return pieces;
}
