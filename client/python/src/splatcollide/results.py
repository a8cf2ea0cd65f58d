"""Answers. Each column is a NumPy array with one row per shape, ray or body."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _arrays as arrays
from ._arrays import ArrayLike, Bools, Floats, Ints, Triple
from ._columns import Field, Result, Stamped, rows_of
from .joints import Joints
from .properties import KINDS, Properties
from .shapes import Shape, read_body_shapes
from .v1 import bodies_pb2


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
    JOINT_BROKE = 4
    ASSUMED_GROUND = 5  # It came to rest on a support plane, where no surface was seen.


class ContactSource(enum.IntEnum):
    """What a body touches."""

    MEMORY = 1  # The remembered surface.
    FRAME = 2  # The surface in a latest frame.
    ASSUMED = 3  # A support plane, carried into space that was never seen.
    BODY = 4
    BOUNDS = 5  # The world bounds.


def _body_ids(column: arrays.Column, rows: int) -> Ints:
    """The server leaves this column out when it tests the scene alone."""
    return arrays.read_ids(column) if column.packed else np.zeros(rows, np.int64)


class QueryResult(Stamped):
    """`distance` is signed, `normal` points out of the surface and `point` lies on it.

    With no surface within the margin, distance is +inf (-inf if HIDDEN) and the others are zero.
    """

    collision = Field("collisions", arrays.read_bools)
    state = Field("states", arrays.read_bytes)
    distance = Field("distances", arrays.read_floats)
    normal = Field("normals", arrays.read_vectors)
    point = Field("points", arrays.read_vectors)

    @cached_property
    def body_id(self) -> Ints:
        """The body that each row met, or 0 for the scene."""
        return _body_ids(self._message.body_ids, len(self))

    def __len__(self) -> int:
        return len(self.distance)


class Hits(Stamped):
    """What each ray met first. For a miss, `distance` is +inf and the vectors are zero.

    `state` is CONTACT on a surface, and otherwise the state of the place where the ray ended.
    """

    hit = Field("hits.hits", arrays.read_bools)
    state = Field("hits.states", arrays.read_bytes)
    distance = Field("hits.distances", arrays.read_floats)
    normal = Field("hits.normals", arrays.read_vectors)
    point = Field("hits.points", arrays.read_vectors)

    @cached_property
    def body_id(self) -> Ints:
        """The body that each row met, or 0 for the scene."""
        return _body_ids(self._message.hits.body_ids, len(self))

    def __len__(self) -> int:
        return len(self.distance)


class SweepHits(Hits):
    """As `Hits`, with the `time` of impact as a share of the displacement."""

    time = Field("times", arrays.read_floats)


class Collisions(Result):
    """Pairs of shapes. Moving b by `depth * normal` leaves them touching.

    `depth` is minus the gap when they are apart. `points` is (N, 4, 3), of which each row uses
    the first `point_count`.
    """

    overlap = Field("overlaps", arrays.read_bools)
    depth = Field("depths", arrays.read_floats)
    normal = Field("normals", arrays.read_vectors)
    point_count = Field("point_counts", arrays.read_uints)
    points: Field[Floats] = Field("points", lambda c: arrays.read_floats(c).reshape(-1, 4, 3))


class Contacts(Result):
    """Where bodies touch, one row a point. `other_id` is 0 for the scene and the world bounds.

    `normal` points from the other towards the body, and `depth` is minus the gap when they are just
    apart. `impulse` is along the normal, over the body's last 1/60 s awake. `source` holds
    `ContactSource` values.
    """

    body_id = Field("body_ids", arrays.read_ids)
    other_id = Field("other_ids", arrays.read_ids)
    point = Field("points", arrays.read_vectors)
    normal = Field("normals", arrays.read_vectors)
    depth = Field("depths", arrays.read_floats)
    impulse = Field("impulses", arrays.read_floats)
    source = Field("sources", arrays.read_bytes)

    def __len__(self) -> int:
        return len(self.body_id)


class _EventTuple(NamedTuple):
    kind: EventKind
    tick: int
    body_id: int
    other_id: int  # 0 for the scene and the world bounds.
    point: Floats
    normal: Floats  # From the other towards the body.
    impulse: float


class Event(_EventTuple):
    """It unpacks as seven values, of which `joint_id` is not one."""

    joint_id = 0  # The joint that broke.


class Events(Result):
    """Events in order of time: a sequence of `Event`, and the same as columns."""

    kinds = Field("kinds", arrays.read_bytes)
    ticks = Field("ticks", arrays.read_ids)
    body_ids = Field("body_ids", arrays.read_ids)
    other_ids = Field("other_ids", arrays.read_ids)
    points = Field("points", arrays.read_vectors)
    normals = Field("normals", arrays.read_vectors)
    impulses = Field("impulses", arrays.read_floats)
    joint_ids = Field("joint_ids", arrays.read_ids)
    dropped = Field("dropped", int)

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, row: int) -> Event:
        event = Event(
            EventKind(self.kinds[row]),
            int(self.ticks[row]),
            int(self.body_ids[row]),
            int(self.other_ids[row]),
            self.points[row],
            self.normals[row],
            float(self.impulses[row]),
        )
        if event.kind == EventKind.JOINT_BROKE:
            event.joint_id = int(self.joint_ids[row])
        return event

    def __iter__(self) -> Iterator[Event]:
        return (self[row] for row in range(len(self)))


class Characters(Result):
    """The bodies that are characters, as their last step left them."""

    ids = Field("ids", arrays.read_ids)
    grounded = Field("grounded", arrays.read_bools)
    ground_normal = Field("ground_normals", arrays.read_vectors)
    ground_body_id = Field("ground_body_ids", arrays.read_ids)
    ground_velocity = Field("ground_velocities", arrays.read_vectors)
    unknown_ahead = Field("unknown_ahead", arrays.read_bools)
    stuck = Field("stuck", arrays.read_bools)
    sequence = Field("sequences", arrays.read_uints)
    driven_seconds = Field("driven_seconds", arrays.read_floats)

    def __len__(self) -> int:
        return len(self.ids)

    def row(self, ids: ArrayLike) -> Any:
        """The row of a character, or the rows of several, in these columns."""
        return rows_of(ids, self.ids, "body", "characters")


class BodyStates(Result):
    """Bodies in order of id, or as they were asked for. Rotations are quaternions x, y, z, w.

    `on_assumed_ground` is true while a support plane carries a body where no surface was seen.
    """

    ids = Field("bodies.ids", arrays.read_ids)
    positions = Field("bodies.positions", arrays.read_vectors)
    rotations = Field("bodies.rotations", arrays.read_quaternions)
    velocities = Field("bodies.velocities", arrays.read_vectors)
    angular_velocities = Field("bodies.angular_velocities", arrays.read_vectors)
    asleep = Field("bodies.asleep", arrays.read_bools)
    on_assumed_ground = Field("bodies.on_assumed_ground", arrays.read_bools)

    @cached_property
    def characters(self) -> Characters:
        return Characters(self._message.bodies.characters)

    def row(self, ids: ArrayLike) -> Any:
        """The row of a body, or the rows of several, as in `s.positions[s.row(ball)]`."""
        return rows_of(ids, self.ids, "body", "bodies")


class Bodies(BodyStates):
    """A session's bodies. `shapes`, `kinds` and `properties` share their rows, or are None."""

    tick = Field("tick", int)
    time = Field("time", float)

    def __init__(self, reply: bodies_pb2.GetBodiesResponse | bodies_pb2.WatchResponse) -> None:
        super().__init__(reply)
        self.shapes: list[Shape] | None = None
        self.kinds: list[str] | None = None
        if reply.HasField("shapes"):
            self.shapes = read_body_shapes(reply.shapes)
            self.kinds = KINDS.read(reply.shapes.kinds)
        self.properties = Properties(reply.descriptions) if reply.HasField("descriptions") else None


class Simulation(BodyStates, Stamped):
    """Bodies after some steps, with the events of all those steps."""

    @cached_property
    def events(self) -> Events:
        return Events(self._message.events)


class StepResult(Simulation):
    """A session's bodies after some steps, with its `tick` and simulated `time` in seconds.

    `added_ids` are the bodies and joints that the step's edits added, in order.
    """

    tick = Field("tick", int)
    time = Field("time", float)
    added_ids = Field("added_ids", arrays.read_ids)

    @cached_property
    def queries(self) -> list[QueryResult]:
        """The answer to each of the step's queries."""
        return [QueryResult(reply) for reply in self._message.queries]

    @cached_property
    def raycasts(self) -> list[Hits]:
        """The answer to each of the step's raycasts."""
        return [Hits(reply) for reply in self._message.raycasts]

    @cached_property
    def sweeps(self) -> list[SweepHits]:
        """The answer to each of the step's sweeps."""
        return [SweepHits(reply) for reply in self._message.sweeps]

    @cached_property
    def joints(self) -> Joints | None:
        """Every joint, if the step asked for them."""
        return Joints(self._message.joints) if self._message.HasField("joints") else None


class WatchUpdate(Bodies, Stamped):
    """The world now, and the events since the last update.

    With `changes_only`, these ids say how it differs from the last update; otherwise they are None.
    `changed_ids` are the bodies that are new or whose state is, and `added_ids` the new ones.
    """

    contact_points = Field("contacts.points", arrays.read_vectors)
    contact_normals = Field("contacts.normals", arrays.read_vectors)
    clock_running = Field("clock_running", bool)
    step_seconds = Field("step_seconds", float)

    def __init__(self, reply: bodies_pb2.WatchResponse) -> None:
        super().__init__(reply)
        self.events = Events(reply.events)
        self.contacts = Contacts(reply.contacts)
        self.joints = Joints(reply.joints) if reply.HasField("joints") else None
        self.changed_ids: Ints | None = None
        self.added_ids: Ints | None = None
        self.removed_ids: Ints | None = None


class CharacterMove(Stamped):
    """Where characters ended up. For a single character, each attribute is that one row."""

    def __init__(self, reply: bodies_pb2.MoveCharactersResponse, unbatched: bool) -> None:
        super().__init__(reply)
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
