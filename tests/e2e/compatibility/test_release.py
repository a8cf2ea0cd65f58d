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


def test_its_client_example_builds_and_runs(release, server, tmp_path):
    build = build_outside("client", release / "client/cpp/examples", tmp_path)
    assert run(build / "drop_ball", server.grpc).endswith("the ball rests at y = 0.10\n")


def test_its_core_example_builds_and_runs(release, tmp_path):
    build = build_outside("core", release / "tests/e2e/cpp/core_user", tmp_path)
    assert run(build / "core_user") == "ray 2.00, ball 0.10\n"
