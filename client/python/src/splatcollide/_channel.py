"""gRPC channels, and the two ways of taking a plan's steps on them."""

from __future__ import annotations

import asyncio
import contextlib
import os
import time
from pathlib import Path
from typing import Any, TypeVar, Union

import grpc

from . import _forking
from ._plans import SERVICE, Plan, Read, Send, Step, Subscribe
from .errors import Cancelled, Error, Unavailable, from_status

T = TypeVar("T")

# True trusts the system's authorities. A path or PEM bytes give the certificate to trust.
Tls = Union[bool, str, "os.PathLike[str]", bytes, grpc.ChannelCredentials, None]

_HEALTH_CHECK = "/grpc.health.v1.Health/Check"
_LOOPBACK = ("127.", "localhost:", "[::1]", "unix:")
# A connection that was dropped in silence fails within the sum of these.
_PING_INTERVAL_MS = 10_000
_PING_TIMEOUT_MS = 10_000


def _open_channel(api: Any, address: str, tls: Tls) -> Any:
    options = [
        ("grpc.max_send_message_length", -1),  # The server has the limits.
        ("grpc.max_receive_message_length", -1),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.keepalive_time_ms", _PING_INTERVAL_MS),
        ("grpc.keepalive_timeout_ms", _PING_TIMEOUT_MS),
        ("grpc.http2.ping_timeout_ms", _PING_TIMEOUT_MS),  # Later versions of gRPC wait this long.
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.use_local_subchannel_pool", 1),  # Do not inherit another client's backoff.
        ("grpc.enable_retries", 0),  # Plans retry, knowing what is safe.
        ("grpc.enable_channelz", 0),  # Nothing reads its counters.
        ("grpc.enable_http_proxy", int(not address.startswith(_LOOPBACK))),
    ]
    if tls is None or tls is False:
        return api.insecure_channel(address, options)
    if isinstance(tls, (str, os.PathLike)):
        tls = Path(tls).read_bytes()
    if tls is True or isinstance(tls, bytes):
        tls = grpc.ssl_channel_credentials(None if tls is True else tls)
    return api.secure_channel(address, tls, options)


def _serialize(request: Any) -> Any:
    return request if type(request) is bytes else request.SerializeToString()


def from_rpc_error(error: Any) -> Error:
    # gRPC's own answer to a call that reaches a server as it stops. Such a call never ran.
    if (error.code(), error.details()) == (grpc.StatusCode.CANCELLED, "CANCELLED"):
        return Unavailable("the server is shutting down")
    return from_status(error.code(), error.details())


class _Channel:
    def __init__(self, api: Any, address: str, tls: Tls) -> None:
        self._token = _forking.opening()
        try:
            self._channel = _open_channel(api, address, tls)
        except BaseException:
            _forking.closed(self._token)
            raise
        self._methods: dict[Any, tuple[Any, bool, bool]] = {}
        self.closed = False

    def __reduce__(self) -> str:
        raise TypeError(
            "a client or session cannot go to another process; pass the server's address and the "
            "session's name, and connect there"
        )

    def method(self, reply_type: Any) -> tuple[Any, bool, bool]:
        """The RPC that returns this type, and whether its requests and its replies are streams."""
        if self.closed:
            raise Cancelled("the client is closed")
        if reply_type not in self._methods:
            name = reply_type.__name__.removesuffix("Response")
            streams_in = name in ("Exchange", "RestoreSession", "StreamFrames")
            streams_out = name in (
                "Exchange",
                "ExportMesh",
                "GetSurfaceChanges",
                "SnapshotSession",
                "StreamFrames",
                "Watch",
            )
            kind = "_".join("stream" if s else "unary" for s in (streams_in, streams_out))
            rpc = getattr(self._channel, kind)(
                f"/{SERVICE.full_name}/{name}", _serialize, reply_type.FromString
            )
            self._methods[reply_type] = rpc, streams_in, streams_out
        return self._methods[reply_type]

    def _start(self, step: Send | Subscribe) -> tuple[Any, bool]:
        rpc, streams_in, streams_out = self.method(step.reply_type)
        request = iter(step.request) if streams_in else step.request
        timeout = step.timeout if isinstance(step, Send) else None
        return rpc(request, timeout=timeout, metadata=step.metadata), streams_out


class BlockingChannel(_Channel):
    def __init__(self, address: str, tls: Tls) -> None:
        super().__init__(grpc, address, tls)

    def run(self, plan: Plan[T]) -> T:
        if _forking.inherited:
            raise _forking.refusal()
        try:
            step = next(plan)
            while True:
                try:
                    outcome = self._take(step)
                except grpc.RpcError as error:
                    failure = from_rpc_error(error)
                else:
                    step = plan.send(outcome)
                    continue
                step = plan.throw(failure)
        except StopIteration as done:
            result: T = done.value
            return result

    def _take(self, step: Step) -> Any:
        if isinstance(step, Send):
            reply, streams_out = self._start(step)
            return list(reply) if streams_out else reply
        if isinstance(step, Subscribe):
            return self._start(step)[0]
        if isinstance(step, Read):
            return next(step.call, None)
        return self._pause(step.seconds)

    def _pause(self, seconds: float) -> None:
        """gRPC works on a reconnection only while a call waits for it, or else every 5 s."""
        end = time.monotonic() + seconds
        with contextlib.suppress(grpc.RpcError, ValueError):  # The latter if it is closed.
            self._channel.unary_unary(_HEALTH_CHECK)(b"", timeout=seconds, wait_for_ready=True)
        time.sleep(max(0, end - time.monotonic()))

    def close(self) -> None:
        self.closed = True
        if not _forking.inherited:  # There it is the parent's connection.
            self._channel.close()
            _forking.closed(self._token)


class AsyncChannel(_Channel):
    def __init__(self, address: str, tls: Tls) -> None:
        super().__init__(grpc.aio, address, tls)

    async def run(self, plan: Plan[T]) -> T:
        if _forking.inherited:
            raise _forking.refusal()
        try:
            step = next(plan)
            while True:
                try:
                    outcome = await self._take(step)
                except grpc.RpcError as error:
                    failure = from_rpc_error(error)
                else:
                    step = plan.send(outcome)
                    continue
                step = plan.throw(failure)
        except StopIteration as done:
            result: T = done.value
            return result

    async def _take(self, step: Step) -> Any:
        if isinstance(step, Send):
            call, streams_out = self._start(step)
            return [reply async for reply in call] if streams_out else await call
        if isinstance(step, Subscribe):
            return self._start(step)[0]
        if isinstance(step, Read):
            message = await step.call.read()
            return None if message is grpc.aio.EOF else message
        return await asyncio.sleep(step.seconds)

    async def close(self) -> None:
        self.closed = True
        if not _forking.inherited:
            await self._channel.close()
            _forking.closed(self._token)
