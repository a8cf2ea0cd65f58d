"""Shapes in their own frame, and batches of shapes placed in the world."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Union

import numpy as np

from . import _arrays as arrays
from ._arrays import ArrayLike, pack_floats
from .errors import InvalidArgument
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
    return Compound(
        [
            (read_shape(p.shape), arrays.read_triple(p.position), tuple(p.rotation) or (0, 0, 0, 1))
            for p in message.compound.parts
        ]
    )


class Batch(ABC):
    """Shapes of one kind placed in the world, one a row. A single row applies to all."""

    @abstractmethod
    def _write(self, message: pb.ShapeBatch) -> None: ...


@dataclass(eq=False)
class Points(Batch):
    positions: ArrayLike

    def _write(self, message: pb.ShapeBatch) -> None:
        message.points.positions.packed = pack_floats(self.positions, 3, "positions")


@dataclass(eq=False)
class Spheres(Batch):
    centers: ArrayLike
    radii: ArrayLike

    def _write(self, message: pb.ShapeBatch) -> None:
        spheres = message.spheres
        spheres.centers.packed = pack_floats(self.centers, 3, "centers")
        spheres.radii.packed = pack_floats(self.radii, 1, "radii")


@dataclass(eq=False)
class Boxes(Batch):
    """Rotations are quaternions x, y, z, w."""

    centers: ArrayLike
    half_extents: ArrayLike
    rotations: ArrayLike | None = None

    def _write(self, message: pb.ShapeBatch) -> None:
        boxes = message.boxes
        boxes.centers.packed = pack_floats(self.centers, 3, "centers")
        boxes.half_extents.packed = pack_floats(_half_extents(self.half_extents), 3, "half_extents")
        if self.rotations is not None:
            boxes.rotations.packed = pack_floats(self.rotations, 4, "rotations")


@dataclass(eq=False)
class Capsules(Batch):
    """`a` and `b` are the centres of the two caps."""

    a: ArrayLike
    b: ArrayLike
    radii: ArrayLike

    def _write(self, message: pb.ShapeBatch) -> None:
        capsules = message.capsules
        capsules.a.packed = pack_floats(self.a, 3, "a")
        capsules.b.packed = pack_floats(self.b, 3, "b")
        capsules.radii.packed = pack_floats(self.radii, 1, "radii")


@dataclass(eq=False)
class Instances(Batch):
    """Placed copies of a shape, or of registered shapes given by id."""

    shape: Shape | ArrayLike
    positions: ArrayLike
    rotations: ArrayLike | None = None

    def _write(self, message: pb.ShapeBatch) -> None:
        instances = message.instances
        if isinstance(self.shape, Shape):
            self.shape._write(instances.shape)
        else:
            instances.shape_ids.packed = arrays.pack_ids(self.shape, "shape (a Shape or ids)")
        instances.positions.packed = pack_floats(self.positions, 3, "positions")
        if self.rotations is not None:
            instances.rotations.packed = pack_floats(self.rotations, 4, "rotations")


Batches = Union[Batch, Iterable[Batch]]


def write_batches(batches: Batches, repeated: Any, name: str) -> None:
    for batch in batches if isinstance(batches, Iterable) else (batches,):
        if not isinstance(batch, Batch):
            raise InvalidArgument(
                f"{name} holds {batch!r:.80}; expected placed shapes, such as "
                "Spheres(centers, radii) or shape.at(positions)"
            )
        batch._write(repeated.add())
