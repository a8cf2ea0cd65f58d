"""Saves that survive SIGKILL, and the files of deploy/ against real servers."""

import contextlib
import random
import socket
import subprocess
import sys
import threading
import time
import urllib.parse

import numpy as np
import pytest

import wire
from analytic import ORIGIN_CAMERA, wall
from harness import ROOT, environment, sc, wait_until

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


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextlib.contextmanager
def haproxy(servers, folder):
    """Runs deploy/haproxy.cfg with its addresses and capacity changed, and yields (gRPC, HTTP)."""
    grpc, http = free_address(), free_address()
    config = (ROOT / "deploy/haproxy.cfg").read_text()
    config = config.replace("bind :50051", f"bind {grpc}").replace("bind :8080", f"bind {http}")
    for index, server in enumerate(servers):
        host = f"splatcollide-{index}.servers.splatcollide.svc.cluster.local"
        config = config.replace(f"{host}:50051", server.grpc).replace(f"{host}:8080", server.http)
    # So that it starts where a process may open only 1,024 files.
    config = config.replace("maxconn 4096", "maxconn 256")
    assert "cluster.local" not in config
    (folder / "haproxy.cfg").write_text(config)
    path = environment()["PATH"] + ":/usr/sbin"
    with (folder / "haproxy.log").open("w") as log:
        command = ["haproxy", "-db", "-f", folder / "haproxy.cfg"]
        process = subprocess.Popen(command, env={"PATH": path}, stdout=log, stderr=log)

    def ready():
        assert process.poll() is None, (folder / "haproxy.log").read_text()
        with contextlib.suppress(OSError):
            return wire.fetch(http, "/readyz").status == 200

    try:
        wait_until(ready)
        yield grpc, http
    finally:
        process.kill()
        process.wait()


@pytest.mark.filterwarnings("ignore::splatcollide.SessionWarning")
def test_three_servers_behind_haproxy(start_server, tmp_path):
    servers = [start_server() for _ in range(3)]
    names = [f"room {n}, \u00e4" for n in range(18)]

    def held_by(server):
        return {
            info["name"] for info in wire.post(server.http, "ListSessions")[1].get("sessions", [])
        }

    with haproxy(servers, tmp_path) as (grpc, http), contextlib.ExitStack() as stack:
        renderer = stack.enter_context(sc.connect(grpc, timeout=60))
        streams = {name: stack.enter_context(renderer.session(name).stream()) for name in names}

        def everyone_meets(frame_id):
            for stream in streams.values():
                stream.send(SMALL_WALL, ORIGIN_CAMERA, producer_frame_id=frame_id)
            with sc.connect(grpc) as client:
                for name, stream in streams.items():
                    stream.flush()
                    info = client.session(name, create=False).describe()
                    header = {"x-splatcollide-session": urllib.parse.quote(name, safe="")}
                    _, reply = wire.post(http, "DescribeSession", {"session": name}, header)
                    assert info.producer_frame_id == frame_id
                    assert reply["info"]["instanceId"] == info.instance_id

        everyone_meets(1)
        held = [held_by(server) for server in servers]
        assert all(held) and sorted(name for some in held for name in some) == sorted(names)

        servers[0].kill()
        everyone_meets(2)
        assert {name for name in names if streams[name].reconnects} == held[0]
        assert {name for name in names if streams[name].sessions_lost} == held[0]

        servers[0].start()
        wait_until(lambda: "s0 is UP" in (tmp_path / "haproxy.log").read_text())
        everyone_meets(3)
        assert not held_by(servers[0])


def test_the_example_renderer(server, room):
    program = [sys.executable, ROOT / "deploy/renderer/renderer.py"]
    flags = [f"--grpc={server.grpc}", f"--session={room.name}", "--seconds=0.5"]
    subprocess.run([*program, *flags], env=environment(), check=True, timeout=120)
    hits = room.raycast([(0, 2, 0), (0, 2, 1.5)], (0, -1, 0), 5)
    assert hits.point[:, 1] == pytest.approx([0.8, 0], abs=0.02)
