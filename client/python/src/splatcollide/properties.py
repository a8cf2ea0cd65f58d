"""The properties of bodies: the keywords that set them, and the columns that read them back."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from . import _arrays as arrays
from ._arrays import ArrayLike, Codec
from ._columns import Field, Result, rows_of
from .errors import InvalidArgument
from .v1 import bodies_pb2 as pb

CombineRule = Literal["average", "minimum", "product", "maximum"]


class Lock(enum.IntFlag):
    """World axes that a body cannot move along (X, Y, Z) or turn about (RX, RY, RZ)."""

    X = 1
    Y = 2
    Z = 4
    RX = 8
    RY = 16
    RZ = 32


class BodyOptions(TypedDict, total=False):
    """Properties of bodies: one value for all, or one a row. None leaves a property unset."""

    kind: Literal["dynamic", "kinematic", "static"] | None
    response: Literal["bounce", "slide", "stop"] | None
    restitution_rule: CombineRule | None
    friction_rule: CombineRule | None
    rotation: ArrayLike
    velocity: ArrayLike
    angular_velocity: ArrayLike
    restitution: ArrayLike
    friction: ArrayLike
    rolling_resistance: ArrayLike
    density: ArrayLike
    mass: ArrayLike
    center_of_mass: ArrayLike
    linear_damping: ArrayLike
    angular_damping: ArrayLike
    gravity_scale: ArrayLike
    locked_axes: ArrayLike
    layer: ArrayLike
    mask: ArrayLike
    world: ArrayLike
    sensor: ArrayLike
    continuous: ArrayLike
    can_sleep: ArrayLike
    name: str | Iterable[str] | None
    user_data: bytes | Iterable[bytes] | None


KINDS = arrays.Choices("BODY_KIND_", pb.BodyKind)
_RESPONSES = arrays.Choices("CONTACT_RESPONSE_", pb.ContactResponse)
_RULES = arrays.Choices("COMBINE_RULE_", pb.CombineRule)
_CHOICES = {
    "kind": KINDS,
    "response": _RESPONSES,
    "restitution_rule": _RULES,
    "friction_rule": _RULES,
}

# Keyword: the wire's column, and what it holds.
_COLUMNS: dict[str, tuple[str, Codec]] = {
    "velocity": ("velocities", arrays.VECTORS),
    "angular_velocity": ("angular_velocities", arrays.VECTORS),
    "restitution": ("restitutions", arrays.NUMBERS),
    "friction": ("frictions", arrays.NUMBERS),
    "rolling_resistance": ("rolling_resistances", arrays.NUMBERS),
    "density": ("densities", arrays.NUMBERS),
    "mass": ("masses", arrays.NUMBERS),
    "center_of_mass": ("centers_of_mass", arrays.VECTORS),
    "linear_damping": ("linear_dampings", arrays.NUMBERS),
    "angular_damping": ("angular_dampings", arrays.NUMBERS),
    "gravity_scale": ("gravity_scales", arrays.NUMBERS),
    "locked_axes": ("locked_axes", arrays.BITS),
    "layer": ("layers", arrays.BITS),
    "mask": ("masks", arrays.BITS),
    "world": ("worlds", arrays.WORLDS),
    "sensor": ("sensors", arrays.FLAGS),
    "continuous": ("continuous", arrays.FLAGS),
    "can_sleep": ("can_sleep", arrays.FLAGS),
}

# Batches read more naturally with the columns' plural names, so those are taken too.
_SINGULAR = {
    "rotations": "rotation",
    "names": "name",
    **{column: keyword for keyword, (column, _) in _COLUMNS.items()},
}


def _entries(value: Any, keyword: str) -> list[Any]:
    """The rows of `name` or `user_data`."""
    if keyword == "name":
        many = isinstance(value, Iterable) and not isinstance(value, (str, bytes))
        return [arrays.text(row, "name", "crate") for row in (value if many else [value])]
    binary = (bytes, bytearray, memoryview)
    many = isinstance(value, Iterable) and not isinstance(value, (str, *binary))
    rows = list(value) if many else [value]
    for row in rows:
        if not isinstance(row, binary):
            raise InvalidArgument(f"user_data is {row!r:.80}; expected bytes, such as b'abc'")
    return [bytes(row) for row in rows]


def write_properties(options: Mapping[str, Any], message: pb.BodyProperties) -> ArrayLike | None:
    """Returns the rotation, which travels with the positions."""
    rotation = None
    for given, value in options.items():
        name = _SINGULAR.get(given, given)
        if name not in BodyOptions.__annotations__:
            raise arrays.unknown_option(given, BodyOptions.__annotations__)
        if value is None:
            continue
        if name == "rotation":
            rotation = value
        elif name in _CHOICES:
            setattr(message, name, _CHOICES[name].number(value, given))
        elif name in _COLUMNS:
            column, codec = _COLUMNS[name]
            getattr(message, column).packed = codec.pack(value, given)
        else:
            (message.names if name == "name" else message.user_data).extend(_entries(value, name))
    return rotation


def check_single_row(options: Mapping[str, Any]) -> None:
    """The server would repeat a lone position for each row of another column."""
    for given, value in options.items():
        name = _SINGULAR.get(given, given)
        if value is None:
            continue
        if name == "rotation" or name in _COLUMNS:
            arrays.numbers(value, 4 if name == "rotation" else _COLUMNS[name][1].width, given)
        elif name in ("name", "user_data") and not isinstance(
            value, (str, bytes, bytearray, memoryview)
        ):
            expected = "text" if name == "name" else "bytes"
            raise InvalidArgument(f"{given} is {value!r:.80}; expected one body's {expected}")


class Properties(Result):
    """All that was set on bodies, one row each, under the keywords that set it.

    `density` is 0 where the mass was given. `editable` says whether this token may edit the body.
    """

    ids = Field("ids", arrays.read_ids)
    name: Field[list[str]] = Field("properties.names", list)
    user_data: Field[list[bytes]] = Field("properties.user_data", list)
    world = Field("properties.worlds", arrays.read_ints)
    kind = Field("kinds", KINDS.read)
    response = Field("responses", _RESPONSES.read)
    restitution_rule = Field("restitution_rules", _RULES.read)
    friction_rule = Field("friction_rules", _RULES.read)
    restitution = Field("properties.restitutions", arrays.read_floats)
    friction = Field("properties.frictions", arrays.read_floats)
    rolling_resistance = Field("properties.rolling_resistances", arrays.read_floats)
    density = Field("properties.densities", arrays.read_floats)
    mass = Field("properties.masses", arrays.read_floats)
    center_of_mass = Field("properties.centers_of_mass", arrays.read_vectors)
    linear_damping = Field("properties.linear_dampings", arrays.read_floats)
    angular_damping = Field("properties.angular_dampings", arrays.read_floats)
    gravity_scale = Field("properties.gravity_scales", arrays.read_floats)
    locked_axes = Field("properties.locked_axes", arrays.read_uints)
    layer = Field("properties.layers", arrays.read_uints)
    mask = Field("properties.masks", arrays.read_uints)
    sensor = Field("properties.sensors", arrays.read_bools)
    continuous = Field("properties.continuous", arrays.read_bools)
    can_sleep = Field("properties.can_sleep", arrays.read_bools)
    editable = Field("editable", arrays.read_bools)

    def __len__(self) -> int:
        return len(self.ids)

    def row(self, ids: ArrayLike) -> Any:
        """The row of a body, or the rows of several, in these columns."""
        return rows_of(ids, self.ids, "body", "bodies")
