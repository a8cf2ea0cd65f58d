"""A server of your own, started from Python."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import time
from typing import IO, Any

from . import _forking
from ._channel import Tls
from ._programs import find_program
from .client import Client
from .errors import FailedPrecondition, InvalidArgument

_ANY_PORT = "127.0.0.1:0"
_POLL_SECONDS = 0.01
# Long enough to save large sessions.
_STOP_SECONDS = 60


def _flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        value = str(value).lower()
    elif isinstance(value, (list, tuple)):
        value = ",".join(map(str, value))
    return f"--{name}={value}"


def _read(log: IO[bytes]) -> str:
    """Leaves alone the file's position, which the server shares."""
    return os.pread(log.fileno(), os.fstat(log.fileno()).st_size, 0).decode(errors="replace")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    finally:
        process.kill()
        process.wait()


def _await_address(process: subprocess.Popen[bytes], log: IO[bytes], protocol: str) -> str:
    while not (found := re.search(rf'{protocol} listening on ([^"\n]+)["\n]', _read(log))):
        if process.poll() is not None:
            raise FailedPrecondition(f"the server did not start: {_read(log).strip()}")
        time.sleep(_POLL_SECONDS)
    return found[1]


class LocalClient(Client):
    """Starts a server on free loopback ports, and is its client. `serve` is another name for it.

    The server stops when the client is closed, or when this process ends in any way.

    Args:
        token, tls, timeout: As for `connect`.
        flags: The server's flags, such as `state_dir="saved"` or `http="127.0.0.1:8080"`.
    """

    def __init__(
        self,
        *,
        token: str | None = None,
        tls: Tls = None,
        timeout: float | None = 30.0,
        **flags: Any,
    ) -> None:
        if _forking.inherited:
            raise _forking.refusal()
        flags = {"grpc": _ANY_PORT, "http": _ANY_PORT} | {
            name: value for name, value in flags.items() if value is not None
        }
        if not flags["grpc"]:
            raise InvalidArgument("grpc is empty; expected the address that this client will use")
        if flags.get("log_level", "info") not in ("info", "debug"):
            raise InvalidArgument(
                f"log_level is {flags['log_level']!r}; expected 'info' or 'debug', as the server's "
                "addresses are read from its log"
            )
        flags["parent_pid"] = os.getpid()
        command = [find_program("splatcollide-server"), *(_flag(*flag) for flag in flags.items())]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the client)
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            # A deployment's tokens and state folder are not for this server.
            env={k: v for k, v in os.environ.items() if not k.startswith("SPLATCOLLIDE_")},
            start_new_session=True,  # Ctrl-C in a notebook or a shell must not reach it.
        )
        """The server's process."""
        try:
            address = _await_address(self.process, self._log, "gRPC")
            http = flags["http"] and _await_address(self.process, self._log, "HTTP")
            super().__init__(address, token=token, tls=tls, timeout=timeout)
        except BaseException:
            _stop(self.process)
            self._log.close()
            raise
        scheme = "https" if "tls_cert" in flags else "http"
        self.viewer_url = f"{scheme}://{http}/" if http and not http.startswith("unix:") else None
        """Where a browser finds the viewer."""

    @property
    def log(self) -> str:
        """What the server has logged so far."""
        return self._last_log if self._log.closed else _read(self._log)

    def close(self) -> None:
        """Stops the server, which first saves its sessions if it has a `state_dir`."""
        super().close()
        if _forking.inherited:  # The server is the parent's.
            return
        _stop(self.process)
        self._last_log: str = self.log
        self._log.close()

    def __enter__(self) -> LocalClient:
        return self


serve = LocalClient
