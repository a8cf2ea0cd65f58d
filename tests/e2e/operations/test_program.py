"""Flags, listeners, logs, metrics and shutting down."""

import json
import re
import signal

import grpc
import pytest

import wire
from analytic import ORIGIN_CAMERA, wall
from harness import ROOT, sc, wait_until

HEALTH = "/grpc.health.v1.Health/"
SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


def test_the_manual_gives_every_flag_with_its_default():
    result = wire.run_server("--help")
    assert result.returncode == 0
    flags = dict(re.findall(r"^  --(\w+)=(.*)$", result.stdout, re.MULTILINE))
    assert flags["grpc"] == "127.0.0.1:50051" and flags["http"] == "127.0.0.1:8080"
    manual = (ROOT / "docs/operations.md").read_text()
    assert dict(re.findall(r"^\| `--(\w+)` \| `?([^`|]*?)`? ?\|", manual, re.MULTILINE)) == flags


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--grpc=50051"], "HOST:PORT"),
        (["--http=127.0.0.1:65536"], "--http"),
        (["--grpc=unix:/" + "x" * 200], "path"),
        (["--grpc=", "--http="], "both empty"),
        (["--max_sessions=0"], "max_sessions"),
        (["--max_total_bytes=4GB"], "4GiB"),
        (["--idle_timeout=-1s"], "idle_timeout"),
        (["--log_format=xml"], "text or json"),
        (["--allowed_origins=example.com"], "SCHEME://"),
        (["--viewer_splats=/no/such.ply"], "--viewer_splats"),
        (["--token_file=/no/such"], "No such file"),
        (["--tls_cert=/no/such"], "--tls_key"),
        (["--tls_cert=/no/such", "--tls_key=/no/such"], "No such file"),
        (["--no_such_flag"], "no_such_flag"),
        (["serve"], "serve"),
    ],
)
def test_a_bad_flag_is_named(flags, cause):
    result = wire.run_server(*flags)
    assert result.returncode == 1 and cause in result.stderr


def test_flags_come_from_the_environment_unless_given(start_server):
    variables = {"SPLATCOLLIDE_MAX_SESSIONS": "1", "SPLATCOLLIDE_LOG_FORMAT": "json"}
    server = start_server("--log_format=text", env=variables)
    assert not server.log.startswith("{")
    server.connect().session("first")
    with pytest.raises(sc.ResourceExhausted, match="max_sessions"):
        server.connect().session("second")
    assert "SPLATCOLLIDE_THREADS" in wire.run_server(SPLATCOLLIDE_THREADS="many").stderr


@pytest.mark.parametrize("flag", ["grpc", "http"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_taken_port_is_a_clear_failure(server, flag, host):
    port = getattr(server, flag).split(":")[1]
    result = wire.run_server(f"--{flag}={host}:{port}")
    assert result.returncode == 1 and "listening" not in result.stderr
    assert f"--{flag}: cannot listen on 127.0.0.1:{port}: Address already in use" in result.stderr


def test_unix_sockets(start_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    flags = [f"--grpc=unix:{folder}/grpc", f"--http=unix:{folder}/http"]
    server = start_server(*flags)
    for flag in flags:
        assert "Address already in use" in wire.run_server(flag).stderr
    server.kill()
    server.start()  # Over the files that the dead one left.
    server.connect().session("room")
    assert wire.post(server.http, "ListSessions")[1]["sessions"][0]["name"] == "room"
    assert server.stop() == 0 and not list(folder.iterdir())

    (folder / "notes").write_text("not a socket")
    assert wire.run_server(f"--grpc=unix:{folder}/notes").returncode == 1
    assert (folder / "notes").read_text() == "not a socket"


def test_listening_beyond_loopback_without_a_token_is_warned_of(start_server, server):
    assert "without a token" in start_server("--grpc=0.0.0.0:0").log
    assert "without a token" not in server.log


def test_the_health_check_mode(start_server):
    server = start_server()
    checks = [[f"--http={server.http}"], ["--http=", f"--grpc={server.grpc}"]]
    assert [wire.run_server("--check_health", *flags).returncode for flags in checks] == [0, 0]
    server.kill()
    assert [wire.run_server("--check_health", *flags).returncode for flags in checks] == [1, 1]


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_describes_the_service(server, version):
    path = f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    list_services = b"\x3a\x00"
    find_symbol = b"\x22" + bytes([len(wire.SERVICE)]) + wire.SERVICE.encode()
    with wire.channel(server.grpc) as channel:
        _, (services, files) = wire.call(channel, path, list_services, find_symbol)
    assert wire.SERVICE.encode() in services and b"grpc.health.v1.Health" in services
    for name in [*wire.METHODS, "splatcollide/v1/arrays.proto", "ARRAY_FORM_PACKED"]:
        assert name.encode() in files


def test_grpc_health_and_unknown_calls(server):
    with wire.channel(server.grpc) as channel:
        assert wire.call(channel, HEALTH + "Check")[1] == [SERVING]
        assert wire.call(channel, HEALTH + "Check", b"\x0a\x01x")[0] == grpc.StatusCode.NOT_FOUND
        assert wire.call(channel, "NoSuchCall")[0] == grpc.StatusCode.UNIMPLEMENTED
        assert wire.call(channel, "Query", b"\xff\xff")[0] == grpc.StatusCode.INVALID_ARGUMENT


def test_json_logs_keep_a_session_name_as_text(start_server):
    server = start_server("--log_format=json", "--log_level=debug")
    with pytest.raises(sc.NotFound):
        server.connect().session('r\u00e4um"\n{"level":"forged"}', create=False)
    server.stop()
    records = [json.loads(line) for line in server.log.splitlines()]
    assert all(set(record) == {"time", "level", "message"} for record in records)
    [call] = [record for record in records if "forged" in record["message"]]
    assert call["level"] == "debug" and "r\u00e4um" in call["message"]


def test_metrics_count_what_happened(start_server):
    server = start_server()
    room = server.connect().session("a-private-name")
    room.push_depth(wall(), ORIGIN_CAMERA)
    room.add_bodies(sc.Sphere(0.1), [(0, 0, 1), (1, 0, 1)])
    for _ in range(3):
        room.query_points([0, 0, 1])
    wire.post(server.http, "Query", {"session": "missing"})

    samples = wire.metrics(server)
    expected = {
        'calls_total{method="Query",protocol="grpc",code="ok"}': 3,
        'calls_total{method="Query",protocol="connect",code="not_found"}': 1,
        'call_latency_seconds_count{method="Query"}': 3,
        "frames_taken_total": 1,
        "frames_dropped_total": 0,
        "sessions": 1,
        "bodies": 2,
    }
    assert {name: samples[f"splatcollide_{name}"] for name in expected} == expected
    assert samples["splatcollide_memory_bytes"] > wall().nbytes
    assert samples["splatcollide_max_frame_age_seconds"] > 0
    assert not any("private" in name or "missing" in name for name in samples)


def test_sigterm_fails_readiness_then_drains_and_saves(start_server, tmp_path):
    server = start_server(f"--state_dir={tmp_path}", "--drain_delay=3s")
    room = server.connect().session("room")
    stream = room.stream()  # Open and idle, it must not hold the server up.
    stream.send(wall(), ORIGIN_CAMERA)
    stream.flush()
    assert wire.fetch(server.http, "/readyz").status == 200

    with (
        wire.channel(server.grpc) as channel,
        wire.subscribe(server.http, "Watch", {"session": "room"}) as updates,
        wire.dial(server.http),
    ):
        health = channel.unary_stream(HEALTH + "Watch")(b"", timeout=60)
        assert next(health) == SERVING
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: wire.fetch(server.http, "/readyz").status == 503)
        assert wire.fetch(server.http, "/healthz").status == 200
        ball = room.add_body(sc.Sphere(0.1), position=(0, 0, 1))
        assert next(health) == NOT_SERVING
        assert list(updates)[-1]["end"]["error"]["code"] == "unavailable"
        assert server.process.wait(60) == 0

    server.start()
    assert list(server.connect().session("room", create=False).bodies().ids) == [ball]
    stream.close()
