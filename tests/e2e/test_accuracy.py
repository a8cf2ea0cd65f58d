"""`./dev accuracy`, and the bounds that the generated place is held to."""

import subprocess
import sys

import numpy as np
from PIL import Image

from harness import BIN_DIR, ROOT, environment

TOOL = ROOT / "tests/accuracy"


def accuracy(*arguments):
    command = [sys.executable, TOOL / "main.py", *arguments]
    variables = environment(SPLATCOLLIDE_BIN_DIR=str(BIN_DIR))
    return subprocess.run(command, capture_output=True, text=True, env=variables, timeout=900)


def read_table(text):
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if line.startswith("|")
    )
    return {row[0]: dict(zip(header[1:], map(float, row[1:]))) for row in rows}


KINDS = ("expected", "median")
LEAST_NEAR = (92, 96)
MOST = {
    "missing": (0.1, 0.1),
    "proud": (0.9, 0.4),
    "ghost": (0.3, 0.05),
    "leak": (0.25, 0.35),
    "bumps": (6, 5),
    "solid air": (0.12, 0.03),
    "fell": (0.2, 0.2),
    "off": (2.6, 0.6),
    "blocked": (0, 0),
    "teleports": (0, 0),
    "MiB": (8, 8),
}


def test_the_generated_place_is_within_bounds(tmp_path):
    done = accuracy("--pictures", tmp_path)
    assert done.returncode == 0, done.stderr
    table = read_table(done.stdout)
    for i, kind in enumerate(KINDS):
        figures = table[f"{kind} depth"]
        assert figures["near"] >= LEAST_NEAR[i], done.stdout
        assert [name for name, most in MOST.items() if figures[name] > most[i]] == [], done.stdout
        # The surface's normals are those of the true geometry above them.
        truth, surface = np.vsplit(
            np.asarray(Image.open(tmp_path / f"generated-{kind}.png"), int), 2
        )
        assert np.mean(np.abs(truth - surface).max(axis=-1) < 64) > 0.8


def test_a_recording_without_check_views_is_refused(tmp_path):
    (tmp_path / "views").mkdir()
    np.savez(tmp_path / "views/0.npz", depth=np.ones((4, 4)), K=np.eye(3), viewmat=np.eye(4))
    done = accuracy(tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "has no check views" in done.stderr
    assert "not empty" in accuracy("--write", tmp_path).stderr
