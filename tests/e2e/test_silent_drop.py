"""Watches across a connection that dies with no word, as when a router forgets it."""

import contextlib
import select
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import BIN_DIR, environment, sc


class ForgetfulRelay:
    """Passes TCP on. After `forget`, the connections so far stay open and carry nothing."""

    def __init__(self, target):
        host, port = target.rsplit(":", 1)
        self._target = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._peers = {}
        self._sockets = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while not self._stopped.is_set():
            for ready in select.select([self._listener, *self._peers], [], [], 0.1)[0]:
                with self._lock, contextlib.suppress(ConnectionError):
                    self._serve(ready)

    def _serve(self, ready):
        if ready is self._listener:
            near = self._sockets.enter_context(ready.accept()[0])
            far = self._sockets.enter_context(socket.create_connection(self._target))
            self._peers = self._peers | {near: far, far: near}
        elif ready in self._peers:
            data = ready.recv(1 << 16)
            self._peers[ready].sendall(data)
            if not data:
                del self._peers[ready]

    def forget(self):
        with self._lock:
            self._peers = {}

    def close(self):
        self._stopped.set()
        self._thread.join()
        self._sockets.close()
        self._listener.close()


def test_python_and_cpp_watches_reconnect(start_server):
    server = start_server()
    room = server.connect().session("room")
    command = [BIN_DIR / "client_test", "--gtest_filter=*Relay*", "--gtest_also_run_disabled_tests"]
    with contextlib.ExitStack() as stack:
        relay = stack.enter_context(contextlib.closing(ForgetfulRelay(server.grpc)))
        env = environment(SPLATCOLLIDE_TEST_SERVER=relay.address)
        cpp = stack.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
        stack.callback(cpp.kill)
        pool = stack.enter_context(ThreadPoolExecutor())
        client = stack.enter_context(sc.connect(relay.address))
        watch = stack.enter_context(client.session("room").watch())
        assert next(watch).tick == 0
        assert b"watching\n" in iter(cpp.stdout.readline, b"")

        relay.forget()
        room.step()
        assert pool.submit(next, watch).result(120).tick == 1
        assert cpp.wait(120) == 0
