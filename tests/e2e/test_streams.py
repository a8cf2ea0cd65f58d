"""Frame streams, lost connections, lost sessions and asyncio."""

import asyncio
import contextlib
import queue
import re
import socket
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest

from analytic import ORIGIN_CAMERA, wall
from harness import sc, wait_until
from splatcollide.v1 import service_pb2 as pb


def distance_ahead(room):
    return room.raycast((0, 0, 0), (0, 0, 1)).distance[0]


def test_leaving_the_block_waits_for_the_last_frame(new_session):
    room = new_session(memory=False)
    depth = wall(0, np.float16)
    with room.stream() as stream:
        for number in range(1, 201):
            depth[:] = 2 + number / 100
            stream.send(depth, ORIGIN_CAMERA, producer_frame_id=number)
        depth[:] = 9  # `send` has copied.
    info = room.describe()
    assert distance_ahead(room) == pytest.approx(4, abs=0.003)
    assert info.producer_frame_id == stream.report.producer_frame_id == stream.frames_sent == 200
    assert stream.frames_dropped == 200 - info.frame_id
    with pytest.raises(sc.FailedPrecondition, match="closed"):
        stream.send(depth, ORIGIN_CAMERA)


def test_a_stream_with_no_frames_and_one_left_by_an_exception(room):
    with room.stream() as stream:
        assert stream.flush() is None
    with pytest.raises(KeyError), room.stream() as stream:
        stream.send(wall(), ORIGIN_CAMERA, encoding="gl")
        raise KeyError
    wait_until(lambda: "splatcollide-stream" not in [t.name for t in threading.enumerate()])


def test_a_bad_frame_is_raised_on_leaving_and_by_later_sends(room):
    with pytest.raises(sc.InvalidArgument, match="near"), room.stream() as stream:
        stream.send(wall(), ORIGIN_CAMERA, encoding="gl")
    with pytest.raises(sc.InvalidArgument, match="near"):
        stream.send(wall(), ORIGIN_CAMERA)


def test_closing_a_session_ends_its_streams(client, room):
    watch = room.watch()
    with pytest.raises(sc.NotFound), room.stream() as stream:
        stream.send(wall(), ORIGIN_CAMERA)
        stream.flush()
        client.session(room.name).close()
        stream.send(wall(), ORIGIN_CAMERA)
    with pytest.raises(sc.SessionLost):
        list(watch)


def test_a_query_never_sees_half_a_frame(new_session):
    room = new_session(memory=False)
    directions = [(x, y, 1) for x in (-0.5, 0.5) for y in (-0.4, 0.4)]

    def ask():
        h = room.raycast((0, 0, 0), directions)
        assert h.point[:, 2] == pytest.approx([h.producer_frame_id] * 4, abs=0.01)

    with room.stream() as stream, ThreadPoolExecutor(3) as pool:
        asked = []
        for z in [2, 3, 4] * 10:
            stream.send(wall(z, np.float16), ORIGIN_CAMERA, producer_frame_id=z)
            asked += [pool.submit(ask) for _ in range(6)]
            stream.flush()
        for answer in asked:
            answer.result()


class Relay:
    """A TCP relay to a server, which can swallow replies and cut its connections."""

    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []
        self.swallowing = False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink, replies):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not (replies and self.swallowing):
                    sink.sendall(data)

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for one in sockets:
            with contextlib.suppress(OSError), one:
                one.shutdown(socket.SHUT_RDWR)
        self.swallowing = False

    def close(self):
        self._sockets.append(self._listener)
        self.cut()


@pytest.fixture
def relay(server):
    with contextlib.closing(Relay(server.grpc)) as opened:
        yield opened


def test_a_call_whose_reply_is_lost_applies_once(relay, room):
    with sc.connect(relay.address) as client, ThreadPoolExecutor(1) as pool:
        remote = client.session(room.name)

        def with_lost_reply(call, took_effect):
            relay.swallowing = True
            pending = pool.submit(call)
            wait_until(took_effect)
            relay.cut()
            return pending.result()

        assert with_lost_reply(
            lambda: remote.add_body(sc.Sphere(1)), lambda: room.bodies().ids.size
        )
        assert with_lost_reply(remote.step, lambda: room.describe().tick).tick == 1
        assert (room.describe().body_count, room.describe().tick) == (1, 1)


def test_a_silent_server_meets_the_deadline_and_never_blocks_send(relay, room):
    with sc.connect(relay.address) as client:
        remote = client.session(room.name)
        stream = remote.stream()
        client.timeout, relay.swallowing = 0.3, True
        with pytest.raises(sc.DeadlineExceeded):
            remote.step()
        for number in range(1, 51):
            stream.send(wall(), ORIGIN_CAMERA, producer_frame_id=number)
        with pytest.raises((sc.DeadlineExceeded, sc.Unavailable), match="last frame"):
            stream.flush()
        client.timeout = 60
        relay.cut()
        stream.close()
        assert (room.describe().producer_frame_id, stream.sessions_lost) == (50, 0)


def test_exchange_answers_in_order_and_gives_its_stream_back(start_server):
    server = start_server("--max_streams=1")
    server.connect().session("a").push_depth(wall(), ORIGIN_CAMERA)

    def open_streams():
        with urllib.request.urlopen(f"http://{server.http}/metrics", timeout=60) as page:
            return float(re.search(rb"^splatcollide_streams (.*)", page.read(), re.MULTILINE)[1])

    with grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        exchange = channel.stream_stream(
            "/splatcollide.v1.CollisionService/Exchange",
            pb.ExchangeRequest.SerializeToString,
            pb.ExchangeResponse.FromString,
        )
        requests = queue.SimpleQueue()
        replies = exchange(iter(requests.get, None), timeout=60)

        def ask(**call):
            requests.put(pb.ExchangeRequest(**call))
            return next(replies)

        try:
            assert ask(step={"session": "a", "dt": 0.01}).step.tick == 1
            assert "dt" in ask(step={"dt": -1}).error.message
            assert ask(step={"dt": 0.01}).step.tick == 2
            ray = {"origins": {"values": [0, 0, 0]}, "directions": {"values": [0, 0, 1]}}
            assert ask(raycast=ray).raycast.hits.distances.values == [pytest.approx(5, abs=1e-3)]
            second = pb.ExchangeRequest(step={"session": "a", "dt": 0.01})
            with pytest.raises(grpc.RpcError, match="max_streams"):
                next(exchange(iter([second]), timeout=60))
            assert open_streams() == 1
        finally:
            requests.put(None)
        assert not list(replies)
    wait_until(lambda: not open_streams())


def test_no_server_and_a_closed_client(tmp_path):
    address = f"unix:{tmp_path}/absent"
    with sc.connect(address, timeout=0.5) as client, pytest.raises(sc.Unavailable, match=address):
        client.session("room")
    with pytest.raises(sc.Cancelled, match="closed"):
        client.list_sessions()


def test_a_restart_is_reported_and_the_stream_resumes(start_server):
    server = start_server()
    renderer = server.connect(reconnect_timeout=60).session("room", gravity=(1, 2, 3))
    renderer.configure(gravity=(0, 0, -5))
    player = server.connect(reconnect_timeout=60).session("room")
    player.add_body(sc.Sphere(1))
    with pytest.warns(sc.SessionWarning, match="lost its state"), renderer.stream() as stream:
        stream.send(wall(5), ORIGIN_CAMERA)
        stream.flush()
        server.kill()
        stream.send(wall(3), ORIGIN_CAMERA)
        server.start()
    assert stream.sessions_lost == 1
    with pytest.raises(sc.SessionLost, match="bodies are lost"):
        player.step()
    info = player.describe()
    assert (info.tick, info.body_count, info.settings.gravity) == (0, 0, (0, 0, -5))
    assert distance_ahead(player) == pytest.approx(3, abs=0.01)

    server.kill()
    server.start()
    with pytest.raises(sc.SessionLost, match="reopen"):
        renderer.step()
    assert renderer.reopen().settings.gravity == (0, 0, -5)
    assert renderer.step().tick == 1


def test_a_saved_session_carries_on_after_a_restart(start_server, tmp_path):
    server = start_server(f"--state_dir={tmp_path}")
    room = server.connect(reconnect_timeout=60).session("room")
    room.push_depth(wall(5), ORIGIN_CAMERA)
    ball = room.add_body(sc.Sphere(1))
    assert room.save() > 0
    with room.watch() as watch:
        next(watch)
        server.kill()
        server.start()
        with pytest.warns(sc.SessionWarning, match="saved copy"):
            assert next(watch).ids.tolist() == [ball]
    assert distance_ahead(room) == pytest.approx(5, abs=0.01)


def test_asyncio(server, new_name):
    async def play():
        async with sc.aio.connect(server.grpc) as client:
            room = await client.session(new_name(), gravity=(0, 0, 9.81), memory=False)
            await room.push_depth(wall(9), ORIGIN_CAMERA)
            async with room.stream() as stream:
                stream.send(wall(5), ORIGIN_CAMERA)
            answers = await asyncio.gather(*(room.query_points((0, 0, z)) for z in (4, 5, 6)))
            assert [answer.state[0] for answer in answers] == list(sc.State)[:3]
            with pytest.raises(sc.InvalidArgument, match="dt"):
                await room.step(0)

            async with room.watch() as watch:
                await watch.__anext__()
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(watch.__anext__(), 0.05)
                await room.add_body(sc.Sphere(0.1), (0, 0, 4.5))
                await room.step(1 / 60, 90)
                async for update in watch:
                    if update.tick == 90:
                        break
            assert update.positions[0, 2] == pytest.approx(4.9, abs=0.01)

            copy = await client.restore(new_name(), await room.snapshot())
            assert np.abs((await copy.export_mesh()).vertices[:, 2] - 5).max() < 0.01
            await copy.close()
            with pytest.raises(sc.SessionLost):
                await copy.describe()

    asyncio.run(play())


def test_asyncio_waits_for_a_restarting_server(start_server):
    server = start_server()

    async def play():
        async with sc.aio.connect(server.grpc, reconnect_timeout=60) as client:
            await client.session("room")
            server.kill()
            sessions, _ = await asyncio.gather(
                client.list_sessions(), asyncio.to_thread(server.start)
            )
            assert sessions == []

    asyncio.run(play())
