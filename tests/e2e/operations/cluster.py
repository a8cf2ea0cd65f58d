"""The files of deploy/ on loopback: real servers, a real HAProxy and a stand-in for DNS."""

import contextlib
import re
import socket
import socketserver
import struct
import subprocess
import threading

import wire
from harness import ROOT, Server, environment, wait_until

HOST = "splatcollide-{}.servers.splatcollide.svc.cluster.local"


@contextlib.contextmanager
def reserved_address():
    """A port that the system gives to nobody else, also while its server is away."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def pod_environment(state_dir):
    """The manifest's variables, but for its paths."""
    manifest = (ROOT / "deploy/kubernetes/servers.yaml").read_text()
    variables = dict(re.findall(r'name: (SPLATCOLLIDE_\w+), value: "?([^\s"]+)', manifest))
    del variables["SPLATCOLLIDE_TOKEN_FILE"]
    return variables | {"SPLATCOLLIDE_STATE_DIR": str(state_dir)}


class _NameLookup(socketserver.BaseRequestHandler):
    """Answers 127.0.0.1 for every name, and NXDOMAIN for the pods in `server.absent`."""

    def handle(self):
        query, connection = self.request
        question = query[12 : query.index(0, 12) + 5]
        absent = any(b"splatcollide-%d" % pod in question for pod in tuple(self.server.absent))
        answers = not absent and question.endswith(b"\0\1\0\1")
        header = query[:2] + struct.pack(">5H", 0x8583 if absent else 0x8580, 1, answers, 0, 0)
        record = struct.pack(">3HIH4B", 0xC00C, 1, 1, 1, 4, 127, 0, 0, 1) if answers else b""
        connection.sendto(header + question + record, self.client_address)


class Cluster(contextlib.ExitStack):
    """Three servers behind deploy/haproxy.cfg, whose addresses are `grpc` and `http`."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._proxy = None
        self.grpc, self.http = self._address(), self._address()
        self.absent = set()  # Pods that have no name in DNS.

    def _address(self):
        return self.enter_context(reserved_address())

    def start(self):
        dns = self.enter_context(socketserver.UDPServer(("127.0.0.1", 0), _NameLookup))
        dns.absent, self._dns_port = self.absent, dns.server_address[1]
        threading.Thread(target=dns.serve_forever, daemon=True).start()
        self.callback(dns.shutdown)
        self.servers = []
        for pod in range(3):
            addresses = f"--grpc={self._address()}", f"--http={self._address()}"
            server = Server(*addresses, env=pod_environment(self._folder / f"state-{pod}"))
            self.servers.append(self.enter_context(server))
            self.callback(server.kill)  # Spares the drain delay.
        self.callback(self._stop_proxy)
        self.restart_proxy()

    def _config(self, given_up):
        config = (ROOT / "deploy/haproxy.cfg").read_text()
        if given_up is not None:
            config = re.sub(rf"^.*\bs{given_up}\b.*\n", "", config, flags=re.MULTILINE)
        changes = {
            "bind :50051": f"bind {self.grpc}",
            "bind :8080": f"bind {self.http}",
            "parse-resolv-conf": f"nameserver cluster 127.0.0.1:{self._dns_port}",
            "init-addr libc,": "init-addr ",
            "maxconn 4096": "maxconn 256",  # So that it starts with only 1,024 open files.
        }
        for old, new in changes.items():
            assert old in config
            config = config.replace(old, new)
        for pod, server in enumerate(self.servers):
            for port, address in (("50051", server.grpc), ("8080", server.http)):
                host = HOST.format(pod)
                config = config.replace(f"{host}:{port}", f"{host}:{address.split(':')[1]}")
        return config

    def _stop_proxy(self):
        if self._proxy:
            self._proxy.kill()
            self._proxy.wait()

    def restart_proxy(self, given_up=None):
        self._stop_proxy()
        config, log = self._folder / "haproxy.cfg", self._folder / "haproxy.log"
        config.write_text(self._config(given_up))
        with log.open("w") as output:
            self._proxy = subprocess.Popen(
                ["haproxy", "-db", "-f", config],
                env={"PATH": environment()["PATH"] + ":/usr/sbin"},
                stdout=output,
                stderr=output,
            )

        def ready():
            assert self._proxy.poll() is None, log.read_text()
            with contextlib.suppress(OSError):
                return wire.fetch(self.http, "/readyz").status == 200

        wait_until(ready, what="the proxy being ready")

    def held_by(self, pod):
        sessions = wire.post(self.servers[pod].http, "ListSessions")[1].get("sessions", [])
        return {info["name"] for info in sessions}
