"""Time and memory from a splat file to a playable session, and for ten times as many splats.

    python3 tests/benchmarks/scan_time.py [FILE.ply]

The default is the playbot recording if it is there, or else the generated room. The file needs the
14 float properties of degree-0 splats, in the usual order. The larger scene splits each splat into
ten smaller ones, so it covers the same surface.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

E2E = Path(__file__).resolve().parents[1] / "e2e"
sys.path[:0] = [str(E2E), str(E2E / "scan")]

from splat_files import CENTER, SCALE, XYZW, header, read_ply  # noqa: E402

from harness import BIN_DIR, SCENES, Server  # noqa: E402

import splat_room  # noqa: E402  # isort: skip

FACTOR = 10


def write_split(rows, path):
    random = np.random.default_rng(0)
    turns = Rotation.from_quat(rows[:, XYZW])
    with path.open("wb") as file:
        file.write(header(FACTOR * len(rows)))
        for _ in range(FACTOR):
            part = rows.copy()
            spread = random.normal(scale=0.8, size=(len(rows), 3)) * np.exp(rows[:, SCALE])
            part[:, CENTER] += turns.apply(spread)
            part[:, SCALE] += np.log(0.5)
            part.tofile(file)


def peak_mib(pid):
    """The process's own high-water mark; rusage would include this script's from before exec."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def measure(path):
    """Seconds, and the peak MiB of the scanner and of the server."""
    with Server() as server:
        start, peak = time.monotonic(), 0
        scanner = subprocess.Popen([BIN_DIR / "splatcollide-scan", path, f"--grpc={server.grpc}"])
        while scanner.poll() is None:
            peak = max(peak, peak_mib(scanner.pid))
            time.sleep(0.02)
        if scanner.returncode != 0:
            sys.exit("the scan failed")
        return np.array([time.monotonic() - start, peak, peak_mib(server.process.pid)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path)
    path = parser.parse_args().file
    with tempfile.TemporaryDirectory() as folder:
        if path is None and not (path := SCENES / "playbot/playbot.ply").exists():
            splat_room.write_room(path := Path(folder, "room.ply"))
        rows = read_ply(path)
        write_split(rows, Path(folder, "large.ply"))
        small, large = measure(path), measure(Path(folder, "large.ply"))
    print(f"\n{'splats':>12} {'seconds':>9} {'scanner MiB':>12} {'server MiB':>11}")
    for name, row in (
        (f"{len(rows):,}", small),
        (f"{FACTOR * len(rows):,}", large),
        ("ratio", large / small),
    ):
        print(f"{name:>12} {row[0]:9.1f} {row[1]:12.1f} {row[2]:11.1f}")


if __name__ == "__main__":
    main()
