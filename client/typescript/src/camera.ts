import type { MessageInitShape } from "@bufbuild/protobuf";

import { InvalidArgument } from "./errors.js";
import type * as pb from "./proto.js";

/** A row-major matrix: flat, or a list of rows. */
export type Matrix = ArrayLike<number> | readonly ArrayLike<number>[];

/** A column-major 4x4 matrix: Three.js's `Matrix4`, or its `elements`. */
export type ColumnMajorMatrix = ArrayLike<number> | { elements: ArrayLike<number> };

function rowMajor(matrix: Matrix): number[] {
  return Array.from<number | ArrayLike<number>>(matrix).flatMap((entry) =>
    typeof entry === "number" ? entry : Array.from(entry),
  );
}

function transposed(field: string, matrix: Matrix | ColumnMajorMatrix): number[] {
  const numbers = rowMajor("elements" in matrix ? matrix.elements : matrix);
  if (numbers.length !== 16) {
    throw new InvalidArgument(`${field} has ${numbers.length} numbers; expected 16`);
  }
  return numbers.map((_, index) => numbers[(index % 4) * 4 + (index >> 2)]);
}

function matrices(K: Matrix, viewmat: Matrix): { intrinsics: number[]; worldToCamera: number[] } {
  return { intrinsics: rowMajor(K), worldToCamera: rowMajor(viewmat) };
}

/** The camera of one frame, as its renderer describes it. The matrices are copied. */
export class Camera {
  private constructor(readonly message: MessageInitShape<typeof pb.CameraSchema>) {}

  /** x right, y down, z forward; pixel centres at integers. `viewmat` is world to camera. */
  static opencv(K: Matrix, viewmat: Matrix): Camera {
    return new Camera({ model: { case: "opencv", value: matrices(K, viewmat) } });
  }

  /** As `opencv`, with pixel centres at +0.5. */
  static gsplat(K: Matrix, viewmat: Matrix): Camera {
    return new Camera({ model: { case: "gsplat", value: matrices(K, viewmat) } });
  }

  /** As `gsplat`, for its `camera_model="fisheye"`. `radialCoeffs` are k1 to k4. */
  static fisheye(K: Matrix, viewmat: Matrix, radialCoeffs: ArrayLike<number> = []): Camera {
    const value = { ...matrices(K, viewmat), radialCoeffs: Array.from(radialCoeffs) };
    return new Camera({ model: { case: "fisheye", value } });
  }

  /** As `gsplat`, for its `camera_model="ortho"`: focal lengths are pixels per unit. */
  static orthographic(K: Matrix, viewmat: Matrix): Camera {
    return new Camera({ model: { case: "orthographic", value: matrices(K, viewmat) } });
  }

  /** Inria's 3DGS: `world_view_transform` as it is stored, and fields of view in radians. */
  static inria(worldViewTransform: Matrix, fovX: number, fovY: number): Camera {
    const worldToCamera = transposed("worldViewTransform", worldViewTransform);
    return new Camera({ model: { case: "inria", value: { fovX, fovY, worldToCamera } } });
  }

  /** y up, looking down -z. `cameraToWorld` is 3x4 or 4x4. */
  static nerfstudio(K: Matrix, cameraToWorld: Matrix): Camera {
    const value = { intrinsics: rowMajor(K), cameraToWorld: rowMajor(cameraToWorld) };
    return new Camera({ model: { case: "nerfstudio", value } });
  }

  /** `projectionMatrix` and `matrixWorld`, perspective or orthographic. Rows come bottom first. */
  static threejs(projectionMatrix: ColumnMajorMatrix, matrixWorld: ColumnMajorMatrix): Camera {
    const value = {
      projection: transposed("projectionMatrix", projectionMatrix),
      cameraToWorld: transposed("matrixWorld", matrixWorld),
    };
    return new Camera({ model: { case: "threejs", value } });
  }

  /** A full equirectangular panorama, whose depth is the distance along the ray. */
  static panorama(viewmat: Matrix): Camera {
    return new Camera({ model: { case: "panorama", value: { worldToCamera: rowMajor(viewmat) } } });
  }
}
