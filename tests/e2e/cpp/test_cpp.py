"""The C++ client on the wire, and outside CMake projects that use the installed libraries."""

import collections
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from harness import BIN_DIR, ROOT, build_outside, run

EXAMPLE_OUTPUT = "STATE_CONTACT, distance -0.020\nthe ball rests at y = 0.10\n"


def test_client_library(server):
    assert "PASSED" in run(BIN_DIR / "client_test", SPLATCOLLIDE_TEST_SERVER=server.grpc)


def test_installed_client(server, tmp_path):
    build = build_outside("client", ROOT / "client/cpp/examples", tmp_path)
    assert run(build / "drop_ball", server.grpc) == EXAMPLE_OUTPUT


def test_installed_core(tmp_path):
    build = build_outside("core", Path(__file__).parent / "core_user", tmp_path)
    assert run(build / "core_user") == "ray 2.00, ball 0.10\n"


class LossyProxy(grpc.GenericRpcHandler):
    """Forwards unary calls, and loses the first reply to each edit and step."""

    def __init__(self, channel):
        self.channel = channel
        self.calls = collections.Counter()
        self.routes = set()

    def service(self, details):
        def forward(request, context):
            name = details.method.rpartition("/")[2]
            self.calls[name] += 1
            self.routes.add(dict(details.invocation_metadata).get("x-splatcollide-session"))
            assert context.time_remaining() < 31
            if name == "CloseSession":
                return b""
            if name == "OpenSession" and self.calls[name] == 1:
                context.abort(grpc.StatusCode.CANCELLED, "CANCELLED")  # As a stopping server does.
            reply = self.channel.unary_unary(details.method)(request)
            if name in ("EditBodies", "Step") and self.calls[name] == 1:
                context.abort(grpc.StatusCode.UNAVAILABLE, "lost")
            return reply

        return grpc.unary_unary_rpc_method_handler(forward)


def test_retried_calls_are_applied_once(start_server):
    server = start_server()
    with grpc.insecure_channel(server.grpc) as channel:
        handler = LossyProxy(channel)
        proxy = grpc.server(ThreadPoolExecutor(1), handlers=[handler])
        port = proxy.add_insecure_port("127.0.0.1:0")
        proxy.start()
        try:
            assert run(BIN_DIR / "splatcollide-drop-ball", f"127.0.0.1:{port}") == EXAMPLE_OUTPUT
        finally:
            proxy.stop(0)
    (info,) = server.connect().list_sessions()
    assert (handler.calls["EditBodies"], handler.calls["Step"]) == (2, 2)
    assert (info.body_count, info.tick) == (1, 120)
    assert handler.routes == {info.name}
