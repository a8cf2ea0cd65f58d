"""Real servers on loopback, and the files that end-to-end tests share."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("SPLATCOLLIDE_BIN_DIR", ROOT / "build/release/bin"))
CLIENT_SOURCE = ROOT / "client/python/src"
EXAMPLES = ROOT / "client/python/examples"
SCENES = ROOT.parent / "shared/scenes"

sys.path[:0] = [str(CLIENT_SOURCE), str(EXAMPLES)]

import splatcollide as sc  # noqa: E402


def environment(**extra):
    """For child processes: no stray server settings, and the client on the path."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("SPLATCOLLIDE_")}
    return kept | {"PYTHONPATH": str(CLIENT_SOURCE)} | extra


def wait_until(condition, seconds=30, what="the condition"):
    """Polls, and returns the first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not hold within {seconds} s"
        time.sleep(0.02)
    return value


def recording(name):
    """A recorded scene. The test is skipped where the recordings are absent."""
    if not (SCENES / name).is_dir():
        pytest.skip(f"the recording {name} is not in {SCENES}")
    return sc.Recording(SCENES / name)


def certificate(folder, name):
    """A self-signed certificate for loopback, and its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    command = "openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
    subprocess.run(
        [*command.split(), *names.split(), "-out", files[0], "-keyout", files[1]],
        check=True,
        capture_output=True,
    )
    return files


class Server:
    """A splatcollide-server on free ports. `grpc` and `http` are its addresses.

    `launcher` goes before the program, as in ["prlimit", "--as=1000000000"].
    """

    def __init__(self, *flags, env=None, launcher=()):
        self.flags = [str(flag) for flag in flags]
        self._env = environment(**(env or {}))
        self._launcher = list(launcher)
        self._log = tempfile.NamedTemporaryFile(suffix=".log")  # noqa: SIM115
        self._clients = []
        self.grpc = self.http = "127.0.0.1:0"
        self.start()

    def start(self):
        """Starts the program. After `stop` or `kill`, it takes the same ports again."""
        program = BIN_DIR / "splatcollide-server"
        assert program.exists(), f"{program} is missing; run ./dev build"
        earlier = len(self.log)
        addresses = [f"--grpc={self.grpc}", f"--http={self.http}"]
        self.process = subprocess.Popen(
            [*self._launcher, program, *addresses, *self.flags],
            stdout=self._log,
            stderr=self._log,
            env=self._env,
        )

        def listening(protocol):
            assert self.process.poll() is None, f"the server exited:\n{self.log}"
            found = re.search(protocol + r' listening on ([^\s"]+)[\s"]', self.log[earlier:])
            return found and found[1]

        try:
            self.grpc = wait_until(lambda: listening("gRPC"), 60, "gRPC listening")
            if "--http=" not in self.flags:
                self.http = wait_until(lambda: listening("HTTP"), 60, "HTTP listening")
        except BaseException:
            self.kill()
            raise

    @property
    def log(self):
        return Path(self._log.name).read_text(errors="replace")

    def connect(self, **options):
        """A client that is closed with the server."""
        self._clients.append(sc.connect(self.grpc, **options))
        return self._clients[-1]

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for client in self._clients:
            client.close()
        self.stop()
        self._log.close()


def run(*command, **variables):
    env = environment(**variables)
    done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_outside(component, project, folder):
    """Installs one component alone, moves it, and builds a copy of the project against it."""
    run("cmake", "--install", BIN_DIR.parent, "--component", component, "--prefix", folder / "a")
    prefix = (folder / "a").rename(folder / "prefix")
    for config in prefix.rglob("*.cmake"):
        assert str(ROOT) not in config.read_text(), config
    source = shutil.copytree(project, folder / "source")
    run("cmake", "-GNinja", "-S", source, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder / "build")
    return folder / "build"


def run_cli(*args, **options):
    """Runs the `splatcollide` command."""
    return subprocess.run(
        [sys.executable, "-m", "splatcollide", *map(str, args)],
        **{"capture_output": True, "text": True, "env": environment(), "timeout": 120} | options,
    )
