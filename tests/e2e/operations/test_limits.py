"""Each limit at its edge and past it, and clients that press on the server, under a memory cap."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

import wire
from analytic import ORIGIN_CAMERA, intrinsics, wall
from harness import sc, wait_until
from wire import MIB

BALL = sc.Sphere(0.01)


@pytest.fixture
def capped(start_server):
    """Starts a server whose allocations fail beyond 2 GiB. Threads' stacks count in full."""
    launcher = ["prlimit", f"--data={2048 * MIB}", f"--stack={2 * MIB}"]
    servers = []

    def start(*flags):
        servers.append(start_server(*flags, launcher=launcher))
        return servers[-1]

    yield start
    for server in servers:
        assert server.stop() == 0, server.log


def row_of(count):
    return np.arange(count)[:, None] * [0.1, 0, 0]


def hull_of(count):
    return sc.Hull(np.random.default_rng(1).normal(size=(count, 3)))


def push_row(room, pixels):
    room.push_depth(np.ones((2, -(-pixels // 2)), np.float32), ORIGIN_CAMERA)


@pytest.mark.parametrize(
    ("limit", "use"),
    [
        ("max_frame_pixels", push_row),
        ("max_batch_rows", lambda room, n: room.query_points(row_of(n))),
        ("max_bodies", lambda room, n: room.add_bodies(BALL, row_of(n))),
        ("max_shapes", lambda room, n: room.register_shapes([BALL] * n)),
        ("max_hull_points", lambda room, n: room.register_shape(hull_of(n))),
    ],
)
def test_sizes(capped, limit, use):
    client = capped(f"--{limit}=40").connect()
    use(client.session("at the edge"), 40)
    with pytest.raises(sc.ResourceExhausted, match=limit):
        use(client.session("past it"), 41)


def test_work(capped):
    room = capped("--max_work_per_call=4000").connect().session("room")
    room.add_bodies(BALL, row_of(200))
    with pytest.raises(sc.ResourceExhausted, match="max_work_per_call"):
        room.step(1 / 240, 21)
    assert room.step(1 / 240, 20).tick == 20


def test_sessions(capped):
    client = capped("--max_sessions=3").connect()
    rooms = [client.session(name) for name in "abc"]
    with pytest.raises(sc.ResourceExhausted, match="max_sessions"):
        client.session("d")
    rooms[0].close()
    client.session("d")


@pytest.mark.parametrize("limit", ["max_streams", "max_calls_per_session", "max_calls"])
def test_calls_under_way_count_alike_on_both_ports(capped, limit):
    server = capped(f"--{limit}=3")
    room = server.connect().session("room")

    def first_message():
        with wire.subscribe(server.http, "Watch", {"session": "room"}) as updates:
            return next(updates)

    with room.watch(), room.watch():
        with wire.subscribe(server.http, "Watch", {"session": "room"}):
            assert limit in first_message()["end"]["error"]["message"]
            with pytest.raises(sc.ResourceExhausted, match=limit):
                room.watch()
            assert wire.fetch(server.http, "/readyz").status == 200
            with wire.channel(server.grpc) as channel:
                assert wire.call(channel, "/grpc.health.v1.Health/Check")[0] == grpc.StatusCode.OK
        wait_until(lambda: "end" not in first_message(), what="a place coming free")


@pytest.mark.parametrize("limit", ["max_session_bytes", "max_total_bytes"])
def test_memory(capped, limit):
    server = capped(f"--{limit}=16MiB")
    room = server.connect().session("room", memory=False)
    added = 0
    with pytest.raises(sc.ResourceExhausted, match=limit):
        while True:
            added += len(room.add_bodies(BALL, row_of(500)))
    assert room.describe().body_count == added
    assert 4 * MIB < wire.metrics(server)["splatcollide_memory_bytes"] <= 16 * MIB


def test_json_size(capped):
    server = capped("--max_json_bytes=1KiB")
    for size, status in [(1024, 200), (1025, 429)]:
        body = b"{}".ljust(size)
        assert wire.post(server.http, "ListSessions", body)[0] == status
        assert wire.post(server.http, "ListSessions", iter([body]))[0] == status


def test_large_requests_share_a_budget_that_small_ones_do_not_need(capped):
    server = capped("--max_buffered_bytes=4MiB")

    def status(size):
        return wire.post(server.http, "ListSessions", b"{}".ljust(size))[0]

    assert [status(4 * MIB), status(4 * MIB + 1), status(4 * MIB)] == [200, 429, 200]
    with contextlib.ExitStack() as stalled:

        def crowded_out():
            # Again each time, because the probe may be the one to crowd the upload out.
            upload = wire.QUERY_HEAD + b"content-length: 9999999\r\n\r\n" + b" " * 4 * MIB
            stalled.enter_context(wire.dial(server.http)).sendall(upload)
            return status(4 * MIB) == 429

        wait_until(crowded_out)
        assert status(MIB) == 200
    wait_until(lambda: status(4 * MIB) == 200)


def test_the_largest_frame_fits_with_default_flags(capped):
    room = capped().connect(timeout=300).session("room", memory=False)
    camera = sc.Camera.opencv(intrinsics(3000, 4096, 4096), np.eye(4))
    depth = np.full((4096, 4096), 5, np.float32)
    room.push_depth(depth, camera, alpha=np.ones_like(depth))
    assert room.query_points([0, 0, 4.995]).state[0] == sc.State.CONTACT
    with pytest.raises(sc.ResourceExhausted, match="max_frame_pixels"):
        room.push_depth(np.ones((4096, 4097), np.float16), camera)


def test_requests_that_would_swell_are_refused_first(capped):
    server = capped("--max_frame_pixels=1000000", "--max_batch_rows=100000")
    with wire.channel(server.grpc) as channel:
        too_large = wire.call(channel, "Query", bytes(64 * MIB))
        empty_batches = wire.call(channel, "Query", b"\x12\x00" * 4 * MIB)
        zipped = wire.call(channel, "Query", bytes(64 * MIB), compression=grpc.Compression.Gzip)
    assert too_large[0] == empty_batches[0] == zipped[0] == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert wire.memory_bytes(server, "VmHWM") < 160 * MIB


def test_a_flood_of_frames_and_readers_that_never_read(capped):
    server = capped()
    client = server.connect(timeout=120)
    calm, busy = client.session("calm"), client.session("busy", gravity=(0, 0, 0))
    calm.push_depth(wall(), ORIGIN_CAMERA)
    busy.add_bodies(BALL, row_of(2000), velocity=(0, 0.01, 0), can_sleep=False)

    # Each frame takes far longer to clean and fuse than to send.
    camera = {"intrinsics": intrinsics().ravel(), "world_to_camera": np.eye(4).ravel()}
    noise = np.random.default_rng(1).integers(100, 103, (480, 640), np.uint8)
    frame = {"width": 640, "height": 480, "camera": {"opencv": camera}, "median_filter": True}
    frame |= {"depth": {"type": "PIXEL_TYPE_UINT8", "packed": noise.tobytes()}, "scale": 0.05}
    flood = wire.message("StreamFramesRequest", session="busy", frame=frame).SerializeToString()
    watch = {"session": "busy", "max_rate_hz": 1000}
    frames, finished = 3000, threading.Event()

    def produce():
        yield from [flood] * frames
        finished.set()

    with contextlib.ExitStack() as stack:
        channel = stack.enter_context(wire.channel(server.grpc))
        unread = [
            channel.unary_stream(f"/{wire.SERVICE}/Watch")(
                wire.message("WatchRequest", **watch).SerializeToString()
            ),
            stack.enter_context(wire.subscribe(server.http, "Watch", watch)),
            channel.stream_stream(f"/{wire.SERVICE}/StreamFrames")(produce()),
        ]
        steps = 0
        while not finished.is_set() or steps < 300:
            assert not unread[2].done() or finished.is_set(), unread[2].details()
            busy.step(1 / 240)
            steps += 1
            assert calm.query_points([0, 0, 4.995]).state[0] == sc.State.CONTACT
        assert wire.metrics(server)["splatcollide_streams"] >= 2
        last = wire.message("StreamFramesResponse").FromString(list(unread[2])[-1])

    assert last.frames_settled == frames and last.frames_dropped > 0
    # Queues would have held 900 MB of frames.
    assert wire.memory_bytes(server, "VmHWM") < 256 * MIB


def test_many_large_requests_at_once_stay_within_the_budget(capped):
    server = capped("--max_buffered_bytes=64MiB")
    room = server.connect(timeout=120).session("room")
    body = json.dumps({"session": "room"}).encode().ljust(16 * MIB)
    with ThreadPoolExecutor(32) as pool:
        replies = [pool.submit(wire.post, server.http, "DescribeSession", body) for _ in range(32)]
        assert room.step().tick == 1
    assert {reply.result()[0] for reply in replies} <= {200, 429}
    assert wire.memory_bytes(server, "VmHWM") < 300 * MIB
