"""Streaming frames from a render loop that must never wait."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, NamedTuple

import grpc

from . import _forking
from ._arrays import ArrayLike
from ._channel import BlockingChannel, from_rpc_error
from ._plans import SessionLink, pauses
from .camera import Camera
from .errors import (
    Aborted,
    Cancelled,
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    Internal,
    SessionWarning,
    Unavailable,
)
from .frames import (
    MAX_SOURCES,
    SOURCE_LIFETIME,
    FrameOptions,
    FrameReport,
    encode_frame,
    read_report,
    sources_of,
)
from .v1 import frames_pb2 as pb

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Message(NamedTuple):
    """One frame, or one batch."""

    request: bytes
    sources: frozenset[str]


class _Connection:
    """One StreamFrames call."""

    def __init__(self) -> None:
        self.call: Any = None
        self.ended = False
        self.written = 0
        self.settled = 0
        self.dropped = 0
        self.newest = 0  # The number, within the whole stream, of the last frame written.
        self.progress_at = time.monotonic()


class FrameSender:
    """Holds each source's newest frame for a thread that sends it, and reconnects until closed."""

    def __init__(self, session: SessionLink, channel: BlockingChannel) -> None:
        self._session = session
        self._channel = channel
        self._instance_id = session._instance_id
        self._changed = threading.Condition(threading.Lock())
        # By number, oldest first. Kept after it is written, to be sent again on a new connection.
        self._newest: dict[int, _Message] = {}
        self._sent = 0
        self._written = 0
        self._settled = 0
        self._dropped = 0
        self._reconnects = 0
        self._sessions_lost = 0
        self._connection = _Connection()
        self._reply: pb.StreamFramesResponse | None = None
        self._outage: Error | None = None
        self._error: Error | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="splatcollide-stream", daemon=True)
        self._thread.start()

    def send(
        self,
        depth: ArrayLike,
        camera: Camera | Sequence[Camera],
        alpha: ArrayLike | None = None,
        **options: Unpack[FrameOptions],
    ) -> None:
        """Copies a frame and returns at once. Raises if an earlier frame ended the stream."""
        if _forking.inherited:
            raise _forking.refusal()
        request = encode_frame(self._session.name, depth, camera, alpha, options)
        frames = _Message(request, frozenset(sources_of(camera, options)))
        with self._changed:
            if self._error is not None:
                raise self._error
            if self._closed:
                raise FailedPrecondition("the stream is closed")
            self._sent += 1
            self._make_room_for(frames)
            self._newest[self._sent] = frames
            self._changed.notify_all()
            stalled = self._stalled_call()
        if stalled is not None:
            stalled.cancel()

    @property
    def report(self) -> FrameReport | None:
        """The newest frame that the server has acknowledged."""
        reply = self._reply
        return None if reply is None else read_report(reply)

    @property
    def frames_sent(self) -> int:
        return self._sent

    @property
    def frames_dropped(self) -> int:
        """The frames that a newer one of their source overtook, here or on the server."""
        return self._dropped

    @property
    def reconnects(self) -> int:
        return self._reconnects

    @property
    def sessions_lost(self) -> int:
        """How often the stream came back to find its session gone, and began it afresh."""
        return self._sessions_lost

    def _make_room_for(self, frames: _Message) -> None:
        """Drops what `frames` overtakes, and what a session would no longer keep beside it."""
        held = len(frames.sources)
        for number, older in reversed(list(self._newest.items())):
            overtaken = older.sources <= frames.sources
            held += 0 if overtaken else len(older.sources)
            expired = number <= min(self._settled, self._sent - SOURCE_LIFETIME)
            if overtaken or expired or held > MAX_SOURCES:
                del self._newest[number]
                self._dropped += number > self._written

    def _flush(self) -> FrameReport | None:
        if _forking.inherited:
            raise _forking.refusal()
        timeout = self._session._endpoint.timeout
        with self._changed:
            wanted = self._sent
            self._changed.wait_for(
                lambda: self._settled >= wanted or self._error is not None or self._closed, timeout
            )
            if self._error is not None:
                raise self._error
            if self._settled < wanted:
                if self._closed:
                    raise Cancelled("the stream was closed before its last frame took effect")
                raise self._outage or DeadlineExceeded(
                    f"the last frame did not take effect within {timeout} s"
                )
        return self.report

    def _close(self, wait: bool) -> None:
        if _forking.inherited:  # The stream is the parent's.
            return
        try:
            if wait and not self._closed:
                self._flush()
        finally:
            with self._changed:
                self._closed = True
                self._changed.notify_all()
                call, settled = self._connection.call, self._settled == self._sent
            if settled and call is not None:
                self._thread.join(1.0)  # The call ends in good order, so the server logs no fault.
            if call is not None:
                call.cancel()

    def _stalled_call(self) -> Any:
        """A connection can die without a sound. It then shows as frames that nobody answers."""
        connection, timeout = self._connection, self._session._endpoint.timeout
        waiting = connection.written > connection.settled and not connection.ended
        if waiting and timeout is not None and time.monotonic() - connection.progress_at > timeout:
            return connection.call
        return None

    def _run(self) -> None:
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._sent or self._closed)
            backoff = pauses()
            while not self._closed:
                try:
                    if self._connection.ended:
                        self._rejoin()
                    self._stream()
                except (Unavailable, Aborted, Cancelled, DeadlineExceeded) as error:
                    if self._channel.closed:
                        raise Cancelled("the client is closed") from None
                    self._outage = Unavailable(f"the last frame was not delivered: {error}")
                if self._connection.settled:
                    self._connection.settled = 0
                    backoff = pauses()
                with self._changed:
                    self._changed.wait_for(lambda: self._closed, next(backoff))
        except Exception as error:  # Whatever it is, the render loop must hear of it.
            with self._changed:
                self._error = error if isinstance(error, Error) else Internal(repr(error))
                self._changed.notify_all()

    def _rejoin(self) -> None:
        session = self._session
        info = self._channel.run(session._open(None, session._may_create)).info
        if info.instance_id != self._instance_id and not info.from_snapshot:
            self._channel.run(session._open(session._stated, session._may_create))
            self._sessions_lost += 1
            warnings.warn(
                f"session {session.name!r} lost its state; the stream has begun it afresh",
                SessionWarning,
                stacklevel=1,
            )
        self._instance_id = info.instance_id
        self._reconnects += 1

    def _stream(self) -> None:
        connection = self._connection = _Connection()
        try:
            rpc = self._channel.method(pb.StreamFramesResponse)[0]
            connection.call = rpc(self._frames(connection), metadata=self._session._routing)
            for reply in connection.call:
                self._acknowledge(connection, reply)
        except grpc.RpcError as error:
            raise from_rpc_error(error) from None
        finally:
            with self._changed:
                connection.ended = True
                self._changed.notify_all()

    def _frames(self, connection: _Connection) -> Iterator[bytes]:
        """gRPC asks for the next frame once it has written the last.

        All that wait are taken together, so that a busy source cannot starve another.
        """
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: connection.newest < self._sent or connection.ended or self._closed
                )
                if connection.ended or self._closed:
                    return
                if connection.written == connection.settled:
                    connection.progress_at = time.monotonic()
                waiting = [f.request for n, f in self._newest.items() if n > connection.newest]
                connection.written += len(waiting)
                connection.newest = self._written = self._sent
            yield from waiting

    def _acknowledge(self, connection: _Connection, reply: pb.StreamFramesResponse) -> None:
        with self._changed:
            self._reply, self._outage = reply, None
            self._dropped += reply.frames_dropped - connection.dropped
            connection.dropped = reply.frames_dropped
            connection.settled = reply.frames_settled
            connection.progress_at = time.monotonic()
            if connection.settled == connection.written:
                self._settled = connection.newest
                self._changed.notify_all()


class FrameStream(FrameSender):
    """Frames for one session; each source's newest wins. Leaving `with` waits for the last."""

    def flush(self) -> FrameReport | None:
        """Waits until the last frame sent is in effect, and raises any error of the stream."""
        return self._flush()

    def close(self) -> None:
        """Flushes, then ends the stream."""
        self._close(wait=True)

    def __enter__(self) -> FrameStream:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._close(wait=error is None)
