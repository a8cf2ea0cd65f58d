"""What to send, when to retry and how to notice a lost session, with no I/O.

Every call of the API is written once, as a *plan*: a generator that yields steps and is sent
their outcomes. The blocking and asyncio clients differ only in how they take a step.
"""

from __future__ import annotations

import itertools
import os
import random
import time
import warnings
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple, TypeVar, Union
from urllib.parse import quote

from ._arrays import text
from .errors import (
    Aborted,
    Error,
    InvalidArgument,
    NotFound,
    SessionLost,
    SessionWarning,
    Unavailable,
)
from .v1 import service_pb2
from .v1 import sessions_pb2 as pb

T = TypeVar("T")
Metadata = tuple[tuple[str, str], ...]

SERVICE = service_pb2.DESCRIPTOR.services_by_name["CollisionService"]

_MAX_NAME_BYTES = 128
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 1.0


class Send(NamedTuple):
    """Makes the RPC that returns `reply_type`. The outcome is its reply, or a list of them."""

    reply_type: Any
    request: Any
    metadata: Metadata
    timeout: float | None


class Subscribe(NamedTuple):
    """Starts a server stream with no deadline. The outcome is the call."""

    reply_type: Any
    request: Any
    metadata: Metadata


class Read(NamedTuple):
    """The outcome is the call's next message, or None at its end."""

    call: Any


class Sleep(NamedTuple):
    seconds: float


Step = Union[Send, Subscribe, Read, Sleep]
Plan = Generator[Step, Any, T]


def pauses() -> Iterator[float]:
    """Exponential backoff, with jitter so that many clients do not return at once."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        yield pause * random.SystemRandom().uniform(0.5, 1)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _may_have_run(failure: Error) -> bool:
    """UNAVAILABLE tells a call that never began from one that was cut off only by its text."""
    return not any(words in str(failure) for words in ("failed to connect", "shutting down"))


def _changes_state(reply_type: Any) -> bool:
    method = SERVICE.methods_by_name[reply_type.__name__.removesuffix("Response")]
    return "request_id" in method.input_type.fields_by_name


def _fresh_request_ids() -> None:
    """Counts from a random start, as asking the system for each id would slow every step."""
    global _request_ids
    _request_ids = map(hex, itertools.count(int.from_bytes(os.urandom(12), "big")))


_request_ids: Iterator[str]
_fresh_request_ids()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_fresh_request_ids)


def request_id(given: str | None) -> str:
    return next(_request_ids) if given is None else text(given, "request_id", "step-17")


class Endpoint:
    """A server, and how long to wait for it."""

    def __init__(
        self, address: str, token: str | None, timeout: float | None, reconnect_timeout: float
    ) -> None:
        if timeout is not None and not timeout > 0:
            raise InvalidArgument(f"timeout is {timeout}; expected seconds above 0, or None")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidArgument("token has a character that is not printable ASCII")
        self.address = address
        self.timeout = None if timeout == float("inf") else timeout
        self.reconnect_timeout = reconnect_timeout
        self._metadata: Metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def _call(self, reply_type: type[T], request: Any) -> Plan[T]:
        reply: T = yield from self._retried(reply_type, request, self._metadata, [])
        return reply

    def _retried(
        self, reply_type: Any, request: Any, metadata: Metadata, failures: list[Error]
    ) -> Plan[Any]:
        """For requests that are safe to repeat. All attempts share the one deadline."""
        start = time.monotonic()
        try:
            return (yield Send(reply_type, request, metadata, self.timeout))
        except Unavailable as error:
            failures.append(error)
        deadline = start + (self.timeout or float("inf"))
        give_up = min(deadline, time.monotonic() + self.reconnect_timeout)
        for pause in pauses():
            if time.monotonic() + pause + _FIRST_PAUSE_SECONDS >= give_up:
                break
            yield Sleep(pause)
            left = None if self.timeout is None else deadline - time.monotonic()
            try:
                return (yield Send(reply_type, request, metadata, left))
            except Unavailable as error:
                failures.append(error)
        raise Unavailable(f"cannot reach a splatcollide server at {self.address}: {failures[-1]}")


class SessionLink:
    """A session's name, and the instance of it that this handle knows."""

    def __init__(self, endpoint: Endpoint, name: str) -> None:
        try:
            size = len(name.encode())
        except (AttributeError, UnicodeError):
            size = 0
        if not 0 < size <= _MAX_NAME_BYTES:
            raise InvalidArgument(
                f"session name is {name!r:.160}; expected 1 to {_MAX_NAME_BYTES} bytes of UTF-8"
            )
        self.name = name
        self._endpoint = endpoint
        self._routing = (*endpoint._metadata, ("x-splatcollide-session", quote(name, safe="")))
        self._metadata = self._routing
        self._instance_id = ""
        self._loss_reported = False
        self._may_create = True
        self._stated = pb.Settings()  # Applied again if this handle has to re-create the session.

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} at {self._endpoint.address}>"

    def _adopt(self, info: pb.SessionInfo) -> None:
        """From now on the server refuses this handle's calls to any other instance."""
        self._instance_id = info.instance_id
        self._metadata = (*self._routing, ("x-splatcollide-instance", info.instance_id))
        self._loss_reported = False

    def _remember(self, settings: pb.Settings) -> None:
        for field, _ in settings.ListFields():
            self._stated.ClearField(field.name)  # Merging would keep a vector's old components.
        self._stated.MergeFrom(settings)

    def _open(self, settings: pb.Settings | None, create: bool) -> Plan[pb.OpenSessionResponse]:
        request = pb.OpenSessionRequest(session=self.name, settings=settings, create=create)
        reply: pb.OpenSessionResponse = yield from self._endpoint._retried(
            pb.OpenSessionResponse, request, self._routing, []
        )
        return reply

    def _call(self, reply_type: type[T], request: Any) -> Plan[T]:
        """For a request that is safe to repeat, by its nature or by its request id."""
        failures: list[Error] = []
        retried, instance_id = self._endpoint._retried, self._instance_id
        try:
            reply: T = yield from retried(reply_type, request, self._metadata, failures)
            return reply
        except (NotFound, Aborted) as error:
            yield from self._rejoin(error, instance_id)
        if _changes_state(reply_type) and any(map(_may_have_run, failures)):
            # A saved session does not keep its request ids, so a repeat might apply twice.
            raise SessionLost(
                f"session {self.name!r} came back from a saved copy during this call, which "
                "it may or may not include; look at its bodies before repeating the call"
            )
        reply = yield from retried(reply_type, request, self._metadata, failures)
        return reply

    def _call_streaming(self, reply_type: type[T], request: Any) -> Plan[list[T]]:
        replies: Any = yield from self._call(reply_type, request)
        return list(replies)

    def _call_once(self, reply_type: type[T], request: Any) -> Plan[T]:
        """For a request that must not be repeated: waits for the server, then tries it once."""
        try:
            probe = pb.DescribeSessionRequest(session=self.name)
            yield from self._endpoint._retried(pb.DescribeSessionResponse, probe, self._routing, [])
        except Unavailable:
            raise
        except Error:
            pass  # Any answer shows that the server is there.
        reply: T = yield Send(reply_type, request, self._routing, self._endpoint.timeout)
        return reply

    def _rejoin(self, error: Error, instance_id: str) -> Plan[None]:
        """After a call to `instance_id` failed: returns if another instance can stand in for it."""
        try:
            info = (yield from self._open(None, create=False)).info
        except NotFound:
            self._loss_reported = True
            raise SessionLost(
                f"session {self.name!r} is gone, and its state is lost: it was closed or expired, "
                "or the server restarted without a saved copy. reopen() starts it afresh"
            ) from None
        if info.instance_id == instance_id:
            raise error
        reported = self._loss_reported
        self._adopt(info)
        if reported:
            return
        if not info.from_snapshot:
            raise SessionLost(
                f"session {self.name!r} was created anew, and its earlier frames, memory, shapes "
                "and bodies are lost. Further calls use the new session"
            ) from None
        warnings.warn(
            f"session {self.name!r} came back from a saved copy; any later changes are lost",
            SessionWarning,
            stacklevel=2,
        )
