"""Shapes in their own frame, and batches of shapes placed in the world."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from . import _arrays as arrays
from ._arrays import ArrayLike, pack_floats
from ._wire import piece
from .errors import InvalidArgument
from .mesh import Mesh
from .v1 import bodies_pb2
from .v1 import shapes_pb2 as pb


def _half_extents(value: ArrayLike) -> ArrayLike:
    """One number, or a column of them, makes cubes."""
    array = arrays.to_numpy(value, "half_extents")
    if array.size == 1 or array.shape[-1] == 1:
        return np.repeat(array.reshape(-1, 1), 3, axis=1)
    return array


class Shape(ABC):
    """A shape in its own frame. Lengths are in scene units."""

    @abstractmethod
    def _write(self, message: pb.Shape) -> None: ...

    def at(self, positions: ArrayLike, rotations: ArrayLike | None = None) -> Instances:
        """Copies of this shape, one a row."""
        return Instances(self, positions, rotations)


@dataclass(frozen=True)
class Sphere(Shape):
    radius: float

    def _write(self, message: pb.Shape) -> None:
        message.sphere.radius = arrays.number(self.radius, "radius")


@dataclass(frozen=True, eq=False)
class Box(Shape):
    """A box about the origin. One number makes a cube."""

    half_extents: ArrayLike

    def _write(self, message: pb.Shape) -> None:
        size = arrays.to_numpy(self.half_extents, "half_extents")
        size = np.repeat(size, 3) if size.size == 1 else size
        message.box.half_extents.CopyFrom(arrays.vector(size, "half_extents"))


@dataclass(frozen=True)
class Capsule(Shape):
    """All points within `radius` of the segment from y = -half_length to y = half_length."""

    radius: float
    half_length: float

    def _write(self, message: pb.Shape) -> None:
        message.capsule.radius = arrays.number(self.radius, "radius")
        message.capsule.half_length = arrays.number(self.half_length, "half_length")


@dataclass(frozen=True, eq=False)
class Hull(Shape):
    """The convex hull of (N, 3) points, such as a mesh's vertices."""

    points: ArrayLike

    def _write(self, message: pb.Shape) -> None:
        message.hull.points.packed = pack_floats(self.points, 3, "points")


@dataclass(frozen=True, eq=False)
class Plane(Shape):
    """The solid half-space behind a plane through the origin. For static bodies only."""

    normal: ArrayLike

    def _write(self, message: pb.Shape) -> None:
        message.plane.normal.CopyFrom(arrays.vector(self.normal, "normal"))


@dataclass(frozen=True, eq=False)
class TriangleMesh(Shape):
    """A surface of any form, met from both sides. For static and kinematic bodies only.

    It takes (V, 3) vertices and (T, 3) indices into them, or else the result of `export_mesh`.
    Triangles with no area are skipped, with a `SkippedTrianglesWarning`.
    """

    vertices: ArrayLike
    triangles: ArrayLike = None

    def __post_init__(self) -> None:
        if self.triangles is None and isinstance(self.vertices, Mesh):
            object.__setattr__(self, "triangles", self.vertices.triangles)
            object.__setattr__(self, "vertices", self.vertices.vertices)

    def _write(self, message: pb.Shape) -> None:
        mesh = message.triangle_mesh
        mesh.vertices.packed = pack_floats(self.vertices, 3, "vertices")
        mesh.triangles.packed = arrays.whole_numbers(self.triangles, 32, "triangles", 3).tobytes()


@dataclass(frozen=True, eq=False)
class Compound(Shape):
    """Shapes fixed together: each a shape, (shape, position) or (shape, position, rotation)."""

    parts: Sequence[Shape | tuple[Shape, ArrayLike] | tuple[Shape, ArrayLike, ArrayLike]]

    def _write(self, message: pb.Shape) -> None:
        message.compound.SetInParent()
        for index, part in enumerate(self.parts):
            name = f"parts[{index}]"
            shape, *pose = part if isinstance(part, (tuple, list)) and part else (part,)
            if len(pose) > 2:
                raise InvalidArgument(f"{name} is too long; expected (shape, position, rotation)")
            written = message.compound.parts.add()
            write_shape(shape, written.shape, name)
            if pose:
                written.position.CopyFrom(arrays.vector(pose[0], f"{name} position"))
            if len(pose) == 2 and pose[1] is not None:
                written.rotation.extend(arrays.numbers(pose[1], 4, f"{name} rotation"))


def write_shape(shape: object, message: pb.Shape, name: str) -> None:
    if not isinstance(shape, Shape):
        raise InvalidArgument(f"{name} is {shape!r:.80}; expected a shape, such as Sphere(0.1)")
    shape._write(message)


def read_shape(message: pb.Shape) -> Shape:
    kind = message.WhichOneof("kind")
    if kind == "sphere":
        return Sphere(message.sphere.radius)
    if kind == "box":
        return Box(arrays.read_triple(message.box.half_extents))
    if kind == "capsule":
        return Capsule(message.capsule.radius, message.capsule.half_length)
    if kind == "hull":
        return Hull(arrays.read_vectors(message.hull.points))
    if kind == "plane":
        return Plane(arrays.read_triple(message.plane.normal))
    if kind == "triangle_mesh":
        mesh = message.triangle_mesh
        triangles = arrays.read_uints(mesh.triangles).reshape(-1, 3)
        return TriangleMesh(arrays.read_vectors(mesh.vertices), triangles)
    return Compound(
        [
            (read_shape(p.shape), arrays.read_triple(p.position), tuple(p.rotation) or (0, 0, 0, 1))
            for p in message.compound.parts
        ]
    )


def read_body_shapes(message: bodies_pb2.BodyShapes) -> list[Shape]:
    """One a row. Bodies of one shape share the object."""
    distinct = [read_shape(shape) for shape in message.shapes]
    return [distinct[i] for i in arrays.read_uints(message.shape_indices)]


def _column(path: str, value: ArrayLike, width: int, name: str) -> bytes:
    return piece(pb.ShapeBatch, path, pack_floats(value, width, name))


def _rotations(path: str, value: ArrayLike | None) -> bytes:
    return b"" if value is None else _column(path, value, 4, "rotations")


class Batch(ABC):
    """Shapes of one kind placed in the world, one a row. A single row applies to all."""

    @abstractmethod
    def _encode(self) -> bytes:
        """As a ShapeBatch."""


@dataclass(eq=False)
class Points(Batch):
    positions: ArrayLike

    def _encode(self) -> bytes:
        return _column("points.positions.packed", self.positions, 3, "positions")


@dataclass(eq=False)
class Spheres(Batch):
    centers: ArrayLike
    radii: ArrayLike

    def _encode(self) -> bytes:
        centers = _column("spheres.centers.packed", self.centers, 3, "centers")
        return centers + _column("spheres.radii.packed", self.radii, 1, "radii")


@dataclass(eq=False)
class Boxes(Batch):
    """Rotations are quaternions x, y, z, w."""

    centers: ArrayLike
    half_extents: ArrayLike
    rotations: ArrayLike | None = None

    def _encode(self) -> bytes:
        sizes = _half_extents(self.half_extents)
        return (
            _column("boxes.centers.packed", self.centers, 3, "centers")
            + _column("boxes.half_extents.packed", sizes, 3, "half_extents")
            + _rotations("boxes.rotations.packed", self.rotations)
        )


@dataclass(eq=False)
class Capsules(Batch):
    """`a` and `b` are the centres of the two caps."""

    a: ArrayLike
    b: ArrayLike
    radii: ArrayLike

    def _encode(self) -> bytes:
        return (
            _column("capsules.a.packed", self.a, 3, "a")
            + _column("capsules.b.packed", self.b, 3, "b")
            + _column("capsules.radii.packed", self.radii, 1, "radii")
        )


@dataclass(eq=False)
class Instances(Batch):
    """Placed copies of a shape, or of registered shapes given by id."""

    shape: Shape | ArrayLike
    positions: ArrayLike
    rotations: ArrayLike | None = None

    def _encode(self) -> bytes:
        if isinstance(self.shape, Shape):
            message = pb.Shape()
            self.shape._write(message)
            shape = piece(pb.ShapeBatch, "instances.shape", message.SerializeToString())
        else:
            ids = arrays.pack_ids(self.shape, "shape (a Shape or ids)")
            shape = piece(pb.ShapeBatch, "instances.shape_ids.packed", ids)
        return (
            shape
            + _column("instances.positions.packed", self.positions, 3, "positions")
            + _rotations("instances.rotations.packed", self.rotations)
        )


Batches = Union[Batch, Iterable[Batch]]


def encode_batches(request_type: Any, field: str, batches: Batches) -> bytes:
    """A request's repeated ShapeBatch field, which the caller's argument is named after."""
    if isinstance(batches, Batch):
        return piece(request_type, field, batches._encode())
    pieces = []
    for batch in batches if isinstance(batches, Iterable) else (batches,):
        if not isinstance(batch, Batch):
            raise InvalidArgument(
                f"{field} holds {batch!r:.80}; expected placed shapes, such as "
                "Spheres(centers, radii) or shape.at(positions)"
            )
        pieces.append(piece(request_type, field, batch._encode()))
    return b"".join(pieces)
