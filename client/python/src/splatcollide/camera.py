"""Cameras, given exactly as each renderer holds them. The server interprets them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import ArrayLike, number, to_numpy
from .errors import InvalidArgument
from .v1 import frames_pb2 as pb

_INTRINSICS = ((3, 3), (9,))
_POSE = ((4, 4), (3, 4), (16,), (12,))
_SQUARE = ((4, 4), (16,))


def _matrix(value: ArrayLike, shapes: tuple[tuple[int, ...], ...], name: str) -> NDArray[Any]:
    array = to_numpy(value, name)
    if array.squeeze().shape not in shapes:
        expected = " or ".join(str(shape) for shape in shapes if len(shape) == len(shapes[0]))
        raise InvalidArgument(f"{name} has shape {array.shape}; expected {expected}")
    return array


def _row_major(value: ArrayLike, shapes: tuple[tuple[int, ...], ...], name: str) -> Any:
    return _matrix(value, shapes, name).ravel().tolist()


def _transposed(value: ArrayLike, name: str) -> Any:
    return _matrix(value, _SQUARE, name).reshape(4, 4).T.ravel().tolist()


def _matrices(K: ArrayLike, viewmat: ArrayLike) -> dict[str, Any]:
    return {
        "intrinsics": _row_major(K, _INTRINSICS, "K"),
        "world_to_camera": _row_major(viewmat, _POSE, "viewmat"),
    }


class Camera:
    """The camera of one frame. Make it with the constructor named after your renderer.

    Axes of length 1 are dropped from every matrix, and the values are copied.
    """

    __slots__ = ("_encoded",)

    def __init__(self, message: pb.Camera) -> None:
        # One piece of a serialised DepthFrame.
        self._encoded: bytes = pb.DepthFrame(camera=message).SerializeToString()

    @property
    def message(self) -> pb.Camera:
        """A copy of its wire form."""
        frame: pb.DepthFrame = pb.DepthFrame.FromString(self._encoded)
        return frame.camera

    @classmethod
    def opencv(cls, K: ArrayLike, viewmat: ArrayLike) -> Camera:
        """x right, y down, z forward; `viewmat` is world to camera; pixel centres at integers."""
        return cls(pb.Camera(opencv=pb.PinholeCamera(**_matrices(K, viewmat))))

    @classmethod
    def gsplat(cls, K: ArrayLike, viewmat: ArrayLike) -> Camera:
        """One of the `Ks` and `viewmats` of `gsplat.rasterization`; pixel centres at +0.5."""
        return cls(pb.Camera(gsplat=pb.PinholeCamera(**_matrices(K, viewmat))))

    @classmethod
    def fisheye(
        cls, K: ArrayLike, viewmat: ArrayLike, radial_coeffs: ArrayLike | None = None
    ) -> Camera:
        """As `gsplat`, for its `camera_model="fisheye"`. `radial_coeffs` are k1 to k4."""
        radial = (
            [] if radial_coeffs is None else _row_major(radial_coeffs, ((4,),), "radial_coeffs")
        )
        camera = pb.FisheyeCamera(**_matrices(K, viewmat), radial_coeffs=radial)
        return cls(pb.Camera(fisheye=camera))

    @classmethod
    def orthographic(cls, K: ArrayLike, viewmat: ArrayLike) -> Camera:
        """As `gsplat`, for its `camera_model="ortho"`: focal lengths are pixels per unit."""
        return cls(pb.Camera(orthographic=pb.OrthographicCamera(**_matrices(K, viewmat))))

    @classmethod
    def inria(cls, world_view_transform: ArrayLike, fov_x: float, fov_y: float) -> Camera:
        """`world_view_transform` (stored transposed), `FoVx` and `FoVy` (radians) of Inria 3DGS."""
        camera = pb.InriaCamera(
            fov_x=number(fov_x, "fov_x"),
            fov_y=number(fov_y, "fov_y"),
            world_to_camera=_transposed(world_view_transform, "world_view_transform"),
        )
        return cls(pb.Camera(inria=camera))

    @classmethod
    def nerfstudio(cls, K: ArrayLike, camera_to_world: ArrayLike) -> Camera:
        """nerfstudio's `get_intrinsics_matrices()` and `camera_to_worlds` (3x4 or 4x4)."""
        camera = pb.NerfstudioCamera(
            intrinsics=_row_major(K, _INTRINSICS, "K"),
            camera_to_world=_row_major(camera_to_world, _POSE, "camera_to_world"),
        )
        return cls(pb.Camera(nerfstudio=camera))

    @classmethod
    def threejs(cls, projection_matrix: ArrayLike, matrix_world: ArrayLike) -> Camera:
        """The column-major `projectionMatrix.elements` and `matrixWorld.elements` of Three.js.

        Its frames are read bottom row first, unless `row_order` says otherwise.
        """
        camera = pb.ThreejsCamera(
            projection=_transposed(projection_matrix, "projection_matrix"),
            camera_to_world=_transposed(matrix_world, "matrix_world"),
        )
        return cls(pb.Camera(threejs=camera))

    @classmethod
    def panorama(cls, viewmat: ArrayLike | None = None) -> Camera:
        """360 by 180 degrees, equirectangular, with OpenCV's axes and z through the image's centre.

        `viewmat` is world to camera. Depth is the distance along each ray.
        """
        pose = _row_major(np.eye(4) if viewmat is None else viewmat, _POSE, "viewmat")
        return cls(pb.Camera(panorama=pb.PanoramaCamera(world_to_camera=pose)))

    @property
    def model(self) -> str:
        """The name of the constructor that made it."""
        return str(self.message.WhichOneof("model"))

    def __repr__(self) -> str:
        return f"<Camera {' '.join(str(self.message).split())}>"
