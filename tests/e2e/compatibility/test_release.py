"""What was written against the latest release still works: its API, clients and saved sessions."""

import subprocess
import sys

import pytest

from harness import BIN_DIR, ROOT, build_outside, environment, run

RELEASE = "ecb7503"  # The one place that names it.


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's files."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode != 0:
        pytest.fail(
            f"git cannot read the release, commit {RELEASE}: {archive.stderr.decode().strip()}\n"
            "These tests need its history; in a shallow clone, run git fetch --unshallow",
            pytrace=False,
        )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def test_the_api_breaks_nothing(release):
    buf = ROOT / "client/typescript/node_modules/.bin/buf"
    assert buf.exists(), f"{buf} is missing; run npm ci in client/typescript"
    run(buf, "breaking", ROOT / "proto", "--against", release / "proto")


def test_its_python_client_passes_its_own_tests(release):
    """Its harness puts its own client first on the path, and starts today's server."""
    tests = ["tests/e2e/test_sessions.py", "tests/e2e/test_streams.py", "tests/e2e/test_bodies.py"]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            *tests,
            "-k",
            "not khronos",
        ],
        cwd=release,
        env=environment(SPLATCOLLIDE_BIN_DIR=str(BIN_DIR), PYTHONPATH=""),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr


ROLL_OUT_OF_VIEW = """
import sys
import numpy as np
import splatcollide as sc

room = sc.connect(sys.argv[1]).session(sys.argv[2], gravity=(0, 0, 9.81))
K = [[500, 0, 320], [0, 500, 240], [0, 0, 1]]
room.push_depth(np.full((480, 640), 2.0), sc.Camera.gsplat(K, np.eye(4)))
room.add_body(sc.Sphere(0.1), position=(1, 0, 1.9), velocity=(1, 0, 0))
print(*(event.kind.name for event in room.step(1 / 60, steps=60).events))
"""


def test_its_python_client_gets_only_the_events_that_it_can_read(release, server):
    def events(root, session):
        env = environment(PYTHONPATH=str(root / "client/python/src"))
        command = [sys.executable, "-c", ROLL_OUT_OF_VIEW, server.grpc, session]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    assert events(release, "released-client") == "BEGIN\n"
    assert events(ROOT, "current-client") == "BEGIN ASSUMED_GROUND\n"


def test_its_client_example_builds_and_runs(release, server, tmp_path):
    build = build_outside("client", release / "client/cpp/examples", tmp_path)
    assert run(build / "drop_ball", server.grpc).endswith("the ball rests at y = 0.10\n")


def test_its_core_example_builds_and_runs(release, tmp_path):
    build = build_outside("core", release / "tests/e2e/cpp/core_user", tmp_path)
    assert run(build / "core_user") == "ray 2.00, ball 0.10\n"
