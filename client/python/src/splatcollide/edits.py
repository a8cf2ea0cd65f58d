"""Changes to bodies. `Session.edit` applies several as one; each has a method of its own too."""

from __future__ import annotations

import enum
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _arrays as arrays
from ._arrays import ArrayLike, pack_floats, pack_ids
from .shapes import Batch, Instances, Shape, write_shape
from .v1 import bodies_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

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
    linear_damping: ArrayLike
    angular_damping: ArrayLike
    gravity_scale: ArrayLike
    locked_axes: ArrayLike
    layer: ArrayLike
    mask: ArrayLike
    sensor: ArrayLike
    continuous: ArrayLike
    can_sleep: ArrayLike


_CHOICES = {
    "kind": ("BODY_KIND_", pb.BodyKind),
    "response": ("CONTACT_RESPONSE_", pb.ContactResponse),
    "restitution_rule": ("COMBINE_RULE_", pb.CombineRule),
    "friction_rule": ("COMBINE_RULE_", pb.CombineRule),
}

# Keyword: the wire's column and the floats in one of its rows.
_FLOATS = {
    "velocity": ("velocities", 3),
    "angular_velocity": ("angular_velocities", 3),
    "restitution": ("restitutions", 1),
    "friction": ("frictions", 1),
    "rolling_resistance": ("rolling_resistances", 1),
    "density": ("densities", 1),
    "mass": ("masses", 1),
    "linear_damping": ("linear_dampings", 1),
    "angular_damping": ("angular_dampings", 1),
    "gravity_scale": ("gravity_scales", 1),
}
_BITS = {"locked_axes": "locked_axes", "layer": "layers", "mask": "masks"}
_FLAGS = {"sensor": "sensors", "continuous": "continuous", "can_sleep": "can_sleep"}

# Batches read more naturally with the columns' plural names, so those are taken too.
_SINGULAR = {
    "rotations": "rotation",
    **{column: keyword for keyword, (column, _) in _FLOATS.items()},
    **{column: keyword for keyword, column in {**_BITS, **_FLAGS}.items()},
}


def _write_properties(options: Mapping[str, Any], message: pb.BodyProperties) -> ArrayLike | None:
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
            setattr(message, name, arrays.choice(value, *_CHOICES[name], given))
        elif name in _FLOATS:
            column, width = _FLOATS[name]
            getattr(message, column).packed = pack_floats(value, width, given)
        elif name in _BITS:
            getattr(message, _BITS[name]).packed = arrays.whole_numbers(value, 32, given).tobytes()
        else:
            getattr(message, _FLAGS[name]).packed = arrays.pack_bools(value, given)
    return rotation


def check_single_row(options: Mapping[str, Any]) -> None:
    """The server would repeat a lone position for each row of another column."""
    for given, value in options.items():
        name = _SINGULAR.get(given, given)
        if value is not None and name in BodyOptions.__annotations__ and name not in _CHOICES:
            arrays.numbers(value, 4 if name == "rotation" else _FLOATS.get(name, ("", 1))[1], given)


class Edit(ABC):
    """One change to a batch of bodies. Its arrays are copied when it is made."""

    message: pb.BodyEdit

    @abstractmethod
    def __init__(self) -> None:
        self.message = pb.BodyEdit()


class AddBodies(Edit):
    """New bodies: a shape or registered ids at `positions`, or a batch such as `Boxes`."""

    def __init__(
        self,
        shape: Shape | Batch | ArrayLike,
        positions: ArrayLike | None = None,
        **options: Unpack[BodyOptions],
    ) -> None:
        super().__init__()
        add = self.message.add
        rotation = _write_properties(options, add.properties)
        if not isinstance(shape, Batch):
            shape = Instances(shape, (0, 0, 0) if positions is None else positions, rotation)
        elif positions is not None or rotation is not None:
            raise TypeError("a batch is already placed, so it takes no position or rotation")
        shape._write(add.shapes)


class UpdateBodies(Edit):
    """Teleports bodies, or changes their shape or properties. It wakes them."""

    def __init__(
        self,
        ids: ArrayLike,
        position: ArrayLike | None = None,
        *,
        shape: Shape | None = None,
        **options: Unpack[BodyOptions],
    ) -> None:
        super().__init__()
        update = self.message.update
        update.ids.packed = pack_ids(ids, "ids")
        rotation = _write_properties(options, update.properties)
        if position is not None:
            update.positions.packed = pack_floats(position, 3, "position")
        if rotation is not None:
            update.rotations.packed = pack_floats(rotation, 4, "rotation")
        if shape is not None:
            write_shape(shape, update.shape, "shape")


def _write_push(message: pb.PushBodies, ids: ArrayLike, **vectors: ArrayLike | None) -> None:
    """`vectors` are the linear part, the angular part and the point, under the caller's names."""
    message.ids.packed = pack_ids(ids, "ids")
    columns = (message.linear, message.angular, message.points)
    for column, (name, value) in zip(columns, vectors.items()):
        if value is not None:
            column.packed = pack_floats(value, 3, name)


class Impulse(Edit):
    """Changes velocities at once. `point` is in the world; by default the centre of mass."""

    def __init__(
        self,
        ids: ArrayLike,
        impulse: ArrayLike | None = None,
        *,
        angular: ArrayLike | None = None,
        point: ArrayLike | None = None,
    ) -> None:
        super().__init__()
        _write_push(self.message.impulse, ids, impulse=impulse, angular=angular, point=point)


class Force(Edit):
    """Acts throughout the next `step` call, or the next tick of the server's clock."""

    def __init__(
        self,
        ids: ArrayLike,
        force: ArrayLike | None = None,
        *,
        torque: ArrayLike | None = None,
        point: ArrayLike | None = None,
    ) -> None:
        super().__init__()
        _write_push(self.message.force, ids, force=force, torque=torque, point=point)


class RemoveBodies(Edit):
    def __init__(self, ids: ArrayLike) -> None:
        super().__init__()
        self.message.remove.packed = pack_ids(ids, "ids")


def write_build(
    message: pb.AddCharacters | pb.MoveCharactersRequest,
    feet: ArrayLike,
    stop_at_unknown: ArrayLike,
    **sizes: ArrayLike | None,
) -> None:
    """`sizes` are the radius, height, step and slope, under the caller's names."""
    message.feet.packed = pack_floats(feet, 3, "feet")
    message.stop_at_unknown.packed = arrays.pack_bools(stop_at_unknown, "stop_at_unknown")
    columns = (message.radii, message.heights, message.max_steps, message.max_slopes_deg)
    for column, (name, value) in zip(columns, sizes.items()):
        if value is not None:
            column.packed = pack_floats(value, 1, name)


class AddCharacters(Edit):
    """New characters: upright capsules that walk, fall and ride with each step."""

    def __init__(
        self,
        feet: ArrayLike,
        radius: ArrayLike | None = None,
        height: ArrayLike | None = None,
        max_step: ArrayLike | None = None,
        max_slope_deg: ArrayLike | None = None,
        *,
        stop_at_unknown: ArrayLike = False,
        timeout: ArrayLike = 0.0,
        **options: Unpack[BodyOptions],
    ) -> None:
        super().__init__()
        add = self.message.add_characters
        if _write_properties(options, add.properties) is not None:
            raise TypeError("a character starts upright, so it takes no rotation")
        add.timeouts.packed = pack_floats(timeout, 1, "timeout")
        write_build(
            add,
            feet,
            stop_at_unknown,
            radius=radius,
            height=height,
            max_step=max_step,
            max_slope_deg=max_slope_deg,
        )


class DriveCharacters(Edit):
    """Sets walking velocities, which hold until they are changed."""

    def __init__(
        self,
        ids: ArrayLike,
        velocity: ArrayLike,
        jump: ArrayLike = 0.0,
        *,
        sequence: ArrayLike = 0,
    ) -> None:
        super().__init__()
        drive = self.message.drive
        drive.ids.packed = pack_ids(ids, "ids")
        drive.velocities.packed = pack_floats(velocity, 3, "velocity")
        drive.jumps.packed = pack_floats(jump, 1, "jump")
        drive.sequences.packed = arrays.whole_numbers(sequence, 32, "sequence").tobytes()
