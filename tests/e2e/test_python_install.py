"""The Python package works outside the checkout, and so does the code in its manual."""

import re
import shutil
import subprocess
import sys

import pytest

from harness import ROOT, environment

QUERY = """
import sys, pathlib, numpy as np, splatcollide as sc
package = pathlib.Path(sc.__file__).parent
assert (package / "py.typed").exists() and (package / "v1/queries_pb2.pyi").exists()
room = sc.connect(sys.argv[1]).session(sys.argv[2])
camera = sc.Camera.gsplat([[50, 0, 32], [0, 50, 24], [0, 0, 1]], np.eye(4))
room.push_depth(np.full((48, 64), 5.0), camera)
print(package, sc.State(room.query_spheres([0, 0, 4.95], 0.1).state[0]).name)
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install(server, new_name, tmp_path, source):
    env = environment()
    del env["PYTHONPATH"]

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    litter = shutil.ignore_patterns("__pycache__", "*.egg-info", "build")
    shutil.copytree(ROOT / "client/python", tmp_path / "repo/client/python", ignore=litter)
    if source == "wheel":  # By way of a source distribution.
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir=dist", "repo/client/python")
        (requirement,) = (tmp_path / "dist").glob("*-py3-none-any.whl")
    else:
        git = ["git", "-C", "repo", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for command in (
            ["init", "-q"],
            ["add", "."],
            ["commit", "-qm", "Package", "--no-gpg-sign"],
        ):
            run(*git, *command)
        requirement = f"git+file://{tmp_path}/repo#subdirectory=client/python"
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    run(
        "venv/bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation", requirement
    )
    shutil.rmtree(tmp_path / "repo")

    name = new_name()
    package, state = run("venv/bin/python", "-c", QUERY, server.grpc, name).split()
    assert (package.startswith(str(tmp_path / "venv")), state) == (True, "CONTACT")
    assert "100.0%" in run("venv/bin/splatcollide", "inspect", name, f"--grpc={server.grpc}")


def python_blocks(page):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    assert blocks
    return blocks


@pytest.mark.parametrize("page", ["docs/python.md", "client/python/README.md"])
def test_the_manual_runs_from_top_to_bottom(start_server, tmp_path, page):
    address = start_server(f"--state_dir={tmp_path}/state").grpc
    program = "\n".join(python_blocks(page)).replace("127.0.0.1:50051", address)
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment(), check=True)


def test_the_robots_page_runs(start_server, tmp_path):
    address = start_server().grpc
    *examples, workers = python_blocks("docs/robots.md")
    for program in ("\n".join(examples), workers):
        (tmp_path / "main.py").write_text(program.replace("127.0.0.1:50051", address))
        subprocess.run([sys.executable, "main.py"], cwd=tmp_path, env=environment(), check=True)
