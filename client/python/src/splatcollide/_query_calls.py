"""Plans for queries, rays, sweeps and pairs of shapes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays as arrays
from . import _plans
from ._arrays import PACKED, ArrayLike, Bools, Ints, pack_floats
from ._plans import Endpoint, Plan, SessionLink
from ._wire import scalars
from .errors import InvalidArgument, warn_of_skipped_triangles
from .queries import Raycast, Sweep, Targets, encode_query
from .results import Collisions, Hits, QueryResult, SweepHits
from .shapes import (
    Batches,
    Boxes,
    Capsules,
    Instances,
    Points,
    Shape,
    Spheres,
    encode_batches,
    write_shape,
)
from .v1 import queries_pb2 as pb
from .v1 import shapes_pb2

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _ask(self: SessionLink, request_type: Any, reply_type: Any, encoded: bytes) -> Plan[Any]:
    return self._call(reply_type, scalars(request_type, session=self.name, form=PACKED) + encoded)


def query(
    self: SessionLink, shapes: Batches, margin: float | None = None, **targets: Unpack[Targets]
) -> Plan[QueryResult]:
    """Tests a batch, or several of mixed kinds whose rows then follow one another.

    Distance, normal and point are found within `margin` of a shape; by default 5 cm.
    """
    encoded = encode_query(shapes, margin, targets)
    return QueryResult((yield from _ask(self, pb.QueryRequest, pb.QueryResponse, encoded)))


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
    encoded = Raycast(origins, directions, max_distance, **targets)._encoded
    return Hits((yield from _ask(self, pb.RaycastRequest, pb.RaycastResponse, encoded)))


def sweep(
    self: SessionLink, shapes: Batches, displacements: ArrayLike, **targets: Unpack[Targets]
) -> Plan[SweepHits]:
    """Moves shapes along straight lines, without turning, until they touch something."""
    encoded = Sweep(shapes, displacements, **targets)._encoded
    return SweepHits((yield from _ask(self, pb.SweepRequest, pb.SweepResponse, encoded)))


def register_shapes(
    self: SessionLink, shapes: Iterable[Shape], *, request_id: str | None = None
) -> Plan[Ints]:
    """Stores shapes, so that hulls and meshes are built and sent once. Returns their ids."""
    request = shapes_pb2.RegisterShapesRequest(
        session=self.name, request_id=_plans.request_id(request_id)
    )
    for index, shape in enumerate(shapes):
        write_shape(shape, request.shapes.add(), f"shapes[{index}]")
    reply = yield from self._call(shapes_pb2.RegisterShapesResponse, request)
    warn_of_skipped_triangles(sum(reply.skipped_triangles))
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
    request = (
        scalars(pb.CollideShapesRequest, session=session, form=PACKED)
        + encode_batches(pb.CollideShapesRequest, "a", a)
        + encode_batches(pb.CollideShapesRequest, "b", b)
    )
    return Collisions((yield from self._call(pb.CollideShapesResponse, request)))
