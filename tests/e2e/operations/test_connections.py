"""What an HTTP connection costs the server and how it ends, with and without TLS."""

import contextlib
import http.client
import json
import os
import resource
import socket
import ssl

import pytest

import wire
from harness import certificate, sc, wait_until
from wire import MIB, QUERY_HEAD

HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"
HEARTBEAT = {"x-splatcollide-heartbeat-ms": "100"}
SPARE_THREADS = 16


@pytest.fixture(params=["plain", "tls"])
def start(request, start_server, tmp_path):
    """Starts a server. Its `tls` is what a client trusts it by, and `dial` connects to it."""
    with contextlib.ExitStack() as connections:

        def start(*flags):
            tls = None
            if request.param == "tls":
                cert, key = certificate(tmp_path, "server")
                flags += (f"--tls_cert={cert}", f"--tls_key={key}")
                tls = ssl.create_default_context(cafile=cert)
            server = start_server(*flags)

            def dial():
                connection = wire.dial(server.http)
                if tls:
                    connection = tls.wrap_socket(connection, server_hostname="localhost")
                return connections.enter_context(connection)

            server.tls, server.dial = tls, dial
            return server

        yield start


def count(server, what):
    """The process's threads (`task`) or open files (`fd`)."""
    return len(os.listdir(f"/proc/{server.process.pid}/{what}"))


def read_to_end(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def test_idle_connections_hold_no_thread(start):
    server = start()
    before = count(server, "task")
    connections = [server.dial() for _ in range(80)]
    for used, halfway in zip(connections[::4], connections[1::4], strict=True):
        used.sendall(HEALTH)
        assert used.recv(999).endswith(b"ok\n")
        halfway.sendall(HEALTH[:9])
    wait_until(lambda: count(server, "task") <= before + SPARE_THREADS, what="threads ending")

    for index, connection in enumerate(connections):
        connection.sendall(HEALTH[9:] if index % 4 == 1 else HEALTH)
        assert connection.recv(999).endswith(b"ok\n")
    assert server.stop() == 0


def test_requests_sent_together_are_answered_in_order(start):
    connection = start().dial()
    query = QUERY_HEAD + b'content-length: 16\r\n\r\n{"session": "a"}'
    connection.sendall((HEALTH + query) * 20 + b"GET /readyz HTTP/1.0\r\n\r\n")
    statuses = [int(reply[:3]) for reply in read_to_end(connection).split(b"HTTP/1.1 ")[1:]]
    assert statuses == [200, 404] * 20 + [200]


def test_a_refusal_arrives_though_its_request_is_still_being_sent(start):
    connection = start("--max_json_bytes=1KiB").dial()
    connection.sendall(QUERY_HEAD + b"content-length: %d\r\n\r\n" % (8 * MIB) + b" " * 8 * MIB)
    assert b"max_json_bytes" in read_to_end(connection)


def test_a_client_that_stalls_at_any_point_is_dropped(start, tmp_path):
    with (tmp_path / "large.ply").open("wb") as splats:
        splats.truncate(256 * MIB)
    server = start("--http_timeout=1s", f"--viewer_splats={tmp_path}/large.ply")
    before = count(server, "fd")

    with wire.dial(server.http) as in_handshake:
        in_handshake.sendall(b"\x16\x03" if server.tls else b"G")
        silent, in_head, in_body, not_reading = (server.dial() for _ in range(4))
        in_head.sendall(HEALTH[:9])
        in_body.sendall(QUERY_HEAD + b"content-length: 9\r\n\r\n{")
        not_reading.sendall(b"GET /splats HTTP/1.1\r\n\r\n")
        assert not_reading.recv(12) == b"HTTP/1.1 200"

        for connection in (in_handshake, silent, in_head):
            assert connection.recv(1) == b""
        assert b"stopped before its end" in read_to_end(in_body)
        wait_until(lambda: count(server, "fd") <= before, what="the connections closing")


def test_a_large_reply_arrives_whole_through_a_small_window(start, tmp_path):
    splats = os.urandom(8 * MIB)
    (tmp_path / "scene.ply").write_bytes(splats)
    connection = start(f"--viewer_splats={tmp_path}/scene.ply").dial()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.sendall(b"GET /splats HTTP/1.1\r\n\r\n")
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        assert response.read() == splats


def test_a_quiet_watch_ends_when_its_page_leaves(start):
    server = start()
    wire.post(server.http, "OpenSession", {"session": "room"}, tls=server.tls)

    def streams():
        metrics = wire.fetch(server.http, "/metrics", tls=server.tls).data.decode()
        return int(metrics.split("\nsplatcollide_streams ")[1].split()[0])

    body = wire.envelope(json.dumps({"session": "room"}).encode())
    path, headers = f"/{wire.SERVICE}/Watch", {"content-type": "application/connect+json"}
    with wire.request(server.http, "POST", path, body, headers, server.tls) as response:
        assert response.status == 200 and streams() == 1
    wait_until(lambda: streams() == 0, what="the watch ending")


def test_a_hundred_pages_watch_one_session_with_default_flags(start_server):
    """Each is as a browser: a watch with a heartbeat, and five more connections kept for later."""
    # Some containers allow only 1,024 open files, and then the server keeps fewer idle connections.
    spare = 5 if resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 2048 else 3
    server = start_server()
    room = server.connect().session("room")
    room.add_body(sc.Sphere(0.1), position=(0, 0, 1))
    room.step()
    before = count(server, "task")
    with contextlib.ExitStack() as stack:
        watches, kept = [], []
        for _ in range(100):
            watch = wire.subscribe(server.http, "Watch", {"session": "room"}, HEARTBEAT)
            watches.append(stack.enter_context(watch))
            kept += [stack.enter_context(wire.dial(server.http)) for _ in range(spare)]
        for updates in watches:
            assert next(update for update in updates if update).get("tick") == "1"
            assert next(updates) == {}
        room.step()
        for updates in watches:
            assert next(update for update in updates if update).get("tick") == "2"
        kept[0].sendall(HEALTH)
        assert kept[0].recv(999).endswith(b"ok\n")
        wait_until(lambda: count(server, "task") <= before + 100 + 2 * SPARE_THREADS)
    wait_until(lambda: count(server, "task") <= before + 2 * SPARE_THREADS, what="threads ending")
