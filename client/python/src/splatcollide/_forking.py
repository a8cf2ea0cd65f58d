"""gRPC's threads and locks do not survive `os.fork`, so a forked process must not use it."""

from __future__ import annotations

import os

from .errors import FailedPrecondition

_open_channels: set[object] = set()  # Of tokens, as a channel that is dropped may stay open.
inherited = False  # Whether a channel was open when this process, or an ancestor, was forked.


def _after_fork() -> None:
    global inherited
    inherited = inherited or bool(_open_channels)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def refusal() -> FailedPrecondition:
    return FailedPrecondition(
        "this process was forked while a splatcollide client was open, and gRPC does not survive "
        'that. Start workers with multiprocessing.get_context("spawn"), and connect in each one'
    )


def opening() -> object:
    """Returns the token to pass to `closed`."""
    if inherited:
        raise refusal()
    token = object()
    _open_channels.add(token)
    return token


def closed(token: object) -> None:
    _open_channels.discard(token)
