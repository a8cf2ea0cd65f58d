"""Joints: the edits that add, change and remove them, and their readings."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _arrays as arrays
from ._arrays import ArrayLike, Codec, pack_floats, pack_ids
from ._columns import Field, Result, rows_of
from .edits import Edit
from .v1 import joints_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

JointKind = Literal["fixed", "ball", "hinge", "slider", "distance"]


class JointOptions(TypedDict, total=False):
    """Properties of joints: one value for all, or one a row. None leaves a property unset."""

    limits: ArrayLike  # (lowest, highest) position. Either may be None or infinite.
    motor_speed: ArrayLike
    motor_target: ArrayLike
    motor_max: ArrayLike  # The motor's greatest force or torque; 0 turns it off.
    spring_hertz: ArrayLike
    spring_damping: ArrayLike
    break_force: ArrayLike
    break_torque: ArrayLike
    collide: ArrayLike  # Whether the two bodies still meet each other.


_KINDS = arrays.Choices("JOINT_KIND_", pb.JointKind)


def _pack_limits(value: ArrayLike, name: str) -> bytes:
    if isinstance(value, (tuple, list)) and len(value) == 2:
        lowest, highest = value
        value = (-math.inf if lowest is None else lowest, math.inf if highest is None else highest)
    return pack_floats(value, 2, name)


# Keyword: the wire's column, and what it holds.
_COLUMNS = {
    "limits": ("limits", Codec(2, _pack_limits)),
    "motor_speed": ("motor_speeds", arrays.NUMBERS),
    "motor_target": ("motor_targets", arrays.NUMBERS),
    "motor_max": ("motor_maxes", arrays.NUMBERS),
    "spring_hertz": ("spring_hertz", arrays.NUMBERS),
    "spring_damping": ("spring_dampings", arrays.NUMBERS),
    "break_force": ("break_forces", arrays.NUMBERS),
    "break_torque": ("break_torques", arrays.NUMBERS),
    "collide": ("collide", arrays.FLAGS),
}


def _write_options(options: Mapping[str, Any], message: pb.JointProperties) -> None:
    for name, value in options.items():
        if name not in _COLUMNS:
            raise arrays.unknown_option(name, _COLUMNS)
        if value is not None:
            column, codec = _COLUMNS[name]
            getattr(message, column).packed = codec.pack(value, name)


def check_single_joint(options: Mapping[str, Any]) -> None:
    """The server would make a joint for each row of any column."""
    for name, value in options.items():
        if value is not None and name in _COLUMNS:
            codec = _COLUMNS[name][1]
            if name == "limits":
                value = memoryview(codec.pack(value, name)).cast("f")
            arrays.numbers(value, codec.width, name)


class AddJoints(Edit):
    """New joints of one kind, between bodies `a` and `b`. A `b` of 0 is the scene.

    Anchors and axes are in the world, as the bodies stand now.
    """

    def __init__(
        self,
        kind: JointKind,
        a: ArrayLike,
        b: ArrayLike = 0,
        anchor: ArrayLike | None = None,
        axis: ArrayLike | None = None,
        *,
        anchor_b: ArrayLike | None = None,
        **options: Unpack[JointOptions],
    ) -> None:
        super().__init__()
        add = self.message.add_joints
        add.kind = _KINDS.number(kind, "kind")
        add.a.packed = pack_ids(a, "a")
        add.b.packed = pack_ids(b, "b")
        for column, name, value in (
            (add.anchors, "anchor", anchor),
            (add.anchors_b, "anchor_b", anchor_b),
            (add.axes, "axis", axis),
        ):
            if value is not None:
                column.packed = pack_floats(value, 3, name)
        _write_options(options, add.properties)


class UpdateJoints(Edit):
    """Changes the stated properties of joints. It wakes their bodies."""

    def __init__(self, ids: ArrayLike, **options: Unpack[JointOptions]) -> None:
        super().__init__()
        update = self.message.update_joints
        update.ids.packed = pack_ids(ids, "ids")
        _write_options(options, update.properties)


class RemoveJoints(Edit):
    def __init__(self, ids: ArrayLike) -> None:
        super().__init__()
        self.message.remove_joints.packed = pack_ids(ids, "ids")


class Joints(Result):
    """Joints, one row each. Anchors and axes are in the world, as they are now.

    `position` is an angle in radians, or a travel or length, and `speed` is its rate. `force` and
    `torque` are what the joint does to its body `a`; the torque is about the anchor.
    """

    ids = Field("ids", arrays.read_ids)
    kind = Field("kinds", _KINDS.read)
    a = Field("a", arrays.read_ids)
    b = Field("b", arrays.read_ids)
    position = Field("positions", arrays.read_floats)
    speed = Field("speeds", arrays.read_floats)
    force = Field("forces", arrays.read_vectors)
    torque = Field("torques", arrays.read_vectors)
    anchor = Field("anchors", arrays.read_vectors)
    anchor_b = Field("anchors_b", arrays.read_vectors)
    axis = Field("axes", arrays.read_vectors)

    def __len__(self) -> int:
        return len(self.ids)

    def row(self, ids: ArrayLike) -> Any:
        """The row of a joint, or the rows of several, in these columns."""
        return rows_of(ids, self.ids, "joint", "joints")
