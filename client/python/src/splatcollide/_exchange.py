"""Moves a session's small, frequent calls onto one Exchange stream, which spares their setup."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from ._plans import Send
from .errors import DeadlineExceeded, Unavailable, from_status
from .v1 import service_pb2 as pb

# A stream holds a thread on both sides, so only a steady run of calls earns one, and it soon ends.
_CALLS_BEFORE_OPENING = 30
_IDLE_SECONDS = 0.5
# Larger requests gain nothing, and could be held up by flow control, which no deadline watches.
_MAX_REQUEST_BYTES = 16 << 10

_FIELDS = {f.message_type.name: f.name for f in pb.ExchangeResponse.DESCRIPTOR.fields}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


class _Stream:
    def __init__(self, rpc: Any, step: Send) -> None:
        self.metadata = step.metadata
        self.used_at = time.monotonic()
        self.deadline: float | None = None  # Of the call under way.
        self.timed_out = False
        self.requests: queue.SimpleQueue[pb.ExchangeRequest | None] = queue.SimpleQueue()
        self.call = rpc(self._feed(), metadata=step.metadata)

    def _feed(self) -> Iterator[pb.ExchangeRequest]:
        """Runs on gRPC's thread, which between requests is free to watch the time."""
        while True:
            try:
                request = self.requests.get(timeout=_IDLE_SECONDS / 5)
            except queue.Empty:
                now, deadline = time.monotonic(), self.deadline
                if deadline is not None and now > deadline:
                    self.timed_out = True
                    self.call.cancel()
                    return
                # Callers leave a stream alone well before this.
                if deadline is None and now - self.used_at > 2 * _IDLE_SECONDS:
                    return
                continue
            if request is None:
                return
            yield request


class Exchange:
    """Carries one call at a time. Calls that overlap it go as ordinary RPCs."""

    def __init__(self, method: Callable[[Any], tuple[Any, bool, bool]]) -> None:
        self._method = method
        self._busy = threading.Lock()
        self._stream: _Stream | None = None
        self._run = 0
        self._called_at = 0.0

    def call(self, step: Send) -> Any:
        """The reply, or None if the caller should make an ordinary RPC."""
        field = _FIELDS.get(step.reply_type.__name__)
        if field is None or step.request.ByteSize() > _MAX_REQUEST_BYTES:
            return None
        if not self._busy.acquire(blocking=False):
            return None
        try:
            stream = self._usable_stream(step)
            return None if stream is None else self._round_trip(stream, field, step)
        except BaseException:
            self._drop()  # After an interrupt, its next reply would be this call's.
            raise
        finally:
            self._busy.release()

    def _usable_stream(self, step: Send) -> _Stream | None:
        now, stream = time.monotonic(), self._stream
        if now - self._called_at > _IDLE_SECONDS or (
            stream and (stream.metadata is not step.metadata or not stream.call.is_active())
        ):
            self._drop()
        self._called_at = now
        self._run += 1
        if self._stream is None and self._run > _CALLS_BEFORE_OPENING:
            self._stream = _Stream(self._method(pb.ExchangeResponse)[0], step)
        return self._stream

    def _round_trip(self, stream: _Stream, field: str, step: Send) -> Any:
        stream.deadline = self._called_at + (step.timeout or float("inf"))
        stream.requests.put(pb.ExchangeRequest(**{field: step.request}))
        try:
            reply = next(stream.call)
        except StopIteration:
            raise Unavailable("the server ended the stream") from None
        except grpc.RpcError as error:
            if stream.timed_out:
                raise DeadlineExceeded(f"no reply came within {step.timeout:g} s") from None
            if error.code() != grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise Unavailable(error.details()) from None
            self._drop()  # The server has no stream to spare, and has done nothing.
            return None
        stream.used_at = time.monotonic()
        stream.deadline = None
        if reply.HasField("error"):
            code = _CODES.get(reply.error.code, grpc.StatusCode.UNKNOWN)
            raise from_status(code, reply.error.message)
        return getattr(reply, field)

    def _drop(self) -> None:
        stream, self._stream, self._run = self._stream, None, 0
        if stream is not None:
            stream.requests.put(None)
            if stream.deadline is not None:
                stream.call.cancel()
