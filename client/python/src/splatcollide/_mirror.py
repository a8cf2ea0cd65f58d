"""The whole world, kept up to date from a watch that sends only changes."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _arrays as arrays
from ._arrays import Ints
from .joints import Joints
from .properties import KINDS, Properties
from .results import WatchUpdate
from .shapes import Shape, read_body_shapes
from .v1 import bodies_pb2 as pb
from .v1 import joints_pb2


def _take_rows(old: Any, new: Any, counts: tuple[int, int], rows: Ints, merged: Any) -> None:
    """Fills each column of `merged` with `rows` of old's rows followed by new's."""
    for field in merged.DESCRIPTOR.fields:
        before, after, target = (getattr(message, field.name) for message in (old, new, merged))
        if hasattr(target, "extend"):
            both = [*before, *after]
            target.extend([both[row] for row in rows])
        elif hasattr(target, "packed"):
            packed = before.packed + after.packed
            if packed:
                table = np.frombuffer(packed, np.uint8).reshape(sum(counts), -1)
                target.packed = table[rows].tobytes()
        elif field.message_type is not None and not hasattr(target, "ids"):
            _take_rows(before, after, counts, rows, target)


def _merged(old: Any, changes: Any, removed: Ints) -> Any:
    """For any message of columns with `ids`. It leaves out those within it that have their own."""
    old_ids, new_ids = arrays.read_ids(old.ids), arrays.read_ids(changes.ids)
    if not len(new_ids) and not len(removed):
        return old
    ids = np.concatenate([old_ids, new_ids])
    stays = ~np.isin(old_ids, np.concatenate([new_ids, removed]))
    rows = np.flatnonzero(np.concatenate([stays, np.ones(len(new_ids), bool)]))
    merged = type(old)()
    _take_rows(old, changes, (len(old_ids), len(new_ids)), rows[np.argsort(ids[rows])], merged)
    return merged


class Mirror:
    def __init__(self, request: pb.WatchRequest) -> None:
        self._request = request
        self._bodies = pb.BodyStates()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._time = 0.0
        self._characters = pb.CharacterStates()
        self._descriptions = pb.BodyDescriptions()
        self._joints = joints_pb2.JointStates()
        self._contacts = pb.Contacts()
        self._looks: dict[int, tuple[Shape, str]] = {}

    def apply(self, reply: pb.WatchResponse) -> WatchUpdate:
        """Makes `reply` whole, and returns it as an update."""
        known, changed = arrays.read_ids(self._bodies.ids), arrays.read_ids(reply.bodies.ids)
        if reply.partial:
            removed = arrays.read_ids(reply.removed_ids)
        else:
            removed = np.setdiff1d(known, changed)
            self._start_afresh()
        self._follow_states(reply, removed)
        self._follow_looks(reply, removed)
        reply.ClearField("shapes")

        update = WatchUpdate(reply)
        update.changed_ids = changed
        update.added_ids = np.setdiff1d(changed, known)
        update.removed_ids = removed
        if self._request.include_shapes:
            looks = [self._looks[body] for body in update.ids.tolist()]
            update.shapes = [shape for shape, _ in looks]
            update.kinds = [kind for _, kind in looks]
        if self._request.include_properties:
            self._descriptions = _merged(self._descriptions, reply.descriptions, removed)
            update.properties = Properties(self._descriptions)
        if self._request.include_joints:
            gone = arrays.read_ids(reply.removed_joint_ids)
            self._joints = _merged(self._joints, reply.joints, gone)
            update.joints = Joints(self._joints)
        return update

    def _follow_states(self, reply: pb.WatchResponse, removed: Ints) -> None:
        # Time passing is no change to the server, so it is added here.
        driven = self._characters.driven_seconds
        driven.packed = (arrays.read_floats(driven) + np.float32(reply.time - self._time)).tobytes()
        self._time = reply.time
        self._characters = _merged(self._characters, reply.bodies.characters, removed)
        self._bodies = _merged(self._bodies, reply.bodies, removed)
        reply.bodies.CopyFrom(self._bodies)
        reply.bodies.characters.CopyFrom(self._characters)
        if reply.HasField("contacts"):
            self._contacts = reply.contacts
        else:
            reply.contacts.CopyFrom(self._contacts)

    def _follow_looks(self, reply: pb.WatchResponse, removed: Ints) -> None:
        for body in removed.tolist():
            self._looks.pop(body, None)
        looks = zip(read_body_shapes(reply.shapes), KINDS.read(reply.shapes.kinds))
        self._looks.update(zip(arrays.read_ids(reply.shapes.ids).tolist(), looks))
