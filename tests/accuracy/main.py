"""Is what you see what you hit? Scores the collision surface against views it was never given."""

from __future__ import annotations

import argparse
import contextlib
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import splatcollide as sc
from figures import Figures, play_figures, surface_figures
from generated_place import write_place
from pictures import check_strip, surface_strip
from place import DEPTH_KEYS, Place
from surfaces import Open3dSurface, SessionSurface

BUILD = Path(__file__).resolve().parents[2] / "build"
RENDERER = BUILD / "release/bin/libsplat_depth.so"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev accuracy", description=__doc__)
    add = parser.add_argument
    add(
        "recording",
        nargs="?",
        type=Path,
        help="a folder with views/ and checks/; by default a generated place",
    )
    add("--depth", choices=DEPTH_KEYS, help="the depth to stream; by default each kind in turn")
    add("--open3d", metavar="PYTHON", help="also score Open3D, run by this interpreter")
    add(
        "--pictures",
        type=Path,
        metavar="FOLDER",
        default=BUILD / "accuracy",
        help="where pictures go; by default build/accuracy",
    )
    add("--seed", type=int, help="of the generated place; by default 1")
    add(
        "--write", type=Path, metavar="FOLDER", help="only write the generated place as a recording"
    )
    arguments = parser.parse_args()
    if arguments.recording and (arguments.write or arguments.seed is not None):
        parser.error("--seed and --write are for the generated place, so give no recording")
    if arguments.seed is None:
        arguments.seed = 1
    if arguments.seed < 0:
        parser.error(f"--seed is {arguments.seed}; expected a whole number from 0")
    if arguments.write and arguments.write.is_dir() and any(arguments.write.iterdir()):
        parser.error(f"--write is {arguments.write}, which is not empty; expected a new folder")
    return arguments


def print_table(rows: dict[str, Figures]) -> None:
    names = list(next(iter(rows.values())))
    lines = [["", *names]]
    for label, figures in rows.items():
        values = (figures.get(name, math.nan) for name in names)
        lines.append([label, *("" if math.isnan(v) else f"{round(v, 2):.3g}" for v in values)])
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(line, widths)), "|")


def score(folder: Path, client: sc.Client, arguments: argparse.Namespace) -> None:
    place = Place(folder)
    arguments.pictures.mkdir(parents=True, exist_ok=True)
    rows = {}
    for kind in [arguments.depth] if arguments.depth else place.depth_kinds:
        with contextlib.closing(SessionSurface(client, place, kind)) as ours:
            strips = [check_strip(place), surface_strip(place, ours)]
            rows[f"{kind} depth"] = surface_figures(place, ours) | play_figures(place, ours.room)
        if arguments.open3d:
            with contextlib.closing(Open3dSurface(arguments.open3d, place.walk(kind))) as peer:
                strips.append(surface_strip(place, peer))
                rows[f"{kind} depth, Open3D"] = surface_figures(place, peer)
        picture = arguments.pictures / f"{folder.resolve().name}-{kind}.png"
        Image.fromarray(np.vstack(strips)).save(picture)
        print(f"Wrote {picture}", flush=True)
    print(f"\n{len(place.recording)} frames, {len(place.ends):,} sight lines\n")
    print_table(rows)


def main() -> None:
    arguments = parse_arguments()
    if arguments.write:
        write_place(arguments.write, RENDERER, arguments.seed)
        return
    with tempfile.TemporaryDirectory() as scratch, sc.serve(timeout=600) as client:
        folder = arguments.recording
        if folder is None:
            folder = Path(scratch) / "generated"
            write_place(folder, RENDERER, arguments.seed)
        score(folder, client, arguments)


if __name__ == "__main__":
    try:
        main()
    except (sc.Error, OSError) as error:
        sys.exit(f"accuracy: {error}")
