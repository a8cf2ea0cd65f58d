"""Queries, rays and sweeps as values, which `Session.step` answers after its steps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _arrays as arrays
from ._arrays import ArrayLike, pack_floats
from ._wire import piece, scalars
from .shapes import Batches, encode_batches
from .v1 import queries_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BodyTargets(TypedDict, total=False):
    """What a character's move is tested against."""

    include_bodies: bool
    include_scene: bool
    mask: int | None  # Only bodies with a layer bit in it.
    ignore: ArrayLike  # Ids of bodies to leave out.
    world: ArrayLike  # Whose bodies to meet: one for all rows, or one a row.


class Targets(BodyTargets, total=False):
    """What to test against. Queries, rays and sweeps default to the scene alone."""

    unknown: Literal["free", "solid"] | None  # What space that was never seen empty counts as.


_UNKNOWN = arrays.Choices("UNKNOWN_SPACE_", pb.UnknownSpace)


def encode_targets(request_type: Any, targets: Targets, allowed: Any = Targets) -> bytes:
    """Those fields of a request. `allowed` is the TypedDict of the call's keywords."""
    for name in targets:
        if name not in allowed.__annotations__:
            raise arrays.unknown_option(name, allowed.__annotations__)
    mask, ignore, world, unknown = map(targets.get, ("mask", "ignore", "world", "unknown"))
    chosen = scalars(
        pb.Targets,
        include_bodies=bool(targets.get("include_bodies", False)),
        exclude_scene=not targets.get("include_scene", True),
        mask=None if mask is None else arrays.whole_number(mask, 32, "mask"),
    )
    if ignore is not None:
        ignored = arrays.whole_numbers(ignore, 64, "ignore").tolist()
        chosen += pb.Targets(ignore_body_ids=ignored).SerializeToString()
    encoded = piece(request_type, "targets", chosen)
    if world is not None:
        encoded += piece(request_type, "worlds.packed", arrays.WORLDS.pack(world, "world"))
    if unknown is not None:
        encoded += scalars(request_type, unknown=_UNKNOWN.number(unknown, "unknown"))
    return encoded


def encode_query(shapes: Batches, margin: float | None, targets: Targets) -> bytes:
    encoded = encode_batches(pb.QueryRequest, "shapes", shapes)
    if margin is not None:
        encoded += scalars(pb.QueryRequest, margin=arrays.number(margin, "margin"))
    return encoded + encode_targets(pb.QueryRequest, targets) if targets else encoded


class Query:
    """Takes what `Session.query` takes. Its arrays are copied, and it can be used many times."""

    def __init__(
        self, shapes: Batches, margin: float | None = None, **targets: Unpack[Targets]
    ) -> None:
        self._encoded = encode_query(shapes, margin, targets)


class Raycast:
    """Takes what `Session.raycast` takes. Its arrays are copied, and it can be used many times."""

    def __init__(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: ArrayLike | None = None,
        **targets: Unpack[Targets],
    ) -> None:
        request = pb.RaycastRequest
        pieces = [
            piece(request, "origins.packed", pack_floats(origins, 3, "origins")),
            piece(request, "directions.packed", pack_floats(directions, 3, "directions")),
        ]
        if max_distance is not None:
            limits = pack_floats(max_distance, 1, "max_distance")
            pieces.append(piece(request, "max_distances.packed", limits))
        if targets:
            pieces.append(encode_targets(request, targets))
        self._encoded = b"".join(pieces)


class Sweep:
    """Takes what `Session.sweep` takes. Its arrays are copied, and it can be used many times."""

    def __init__(
        self, shapes: Batches, displacements: ArrayLike, **targets: Unpack[Targets]
    ) -> None:
        request = pb.SweepRequest
        pieces = [
            encode_batches(request, "shapes", shapes),
            piece(request, "displacements.packed", pack_floats(displacements, 3, "displacements")),
        ]
        if targets:
            pieces.append(encode_targets(request, targets))
        self._encoded = b"".join(pieces)
