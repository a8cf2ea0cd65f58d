"""Saves that survive SIGKILL, and the files of deploy/ against real servers."""

import contextlib
import json
import random
import subprocess
import sys
import threading
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wire
from analytic import ORIGIN_CAMERA, wall
from cluster import Cluster
from harness import ROOT, environment, sc

SMALL_WALL = wall()[:48, :64]


def test_every_acknowledged_save_survives_sigkill(start_server, tmp_path):
    server = start_server(f"--state_dir={tmp_path}")
    room = server.connect().session("room", gravity=(0, 0, 0))
    room.push_depth(wall(), ORIGIN_CAMERA)
    positions = np.arange(1500, dtype=np.float32).reshape(-1, 3)
    room.add_bodies(sc.Sphere(0.1), positions)
    room.save()
    pauses = random.Random(1)
    acknowledged = kills_during_a_save = 0

    while kills_during_a_save <= 50:
        with sc.connect(server.grpc, reconnect_timeout=0) as client:
            room = client.session("room", create=False)
            assert acknowledged <= room.describe().tick <= acknowledged + 1
            acknowledged = room.describe().tick
            assert np.array_equal(room.bodies().positions, positions)
            assert room.query_points([0, 0, 4.995]).state[0] == sc.State.CONTACT

            # Somewhere in the next few saves, however fast this machine is.
            began = time.monotonic()
            room.save()
            delay = pauses.uniform(0, 3) * max(time.monotonic() - began, 0.01)
            killer = threading.Timer(delay, server.process.kill)
            killer.start()
            with contextlib.suppress(sc.Unavailable):
                while True:
                    saving = False
                    tick = room.step(1 / 240).tick
                    saving = True
                    room.save()
                    acknowledged = tick
            kills_during_a_save += saving
        killer.join()
        server.process.wait()
        server.start()

    assert server.connect().session("room", create=False).describe().tick >= acknowledged
    assert "damaged" not in server.log


NAMES = [f"room {n}, \u00e4" for n in range(18)]
OUTAGE_SECONDS = 4  # Past the health check, which must have no say in where a session goes.


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as started:
        started.start()
        yield started


def describe_by_http(cluster, name):
    header = {"x-splatcollide-session": urllib.parse.quote(name, safe="")}
    header["content-type"] = "application/json"
    path = f"/{wire.SERVICE}/DescribeSession"
    return wire.fetch(cluster.http, path, "POST", json.dumps({"session": name}), header)


@pytest.mark.filterwarnings("ignore::splatcollide.SessionWarning")
def test_restarts_of_a_server_and_of_the_proxy_lose_nothing(cluster):
    with contextlib.ExitStack() as stack:
        client = stack.enter_context(sc.connect(cluster.grpc, timeout=300, reconnect_timeout=300))
        rooms = {name: client.session(name) for name in NAMES}
        streams = {name: stack.enter_context(room.stream()) for name, room in rooms.items()}

        def everyone_meets(frame_id):
            for stream in streams.values():
                stream.send(SMALL_WALL, ORIGIN_CAMERA, producer_frame_id=frame_id)
            for name, stream in streams.items():
                stream.flush()
                info = rooms[name].describe()
                assert (info.producer_frame_id, info.body_count) == (frame_id, 1)
                assert info.instance_id.encode() in describe_by_http(cluster, name).data
                assert stream.sessions_lost == 0
            return [cluster.held_by(pod) for pod in range(3)]

        for room in rooms.values():
            room.add_body(sc.Sphere(0.1), position=(0, 0, 1))
        held = everyone_meets(1)
        assert all(held) and sorted(name for some in held for name in some) == sorted(NAMES)
        away, staying = min(held[0]), min(held[1])

        @contextlib.contextmanager
        def step_that_waits(tick):
            """Steps the absent server's session, and brings that server back after the block."""
            step = stack.enter_context(ThreadPoolExecutor(1)).submit(rooms[away].step)
            stack.callback(lambda: step.done() or client.close())
            time.sleep(OUTAGE_SECONDS)
            assert describe_by_http(cluster, away).status == 503
            yield
            cluster.servers[0].start()
            cluster.absent.clear()
            assert step.result().tick == tick

        assert cluster.servers[0].stop() == 0
        cluster.absent.add(0)
        with step_that_waits(tick=1):
            assert rooms[staying].step().tick == 1
        assert everyone_meets(2) == held
        assert {name for name in NAMES if streams[name].reconnects} == held[0]

        assert cluster.servers[0].stop() == 0
        cluster.absent.add(0)
        cluster.restart_proxy()  # It now has no address for the server at all.
        # Reconnect first: a step cut off with the old proxy may have run, and raises SessionLost.
        client.list_sessions()
        with step_that_waits(tick=2):
            assert describe_by_http(cluster, staying).status == 503
        assert everyone_meets(3) == held

        cluster.restart_proxy()
        assert everyone_meets(4) == held


@pytest.mark.filterwarnings("ignore::splatcollide.SessionWarning")
def test_giving_a_server_up_moves_only_its_sessions(cluster):
    with contextlib.ExitStack() as stack:
        renderer = stack.enter_context(sc.connect(cluster.grpc, timeout=60))
        streams = {name: stack.enter_context(renderer.session(name).stream()) for name in NAMES}

        def everyone_meets(frame_id):
            for stream in streams.values():
                stream.send(SMALL_WALL, ORIGIN_CAMERA, producer_frame_id=frame_id)
            with sc.connect(cluster.grpc) as client:
                for name, stream in streams.items():
                    stream.flush()
                    info = client.session(name, create=False).describe()
                    assert info.producer_frame_id == frame_id
                    assert info.instance_id.encode() in describe_by_http(cluster, name).data

        everyone_meets(1)
        lost, *kept = (cluster.held_by(pod) for pod in range(3))
        # As the released proxy placed them; saved sessions are found only where they are.
        places = [sorted(map(NAMES.index, names)) for names in (lost, kept[0])]
        assert places == [[5, 9, 10], [0, 1, 6, 7, 11, 12, 13, 15]]
        cluster.servers[0].kill()
        cluster.absent.add(0)
        cluster.restart_proxy(given_up=0)
        everyone_meets(2)
        assert {name for name in NAMES if streams[name].sessions_lost} == lost
        assert cluster.held_by(1) >= kept[0] and cluster.held_by(2) >= kept[1]
        assert sorted([*cluster.held_by(1), *cluster.held_by(2)]) == sorted(NAMES)


def test_the_example_renderer(server, room):
    program = [sys.executable, ROOT / "deploy/renderer/renderer.py"]
    flags = [f"--grpc={server.grpc}", f"--session={room.name}", "--seconds=0.5"]
    subprocess.run([*program, *flags], env=environment(), check=True, timeout=120)
    hits = room.raycast([(0, 2, 0), (0, 2, 1.5)], (0, -1, 0), 5)
    assert hits.point[:, 1] == pytest.approx([0.8, 0], abs=0.02)
