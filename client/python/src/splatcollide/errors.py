"""One exception for each gRPC status code."""

from __future__ import annotations

import inspect
import warnings
from typing import ClassVar

from grpc import StatusCode


class Error(Exception):
    """A failed call. It changed nothing, unless its reply was lost on the way."""

    code: ClassVar[StatusCode] = StatusCode.UNKNOWN

    @property
    def message(self) -> str:
        return str(self)


class Cancelled(Error):
    """The call was cancelled, or its client was closed."""

    code = StatusCode.CANCELLED


class Unknown(Error):
    """The failure has no better code."""


class InvalidArgument(Error, ValueError):
    """A value is wrong. The message names it."""

    code = StatusCode.INVALID_ARGUMENT


class DeadlineExceeded(Error):
    """No reply came within the client's timeout. The call may still have taken effect."""

    code = StatusCode.DEADLINE_EXCEEDED


class NotFound(Error):
    """There is no such session, body, joint or shape."""

    code = StatusCode.NOT_FOUND


class AlreadyExists(Error):
    """A session of that name exists."""

    code = StatusCode.ALREADY_EXISTS


class PermissionDenied(Error):
    """The token does not allow this call or this session."""

    code = StatusCode.PERMISSION_DENIED


class ResourceExhausted(Error):
    """The call is past one of the server's limits."""

    code = StatusCode.RESOURCE_EXHAUSTED


class FailedPrecondition(Error):
    """The session or server is not in a state that allows the call."""

    code = StatusCode.FAILED_PRECONDITION


class Aborted(Error):
    """The session was replaced during the call."""

    code = StatusCode.ABORTED


class OutOfRange(Error):
    """A value is past the valid range."""

    code = StatusCode.OUT_OF_RANGE


class Unimplemented(Error):
    """The server does not offer this call."""

    code = StatusCode.UNIMPLEMENTED


class Internal(Error):
    """A fault in the server or the transport."""

    code = StatusCode.INTERNAL


class Unavailable(Error):
    """The server could not be reached."""

    code = StatusCode.UNAVAILABLE


class DataLoss(Error):
    """Stored data is damaged."""

    code = StatusCode.DATA_LOSS


class Unauthenticated(Error):
    """The token is missing or wrong."""

    code = StatusCode.UNAUTHENTICATED


class SessionLost(NotFound):
    """The session that this handle opened is gone, with its frames, memory and bodies."""


class SessionWarning(UserWarning):
    """The client carried on with a session that was re-created, or that came back from a save."""


class SkippedTrianglesWarning(UserWarning):
    """`count` triangles of a `TriangleMesh` had no area. The mesh was made from the others."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count = count

    def __str__(self) -> str:
        return f"skipped {self.count:,} of the mesh's triangles for having no area"


def warn_of_skipped_triangles(count: int) -> None:
    if not count:
        return
    # A warning is shown once for each line that it is charged to, so find the caller's.
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(SkippedTrianglesWarning(count), stacklevel=level)


_BY_CODE = {error.code: error for error in Error.__subclasses__()}


def from_status(code: StatusCode, details: str | None) -> Error:
    return _BY_CODE.get(code, Unknown)(details or code.name)
