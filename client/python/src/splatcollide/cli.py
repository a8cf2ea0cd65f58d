"""The `splatcollide` command."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import math
import os
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from . import _play
from ._files import write_atomically
from ._programs import find_program
from ._version import __version__
from .client import DEFAULT_ADDRESS, Client, Session
from .errors import AlreadyExists, Error, FailedPrecondition, InvalidArgument, NotFound
from .frames import Encoding, FrameReport
from .info import SessionInfo
from .mesh import mesh_format
from .recording import Recording, View, read_view

_BAR_WIDTH = 30
_READER_LEFT = 141  # What a shell reports for a program that SIGPIPE ended.
# These commands are programs, which read their own flags.
_PROGRAMS = {
    "serve": ("splatcollide-server", "run a server"),
    "scan": ("splatcollide-scan", "give a session of a running server a splat file's surface"),
}


def _printable(text: str) -> str:
    """Other people's session names must not drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _progress(done: int, total: int) -> None:
    filled = _BAR_WIDTH * done // total
    bar = f"[{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {done}/{total} views"
    if sys.stderr.isatty():
        print(f"\r{bar}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif 4 * done // total > 4 * (done - 1) // total:
        print(bar, file=sys.stderr)


def _push(session: Session, view: View, path: Path, args: argparse.Namespace) -> FrameReport:
    names = ("encoding", "scale", "premultiplied", "near", "far", "median_filter")
    options: Any = view.options | {
        n: getattr(args, n) for n in names if getattr(args, n) is not None
    }
    try:
        return session.push_depth(view.depth, view.camera, view.alpha, **options)
    except InvalidArgument as error:
        raise InvalidArgument(f"{path}: {error}") from None


def _replay(client: Client, args: argparse.Namespace) -> None:
    recording = Recording(args.folder, depth_key=args.depth_key)
    session = client.session(
        args.session or recording.folder.resolve().name,
        units_per_meter=args.units_per_meter,
        voxel_size=args.voxel_size,
        memory=False if args.no_memory else None,
    )
    session.configure(gravity=recording.acceleration(session.describe().settings.units_per_meter))
    warned: set[str] = set()
    due = time.monotonic()
    while True:
        for index, view in enumerate(recording):
            if args.fps:
                time.sleep(max(0.0, due - time.monotonic()))
                due = max(due, time.monotonic() - 1) + 1 / args.fps
            path = recording.paths[index]
            for warning in _push(session, view, path, args).warnings:
                if warning not in warned:
                    warned.add(warning)
                    print(f"warning: {path.name}: {warning}", file=sys.stderr)
            _progress(index + 1, len(recording))
        if not args.loop:
            break
    print(f"replayed {len(recording)} views into session {session.name!r}")


def _point(point: Sequence[float]) -> str:
    return f"({', '.join(f'{x:.4g}' for x in point)})"


def _report_lines(report: FrameReport) -> Iterator[tuple[str, str]]:
    yield "valid pixels", f"{report.valid_share:.1%} ({report.transparent_share:.1%} transparent)"
    if report.world_bounds is not None:
        yield "depth range", f"{report.min_depth:.4g} to {report.max_depth:.4g}"
        yield "world bounds", " to ".join(map(_point, report.world_bounds))
    for warning in report.warnings:
        yield "warning", warning


def _session_lines(info: SessionInfo) -> Iterator[tuple[str, str]]:
    if not info.loaded:
        yield "state", "saved, and not loaded"
        return
    settings, memory = info.settings, info.memory
    yield "gravity", f"{_point(settings.gravity)}, at {settings.units_per_meter:g} units per metre"
    clock = "running" if info.clock_running else "paused"
    yield "bodies", f"{info.body_count}, at tick {info.tick}; the clock is {clock}"
    if info.joint_count:
        yield "joints", str(info.joint_count)
    remembered = (
        f"{memory.bytes / 2**20:.1f} MiB from {memory.frames_fused} frames, "
        f"voxel size {settings.voxel_size:.3g}"
    )
    yield "memory", remembered if settings.memory else "off"
    frame = f"{info.frame_id}, {info.frame_age_seconds:.1f} s old; {info.frames_dropped} dropped"
    yield "frame", frame if info.frame_id else "none yet"


_Finding = tuple[str, "SessionInfo | None", "FrameReport | None"]


def _inspect_files(client: Client, path: Path, args: argparse.Namespace) -> Iterator[_Finding]:
    if path.is_dir():
        recording = Recording(path, depth_key=args.depth_key)
        views: Any = zip(recording.paths, recording)
    elif (path.parent.parent / "scene.json").exists():
        recording = Recording(path.parent.parent)
        view = read_view(path, recording.pixel_center, recording.depth_scale, args.depth_key)
        views = [(path, view)]
    else:
        views = [(path, read_view(path, key=args.depth_key))]
    scratch = client.session(f"{args.session or 'inspect'}-{uuid.uuid4().hex[:8]}", memory=False)
    try:
        for view_path, view in views:
            yield str(view_path), None, _push(scratch, view, view_path, args)
    finally:
        with contextlib.suppress(Error):
            scratch.close()


def _inspect_sessions(client: Client, name: str | None) -> Iterator[_Finding]:
    infos = [client.session(name, create=False).describe()] if name else client.list_sessions()
    for info in infos:
        frame = client.session(info.name, create=False).get_frame(1) if info.frame_id else None
        yield f"session {info.name!r}", info, frame.report if frame else None


def _finite(value: Any) -> Any:
    """JSON has no infinity, so an unlimited setting is null."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _inspect(client: Client, args: argparse.Namespace) -> None:
    target = args.target
    if target and (os.path.isdir(Path(target, "views")) or os.path.isfile(target)):
        findings = list(_inspect_files(client, Path(target), args))
    else:
        findings = list(_inspect_sessions(client, target or args.session))
    if args.json:

        def plain(item: Any) -> Any:
            return dataclasses.asdict(item, dict_factory=lambda f: {k: _finite(v) for k, v in f})

        rows = [
            {"source": title, "session": info, "frame": frame} for title, info, frame in findings
        ]
        print(json.dumps(rows, indent=2, default=plain))
        return
    if not findings:
        print("The server has no sessions.")
    for title, info, report in findings:
        print(_printable(title))
        lines = [
            *(_session_lines(info) if info else ()),
            *(_report_lines(report) if report else ()),
        ]
        for label, text in lines:
            print(f"  {label:<13} {_printable(text)}")


def _named_session(client: Client, args: argparse.Namespace) -> Session:
    """The session that the arguments name, or else the server's only one."""
    name = args.name or args.session
    if name is None:
        names = [info.name for info in client.list_sessions()]
        if len(names) != 1:
            listed = ", ".join(map(repr, names[:10])) or "none"
            raise NotFound(f"name a session; the server has {listed}")
        name = names[0]
    return client.session(name, create=False)


def _snapshot(client: Client, args: argparse.Namespace) -> None:
    session = _named_session(client, args)
    data = session.snapshot()
    write_atomically(args.file, data)
    print(f"wrote session {session.name!r} to {args.file} ({len(data):,} bytes)")


def _restore(client: Client, args: argparse.Namespace) -> None:
    name = args.name or args.session or args.file.stem
    try:
        client.restore(name, args.file.read_bytes(), replace=args.replace)
    except AlreadyExists:
        raise AlreadyExists(f"session {name!r} exists; pass --replace to overwrite it") from None
    print(f"restored session {name!r} from {args.file}")


def _fork(client: Client, args: argparse.Namespace) -> None:
    session = _named_session(client, args)
    try:
        session.fork(args.copy, replace=args.replace)
    except AlreadyExists:
        raise AlreadyExists(
            f"session {args.copy!r} exists; pass --replace to overwrite it"
        ) from None
    print(f"forked session {session.name!r} as {args.copy!r}")


def _slice(client: Client, args: argparse.Namespace) -> None:
    if args.file.suffix.lower() != ".png":
        raise InvalidArgument(f"the picture is {str(args.file)!r}; expected a .png name")
    session = _named_session(client, args)
    cut = session.slice(args.point, args.normal, args.size, args.spacing)
    write_atomically(args.file, cut.to_png())
    print(f"wrote a slice of session {session.name!r} to {args.file}")


def _export(client: Client, args: argparse.Namespace) -> None:
    mesh_format(args.file)
    session = _named_session(client, args)
    mesh = session.export_mesh(args.region, args.max_error)
    if not len(mesh.triangles) and args.region:
        raise FailedPrecondition(f"session {session.name!r} has no surface in --region")
    if not len(mesh.triangles):
        raise FailedPrecondition(
            f"session {session.name!r} has no surface yet; send it depth first"
        )
    if args.y_up:
        settings = session.describe().settings
        mesh = mesh.to_y_up(settings.gravity, settings.units_per_meter)
    mesh.save(args.file)
    print(f"wrote {len(mesh.triangles):,} triangles of session {session.name!r} to {args.file}")


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def _numbers(text: str, count: int, expected: str) -> list[float]:
    with contextlib.suppress(ValueError):
        if len(numbers := [float(part) for part in text.split(",")]) == count:
            return numbers
    raise argparse.ArgumentTypeError(f"{text!r} is not {expected}")


def _box(text: str) -> list[float]:
    return _numbers(text, 6, "two corners, as in -1,0,-1,1,2,1")


def _vector(text: str) -> list[float]:
    return _numbers(text, 3, "three numbers, as in 0,1.5,0")


def _flag(parser: argparse.ArgumentParser, name: str, help: str, **options: Any) -> None:
    """Underscores match the server's flags; hyphens are what Python users type."""
    spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
    parser.add_argument(*spellings, help=help, **options)


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    _flag(
        common, "grpc", "the server (default %(default)s)", metavar="ADDR", default=DEFAULT_ADDRESS
    )
    _flag(common, "session", "the session's name", metavar="NAME")
    _flag(common, "token_file", "holds the token (or set SPLATCOLLIDE_TOKEN)", type=Path)
    _flag(common, "tls", "use TLS, trusting the system's authorities", action="store_true")
    _flag(common, "tls_ca", "use TLS, trusting this PEM certificate", type=Path)
    _flag(common, "timeout", "seconds for each call (default 120)", type=_positive, default=120.0)

    depth = argparse.ArgumentParser(add_help=False)
    _flag(depth, "depth_key", "the array to send (default depth)", default="depth")
    _flag(depth, "encoding", "what the values mean (default z)", choices=get_args(Encoding))
    _flag(depth, "scale", "multiplies stored values", type=_positive)
    _flag(depth, "near", "the near plane, for gl and log8 encodings", type=_positive)
    _flag(depth, "far", "the far plane, for gl and log8 encodings", type=_positive)
    _flag(depth, "premultiplied", "values are multiplied by alpha", action="store_true")
    _flag(depth, "median_filter", "apply a 3x3 median", action="store_true")

    parser = argparse.ArgumentParser(
        prog="splatcollide", description="Runs a splatcollide server, or talks to one."
    )
    parser.add_argument("--version", action="version", version=f"splatcollide {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("play", help=_play.SUMMARY)
    for name, (_, summary) in _PROGRAMS.items():
        commands.add_parser(name, help=summary)

    def command(run: Any, help: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            run.__name__.lstrip("_"), help=help, description=help, parents=[common, *parents]
        )
        sub.set_defaults(run=run)
        return sub

    replay = command(_replay, "stream a recording into a session named after its folder", depth)
    replay.add_argument("folder", type=Path, metavar="FOLDER", help="holds views/*.npz")
    _flag(replay, "fps", "frames a second (default: as fast as they are taken)", type=_positive)
    _flag(replay, "loop", "repeat until interrupted", action="store_true")
    _flag(replay, "units_per_meter", "scene units in one metre", type=_positive)
    _flag(replay, "voxel_size", "the spacing of remembered surface", type=_positive)
    _flag(replay, "no_memory", "keep only the latest frame", action="store_true")

    inspect = command(_inspect, "show what the server makes of sessions or recorded frames", depth)
    inspect.add_argument("target", nargs="?", metavar="SESSION|FOLDER|FILE.npz")
    _flag(inspect, "json", "print JSON", action="store_true")

    restore = command(_restore, "make a session from a snapshot file")
    _flag(restore, "replace", "overwrite a session of that name", action="store_true")
    export = command(_export, "write a session's surface as a .glb or .ply mesh")
    _flag(export, "region", "keep this box only", type=_box, metavar="X0,Y0,Z0,X1,Y1,Z1")
    _flag(export, "max_error", "simplify, within about this distance", type=float, default=0.0)
    _flag(export, "y_up", "turn gravity to -y and scale to metres", action="store_true")
    cut = command(_slice, "draw a session's states and distances on a plane, as a .png picture")
    _flag(cut, "point", "a point on the plane", type=_vector, metavar="X,Y,Z", required=True)
    _flag(cut, "normal", "the plane's normal (default: up)", type=_vector, metavar="X,Y,Z")
    _flag(cut, "size", "the side of a square around --point (default: all)", type=_positive)
    _flag(cut, "spacing", "the distance between samples", type=_positive)
    fork = command(_fork, "make an independent copy of a session")
    _flag(fork, "replace", "overwrite a session of that name", action="store_true")
    with_files = (command(_snapshot, "write a whole session to a file"), restore, export, cut)
    for sub in (*with_files, fork):
        sub.add_argument("name", nargs="?", metavar="SESSION", help="the same as --session")
    for sub in with_files:
        sub.add_argument("file", type=Path, metavar="FILE")
    fork.add_argument("copy", metavar="COPY", help="the new session's name")
    return parser


def _token(path: Path | None) -> str | None:
    """The first word of the first line that is no comment, so a server's token file serves too."""
    if path is None:
        return os.environ.get("SPLATCOLLIDE_TOKEN")
    data = path.read_bytes()
    for line in data.decode(json.detect_encoding(data), errors="replace").splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            return line.split()[0]
    raise InvalidArgument(f"{path} holds no token")


def _run(argv: Sequence[str]) -> None:
    command = argv[0] if argv else None
    if command in _PROGRAMS:
        program = find_program(_PROGRAMS[command][0])
        os.execv(program, [program, *argv[1:]])
    if command == "play":
        _play.play(argv[1:])
        return
    args = _parser().parse_args(argv)
    with Client(
        args.grpc,
        token=_token(args.token_file),
        tls=args.tls_ca or args.tls,
        timeout=args.timeout,
        reconnect_timeout=3.0,
    ) as client:
        args.run(client, args)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            _run(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all that it wants, as with `| head`. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _READER_LEFT
    except (Error, OSError, ImportError) as error:
        print(f"splatcollide: {_printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
