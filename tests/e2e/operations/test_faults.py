"""Sessions and clients that press on memory, time and open files, against the real program."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import pytest

import wire
from analytic import ORIGIN_CAMERA, intrinsics, wall
from cluster import reserved_address
from harness import BIN_DIR, environment, sc, wait_until
from wire import MIB

SMALL = ["--max_session_bytes=32MiB", "--max_total_bytes=128MiB"]
CAPPED = ["prlimit", f"--data={1024 * MIB}", f"--stack={2 * MIB}"]
LUMP = sc.Compound([(sc.Box(0.1), (0, 0, 0))] * 256)


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_until_busy(server):
    start = cpu_seconds(server)
    wait_until(lambda: cpu_seconds(server) > start + 0.3, what="the server working")


def stack(*counts):
    return np.stack(np.meshgrid(*map(np.arange, counts)), -1).reshape(-1, 3) * 0.1 + 0.05


@pytest.mark.parametrize(("counts", "steps"), [((25, 20, 25), 0), ((12, 8, 12), 3)])
def test_a_stack_that_was_saved_comes_back(start_server, tmp_path, counts, steps):
    server = start_server(*SMALL, f"--state_dir={tmp_path}", launcher=CAPPED)
    room = server.connect().session("room", world_bounds=((0, 0, 0), (9, 9, 9)))
    room.add_bodies(sc.Box(0.05), stack(*counts))
    for _ in range(3):
        with contextlib.suppress(sc.ResourceExhausted):
            room.step()
    positions, snapshot = room.bodies().positions, room.snapshot()
    room.save()
    server.kill()
    server.start()
    client = server.connect()
    for room in client.session("room", create=False), client.restore("copy", snapshot):
        assert room.describe().tick == steps
        assert np.array_equal(room.bodies().positions, positions)
    assert wire.metrics(server)["splatcollide_load_failures_total"] == 0


def test_a_heap_stays_within_its_session(start_server):
    server = start_server(*SMALL, launcher=CAPPED)
    client = server.connect()
    heap, other = client.session("heap"), client.session("other")
    before = wire.memory_bytes(server)
    heap.add_bodies(sc.Sphere(0.1), np.zeros((10_000, 3)))
    with pytest.raises(sc.ResourceExhausted, match="max_session_bytes"):
        heap.step()
    assert wire.memory_bytes(server, "VmHWM") - before < 40 * MIB
    other.push_depth(wall(), ORIGIN_CAMERA)
    assert other.query_points([[0, 0, 4.995]] * 1000).state[0] == sc.State.CONTACT


def test_a_snapshot_of_too_many_bodies_is_refused_before_they_are_made(start_server, room):
    room.add_bodies(sc.Sphere(0.1), np.zeros((100_000, 3)))
    server = start_server("--max_session_bytes=8MiB", launcher=CAPPED)
    client = server.connect()
    client.list_sessions()
    before = wire.memory_bytes(server)
    with pytest.raises(sc.ResourceExhausted, match="max_session_bytes"):
        client.restore("room", room.snapshot())
    assert wire.memory_bytes(server, "VmHWM") - before < 10 * MIB


def test_a_step_ends_with_its_deadline_and_changes_nothing(start_server):
    server = start_server()
    room = server.connect().session("room", gravity=(0, 0, 10))
    room.push_depth(wall(), ORIGIN_CAMERA)
    room.add_bodies(sc.Box(15), np.tile((0, 0, -10), (50_000, 1)), mask=0)
    before = room.snapshot()
    with pytest.raises(sc.DeadlineExceeded):
        server.connect(timeout=0.5).session("room").step()
    assert room.snapshot() == before


def test_shutdown_saves_idle_sessions_while_a_step_runs(start_server, tmp_path):
    server = start_server(f"--state_dir={tmp_path}", "--drain_timeout=1h")
    server.connect().session("idle").add_body(sc.Sphere(0.1), position=(0, 0, 0))
    client = server.connect(timeout=None, reconnect_timeout=0)
    busy, ticking = client.session("busy"), client.session("ticking")
    for room in busy, ticking:
        room.add_bodies(LUMP, np.zeros((400, 3)))
    with ThreadPoolExecutor(1) as pool, contextlib.closing(client):
        step = pool.submit(busy.step)
        wait_until_busy(server)
        ticking.run_clock()
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: len(list(tmp_path.glob("*.snapshot"))) == 2, what="two saves")
        assert not step.done()
    assert server.process.wait(60) == 0
    assert len(list(tmp_path.glob("*.snapshot"))) == 3


def test_a_call_that_meets_a_stopping_server_is_retried():
    attempts = []

    def answer(request, context):
        attempts.append(request)
        if len(attempts) == 1:
            context.abort(grpc.StatusCode.CANCELLED, "CANCELLED")  # As gRPC itself does then.
        return b""

    methods = {"ListSessions": grpc.unary_unary_rpc_method_handler(answer)}
    handler = grpc.method_handlers_generic_handler(wire.SERVICE, methods)
    stand_in = grpc.server(ThreadPoolExecutor(1), [handler])
    port = stand_in.add_insecure_port("127.0.0.1:0")
    stand_in.start()
    try:
        with sc.connect(f"127.0.0.1:{port}") as client:
            assert client.list_sessions() == [] and len(attempts) == 2
    finally:
        stand_in.stop(0)


@pytest.mark.filterwarnings("ignore:.*recentre")
def test_a_georeferenced_scene_is_told_to_recentre(room):
    far = np.array([5e5, 0, 4.5e6])

    def warnings_at(position):
        world_to_camera = np.eye(4)
        world_to_camera[:3, 3] = -position
        return room.push_depth(wall(), sc.Camera.opencv(intrinsics(), world_to_camera)).warnings

    assert not warnings_at(far / 1000)
    assert any("recentre" in warning for warning in warnings_at(far))
    with pytest.raises(sc.InvalidArgument, match=r"position.*16384.*recentre"):
        room.add_body(sc.Sphere(0.1), position=far, velocity=(0.5, 0, 0))
    with pytest.raises(sc.InvalidArgument, match=r"feet.*recentre"):
        room.move_character(far, (0.02, 0, 0))


def test_memory_is_given_back(start_server):
    server = start_server()
    client = server.connect()
    camera = sc.Camera.opencv(intrinsics(), np.eye(4))
    before = wire.memory_bytes(server)
    rooms = []
    for index in range(24):
        rooms.append(client.session(f"large {index}"))
        rooms[-1].push_depth(wall(), camera)
        rooms[-1].add_bodies(sc.Sphere(0.01), stack(10, 10, 10))
        rooms[-1].step()
        client.session(f"small {index}")  # Stays, between the blocks that are freed.
    taken = wire.memory_bytes(server) - before
    assert taken > 100 * MIB
    for room in rooms:
        room.close()
    wait_until(lambda: wire.memory_bytes(server) - before < taken / 3, what="memory returning")


@pytest.mark.parametrize("lowered", ["at start", "while it runs"])
def test_idle_connections_leave_room_for_saves_and_newcomers(start_server, tmp_path, lowered):
    limit = ["prlimit", "--nofile=256:256"]
    server = start_server(f"--state_dir={tmp_path}", launcher=limit * (lowered == "at start"))
    if lowered != "at start":
        subprocess.run([*limit, f"--pid={server.process.pid}"], check=True)
    room = server.connect().session("room")
    with contextlib.ExitStack() as idle:
        connections = [idle.enter_context(wire.dial(server.grpc)) for _ in range(300)]
        assert connections[-1].recv(1) == b""
        room.save()
        assert lowered != "at start" or wire.fetch(server.http, "/readyz").status == 200
    assert server.connect().session("room", create=False).describe().saved


@pytest.mark.parametrize("launcher", [[], ["prlimit", "--nofile=256:256"]])
def test_the_limit_on_grpc_connections(start_server, launcher):
    server = start_server("--max_grpc_connections=2", launcher=launcher)
    first = server.connect()
    first.list_sessions()
    server.connect().list_sessions()
    refused = server.connect(reconnect_timeout=0)
    with pytest.raises(sc.Unavailable):
        refused.list_sessions()
    refused.close()  # Or its retries would take the place that comes free.
    first.close()
    server.connect().list_sessions()


def test_ready_means_that_grpc_listens():
    def ready():
        with contextlib.suppress(OSError):
            return wire.fetch(http, "/readyz").status == 200

    for _ in range(5):
        with reserved_address() as rpc, reserved_address() as http:
            command = [BIN_DIR / "splatcollide-server", f"--grpc={rpc}", f"--http={http}"]
            process = subprocess.Popen(command, env=environment(), stderr=subprocess.DEVNULL)
            try:
                while not ready():
                    assert process.poll() is None
                wire.dial(rpc).close()
            finally:
                process.kill()
                process.wait()


def test_a_client_may_ping_with_no_call_open(server):
    """By default gRPC hangs up at the third such ping in two hours."""
    settings, ping, go_away, ack = 4, 6, 7, 1

    def frame(kind, flags=0, payload=b""):
        return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, 0) + payload

    def await_frame(wanted):
        while True:
            header = connection.recv(9, socket.MSG_WAITALL)
            if size := int.from_bytes(header[:3]):
                connection.recv(size, socket.MSG_WAITALL)
            assert header[3] != go_away
            if tuple(header[3:5]) == wanted:
                return

    with wire.dial(server.grpc) as connection:
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(settings))
        await_frame((settings, 0))
        connection.sendall(frame(settings, ack))
        for _ in range(5):
            connection.sendall(frame(ping, 0, bytes(8)))
            await_frame((ping, ack))
            time.sleep(1.1)
