"""Starts a server, gives it a scene, drops balls into it, and serves the viewer.

The scene is a recording of depth, a Gaussian-splat file, or by default a generated room of splats.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import math
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(ROOT / "client/python/src"))  # The demo runs from the checkout.

import splat_room  # noqa: E402
from picture import Array, Viewpoint, unit, write_picture  # noqa: E402

import splatcollide as sc  # noqa: E402
from splatcollide._play import serve_for_viewing  # noqa: E402
from splatcollide._programs import find_program  # noqa: E402

SESSION = "demo"
BALLS = 5
DT = 1 / 60
LONGEST_FALL_SECONDS = 20
DROP_HEIGHT_IN_RADII = 8
LARGEST_BALL_METERS = 0.2
SPOTS = 20


class DemoError(Exception):
    pass


@dataclass(frozen=True)
class Stage:
    """Where the balls start, and from where they are watched."""

    starts: Array
    radius: float
    view: Viewpoint


def stream_recording(client: sc.Client, recording: sc.Recording) -> sc.Session:
    print(f"Streaming {len(recording)} views of {recording.folder}")
    session = client.session(SESSION, gravity=recording.acceleration())
    with session.stream() as stream:
        for view in recording:
            stream.send(view.depth, view.camera, view.alpha, **view.options)
            stream.flush()  # A render loop would not wait; here every view is a different place.
    return session


def scan(client: sc.Client, file: Path, up: str | None) -> sc.Session:
    print(f"Scanning {file}")
    flags = [f"--grpc={client.address}", f"--session={SESSION}", *([f"--up={up}"] if up else [])]
    if subprocess.run([find_program("splatcollide-scan"), file, *flags], check=False).returncode:
        raise DemoError(f"could not scan {file}")
    return client.session(SESSION, create=False)


def up_of(session: sc.Session) -> Array:
    return -unit(session.describe().settings.gravity)


def level_axes(up: Array) -> Array:
    across = unit(np.cross(up, np.eye(3)[np.argmin(np.abs(up))]))
    return np.array([across, np.cross(up, across)])


def overview(session: sc.Session, starts: Array, radius: float) -> Viewpoint:
    """Looks down on the balls from the side that hides the fewest and shows the most surface."""
    up = up_of(session)
    landings = starts - up * radius * (DROP_HEIGHT_IN_RADII - 2)
    target = landings.mean(axis=0) + 2 * radius * up
    reach = np.linalg.norm(starts - target, axis=1).max() + radius * DROP_HEIGHT_IN_RADII
    spread = np.array([(x, y, 1) for x in np.linspace(-0.7, 0.7, 20) for y in (-0.3, 0, 0.3)])

    def merit(view: Viewpoint) -> float:
        to_landings = landings - view.eye
        hidden = session.raycast(view.eye, to_landings, np.linalg.norm(to_landings, axis=1)).hit
        return float(session.raycast(view.eye, spread @ view.axes).hit.mean() - hidden.sum())

    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    sides = np.c_[np.cos(angles), np.sin(angles)] @ level_axes(up)
    views = (Viewpoint(target + 1.8 * reach * unit(side + 0.6 * up), target, up) for side in sides)
    return max(views, key=merit)


def stage_room() -> Stage:
    starts = [
        (1.2, 1.7, -1.4),
        (-2.95, 1.7, -1.2),
        (-1.75, 1.9, -2.2),
        (-0.6, 1.5, 0.6),
        (0.1, 1.8, -0.9),
    ]
    view = Viewpoint(np.array(splat_room.EYE), np.array(splat_room.TARGET), np.array([0, 1.0, 0]))
    return Stage(np.array(starts), 0.1, view)


def stage_drops(session: sc.Session, recording: sc.Recording) -> Stage:
    starts = np.array([drop.start for drop in recording.drops])
    heights = [math.dist(drop.start, drop.contact) for drop in recording.drops if drop.contact]
    radius = float(np.median(heights)) / DROP_HEIGHT_IN_RADII if heights else 0.05
    return Stage(starts, radius, overview(session, starts, radius))


def stage_anywhere(session: sc.Session) -> Stage:
    """Finds open spots on the ground with room above them."""
    vertices, _ = session.export_mesh()
    if not len(vertices):
        raise DemoError("the scene has no surface")
    up = up_of(session)
    low, high = np.percentile(vertices @ level_axes(up).T, (20, 80), axis=0)
    # A ball that suits the scene's size, and falls from under a ceiling.
    meter = session.describe().settings.units_per_meter
    radius = min(float(np.linalg.norm(high - low)) / 45, LARGEST_BALL_METERS * meter)
    height = radius * (DROP_HEIGHT_IN_RADII + 2)
    spots = session.find_standing_points(SPOTS, radius=2 * radius, height=height)
    if not len(spots):
        raise DemoError("found no level ground to drop balls on; say which way is up with --up")
    # The nearest to the best, so that one picture shows them all.
    spots = session.find_standing_points(SPOTS, near=spots[0], radius=2 * radius, height=height)
    chosen = [spots[0]]
    while len(chosen) < BALLS:
        gaps = np.linalg.norm(spots[:, None] - np.array(chosen), axis=2).min(axis=1)
        chosen.append(spots[np.argmax(gaps)])
    starts = np.unique(chosen, axis=0) + up * radius * (DROP_HEIGHT_IN_RADII + 1)
    return Stage(starts, radius, overview(session, starts, radius))


def coordinates(point: Array, separator: str = ", ") -> str:
    return separator.join(f"{x:.3f}" for x in point)


def drop_balls(session: sc.Session, stage: Stage) -> list[Array]:
    """Steps until every ball rests, and returns their paths."""
    # A slight toss across the picture, towards its middle, turns the bounces into arcs.
    right = stage.view.axes[0]
    sides = np.where((stage.starts - stage.view.target) @ right > 0, -1, 1)
    speed = 0.4 * math.sqrt(math.hypot(*session.describe().settings.gravity) * stage.radius)
    ids = session.add_bodies(
        sc.Sphere(stage.radius),
        stage.starts,
        velocity=np.outer(sides, right) * speed,
        restitution=0.6,
        rolling_resistance=0.15,
    )
    paths = {int(ball): [start] for ball, start in zip(ids, stage.starts)}
    for _ in range(round(LONGEST_FALL_SECONDS / DT)):
        state = session.step(DT)
        for ball, position in zip(state.ids, state.positions):
            paths[ball].append(position)
        if state.asleep.all():
            break
    print(f"Dropped {len(ids)} balls of radius {stage.radius:.3g}. After {state.time:.1f} s:")
    for ball, path in paths.items():
        if ball not in state.ids:
            print(f"  ball {ball} fell off the known scene")
        else:
            outcome = "came to rest at" if state.asleep[state.row(ball)] else "is still moving at"
            print(f"  ball {ball} {outcome} ({coordinates(path[-1])})")
    return [np.array(path) for path in paths.values()]


def is_recording(scene: Path) -> bool:
    """A SOG is a folder too."""
    return scene.is_dir() and not any(scene.glob("*meta.json"))


def run(args: argparse.Namespace, scratch: Path) -> None:
    scene: Path | None = args.scene
    if scene is not None and not scene.exists():
        raise DemoError(f"{scene} does not exist; expected a recording's folder or a splat file")
    recording = sc.Recording(scene) if scene is not None and is_recording(scene) else None
    splats = scene or scratch / "room.ply"
    if scene is None:
        print(f"Generated a room of {splat_room.write_room(splats):,} splats")

    with serve_for_viewing(splats, SESSION, args.grpc, args.http) as client:
        print(f"Started the server, with gRPC on {client.address}")
        if recording:
            session = stream_recording(client, recording)
            stage = stage_drops(session, recording) if recording.drops else stage_anywhere(session)
        else:
            session = scan(client, splats, args.up if scene else "y")
            stage = stage_anywhere(session) if scene else stage_room()
        write_picture(args.picture, session, stage.view, drop_balls(session, stage), stage.radius)
        print(f"Picture: {args.picture}")

        session.run_clock(DT)
        eye, target = coordinates(stage.view.eye, ","), coordinates(stage.view.target, ",")
        print(f"Viewer:  {client.viewer_url}?session={SESSION}&eye={eye}&target={target}")
        print(f"Game:    {client.viewer_url}game.html?session={SESSION}")
        print(
            "Press Ctrl-C to stop." if args.seconds is None else f"Stopping in {args.seconds:g} s."
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            if client.process.wait(args.seconds):
                raise DemoError(f"the server stopped:\n{client.log}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("scene", nargs="?", type=Path, metavar="RECORDING|FILE")
    parser.add_argument("--seconds", type=float, help="how long to serve the viewer")
    parser.add_argument("--up", help="a splat file's up, as in --up=-y (default: estimated)")
    parser.add_argument("--picture", type=Path, default=ROOT / "build/demo.png", metavar="FILE")
    parser.add_argument("--grpc", metavar="ADDR", help="default 127.0.0.1:50051, or a free port")
    parser.add_argument("--http", metavar="ADDR", help="default 127.0.0.1:8080, or a free port")
    args = parser.parse_args()
    if args.seconds is not None and not 0 <= args.seconds < math.inf:
        parser.error(f"--seconds is {args.seconds}; expected 0 or more")

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Progress shows at once through a pipe too.
    try:
        with tempfile.TemporaryDirectory(prefix="splatcollide-demo-") as scratch:
            run(args, Path(scratch))
    except KeyboardInterrupt:
        pass  # The usual way to end it.
    except (DemoError, sc.Error, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
