"""Connect by plain HTTP, the viewer's files, and clients that misbehave."""

import contextlib
import http.client
import json
import subprocess

import pytest

import wire
from analytic import ORIGIN_CAMERA, wall
from harness import sc, wait_until
from wire import QUERY_HEAD


def test_curl_opens_a_session_and_queries_a_sphere(server, client, new_name):
    def curl(method, body):
        url = f"http://{server.http}/{wire.SERVICE}/{method}"
        command = ["curl", "-fsS", "--noproxy", "*", "--json", json.dumps(body), url]
        return json.loads(subprocess.check_output(command))

    name = new_name()
    assert curl("OpenSession", {"session": name})["created"]
    assert name in [info["name"] for info in curl("ListSessions", {})["sessions"]]
    client.session(name).push_depth(wall(), ORIGIN_CAMERA)
    spheres = {"centers": {"values": [0, 0, 4.87]}, "radii": {"values": [0.1]}}
    reply = curl("Query", {"session": name, "shapes": [{"spheres": spheres}]})
    assert reply["states"] == {"values": ["STATE_CLEAR"]}
    assert reply["distances"]["values"] == [pytest.approx(0.03, abs=2e-3)]


def test_binary_calls_share_a_connection_and_match_grpc(server, room):
    room.push_depth(wall(), ORIGIN_CAMERA)
    points = {"points": {"positions": {"values": [0, 0, 4.995] * 5000}}}
    body = wire.message("QueryRequest", session=room.name, shapes=[points]).SerializeToString()
    with wire.channel(server.grpc) as channel:
        _, [expected] = wire.call(channel, "Query", body)
    with contextlib.closing(http.client.HTTPConnection(server.http)) as connection:
        for sent in (body, iter([body[:7], body[7:]]), body):  # An iterator goes chunked.
            headers = {"content-type": "application/proto"}
            connection.request("POST", f"/{wire.SERVICE}/Query", sent, headers)
            response = connection.getresponse()
            assert response.read() == expected and not response.will_close


@pytest.mark.parametrize(
    ("method", "body", "headers", "status", "code", "cause"),
    [
        ("DescribeSession", {"session": "<\u00e4>"}, {}, 404, "not_found", "<\u00e4>"),
        ("OpenSession", {"sesion": "a"}, {}, 400, "invalid_argument", "sesion"),
        ("OpenSession", b'{"session": ', {}, 400, "invalid_argument", "JSON"),
        ("OpenSession", b'{"session": "\xff"}', {}, 400, "invalid_argument", "UTF-8"),
        ("Query", b'{"shapes": ' + b"[" * 99, {}, 400, "invalid_argument", "nests"),
        ("Query", {}, {"content-type": "text/plain"}, 415, "invalid_argument", "application/json"),
        ("Watch", {}, {}, 415, "invalid_argument", "application/connect+json"),
        ("Query", {}, {"content-encoding": "br"}, 501, "unimplemented", "gzip"),
        ("Query", {}, {"content-encoding": "gzip"}, 400, "invalid_argument", "gzip"),
        ("OpenSession", "{}".encode("utf-16"), {}, 400, "invalid_argument", "UTF-16"),
        ("Query", {}, {"connect-timeout-ms": "soon"}, 400, "invalid_argument", "soon"),
        ("Query", {}, {"connect-protocol-version": "2"}, 400, "invalid_argument", "version"),
        ("Nothing", {}, {}, 404, "unimplemented", "Nothing"),
        ("Step", {"session": "a"}, {"x-splatcollide-session": "b"}, 400, "invalid_argument", "x-"),
    ],
)
def test_errors_have_a_status_a_code_and_a_cause(
    server, method, body, headers, status, code, cause
):
    got, reply = wire.post(server.http, method, body, headers)
    assert (got, reply["code"]) == (status, code) and cause in reply["message"]


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ('"maxDistances": {"values": [null, 0.5]}', "maxDistances.values[0]"),
        ("max_distances : {values: [1,\nnull ]}", "max_distances.values[1]"),
        ('"targets": {"ignoreBodyIds": [1, 2, null]}', "targets.ignoreBodyIds[2]"),
    ],
)
def test_a_null_in_a_list_is_refused_by_its_place(server, room, fields, path):
    rays = '"origins": {"values": [0, 0, 0]}, "directions": {"values": [0, 0, 1, 0, 1, 0]}'
    body = f'{{"session": "{room.name}", {rays}, {fields}}}'.encode()
    status, reply = wire.post(server.http, "Raycast", body)
    assert status == 400 and path in reply["message"] and "Infinity" in reply["message"]


def test_json_may_have_a_byte_order_mark_null_fields_and_null_in_strings(start_server):
    body = '\ufeff{"session": "[null, \\"[null", "settings": null}'.encode()
    status, reply = wire.post(start_server().http, "OpenSession", body)
    assert (status, reply["info"]["name"]) == (200, '[null, "[null')


def test_a_stream_carries_updates_and_ends_with_its_status(server, room):
    with wire.subscribe(server.http, "Watch", {"session": room.name}) as updates:
        next(updates)
        room.step()
        assert next(updates)["tick"] == "1"
        room.close()
        assert list(updates)[-1]["end"]["error"]["code"] == "not_found"


def test_a_stream_that_succeeds_ends_with_an_empty_object(server, room):
    with wire.subscribe(server.http, "SnapshotSession", {"session": room.name}) as messages:
        chunk, end = messages
    assert int(chunk["totalBytes"]) == len(room.snapshot()) and end == {"end": {}}


@pytest.mark.parametrize("body", [b"", b"{}", wire.envelope(b"{}") * 2, b"\1\0\0\0\2{}"])
def test_a_stream_needs_one_plain_envelope(server, body):
    with wire.subscribe(server.http, "Watch", body) as messages:
        assert "uint32" in next(messages)["end"]["error"]["message"]


def test_a_quiet_stream_has_a_heartbeat_if_asked(server, room):
    request, header = {"session": room.name}, "x-splatcollide-heartbeat-ms"
    with wire.subscribe(server.http, "Watch", request, {header: "100"}) as updates:
        next(update for update in updates if update)
        assert [next(updates), next(updates)] == [{}, {}]
        room.step()
        assert next(update for update in updates if update)["tick"] == "1"
    with wire.subscribe(server.http, "Watch", request, {header: "0"}) as updates:
        assert header in next(updates)["end"]["error"]["message"]


def test_a_timeout_ends_a_quiet_stream(server, room):
    headers = {"connect-timeout-ms": "200"}
    with wire.subscribe(server.http, "Watch", {"session": room.name}, headers) as updates:
        assert list(updates)[-1]["end"]["error"]["code"] == "deadline_exceeded"


def test_a_long_step_stops_at_its_deadline_or_when_its_client_leaves(start_server):
    server = start_server("--max_work_per_call=1000000000000")
    room = server.connect().session("room", gravity=(0, 0, 0))
    room.add_bodies(sc.Sphere(0.1), [(x, 0, 0) for x in range(2000)], can_sleep=False)
    hours = {"session": "room", "dt": 0.1, "steps": 40_000}
    assert wire.post(server.http, "Step", hours, {"connect-timeout-ms": "100"})[0] == 504

    with contextlib.closing(http.client.HTTPConnection(server.http)) as connection:
        headers = {"content-type": "application/json"}
        connection.request("POST", f"/{wire.SERVICE}/Step", json.dumps(hours), headers)
    cancelled = 'splatcollide_calls_total{method="Step",protocol="connect",code="canceled"}'
    wait_until(lambda: cancelled in wire.metrics(server))

    with pytest.raises(sc.DeadlineExceeded):
        server.connect(timeout=1).session("room").step(0.1, 40_000)
    assert room.step().tick == 1


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        pytest.param(b"hello\r\n\r\n", 400, id="not-http"),
        pytest.param(b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 20_000, 431, id="many-headers"),
        pytest.param(b"GET /" + b"a" * 100_000, 431, id="long-target"),
        pytest.param(b"GET /%s/Query HTTP/1.1\r\n\r\n" % wire.SERVICE.encode(), 405, id="get"),
        pytest.param(QUERY_HEAD + b"content-length: 99999999999\r\n\r\n", 429, id="huge-body"),
        pytest.param(QUERY_HEAD + b"transfer-encoding: chunked\r\n\r\nxyz\r\n", 400, id="chunks"),
        pytest.param(QUERY_HEAD + b"content-length: 2\r\nexpect: 100-continue\r\n\r\n", 100),
    ],
)
def test_odd_requests_get_an_answer(server, sent, status):
    with wire.dial(server.http) as connection:
        connection.sendall(sent)
        assert connection.recv(12) == b"HTTP/1.1 %d" % status


def test_idle_and_slow_clients_cannot_take_every_connection(start_server):
    server = start_server("--max_http_connections=8")
    room = server.connect().session("room")
    with contextlib.ExitStack() as stack:
        updates = stack.enter_context(wire.subscribe(server.http, "Watch", {"session": "room"}))
        next(updates)
        idlers = []
        for start in [b"", b"GET / HT", QUERY_HEAD + b"content-length: 9\r\n\r\n{"] * 10:
            idlers.append(stack.enter_context(wire.dial(server.http)))
            idlers[-1].sendall(start)
            assert wire.fetch(server.http, "/healthz").status == 200
        assert idlers[0].recv(1) == b""
        room.step()
        assert next(updates)["tick"] == "1"


def test_a_stalled_client_is_dropped(start_server):
    with wire.dial(start_server("--http_timeout=100ms").http) as connection:
        connection.sendall(b"GET / HT")
        assert connection.recv(1) == b""


def test_the_viewers_files_are_served_and_no_others(start_server, tmp_path):
    (tmp_path / "viewer").mkdir()
    (tmp_path / "private.txt").write_text("private")
    splats = bytes(range(256)) * 1000
    (tmp_path / "scene.PLY").write_bytes(splats)
    server = start_server(
        f"--viewer_dir={tmp_path}/viewer", f"--viewer_splats={tmp_path}/scene.PLY"
    )
    assert b"npm run build" in wire.fetch(server.http, "/").data

    for name in ("index.html", "app.js", ".hidden"):
        (tmp_path / "viewer" / name).write_text(name)
    page = wire.fetch(server.http, "/?session=room")
    assert page.data == b"index.html" and "'self'" in page.headers["content-security-policy"]
    assert "text/javascript" in wire.fetch(server.http, "/app.js").headers["content-type"]
    outside = ["/../private.txt", "/%2e%2e/private.txt", f"/{tmp_path}/private.txt", "/.hidden"]
    assert {wire.fetch(server.http, path).status for path in outside} == {404}

    scene = wire.fetch(server.http, "/splats")
    assert scene.data == splats and scene.headers["x-splatcollide-format"] == "ply"
    assert scene.headers["x-splatcollide-stem"] == "scene"
    assert int(wire.fetch(server.http, "/splats", "HEAD").headers["content-length"]) == len(splats)
