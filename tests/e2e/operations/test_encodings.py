"""gzip on both ports, and gRPC-Web, written by hand from their specifications."""

import base64
import gzip
import json
import struct
import urllib.parse
import zlib

import grpc
import pytest

import wire
from analytic import ORIGIN_CAMERA, wall
from wire import MIB


@pytest.fixture
def query(room):
    """A request that compresses well, and whose every point is in contact."""
    room.push_depth(wall(), ORIGIN_CAMERA)
    points = {"points": {"positions": {"values": [0, 0, 4.995] * 20_000}}}
    return wire.message("QueryRequest", session=room.name, shapes=[points]).SerializeToString()


def contacts(reply):
    return sum(wire.message("QueryResponse").FromString(reply).collisions.values)


def post(server, method, body, content_type, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["content-type"] = content_type
    return wire.fetch(server.http, f"/{wire.SERVICE}/{method}", "POST", body, headers)


def zipped_envelope(payload):
    return b"\1" + wire.envelope(gzip.compress(payload))[1:]


def web_reply(data):
    """The messages and the trailers of a gRPC-Web body."""
    messages = []
    while data[0] == 0:
        (size,) = struct.unpack_from(">I", data, 1)
        messages.append(data[5 : 5 + size])
        data = data[5 + size :]
    assert data[:5] == struct.pack(">BI", 0x80, len(data) - 5)
    return messages, dict(line.split(": ", 1) for line in data[5:].decode().splitlines())


def test_grpc_takes_gzip(server, query):
    with wire.channel(server.grpc) as channel:
        _, [reply] = wire.call(channel, "Query", query, compression=grpc.Compression.Gzip)
    assert contacts(reply) == 20_000


def test_connect_takes_gzip(server, room, query):
    for body in (gzip.compress(query), gzip.compress(query[:99]) + gzip.compress(query[99:])):
        reply = post(server, "Query", body, "application/proto", content_encoding="gzip")
        assert contacts(reply.data) == 20_000
    cut = post(server, "Query", body[:-9], "application/proto", content_encoding="gzip")
    assert cut.status == 400 and b"cut short" in cut.data

    request = json.dumps({"session": room.name}).encode()
    for body in (zipped_envelope(request), wire.envelope(request)):
        with wire.subscribe(server.http, "Watch", body, {"connect-content-encoding": "gzip"}) as s:
            assert next(s)["frame"]["frameId"] == "1"


def test_gzip_is_inflated_only_up_to_the_limits(start_server):
    flags = ["--max_frame_pixels=1000", "--max_batch_rows=1000", "--max_hull_points=1000"]
    server = start_server(*flags, "--max_json_bytes=1MiB")
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(b" " * MIB) for _ in range(200)) + packer.flush()
    for content_type, limit in [("json", b"max_json_bytes"), ("proto", b"largest request")]:
        reply = post(server, "Query", bomb, f"application/{content_type}", content_encoding="gzip")
        assert reply.status == 429 and limit in reply.data
    with wire.channel(server.grpc) as channel:
        code, _ = wire.call(channel, "Query", bytes(200 * MIB), compression=grpc.Compression.Gzip)
    assert code == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert wire.memory_bytes(server, "VmHWM") < 100 * MIB


def test_grpc_web_in_binary_gzip_and_text(server, query):
    for body in (wire.envelope(query), zipped_envelope(query)):
        response = post(server, "Query", body, "application/grpc-web", grpc_encoding="gzip")
        [reply], trailers = web_reply(response.data)
        assert (contacts(reply), trailers) == (20_000, {"grpc-status": "0"})

    body = wire.envelope(query)
    text = base64.b64encode(body[:5]) + base64.b64encode(body[5:])  # Padded in the middle.
    response = post(server, "Query", text, "application/grpc-web-text")
    assert response.headers["content-type"] == "application/grpc-web-text"
    assert web_reply(base64.b64decode(response.data)) == ([reply], trailers)


def test_a_grpc_web_stream_in_text_ends_at_its_deadline(server, room):
    request = wire.envelope(wire.message("WatchRequest", session=room.name).SerializeToString())
    text = post(
        server, "Watch", base64.b64encode(request), "application/grpc-web-text", grpc_timeout="300m"
    ).data
    data = b"".join(base64.b64decode(text[at : at + 4]) for at in range(0, len(text), 4))
    assert web_reply(data)[1]["grpc-status"] == "4"


@pytest.mark.parametrize(
    ("method", "body", "headers", "code", "cause"),
    [
        ("DescribeSession", wire.envelope("\n\x06\u00e4 100".encode()), {}, 5, "\u00e4 100"),
        ("Query", b"", {}, 3, "uint32"),
        ("Query", zipped_envelope(b""), {}, 3, "gzip"),
        ("Query", wire.envelope(b""), {"grpc_timeout": "5"}, 3, "grpc-timeout"),
        ("Query", wire.envelope(b""), {"grpc_encoding": "snappy"}, 12, "snappy"),
        ("StreamFrames", wire.envelope(b""), {}, 12, "gRPC"),
    ],
)
def test_grpc_web_errors_are_trailers(server, method, body, headers, code, cause):
    response = post(server, method, body, "application/grpc-web+proto", **headers)
    messages, trailers = web_reply(response.data)
    assert (response.status, messages, trailers["grpc-status"]) == (200, [], str(code))
    assert cause in urllib.parse.unquote(trailers["grpc-message"])
