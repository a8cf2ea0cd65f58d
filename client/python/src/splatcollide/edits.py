"""Changes to bodies. `Session.edit` applies several as one; each has a method of its own too."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from . import _arrays as arrays
from ._arrays import ArrayLike, pack_floats, pack_ids
from .properties import BodyOptions as BodyOptions
from .properties import CombineRule as CombineRule
from .properties import Lock as Lock
from .properties import write_properties
from .shapes import Batch, Instances, Shape, write_shape
from .v1 import bodies_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Edit(ABC):
    """One change to a batch of bodies or joints. Its arrays are copied when it is made."""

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
        rotation = write_properties(options, add.properties)
        if not isinstance(shape, Batch):
            shape = Instances(shape, (0, 0, 0) if positions is None else positions, rotation)
        elif positions is not None or rotation is not None:
            raise TypeError("a batch is already placed, so it takes no position or rotation")
        add.shapes.MergeFromString(shape._encode())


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
        rotation = write_properties(options, update.properties)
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
    """Acts throughout the next `step` call, or the next tick of the server's clock.

    A `lasting` one acts until the body's next lasting one replaces it, and its point moves with it.
    """

    def __init__(
        self,
        ids: ArrayLike,
        force: ArrayLike | None = None,
        *,
        torque: ArrayLike | None = None,
        point: ArrayLike | None = None,
        lasting: bool = False,
    ) -> None:
        super().__init__()
        _write_push(self.message.force, ids, force=force, torque=torque, point=point)
        self.message.force.lasting = bool(lasting)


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
        if write_properties(options, add.properties) is not None:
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
