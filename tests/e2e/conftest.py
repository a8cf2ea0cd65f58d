"""Fixtures: one shared server for most tests, and servers of their own for the rest."""

import contextlib
import uuid

import pytest

from analytic import scan_noisily
from harness import Server, sc


@pytest.fixture(scope="session")
def server():
    """Has default flags. Tests keep apart by the names of their sessions."""
    with Server() as shared:
        yield shared
        assert shared.stop() == 0, shared.log


@pytest.fixture(scope="session")
def client(server):
    return server.connect(timeout=120, reconnect_timeout=0)  # If it crashes, fail fast.


@pytest.fixture
def start_server():
    """Starts a server with the given flags, which is stopped after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Server(*flags, **options))


@pytest.fixture
def new_name(client):
    """Makes unused session names. Their sessions on the shared server are closed after the test."""
    names = []

    def make():
        names.append(f"test-{uuid.uuid4().hex[:12]}")
        return names[-1]

    yield make
    for name in names:
        with contextlib.suppress(sc.NotFound):
            client.session(name, create=False).close()


@pytest.fixture
def new_session(client, new_name):
    """Opens a fresh session on the shared server, with the given settings."""
    return lambda **settings: client.session(new_name(), **settings)


@pytest.fixture
def room(new_session):
    return new_session()


@pytest.fixture
def space(new_session):
    return new_session(gravity=(0, 0, 0))


@pytest.fixture(params=["plane", "scan"])
def ground(request, room):
    """A session with a floor at y = 0: a plane that every world meets, or a noisy scan."""
    if request.param == "scan":
        return scan_noisily(room)
    room.add_body(sc.Plane((0, 1, 0)), kind="static", world=-1)
    return room


@pytest.fixture(params=[True, False], ids=["memory", "latest-frame"])
def memory(request):
    return request.param
