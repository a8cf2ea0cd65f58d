"""A server from Python and from the command line, out of the checkout and out of the wheel."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import pytest
import splat_room

from analytic import ORIGIN_CAMERA, wall
from harness import BIN_DIR, ROOT, environment, run_cli, sc, wait_until

ENVIRONMENT = environment(SPLATCOLLIDE_BIN_DIR=str(BIN_DIR))


def is_running(pid):
    """An orphan that nobody has reaped has stopped all the same."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read()


def test_a_private_server_answers_saves_and_stops(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATCOLLIDE_TOKEN_FILE", "/a/deployment's")
    with sc.serve(state_dir=tmp_path) as client, sc.serve(http="") as other:
        client.session("room").push_depth(wall(), ORIGIN_CAMERA)
        assert (other.list_sessions(), other.viewer_url) == ([], None)
        assert fetch(client.viewer_url + "healthz") == b"ok\n"
    assert client.process.returncode == 0 and "Stopped" in client.log
    with sc.serve(state_dir=tmp_path, log_format="json") as client:
        assert client.session("room", create=False).query_points((0, 0, 5)).collision[0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"max_bodeis": 1}, "max_bodeis"),
        ({"viewer_splats": "/no/such.ply"}, "such.ply"),
        ({"log_level": "error"}, "log_level"),
        ({"grpc": ""}, "grpc"),
    ],
)
def test_a_server_that_cannot_start_says_why(flags, cause):
    with pytest.raises(sc.Error, match=cause):
        sc.serve(**flags)


def test_a_missing_program_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATCOLLIDE_BIN_DIR", str(tmp_path))
    with pytest.raises(sc.FailedPrecondition, match="no splatcollide-server"):
        sc.serve()


def test_the_server_outlives_the_thread_that_started_it():
    clients = []
    thread = threading.Thread(target=lambda: clients.append(sc.serve()))
    thread.start()
    thread.join()
    with clients[0] as client:
        with pytest.raises(subprocess.TimeoutExpired):
            client.process.wait(0.5)
        assert client.list_sessions() == []


@pytest.mark.parametrize("end", ["pass", "os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_the_server_never_outlives_its_process(end):
    program = f"import os, splatcollide as sc; print(sc.serve().process.pid, flush=True); {end}"
    done = subprocess.run([sys.executable, "-c", program], env=ENVIRONMENT, capture_output=True)
    pid = int(done.stdout)
    wait_until(lambda: not is_running(pid))


def test_every_part_has_one_version():
    versions = {
        run_cli(*command, "--version", env=ENVIRONMENT).stdout.split()[1]
        for command in ([], ["serve"], ["scan"])
    }
    npm = json.loads((ROOT / "client/typescript/package.json").read_text())
    assert versions == {sc.__version__} == {npm["version"]}


def test_a_reader_that_leaves_is_no_error(server, room):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        options = {"capture_output": False, "stdout": closed, "stderr": subprocess.PIPE}
        done = run_cli("inspect", room.name, f"--grpc={server.grpc}", **options)
    assert (done.stderr, done.returncode) == ("", 128 + signal.SIGPIPE)


def test_play_reports_a_file_that_it_cannot_scan(tmp_path):
    (tmp_path / "empty.ply").touch()
    for name, cause in [("empty.ply", "could not scan"), ("absent.sog", "does not exist")]:
        ports = ["--grpc=127.0.0.1:0", "--http=127.0.0.1:0"]
        done = run_cli("play", tmp_path / name, *ports, env=ENVIRONMENT)
        assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program of a virtual environment that holds the wheels, away from the checkout."""
    folder = tmp_path_factory.mktemp("wheels")
    env = environment()
    del env["PYTHONPATH"]
    for command in (
        [sys.executable, ROOT / "deploy/wheel/build_wheels.py", BIN_DIR, "dist"],
        [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv"],
        [
            "venv/bin/python",
            "-m",
            "pip",
            "install",
            "--no-index",
            "--find-links=dist",
            "splatcollide[server]",
        ],
    ):
        subprocess.run(command, cwd=folder, env=env, check=True)

    def start(program, *args):
        command = [folder / "venv/bin" / program, *args]
        return subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True)

    return start


def test_the_readme_runs_from_the_wheel(installed):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert "sc.serve()" in example
    with installed("python", "-c", example) as python:
        assert "[False  True]" in python.communicate()[0] and python.returncode == 0


def test_the_wheel_needs_only_the_hosts_c_library(installed):
    program = "import splatcollide_server as s; print(*s.__path__)"
    with installed("python", "-c", program) as python:
        package = Path(python.communicate()[0].strip())
    for name in ("splatcollide-server", "splatcollide-scan"):
        loaded = re.findall(r"=> (\S+)", subprocess.getoutput(f"ldd {package}/bin/{name}"))
        foreign = {Path(path).name for path in loaded if not path.startswith(str(package))}
        assert {"libc.so.6"} <= foreign <= {"libc.so.6", "libm.so.6", "libresolv.so.2"}


def test_play_serves_the_viewer_from_the_wheel(installed, tmp_path):
    scene = tmp_path / "my room.ply"
    splat_room.write_room(scene)
    ports = ["--grpc=127.0.0.1:0", "--http=127.0.0.1:0"]
    with installed("splatcollide", "play", scene, "--up=y", *ports) as play:
        try:
            lines = iter(play.stdout.readline, "")
            grpc = next(line for line in lines if line.startswith("gRPC:")).split()[1]
            viewer = next(lines).split()[1]
            assert viewer.endswith("/?session=my+room") and b'id="view"' in fetch(viewer)
            assert fetch(viewer.split("?")[0] + "splats") == scene.read_bytes()
            with sc.connect(grpc) as client:
                room = client.session("my room", create=False)
                floor = room.raycast((0, 1, 0.6), (0, -1, 0)).distance[0]
                assert floor == pytest.approx(1, abs=0.05) and room.describe().clock_running
        finally:
            play.terminate()
        assert play.wait() == 0
