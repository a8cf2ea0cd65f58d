"""Answers. Each column is a NumPy array with one row per shape, ray or body."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays as arrays
from ._arrays import ArrayLike, Bools, Bytes, Floats, Ints, Triple
from .errors import NotFound
from .shapes import Shape, read_shape
from .v1 import bodies_pb2, frames_pb2, queries_pb2


class State(enum.IntEnum):
    """Where a shape is, relative to what has been seen."""

    CLEAR = 1  # In space seen to be empty, further than `tolerance` from any surface.
    CONTACT = 2  # Cuts a surface, or is within `tolerance` of one.
    HIDDEN = 3  # Wholly behind a surface, in space never seen empty.
    UNKNOWN = 4  # No data.


class EventKind(enum.IntEnum):
    BEGIN = 1
    END = 2
    LOST = 3


class _Result:
    """Prints its public attributes."""

    def __repr__(self) -> str:
        shown = (f"{key}={value!r}" for key, value in vars(self).items() if key[0] != "_")
        return f"{type(self).__name__}({', '.join(shown)})"


class _Stamped(_Result):
    """Names the frame that an answer used. A `frame_id` of 0 is none."""

    def _stamp(self, stamp: frames_pb2.FrameStamp) -> None:
        self.frame_id: int = stamp.frame_id
        self.producer_frame_id: int = stamp.producer_frame_id
        self.producer_timestamp: float = stamp.producer_timestamp


class _Touches(_Stamped):
    def __init__(
        self, stamp: frames_pb2.FrameStamp, rows: queries_pb2.QueryResponse | queries_pb2.Hits
    ) -> None:
        self._stamp(stamp)
        self._rows = rows
        self.distance: Floats = arrays.read_floats(rows.distances)
        self.normal: Floats = arrays.read_vectors(rows.normals)
        self.point: Floats = arrays.read_vectors(rows.points)

    @cached_property
    def body_id(self) -> Ints:
        """The body that each row met, or 0 for the scene."""
        ids = arrays.read_ids(self._rows.body_ids)
        return ids if len(ids) else np.zeros(len(self), np.int64)

    def __len__(self) -> int:
        return len(self.distance)


class QueryResult(_Touches):
    """`distance` is signed, `normal` points out of the surface and `point` lies on it.

    With no surface within the margin, distance is +inf (-inf if HIDDEN) and the others are zero.
    """

    def __init__(self, reply: queries_pb2.QueryResponse) -> None:
        self.collision: Bools = arrays.read_bools(reply.collisions)
        self.state: Bytes = arrays.read_bytes(reply.states)
        super().__init__(reply.frame, reply)


class Hits(_Touches):
    """What each ray met first. For a miss, `distance` is +inf and the vectors are zero."""

    def __init__(self, reply: queries_pb2.RaycastResponse | queries_pb2.SweepResponse) -> None:
        self.hit: Bools = arrays.read_bools(reply.hits.hits)
        super().__init__(reply.frame, reply.hits)


class SweepHits(Hits):
    """As `Hits`, with the `time` of impact as a share of the displacement."""

    def __init__(self, reply: queries_pb2.SweepResponse) -> None:
        super().__init__(reply)
        self.time: Floats = arrays.read_floats(reply.times)


class Collisions(_Result):
    """Pairs of shapes. Moving b by `depth * normal` leaves them touching.

    `depth` is minus the gap when they are apart. `points` is (N, 4, 3), of which each row uses
    the first `point_count`.
    """

    def __init__(self, reply: queries_pb2.CollideShapesResponse) -> None:
        self.overlap: Bools = arrays.read_bools(reply.overlaps)
        self.depth: Floats = arrays.read_floats(reply.depths)
        self.normal: Floats = arrays.read_vectors(reply.normals)
        self.point_count: NDArray[np.uint32] = arrays.read_uints(reply.point_counts)
        self.points: Floats = arrays.read_floats(reply.points).reshape(-1, 4, 3)


class Event(NamedTuple):
    kind: EventKind
    tick: int
    body_id: int
    other_id: int  # 0 for the scene and the world bounds.
    point: Floats
    normal: Floats  # From the other towards the body.
    impulse: float


class Events(_Result):
    """Events in order of time: a sequence of `Event`, and the same as columns."""

    def __init__(self, message: bodies_pb2.Events) -> None:
        self.kinds: Bytes = arrays.read_bytes(message.kinds)
        self.ticks: Ints = arrays.read_ids(message.ticks)
        self.body_ids: Ints = arrays.read_ids(message.body_ids)
        self.other_ids: Ints = arrays.read_ids(message.other_ids)
        self.points: Floats = arrays.read_vectors(message.points)
        self.normals: Floats = arrays.read_vectors(message.normals)
        self.impulses: Floats = arrays.read_floats(message.impulses)
        self.dropped: int = message.dropped

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, row: int) -> Event:
        return Event(
            EventKind(self.kinds[row]),
            int(self.ticks[row]),
            int(self.body_ids[row]),
            int(self.other_ids[row]),
            self.points[row],
            self.normals[row],
            float(self.impulses[row]),
        )

    def __iter__(self) -> Iterator[Event]:
        return (self[row] for row in range(len(self)))


def _row_of(ids: ArrayLike, among: Ints, what: str) -> Any:
    wanted = arrays.to_numpy(ids, "ids")
    missing = wanted[~np.isin(wanted, among)]
    if missing.size:
        raise NotFound(f"body {missing[0]} is not among these {what}")
    return np.searchsorted(among, wanted)


class Characters(_Result):
    """The bodies that are characters, in order of id, as their last step left them."""

    def __init__(self, message: bodies_pb2.CharacterStates) -> None:
        self.ids: Ints = arrays.read_ids(message.ids)
        self.grounded: Bools = arrays.read_bools(message.grounded)
        self.ground_normal: Floats = arrays.read_vectors(message.ground_normals)
        self.ground_body_id: Ints = arrays.read_ids(message.ground_body_ids)
        self.ground_velocity: Floats = arrays.read_vectors(message.ground_velocities)
        self.unknown_ahead: Bools = arrays.read_bools(message.unknown_ahead)
        self.stuck: Bools = arrays.read_bools(message.stuck)
        self.sequence: NDArray[np.uint32] = arrays.read_uints(message.sequences)
        self.driven_seconds: Floats = arrays.read_floats(message.driven_seconds)

    def __len__(self) -> int:
        return len(self.ids)

    def row(self, ids: ArrayLike) -> Any:
        """The row of a character, or the rows of several, in these columns."""
        return _row_of(ids, self.ids, "characters")


class BodyStates(_Result):
    """Bodies in order of id. Rotations are quaternions x, y, z, w."""

    def __init__(self, message: bodies_pb2.BodyStates) -> None:
        self.ids: Ints = arrays.read_ids(message.ids)
        self.positions: Floats = arrays.read_vectors(message.positions)
        self.rotations: Floats = arrays.read_vectors(message.rotations, 4)
        self.velocities: Floats = arrays.read_vectors(message.velocities)
        self.angular_velocities: Floats = arrays.read_vectors(message.angular_velocities)
        self.asleep: Bools = arrays.read_bools(message.asleep)
        self._characters = message.characters

    @cached_property
    def characters(self) -> Characters:
        return Characters(self._characters)

    def row(self, ids: ArrayLike) -> Any:
        """The row of a body, or the rows of several, as in `s.positions[s.row(ball)]`."""
        return _row_of(ids, self.ids, "bodies")


class Bodies(BodyStates):
    """A session's bodies. `shapes` and `kinds` have one entry a row, or are None if not sent."""

    def __init__(self, reply: bodies_pb2.GetBodiesResponse | bodies_pb2.WatchResponse) -> None:
        super().__init__(reply.bodies)
        self.tick: int = reply.tick
        self.time: float = reply.time
        self.shapes: list[Shape] | None = None
        self.kinds: list[str] | None = None
        if reply.HasField("shapes"):
            distinct = [read_shape(shape) for shape in reply.shapes.shapes]
            self.shapes = [distinct[i] for i in arrays.read_uints(reply.shapes.shape_indices)]
            names = ("", "dynamic", "kinematic", "static")
            self.kinds = [names[kind] for kind in arrays.read_uints(reply.shapes.kinds)]


class Simulation(BodyStates, _Stamped):
    """Bodies after some steps, with the events of all those steps."""

    def __init__(self, reply: bodies_pb2.SimulateResponse | bodies_pb2.StepResponse) -> None:
        super().__init__(reply.bodies)
        self._stamp(reply.frame)
        self._reply = reply

    @cached_property
    def events(self) -> Events:
        return Events(self._reply.events)


class StepResult(Simulation):
    """A session's bodies after some steps, with its `tick` and simulated `time` in seconds."""

    def __init__(self, reply: bodies_pb2.StepResponse) -> None:
        super().__init__(reply)
        self.tick: int = reply.tick
        self.time: float = reply.time


class WatchUpdate(Bodies, _Stamped):
    """The world now, and the events since the last update."""

    def __init__(self, reply: bodies_pb2.WatchResponse) -> None:
        super().__init__(reply)
        self._stamp(reply.frame)
        self.events = Events(reply.events)
        self.contact_points: Floats = arrays.read_vectors(reply.contacts.points)
        self.contact_normals: Floats = arrays.read_vectors(reply.contacts.normals)
        self.clock_running: bool = reply.clock_running
        self.step_seconds: float = reply.step_seconds


class CharacterMove(_Stamped):
    """Where characters ended up. For a single character, each attribute is that one row."""

    def __init__(self, reply: bodies_pb2.MoveCharactersResponse, unbatched: bool) -> None:
        self._stamp(reply.frame)
        self.time: float = reply.time
        positions = arrays.read_vectors(reply.positions)
        rows: Any = 0 if unbatched and len(positions) == 1 else slice(None)
        self.position: Floats = positions[rows]
        self.grounded: Bools = arrays.read_bools(reply.grounded)[rows]
        self.ground_normal: Floats = arrays.read_vectors(reply.ground_normals)[rows]
        self.ground_body_id: Ints = arrays.read_ids(reply.ground_body_ids)[rows]
        self.unknown_ahead: Bools = arrays.read_bools(reply.unknown_ahead)[rows]
        # An older server sends neither; resizing an empty array fills it with zeros.
        self.stuck: Bools = np.resize(arrays.read_bools(reply.stuck), len(positions))[rows]
        velocities = np.resize(arrays.read_vectors(reply.ground_velocities), positions.shape)
        self.ground_velocity: Floats = velocities[rows]


@dataclass(frozen=True)
class Clock:
    running: bool
    dt: float
    tick: int


@dataclass(frozen=True)
class Ground:
    up: Triple
    point: Triple
    share: float  # Of the surface that lies on the plane, 0 to 1.
