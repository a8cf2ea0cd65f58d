"""The server as other clients see it: plain HTTP, Connect and gRPC without our package's help."""

import contextlib
import http.client
import json
import re
import socket
import struct
import subprocess
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, symbol_database

from harness import BIN_DIR, environment
from splatcollide.v1 import service_pb2

MIB = 1 << 20
SERVICE = "splatcollide.v1.CollisionService"
QUERY_HEAD = f"POST /{SERVICE}/Query HTTP/1.1\r\ncontent-type: application/json\r\n".encode()
_FILE = descriptor_pb2.FileDescriptorProto.FromString(service_pb2.DESCRIPTOR.serialized_pb)
METHODS = {method.name: method for method in _FILE.service[0].method}


def message(name, **fields):
    return symbol_database.Default().GetSymbol(f"splatcollide.v1.{name}")(**fields)


def run_server(*flags, **variables):
    """Runs the program to its end, for flags with which it does not serve."""
    return subprocess.run(
        [BIN_DIR / "splatcollide-server", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", *flags],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=60,
    )


def dial(address):
    if address.startswith("unix:"):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(60)
        connection.connect(address.removeprefix("unix:"))
        return connection
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, port), timeout=60)


@contextlib.contextmanager
def request(address, method, path, body=None, headers=(), tls=None):
    """Yields the response with its body unread."""
    connection = http.client.HTTPConnection("localhost")
    connection.sock = dial(address)
    if tls:
        connection.sock = tls.wrap_socket(connection.sock, server_hostname="localhost")
    with contextlib.closing(connection):
        connection.request(method, path, body, dict(headers))
        with connection.getresponse() as response:
            yield response


def fetch(address, path, method="GET", body=None, headers=(), tls=None):
    """The response, with its body in `data`."""
    with request(address, method, path, body, headers, tls) as response:
        response.data = response.read()
        return response


def bearer(token):
    return {} if token is None else {"authorization": f"Bearer {token}"}


def post(address, method, body=b"{}", headers=(), tls=None):
    """A unary Connect call in JSON: (HTTP status, reply)."""
    body = json.dumps(body) if isinstance(body, dict) else body
    headers = {"content-type": "application/json", **dict(headers)}
    response = fetch(address, f"/{SERVICE}/{method}", "POST", body, headers, tls)
    return response.status, json.loads(response.data)


def envelope(payload):
    return struct.pack(">BI", 0, len(payload)) + payload


@contextlib.contextmanager
def subscribe(address, method, body, headers=()):
    """A streaming Connect call in JSON. Yields its messages, the end of the stream included."""

    def messages():
        while prefix := response.read(5):
            flags, size = struct.unpack(">BI", prefix)
            content = json.loads(response.read(size))
            yield {"end": content} if flags == 2 else content

    headers = {"content-type": "application/connect+json", **dict(headers)}
    payload = body if isinstance(body, bytes) else envelope(json.dumps(body).encode())
    with request(address, "POST", f"/{SERVICE}/{method}", payload, headers) as response:
        assert response.status == 200
        yield messages()


def channel(address):
    return grpc.insecure_channel(
        address, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    )


def call(connection, path, *requests, token=None, **options):
    """A gRPC call of any kind with bytes for messages: (status code, replies)."""
    path = path if path.startswith("/") else f"/{SERVICE}/{path}"
    replies = connection.stream_stream(path)(
        iter(requests or [b""]), metadata=list(bearer(token).items()), timeout=60, **options
    )
    try:
        return grpc.StatusCode.OK, list(replies)
    except grpc.RpcError as error:
        return error.code(), []


def metrics(server, token=None):
    """Each sample by its name with its labels."""
    lines = fetch(server.http, "/metrics", headers=bearer(token)).data.decode().splitlines()
    samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name: float(value) for name, value in samples}


def memory_bytes(server, kind="VmRSS"):
    """Resident memory now, or with VmHWM at its peak."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(kind + r":\s*(\d+) kB", status)[1]) * 1024
