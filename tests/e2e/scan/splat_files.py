"""Reads, changes and writes splats as rows of COLUMNS, and runs the scanner."""

import subprocess

import numpy as np
from scipy.spatial.transform import Rotation

from harness import BIN_DIR, environment

COLUMNS = ["x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity"]
COLUMNS += ["scale_0", "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"]
CENTER, SCALE, XYZW = slice(0, 3), slice(7, 10), [11, 12, 13, 10]


def header(count):
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {count}"]
    lines += [f"property float {name}" for name in COLUMNS]
    return "\n".join([*lines, "end_header\n"]).encode()


def read_ply(path):
    head, _, body = path.read_bytes().partition(b"end_header\n")
    rows = np.frombuffer(body, "<f4").reshape(-1, len(COLUMNS))
    assert header(len(rows)).startswith(head)
    return rows.copy()


def write_ply(path, rows):
    path.write_bytes(header(len(rows)) + rows.astype("<f4").tobytes())
    return path


def write_dot_splat(path, rows):
    records = np.zeros(len(rows), "3<f4, 3<f4, 4u1, 4u1")
    records["f0"], records["f1"] = rows[:, CENTER], np.exp(rows[:, SCALE])
    records["f2"][:, 3] = 255 / (1 + np.exp(-rows[:, 6]))
    records["f3"] = (rows[:, 10:] * 128 + 128).clip(0, 255)
    records.tofile(path)
    return path


def transformed(rows, turn, scale=1.0):
    rows = rows.copy()
    rows[:, CENTER] = scale * turn.apply(rows[:, CENTER])
    rows[:, SCALE] += np.log(scale)
    rows[:, XYZW] = (turn * Rotation.from_quat(rows[:, XYZW])).as_quat()
    return rows


def sheet(z=0.0):
    """A square of side 2 about the z axis."""
    rows = np.tile([0, 0, z, 0, 0, 0, 4, -3.3, -3.3, -7, 1, 0, 0, 0], (41 * 41, 1))
    rows[:, :2] = np.mgrid[-1:1:41j, -1:1:41j].reshape(2, -1).T
    return rows


def scan(server, path, *flags, succeeds=True, **variables):
    """Returns all that the scanner printed."""
    done = subprocess.run(
        [BIN_DIR / "splatcollide-scan", path, f"--grpc={server.grpc}", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment(**variables),
        timeout=300,
    )
    assert done.returncode == (0 if succeeds else 1), done.stdout
    return done.stdout
