"""Plans for bodies, steps, characters and the server's clock."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from . import _arrays as arrays
from . import _plans
from ._arrays import PACKED, ArrayLike, Ints, pack_floats
from ._plans import Endpoint, Plan, SessionLink
from ._wire import piece, scalars
from .edits import (
    AddBodies,
    AddCharacters,
    DriveCharacters,
    Edit,
    Force,
    Impulse,
    RemoveBodies,
    UpdateBodies,
    write_build,
)
from .errors import InvalidArgument, warn_of_skipped_triangles
from .properties import BodyOptions, check_single_row
from .queries import BodyTargets, Query, Raycast, Sweep, encode_targets
from .results import Bodies, CharacterMove, Clock, Contacts, Simulation, StepResult
from .shapes import Batch, Shape
from .v1 import bodies_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


def _each(given: T | Iterable[T], kind: Any, name: str, expected: str) -> list[T]:
    """One of a kind or several, as a list."""
    items = list(given) if isinstance(given, Iterable) else [given]
    for item in items:
        if not isinstance(item, kind):
            raise InvalidArgument(f"{name} holds {item!r:.80}; expected {expected}")
    return items


def _edit_messages(edits: Edit | Iterable[Edit]) -> list[pb.BodyEdit]:
    return [one.message for one in _each(edits, Edit, "edits", "an edit, such as AddBodies")]


def edit(
    self: SessionLink, edits: Edit | Iterable[Edit], *, request_id: str | None = None
) -> Plan[Ints]:
    """Applies edits in order, all or none. Returns the ids of the added bodies and joints."""
    request = pb.EditBodiesRequest(
        session=self.name,
        edits=_edit_messages(edits),
        request_id=_plans.request_id(request_id),
        form=PACKED,
    )
    reply = yield from self._call(pb.EditBodiesResponse, request)
    warn_of_skipped_triangles(reply.skipped_triangles)
    return arrays.read_ids(reply.added_ids)


def add_bodies(
    self: SessionLink,
    shape: Shape | Batch | ArrayLike,
    positions: ArrayLike | None = None,
    **options: Unpack[BodyOptions],
) -> Plan[Ints]:
    """Adds a shape or registered ids at `positions`, or a batch such as `Boxes`. Returns ids."""
    return edit(self, AddBodies(shape, positions, **options))


def add_body(
    self: SessionLink,
    shape: Shape | int,
    position: ArrayLike = (0, 0, 0),
    **options: Unpack[BodyOptions],
) -> Plan[int]:
    """Adds one body, and returns its id."""
    check_single_row(options)
    position = arrays.numbers(position, 3, "position")
    if not isinstance(shape, Shape):
        shape = arrays.whole_number(shape, 64, "shape (a Shape or an id)")
    return int((yield from add_bodies(self, shape, position, **options))[0])


def update_bodies(
    self: SessionLink,
    ids: ArrayLike,
    position: ArrayLike | None = None,
    *,
    shape: Shape | None = None,
    **options: Unpack[BodyOptions],
) -> Plan[None]:
    """Teleports one body or many, or changes their shape or properties. It wakes them."""
    yield from edit(self, UpdateBodies(ids, position, shape=shape, **options))


def apply_impulse(
    self: SessionLink,
    ids: ArrayLike,
    impulse: ArrayLike | None = None,
    *,
    angular: ArrayLike | None = None,
    point: ArrayLike | None = None,
) -> Plan[None]:
    """Changes velocities at once. `point` is in the world; by default the centre of mass."""
    yield from edit(self, Impulse(ids, impulse, angular=angular, point=point))


def apply_force(
    self: SessionLink,
    ids: ArrayLike,
    force: ArrayLike | None = None,
    *,
    torque: ArrayLike | None = None,
    point: ArrayLike | None = None,
    lasting: bool = False,
) -> Plan[None]:
    """Pushes bodies throughout the next `step` call, or the next tick of the server's clock.

    A `lasting` force acts until the body's next lasting one replaces it, so one of zero ends it.
    """
    yield from edit(self, Force(ids, force, torque=torque, point=point, lasting=lasting))


def remove_bodies(self: SessionLink, ids: ArrayLike) -> Plan[None]:
    """Removes one body or many, and their joints."""
    yield from edit(self, RemoveBodies(ids))


def bodies(
    self: SessionLink,
    ids: ArrayLike | None = None,
    *,
    include_shapes: bool = False,
    include_properties: bool = False,
) -> Plan[Bodies]:
    """Every body, or these in this order, without stepping."""
    request = pb.GetBodiesRequest(
        session=self.name,
        ids=arrays.optional_ids(ids, "ids"),
        include_shapes=include_shapes,
        include_properties=include_properties,
        form=PACKED,
    )
    return Bodies((yield from self._call(pb.GetBodiesResponse, request)))


def contacts(self: SessionLink, ids: ArrayLike | None = None) -> Plan[Contacts]:
    """Where these bodies touch, as their last step left them. Without ids, each contact once."""
    request = pb.GetContactsRequest(
        session=self.name, ids=arrays.optional_ids(ids, "ids"), form=PACKED
    )
    return Contacts((yield from self._call(pb.GetContactsResponse, request)).contacts)


def _encode_probes(field: str, given: Any, kind: type[Query | Raycast | Sweep]) -> bytes:
    probes = _each(given, kind, field, f"sc.{kind.__name__}(...)")
    return b"".join(piece(pb.StepRequest, field, probe._encoded) for probe in probes)


def step(
    self: SessionLink,
    dt: float = 1 / 60,
    steps: int = 1,
    *,
    edits: Edit | Iterable[Edit] | None = None,
    queries: Query | Iterable[Query] | None = None,
    raycasts: Raycast | Iterable[Raycast] | None = None,
    sweeps: Sweep | Iterable[Sweep] | None = None,
    include_joints: bool = False,
    request_id: str | None = None,
) -> Plan[StepResult]:
    """Advances the bodies by exactly `dt * steps` seconds.

    `edits` are applied before that, and `queries`, `raycasts` and `sweeps` are answered after it,
    in the result's lists of those names. If any part fails, nothing changes.
    """
    request = scalars(
        pb.StepRequest,
        session=self.name,
        dt=arrays.number(dt, "dt"),
        steps=arrays.whole_number(steps, 32, "steps"),
        include_joints=bool(include_joints),
        all_event_kinds=True,
        form=PACKED,
    ) + piece(pb.StepRequest, "request_id", _plans.request_id(request_id).encode())
    if edits is not None:
        request += pb.StepRequest(edits=_edit_messages(edits)).SerializeToString()
    if queries is not None:
        request += _encode_probes("queries", queries, Query)
    if raycasts is not None:
        request += _encode_probes("raycasts", raycasts, Raycast)
    if sweeps is not None:
        request += _encode_probes("sweeps", sweeps, Sweep)
    reply = yield from self._call(pb.StepResponse, request)
    if edits is not None:
        warn_of_skipped_triangles(reply.skipped_triangles)
    return StepResult(reply)


def simulate(
    self: Endpoint | SessionLink,
    bodies: AddBodies | Iterable[AddBodies],
    dt: float = 1 / 60,
    steps: int = 1,
    *,
    gravity: ArrayLike | None = None,
    world_bounds: ArrayLike | None = None,
) -> Plan[Simulation]:
    """Steps bodies that the caller owns, and keeps nothing. They get ids from 1, in order.

    On a session they meet its scene, but not its bodies.
    """
    request = pb.SimulateRequest(
        session=self.name if isinstance(self, SessionLink) else "",
        dt=arrays.number(dt, "dt"),
        steps=arrays.whole_number(steps, 32, "steps"),
        all_event_kinds=True,
        gravity=None if gravity is None else arrays.vector(gravity, "gravity"),
        world_bounds=None if world_bounds is None else arrays.bounds(world_bounds, "world_bounds"),
        form=PACKED,
    )
    for batch in _each(bodies, AddBodies, "bodies", "AddBodies"):
        request.bodies.append(batch.message.add)
    reply = yield from self._call(pb.SimulateResponse, request)
    warn_of_skipped_triangles(reply.skipped_triangles)
    return Simulation(reply)


def add_characters(
    self: SessionLink,
    feet: ArrayLike,
    radius: ArrayLike | None = None,
    height: ArrayLike | None = None,
    max_step: ArrayLike | None = None,
    max_slope_deg: ArrayLike | None = None,
    *,
    stop_at_unknown: ArrayLike = False,
    timeout: ArrayLike = 0.0,
    **options: Unpack[BodyOptions],
) -> Plan[Ints]:
    """As `add_character`, at each of (N, 3) feet. Returns the ids."""
    sizes = (radius, height, max_step, max_slope_deg)
    return edit(
        self,
        AddCharacters(feet, *sizes, stop_at_unknown=stop_at_unknown, timeout=timeout, **options),
    )


def add_character(
    self: SessionLink,
    /,
    feet: ArrayLike,
    radius: float | None = None,
    height: float | None = None,
    max_step: float | None = None,
    max_slope_deg: float | None = None,
    mass: float | None = None,
    *,
    stop_at_unknown: bool = False,
    timeout: float = 0.0,
    **options: Any,
) -> Plan[int]:
    """Adds an upright capsule that walks, falls and rides with each step. Returns its body's id.

    The defaults are a radius of 0.3 m, a height of 1.7 m, steps of 0.3 m, slopes of 45 degrees and
    70 kg. With a `timeout`, it is lost after that many simulated seconds without a drive. The other
    options are a body's, such as `name`, `world` and `layer`.
    """
    options["mass"] = mass
    check_single_row(options)
    given = {
        "radius": radius,
        "height": height,
        "max_step": max_step,
        "max_slope_deg": max_slope_deg,
    }
    sizes = [None if size is None else arrays.number(size, name) for name, size in given.items()]
    feet = arrays.numbers(feet, 3, "feet")
    ids = yield from add_characters(
        self,
        feet,
        *sizes,
        stop_at_unknown=bool(stop_at_unknown),
        timeout=arrays.number(timeout, "timeout"),
        **options,
    )
    return int(ids[0])


def drive_characters(
    self: SessionLink,
    ids: ArrayLike,
    velocity: ArrayLike,
    jump: ArrayLike = 0.0,
    *,
    sequence: ArrayLike = 0,
) -> Plan[None]:
    """Sets the walking velocity of one character or many, which holds until it is changed.

    One that stands at the next step leaves the ground at the speed `jump`. A velocity is ignored
    if its `sequence` is not 0 and a higher one has come before.
    """
    yield from edit(self, DriveCharacters(ids, velocity, jump, sequence=sequence))


def move_character(
    self: SessionLink,
    feet: ArrayLike,
    displacement: ArrayLike,
    radius: ArrayLike | None = None,
    height: ArrayLike | None = None,
    max_step: ArrayLike | None = None,
    max_slope_deg: ArrayLike | None = None,
    *,
    mass: ArrayLike | None = None,
    dt: float | None = None,
    stop_at_unknown: ArrayLike = False,
    **targets: Unpack[BodyTargets],
) -> Plan[CharacterMove]:
    """Walks one upright capsule, or (N, 3) of them, against the scene and the bodies.

    `displacement` includes any fall or jump. The defaults are a radius of 0.3 m, a height of
    1.7 m, steps of 0.3 m, slopes of 45 degrees, and 70 kg pushing bodies for 1/60 s.
    """
    feet = arrays.to_numpy(feet, "feet")
    displacement = arrays.to_numpy(displacement, "displacement")
    request = pb.MoveCharactersRequest(
        session=self.name,
        dt=None if dt is None else arrays.number(dt, "dt"),
        request_id=_plans.request_id(None),
        form=PACKED,
    )
    write_build(
        request,
        feet,
        stop_at_unknown,
        radius=radius,
        height=height,
        max_step=max_step,
        max_slope_deg=max_slope_deg,
    )
    request.displacements.packed = pack_floats(displacement, 3, "displacement")
    if mass is not None:
        request.masses.packed = pack_floats(mass, 1, "mass")
    if targets:
        chosen: Any = {"include_bodies": True, **targets}
        request.MergeFromString(encode_targets(pb.MoveCharactersRequest, chosen, BodyTargets))
    reply = yield from self._call(pb.MoveCharactersResponse, request)
    return CharacterMove(reply, unbatched=feet.ndim == 1 and displacement.ndim == 1)


def _control_clock(self: SessionLink, action: pb.ClockAction, dt: float | None) -> Plan[Clock]:
    request = pb.ControlClockRequest(
        session=self.name,
        action=action,
        dt=None if dt is None else arrays.number(dt, "dt"),
        request_id=_plans.request_id(None),
    )
    reply = yield from self._call(pb.ControlClockResponse, request)
    return Clock(reply.running, reply.dt, reply.tick)


def run_clock(self: SessionLink, dt: float | None = None) -> Plan[Clock]:
    """Has the server step the session in real time. `step` is refused meanwhile."""
    return _control_clock(self, pb.CLOCK_ACTION_RUN, dt)


def pause_clock(self: SessionLink) -> Plan[Clock]:
    """Stops the server's clock."""
    return _control_clock(self, pb.CLOCK_ACTION_PAUSE, None)


def step_clock(self: SessionLink, dt: float | None = None) -> Plan[Clock]:
    """Stops the server's clock, then takes one of its ticks."""
    return _control_clock(self, pb.CLOCK_ACTION_STEP, dt)
