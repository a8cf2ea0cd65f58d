"""Following a session's bodies across lost connections."""

from __future__ import annotations

from typing import Any

from . import _arrays as arrays
from . import _forking
from ._mirror import Mirror
from ._plans import Plan, Read, SessionLink, Sleep, Subscribe, pauses
from ._session_calls import describe
from .errors import Aborted, Cancelled, NotFound, Unavailable
from .results import WatchUpdate
from .v1 import bodies_pb2 as pb


class WatchLink:
    def __init__(self, session: SessionLink, max_rate_hz: float | None, **flags: bool) -> None:
        self._session = session
        self._request = pb.WatchRequest(
            session=session.name,
            max_rate_hz=None if max_rate_hz is None else arrays.number(max_rate_hz, "max_rate_hz"),
            all_event_kinds=True,
            form=arrays.PACKED,
        )
        for name, value in flags.items():
            setattr(self._request, name, bool(value))
        self._read = Mirror(self._request).apply if self._request.changes_only else WatchUpdate
        self._call: Any = None
        self._first: WatchUpdate | None = None
        self._closed = False

    def close(self) -> None:
        """Ends the iteration."""
        self._closed = True
        if self._call is not None and not _forking.inherited:
            self._call.cancel()

    def _begin(self) -> Plan[None]:
        """Waits for the first update, so that no later event can be missed."""
        self._first = yield from self._next()

    def _next(self) -> Plan[WatchUpdate | None]:
        first, self._first = self._first, None
        if first is not None:
            return first
        backoff = pauses()
        while not self._closed:
            if self._call is None:
                yield from describe(self._session)  # Waits for the server, and reports a loss.
                self._call = yield Subscribe(
                    pb.WatchResponse, self._request, self._session._metadata
                )
            try:
                reply = yield Read(self._call)
                if reply is not None:
                    return self._read(reply)
            except (Unavailable, NotFound, Aborted):
                pass
            except Cancelled:
                if self._closed:
                    break
            self._call = None
            yield Sleep(next(backoff))
        return None
