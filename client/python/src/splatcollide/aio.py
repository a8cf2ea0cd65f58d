"""The asyncio client: the blocking one's methods, awaited.

async with splatcollide.aio.connect("127.0.0.1:50051") as client:
    room = await client.session("room")
    result = await room.query_spheres(centers, 0.1)
"""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, Callable, TypeVar

from . import _body_calls, _joint_calls, _query_calls, _session_calls, slices
from ._channel import AsyncChannel, BlockingChannel, Tls
from ._plans import Endpoint, Plan, SessionLink
from ._watch import WatchLink
from .client import DEFAULT_ADDRESS
from .frames import FrameReport
from .info import SettingOptions
from .results import WatchUpdate
from .stream import FrameSender

if TYPE_CHECKING:
    from typing_extensions import Concatenate, ParamSpec, Unpack

    P = ParamSpec("P")

T = TypeVar("T")

__all__ = ["Client", "FrameStream", "Session", "Watch", "connect"]


def _awaited(
    plan: Callable[Concatenate[Any, P], Plan[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """A coroutine method with the plan's arguments and docstring."""

    @functools.wraps(plan)
    async def method(self: Client | Session, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._channel.run(plan(self, *args, **kwargs))

    return method


class FrameStream(FrameSender):
    """`send` is a plain call. A thread does the sending, so a busy event loop delays no frame."""

    async def flush(self) -> FrameReport | None:
        """Waits until the last frame sent is in effect, and raises any error of the stream."""
        return await asyncio.to_thread(self._flush)

    async def close(self) -> None:
        """Flushes, then ends the stream."""
        await asyncio.to_thread(self._close, True)

    async def __aenter__(self) -> FrameStream:
        return self

    async def __aexit__(self, kind: object, error: object, traceback: object) -> None:
        await asyncio.to_thread(self._close, error is None)


class Session(SessionLink):
    """As `splatcollide.Session`."""

    def __init__(self, client: Client, name: str) -> None:
        super().__init__(client, name)
        self._client = client
        self._frame_channel: BlockingChannel = client._frame_channel
        self._channel: AsyncChannel = client._channel

    reopen = _awaited(_session_calls.reopen)
    configure = _awaited(_session_calls.configure)
    describe = _awaited(_session_calls.describe)
    close = _awaited(_session_calls.close)
    save = _awaited(_session_calls.save)
    snapshot = _awaited(_session_calls.snapshot)
    push_depth = _awaited(_session_calls.push_depth)
    get_frame = _awaited(_session_calls.get_frame)
    clear_memory = _awaited(_session_calls.clear_memory)
    export_mesh = _awaited(_session_calls.export_mesh)
    surface_changes = _awaited(_session_calls.surface_changes)
    estimate_ground = _awaited(_session_calls.estimate_ground)
    find_standing_points = _awaited(_session_calls.find_standing_points)

    query = _awaited(_query_calls.query)
    query_points = _awaited(_query_calls.query_points)
    query_spheres = _awaited(_query_calls.query_spheres)
    query_boxes = _awaited(_query_calls.query_boxes)
    query_capsules = _awaited(_query_calls.query_capsules)
    query_shapes = _awaited(_query_calls.query_shapes)
    raycast = _awaited(_query_calls.raycast)
    sweep = _awaited(_query_calls.sweep)
    slice = _awaited(slices.slice_scene)
    collide = _awaited(_query_calls.collide)
    register_shape = _awaited(_query_calls.register_shape)
    register_shapes = _awaited(_query_calls.register_shapes)
    release_shapes = _awaited(_query_calls.release_shapes)

    add_body = _awaited(_body_calls.add_body)
    add_bodies = _awaited(_body_calls.add_bodies)
    update_bodies = _awaited(_body_calls.update_bodies)
    apply_impulse = _awaited(_body_calls.apply_impulse)
    apply_force = _awaited(_body_calls.apply_force)
    remove_bodies = _awaited(_body_calls.remove_bodies)
    edit = _awaited(_body_calls.edit)
    bodies = _awaited(_body_calls.bodies)
    contacts = _awaited(_body_calls.contacts)
    step = _awaited(_body_calls.step)
    simulate = _awaited(_body_calls.simulate)
    add_character = _awaited(_body_calls.add_character)
    add_characters = _awaited(_body_calls.add_characters)
    drive_characters = _awaited(_body_calls.drive_characters)
    move_character = _awaited(_body_calls.move_character)
    run_clock = _awaited(_body_calls.run_clock)
    pause_clock = _awaited(_body_calls.pause_clock)
    step_clock = _awaited(_body_calls.step_clock)

    add_joint = _awaited(_joint_calls.add_joint)
    add_joints = _awaited(_joint_calls.add_joints)
    update_joints = _awaited(_joint_calls.update_joints)
    remove_joints = _awaited(_joint_calls.remove_joints)
    joints = _awaited(_joint_calls.joints)

    async def fork(self, name: str, *, replace: bool = False) -> Session:
        """An independent copy of the session, which shares the memory of its surface.

        A session of that name stays unless `replace`.
        """
        copy = Session(self._client, name)
        await self._channel.run(_session_calls.fork(self, copy, replace))
        return copy

    def stream(self) -> FrameStream:
        """Use it with `async with`."""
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
        """Use it with `async with` and `async for`."""
        return Watch(
            self,
            max_rate_hz,
            include_shapes=include_shapes,
            include_contacts=include_contacts,
            include_properties=include_properties,
            include_joints=include_joints,
            changes_only=changes_only,
        )


class Watch(WatchLink):
    """An asynchronous iterator of `WatchUpdate`. `async with` starts and closes it."""

    _session: Session

    def __aiter__(self) -> Watch:
        return self

    async def __anext__(self) -> WatchUpdate:
        try:
            update = await self._session._channel.run(self._next())
        except asyncio.CancelledError:
            self._call = None  # Cancelling a read cancels its call, so the next read starts anew.
            if self._closed:
                raise StopAsyncIteration from None
            raise
        if update is None:
            raise StopAsyncIteration
        return update

    async def __aenter__(self) -> Watch:
        await self._session._channel.run(self._begin())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


class Client(Endpoint):
    """As `splatcollide.Client`. Make it in the event loop that will use it."""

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
        self._channel = AsyncChannel(address, tls)
        self._frame_channel = BlockingChannel(address, tls)

    list_sessions = _awaited(_session_calls.list_sessions)
    overlap_boxes = _awaited(_query_calls.overlap_boxes)
    collide = _awaited(_query_calls.collide)
    simulate = _awaited(_body_calls.simulate)

    async def session(
        self, name: str, *, create: bool = True, **settings: Unpack[SettingOptions]
    ) -> Session:
        """Creates or joins a session. The stated settings are applied, and the rest stay."""
        session = Session(self, name)
        await self._channel.run(_session_calls.join(session, create, settings))
        return session

    async def restore(self, name: str, snapshot: bytes, *, replace: bool = False) -> Session:
        """Makes a session from `Session.snapshot`. One of that name stays unless `replace`."""
        session = Session(self, name)
        await self._channel.run(_session_calls.restore(session, snapshot, replace))
        return session

    async def close(self) -> None:
        """Ends the connection. Sessions stay on the server."""
        await self._channel.close()
        self._frame_channel.close()

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


connect = Client
