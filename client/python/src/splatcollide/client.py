"""The blocking client. Its objects may be shared between threads."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from . import _body_calls, _joint_calls, _query_calls, _session_calls, slices
from ._channel import BlockingChannel, Tls
from ._plans import Endpoint, Plan, SessionLink
from ._watch import WatchLink
from .info import SettingOptions
from .results import WatchUpdate
from .stream import FrameStream

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec, Unpack

    P = ParamSpec("P")

T = TypeVar("T")

DEFAULT_ADDRESS = "127.0.0.1:50051"


def _blocking(plan: Callable[Concatenate[Any, P], Plan[T]]) -> Callable[Concatenate[Any, P], T]:
    """A method with the plan's arguments and docstring, which runs it and returns its result."""

    @functools.wraps(plan)
    def method(self: Client | Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._channel.run(plan(self, *args, **kwargs))

    return method


class Session(SessionLink):
    """A handle on one session of a server. Get it from `Client.session`."""

    def __init__(self, client: Client, name: str) -> None:
        super().__init__(client, name)
        self._client = client
        self._channel: BlockingChannel = client._channel
        self._frame_channel: BlockingChannel = client._frame_channel

    reopen = _blocking(_session_calls.reopen)
    configure = _blocking(_session_calls.configure)
    describe = _blocking(_session_calls.describe)
    close = _blocking(_session_calls.close)
    save = _blocking(_session_calls.save)
    snapshot = _blocking(_session_calls.snapshot)
    push_depth = _blocking(_session_calls.push_depth)
    get_frame = _blocking(_session_calls.get_frame)
    clear_memory = _blocking(_session_calls.clear_memory)
    export_mesh = _blocking(_session_calls.export_mesh)
    surface_changes = _blocking(_session_calls.surface_changes)
    estimate_ground = _blocking(_session_calls.estimate_ground)
    find_standing_points = _blocking(_session_calls.find_standing_points)

    query = _blocking(_query_calls.query)
    query_points = _blocking(_query_calls.query_points)
    query_spheres = _blocking(_query_calls.query_spheres)
    query_boxes = _blocking(_query_calls.query_boxes)
    query_capsules = _blocking(_query_calls.query_capsules)
    query_shapes = _blocking(_query_calls.query_shapes)
    raycast = _blocking(_query_calls.raycast)
    sweep = _blocking(_query_calls.sweep)
    slice = _blocking(slices.slice_scene)
    collide = _blocking(_query_calls.collide)
    register_shape = _blocking(_query_calls.register_shape)
    register_shapes = _blocking(_query_calls.register_shapes)
    release_shapes = _blocking(_query_calls.release_shapes)

    add_body = _blocking(_body_calls.add_body)
    add_bodies = _blocking(_body_calls.add_bodies)
    update_bodies = _blocking(_body_calls.update_bodies)
    apply_impulse = _blocking(_body_calls.apply_impulse)
    apply_force = _blocking(_body_calls.apply_force)
    remove_bodies = _blocking(_body_calls.remove_bodies)
    edit = _blocking(_body_calls.edit)
    bodies = _blocking(_body_calls.bodies)
    contacts = _blocking(_body_calls.contacts)
    step = _blocking(_body_calls.step)
    simulate = _blocking(_body_calls.simulate)
    add_character = _blocking(_body_calls.add_character)
    add_characters = _blocking(_body_calls.add_characters)
    drive_characters = _blocking(_body_calls.drive_characters)
    move_character = _blocking(_body_calls.move_character)
    run_clock = _blocking(_body_calls.run_clock)
    pause_clock = _blocking(_body_calls.pause_clock)
    step_clock = _blocking(_body_calls.step_clock)

    add_joint = _blocking(_joint_calls.add_joint)
    add_joints = _blocking(_joint_calls.add_joints)
    update_joints = _blocking(_joint_calls.update_joints)
    remove_joints = _blocking(_joint_calls.remove_joints)
    joints = _blocking(_joint_calls.joints)

    def fork(self, name: str, *, replace: bool = False) -> Session:
        """An independent copy of the session, which shares the memory of its surface.

        A session of that name stays unless `replace`.
        """
        copy = Session(self._client, name)
        self._channel.run(_session_calls.fork(self, copy, replace))
        return copy

    def stream(self) -> FrameStream:
        """A stream for a render loop: `send` takes what `push_depth` takes, and never waits."""
        return FrameStream(self, self._frame_channel)

    def watch(
        self,
        max_rate_hz: float | None = None,
        *,
        include_shapes: bool = False,
        include_contacts: bool = False,
        include_properties: bool = False,
        include_joints: bool = False,
        changes_only: bool = False,
    ) -> Watch:
        """Yields the world now, and then after steps, edits and changes of the clock.

        With `changes_only` the server sends only what changed, and each update is still whole.
        """
        watch = Watch(
            self,
            max_rate_hz,
            include_shapes=include_shapes,
            include_contacts=include_contacts,
            include_properties=include_properties,
            include_joints=include_joints,
            changes_only=changes_only,
        )
        self._channel.run(watch._begin())
        return watch


class Watch(WatchLink):
    """An iterator of `WatchUpdate`, and a context manager that closes it."""

    _session: Session

    def __iter__(self) -> Watch:
        return self

    def __next__(self) -> WatchUpdate:
        update = self._session._channel.run(self._next())
        if update is None:
            raise StopIteration
        return update

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Client(Endpoint):
    """A connection to a server, made at the first call. `connect` is another name for it.

    Args:
        address: `host:port` or `unix:path`.
        token: The bearer token, if the server wants one.
        tls: True to trust the system's authorities, or the certificate to trust as a path or
            PEM bytes, or `grpc.ChannelCredentials`.
        timeout: The deadline of each call with its retries, in seconds; None for none.
        reconnect_timeout: How long a call waits for a server that is away, in seconds.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls = None,
        timeout: float | None = 30.0,
        reconnect_timeout: float = 10.0,
    ) -> None:
        super().__init__(address, token, timeout, reconnect_timeout)
        self._channel = BlockingChannel(address, tls)
        # Frames get a connection of their own, so that no query waits behind one.
        self._frame_channel = BlockingChannel(address, tls)

    list_sessions = _blocking(_session_calls.list_sessions)
    overlap_boxes = _blocking(_query_calls.overlap_boxes)
    collide = _blocking(_query_calls.collide)
    simulate = _blocking(_body_calls.simulate)

    def session(
        self, name: str, *, create: bool = True, **settings: Unpack[SettingOptions]
    ) -> Session:
        """Creates or joins a session. The stated settings are applied, and the rest stay."""
        session = Session(self, name)
        self._channel.run(_session_calls.join(session, create, settings))
        return session

    def restore(self, name: str, snapshot: bytes, *, replace: bool = False) -> Session:
        """Makes a session from `Session.snapshot`. One of that name stays unless `replace`."""
        session = Session(self, name)
        self._channel.run(_session_calls.restore(session, snapshot, replace))
        return session

    def close(self) -> None:
        """Ends the connection. Sessions stay on the server."""
        self._channel.close()
        self._frame_channel.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


connect = Client
