"""Plans for queries, rays, sweeps and pairs of shapes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from . import _arrays as arrays
from . import _plans
from ._arrays import PACKED, ArrayLike, Bools, Ints, pack_floats
from ._plans import Endpoint, Plan, SessionLink
from .errors import InvalidArgument
from .results import Collisions, Hits, QueryResult, SweepHits
from .shapes import (
    Batches,
    Boxes,
    Capsules,
    Instances,
    Points,
    Shape,
    Spheres,
    write_batches,
    write_shape,
)
from .v1 import queries_pb2 as pb
from .v1 import shapes_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Targets(TypedDict, total=False):
    """What to test against. Queries, rays and sweeps default to the scene alone."""

    include_bodies: bool
    include_scene: bool
    mask: int | None  # Only bodies with a layer bit in it.
    ignore: ArrayLike  # Ids of bodies to leave out.


def write_targets(targets: Targets, message: pb.Targets) -> None:
    for name in targets:
        if name not in Targets.__annotations__:
            raise arrays.unknown_option(name, Targets.__annotations__)
    message.include_bodies = bool(targets.get("include_bodies", False))
    message.exclude_scene = not targets.get("include_scene", True)
    if targets.get("mask") is not None:
        message.mask = arrays.whole_number(targets["mask"], 32, "mask")
    if targets.get("ignore") is not None:
        ignored = arrays.whole_numbers(targets["ignore"], 64, "ignore")
        message.ignore_body_ids.extend(ignored.tolist())


def query(
    self: SessionLink, shapes: Batches, margin: float | None = None, **targets: Unpack[Targets]
) -> Plan[QueryResult]:
    """Tests a batch, or several of mixed kinds whose rows then follow one another.

    Distance, normal and point are found within `margin` of a shape; by default 5 cm.
    """
    request = pb.QueryRequest(session=self.name, form=PACKED)
    write_batches(shapes, request.shapes, "shapes")
    if margin is not None:
        request.margin = arrays.number(margin, "margin")
    if targets:
        write_targets(targets, request.targets)
    return QueryResult((yield from self._call(pb.QueryResponse, request)))


def query_points(
    self: SessionLink, xyz: ArrayLike, margin: float | None = None, **targets: Unpack[Targets]
) -> Plan[QueryResult]:
    """Tests (N, 3) points."""
    return query(self, Points(xyz), margin, **targets)


def query_spheres(
    self: SessionLink,
    centers: ArrayLike,
    radii: ArrayLike,
    margin: float | None = None,
    **targets: Unpack[Targets],
) -> Plan[QueryResult]:
    """Tests spheres."""
    return query(self, Spheres(centers, radii), margin, **targets)


def query_boxes(
    self: SessionLink,
    centers: ArrayLike,
    half_extents: ArrayLike,
    rotations: ArrayLike | None = None,
    margin: float | None = None,
    **targets: Unpack[Targets],
) -> Plan[QueryResult]:
    """Tests oriented boxes. Rotations are quaternions x, y, z, w."""
    return query(self, Boxes(centers, half_extents, rotations), margin, **targets)


def query_capsules(
    self: SessionLink,
    a: ArrayLike,
    b: ArrayLike,
    radii: ArrayLike,
    margin: float | None = None,
    **targets: Unpack[Targets],
) -> Plan[QueryResult]:
    """Tests capsules, given the centres of their two caps."""
    return query(self, Capsules(a, b, radii), margin, **targets)


def query_shapes(
    self: SessionLink,
    shape: Shape | ArrayLike,
    positions: ArrayLike,
    rotations: ArrayLike | None = None,
    margin: float | None = None,
    **targets: Unpack[Targets],
) -> Plan[QueryResult]:
    """Tests placed copies of any shape, or of registered shapes given by id."""
    return query(self, Instances(shape, positions, rotations), margin, **targets)


def raycast(
    self: SessionLink,
    origins: ArrayLike,
    directions: ArrayLike,
    max_distance: ArrayLike | None = None,
    **targets: Unpack[Targets],
) -> Plan[Hits]:
    """Casts rays. Directions have any length but 0; distances are in scene units."""
    request = pb.RaycastRequest(session=self.name, form=PACKED)
    request.origins.packed = pack_floats(origins, 3, "origins")
    request.directions.packed = pack_floats(directions, 3, "directions")
    if max_distance is not None:
        request.max_distances.packed = pack_floats(max_distance, 1, "max_distance")
    if targets:
        write_targets(targets, request.targets)
    return Hits((yield from self._call(pb.RaycastResponse, request)))


def sweep(
    self: SessionLink, shapes: Batches, displacements: ArrayLike, **targets: Unpack[Targets]
) -> Plan[SweepHits]:
    """Moves shapes along straight lines, without turning, until they touch something."""
    request = pb.SweepRequest(session=self.name, form=PACKED)
    write_batches(shapes, request.shapes, "shapes")
    request.displacements.packed = pack_floats(displacements, 3, "displacements")
    if targets:
        write_targets(targets, request.targets)
    return SweepHits((yield from self._call(pb.SweepResponse, request)))


def register_shapes(
    self: SessionLink, shapes: Iterable[Shape], *, request_id: str | None = None
) -> Plan[Ints]:
    """Stores shapes, so that hulls are built and sent once. Returns their ids."""
    request = shapes_pb2.RegisterShapesRequest(
        session=self.name, request_id=_plans.request_id(request_id)
    )
    for index, shape in enumerate(shapes):
        write_shape(shape, request.shapes.add(), f"shapes[{index}]")
    reply = yield from self._call(shapes_pb2.RegisterShapesResponse, request)
    return np.array(reply.shape_ids, np.int64)


def register_shape(self: SessionLink, shape: Shape) -> Plan[int]:
    """Stores one shape. Its id stands in for it in `query_shapes`, `add_body` and `Instances`."""
    return int((yield from register_shapes(self, [shape]))[0])


def release_shapes(self: SessionLink, ids: ArrayLike) -> Plan[None]:
    """Frees stored shapes. Bodies that were made from them keep their shape."""
    request = shapes_pb2.ReleaseShapesRequest(
        session=self.name,
        shape_ids=arrays.whole_numbers(ids, 64, "ids").tolist(),
        request_id=_plans.request_id(None),
    )
    yield from self._call(shapes_pb2.ReleaseShapesResponse, request)


def _pack_transforms(value: ArrayLike, name: str) -> bytes:
    array = arrays.to_numpy(value, name)
    if array.shape[-2:] != (4, 4):
        raise InvalidArgument(f"{name} has shape {array.shape}; expected (4, 4) or (N, 4, 4)")
    return pack_floats(array.reshape(-1, 16), 16, name)


def overlap_boxes(self: Endpoint, a: ArrayLike, b: ArrayLike) -> Plan[Bools]:
    """Whether pairs of boxes overlap. Each side is (N, 4, 4) transforms of the cube [-1, 1]^3."""
    request = pb.OverlapBoxesRequest(form=PACKED)
    request.a.packed = _pack_transforms(a, "a")
    request.b.packed = _pack_transforms(b, "b")
    return arrays.read_bools((yield from self._call(pb.OverlapBoxesResponse, request)).overlaps)


def collide(self: Endpoint | SessionLink, a: Batches, b: Batches) -> Plan[Collisions]:
    """The contact of row i of `a` with row i of `b`. Only a session knows registered shapes."""
    session = self.name if isinstance(self, SessionLink) else ""
    request = pb.CollideShapesRequest(session=session, form=PACKED)
    write_batches(a, request.a, "a")
    write_batches(b, request.b, "b")
    return Collisions((yield from self._call(pb.CollideShapesResponse, request)))
