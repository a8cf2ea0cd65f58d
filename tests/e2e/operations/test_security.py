"""Tokens, TLS, origins and hosts."""

import signal
import ssl

import grpc
import pytest

import wire
from harness import Server, certificate, sc, wait_until

TOKENS = """\
# One of each kind.
s3cret-all
s3cret-reader read-only\r
s3cret-team   prefix=team\\040a/  # The prefix is "team a/".
"""
WRONG_TOKENS = [None, "", "wrong", "s3cret-al", "s3cret-all-", "S3CRET-ALL", "#"]
REFLECTION = "/grpc.reflection.{}.ServerReflection/ServerReflectionInfo"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "tokens").write_text(TOKENS)
    (folder / "scene.ply").write_text("splats")
    (folder / "index.html").write_text("viewer")
    with Server(
        f"--token_file={folder}/tokens",
        f"--viewer_splats={folder}/scene.ply",
        f"--viewer_dir={folder}",
        "--log_level=debug",
        "--allowed_origins=http://localhost:5173,https://App.example/",
        "--allowed_hosts=collide.example",
    ) as server:
        yield server
        assert "s3cret" not in server.log


@pytest.mark.parametrize("path", [*wire.METHODS, *map(REFLECTION.format, ["v1", "v1alpha"])])
def test_every_grpc_call_needs_a_token(guarded, path):
    with wire.channel(guarded.grpc) as channel:
        for token in WRONG_TOKENS:
            assert wire.call(channel, path, token=token)[0] == grpc.StatusCode.UNAUTHENTICATED
        assert wire.call(channel, path, token="s3cret-all")[0] != grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.parametrize("name", wire.METHODS)
def test_every_connect_call_needs_a_token(guarded, name):
    def code(token):
        if not (wire.METHODS[name].server_streaming or wire.METHODS[name].client_streaming):
            return wire.post(guarded.http, name, headers=wire.bearer(token))[1].get("code")
        with wire.subscribe(guarded.http, name, {}, wire.bearer(token)) as messages:
            return next(messages)["end"]["error"]["code"]

    assert {code(token) for token in WRONG_TOKENS} == {"unauthenticated"}
    assert code("s3cret-all") != "unauthenticated"


@pytest.mark.parametrize("path", ["/metrics", "/splats"])
@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_routes_with_data_need_a_token(guarded, path, method):
    def status(token):
        return wire.fetch(guarded.http, path, method, headers=wire.bearer(token)).status

    assert {status(token) for token in WRONG_TOKENS} == {401}
    assert status("s3cret-reader") == 200


@pytest.mark.parametrize("token", [None, "wrong"])
def test_health_and_the_page_that_asks_for_a_token_are_open(guarded, token):
    for path in ["/healthz", "/readyz", "/"]:
        assert wire.fetch(guarded.http, path, headers=wire.bearer(token)).status == 200
    with wire.channel(guarded.grpc) as channel:
        code, _ = wire.call(channel, "/grpc.health.v1.Health/Check", token=token)
    assert code == grpc.StatusCode.OK


def test_tokens_limit_what_their_holder_may_do(guarded):
    owner, reader, team = (guarded.connect(token=f"s3cret-{t}") for t in ("all", "reader", "team"))
    owner.session("other")
    team.session("team a/room").step()
    assert [info.name for info in team.list_sessions()] == ["team a/room"]
    assert reader.session("other").describe().tick == 0
    for refused in (
        lambda: team.session("other"),
        lambda: reader.session("other").step(),
        lambda: reader.session("other").close(),
    ):
        with pytest.raises(sc.PermissionDenied):
            refused()
    step = {"session": "other", "dt": 0.01}
    assert wire.post(guarded.http, "Step", step, wire.bearer("s3cret-reader"))[0] == 403
    assert wire.fetch(guarded.http, "/metrics", headers=wire.bearer("s3cret-team")).status == 403


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# none\n\n", "no token"),
        ("ok\ns3cret readonly", "line 2"),
        ("my s3cret", "word 2"),
        ("s3cret prefix=", "prefix="),
        ("prefix=a s3cret", "before its options"),
        ("s3cret\ns3cret read-only", "same token"),
        ("\ufeffs3cret", "ASCII"),
        pytest.param("\n".join(f"s3cret{n}" for n in range(1001)), "line 1001", id="many"),
    ],
)
def test_a_bad_token_file_stops_the_server_without_showing_it(tmp_path, text, cause):
    (tmp_path / "tokens").write_text(text, "utf-8")
    result = wire.run_server(f"--token_file={tmp_path}/tokens")
    assert result.returncode == 1 and cause in result.stderr and "s3cret" not in result.stderr


def test_sighup_rotates_tokens_and_survives_a_bad_file(start_server, tmp_path):
    file = tmp_path / "tokens"
    file.write_text("old")
    server = start_server(f"--token_file={file}")
    for text, logged in [("new", "Tokens reloaded"), ("", "Keeping the earlier tokens")]:
        file.write_text(text)
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda logged=logged: logged in server.log)
        for token, status in [("new", 200), ("old", 401), (None, 401)]:
            assert wire.post(server.http, "ListSessions", headers=wire.bearer(token))[0] == status


def test_tls_covers_both_ports(start_server, tmp_path):
    (cert, key), (other_cert, other_key) = certificate(tmp_path, "a"), certificate(tmp_path, "b")
    server = start_server(f"--tls_cert={cert}", f"--tls_key={key}")
    trust = ssl.create_default_context(cafile=cert)

    server.connect(tls=cert).session("room")
    padded = b'{"session": "room"' + b" " * 3 * wire.MIB + b"}"
    assert wire.post(server.http, "DescribeSession", padded, tls=trust)[1]["info"]["name"] == "room"
    for tls in (None, other_cert):
        with pytest.raises(sc.Unavailable):
            server.connect(tls=tls, reconnect_timeout=0.2).list_sessions()
    status, reply = wire.post(server.http, "ListSessions")
    assert status == 400 and "https://" in reply["message"]
    assert [wire.fetch(server.http, "/readyz", tls=tls).status for tls in (None, trust)] == [
        200
    ] * 2

    result = wire.run_server(f"--tls_cert={cert}", f"--tls_key={other_key}")
    assert result.returncode == 1 and "--tls_key" in result.stderr


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8080", 200),
        ("127.0.0.1", 200),
        ("[::1]:8080", 200),
        ("Collide.example:443", 200),
        ("foreign.example", 403),
        ("localhost.foreign.example", 403),
        ("127.0.0.1.foreign.example", 403),
        ("192.0.2.1", 403),
        ("", 403),
    ],
)
def test_foreign_host_headers_are_refused(guarded, host, status):
    headers = {"host": host, **wire.bearer("s3cret-all")}
    assert wire.post(guarded.http, "ListSessions", headers=headers)[0] == status
    assert wire.fetch(guarded.http, "/", headers=headers).status == status


@pytest.mark.parametrize("origin", ["http://localhost:5173", "https://app.example"])
def test_named_origins_may_call(guarded, origin):
    path = f"/{wire.SERVICE}/ListSessions"
    asked = {"origin": origin, "access-control-request-headers": "authorization,content-type"}
    preflight = wire.fetch(guarded.http, path, "OPTIONS", headers=asked)
    assert preflight.status == 204
    assert preflight.headers["access-control-allow-headers"] == "authorization,content-type"
    # A page must be able to read errors too.
    headers = {"origin": origin, "content-type": "application/json"}
    refusal = wire.fetch(guarded.http, path, "POST", "{}", headers)
    assert refusal.status == 401
    for response in (preflight, refusal):
        assert response.headers["access-control-allow-origin"] == origin


@pytest.mark.parametrize("origin", ["http://localhost:5174", "https://app.example.org", "null"])
def test_other_origins_change_nothing(guarded, origin):
    preflight = wire.fetch(guarded.http, "/", "OPTIONS", headers={"origin": origin})
    assert preflight.status == 403 and "access-control-allow-origin" not in preflight.headers
    body, token = {"session": "from-a-page"}, wire.bearer("s3cret-all")
    assert wire.post(guarded.http, "OpenSession", body, token | {"origin": origin})[0] == 403
    same_origin = token | {"origin": "http://localhost"}
    assert wire.post(guarded.http, "DescribeSession", body, same_origin)[0] == 404
