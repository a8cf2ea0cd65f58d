"""Plans for joints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _arrays as arrays
from ._arrays import PACKED, ArrayLike, Ints
from ._body_calls import edit
from ._plans import Plan, SessionLink
from .joints import (
    AddJoints,
    JointKind,
    JointOptions,
    Joints,
    RemoveJoints,
    UpdateJoints,
    check_single_joint,
)
from .v1 import joints_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack


def add_joints(
    self: SessionLink,
    kind: JointKind,
    a: ArrayLike,
    b: ArrayLike = 0,
    anchor: ArrayLike | None = None,
    axis: ArrayLike | None = None,
    *,
    anchor_b: ArrayLike | None = None,
    **options: Unpack[JointOptions],
) -> Plan[Ints]:
    """As `add_joint`, with one value for all rows or one a row. Returns the ids."""
    return edit(self, AddJoints(kind, a, b, anchor, axis, anchor_b=anchor_b, **options))


def add_joint(
    self: SessionLink,
    kind: JointKind,
    a: int,
    b: int = 0,
    anchor: ArrayLike | None = None,
    axis: ArrayLike | None = None,
    *,
    anchor_b: ArrayLike | None = None,
    **options: Unpack[JointOptions],
) -> Plan[int]:
    """Joins body `a` to body `b`, or to the scene if `b` is 0. Returns the joint's id.

    Anchors and the axis are in the world, as the bodies stand now. `anchor` is on `a`, by default
    at its centre of mass. `anchor_b` is on `b`, by default at `anchor`. Angles are in radians.
    """
    check_single_joint(options)
    for name, vector in (("anchor", anchor), ("axis", axis), ("anchor_b", anchor_b)):
        if vector is not None:
            arrays.numbers(vector, 3, name)
    a, b = arrays.whole_number(a, 64, "a"), arrays.whole_number(b, 64, "b")
    ids = yield from add_joints(self, kind, a, b, anchor, axis, anchor_b=anchor_b, **options)
    return int(ids[0])


def update_joints(self: SessionLink, ids: ArrayLike, **options: Unpack[JointOptions]) -> Plan[None]:
    """Changes the stated properties of one joint or many. It wakes their bodies."""
    yield from edit(self, UpdateJoints(ids, **options))


def remove_joints(self: SessionLink, ids: ArrayLike) -> Plan[None]:
    """Removes one joint or many."""
    yield from edit(self, RemoveJoints(ids))


def joints(self: SessionLink, ids: ArrayLike | None = None) -> Plan[Joints]:
    """Every joint in order of id, or these in this order, as the last step left them."""
    request = pb.GetJointsRequest(
        session=self.name, ids=arrays.optional_ids(ids, "ids"), form=PACKED
    )
    return Joints((yield from self._call(pb.GetJointsResponse, request)).joints)
