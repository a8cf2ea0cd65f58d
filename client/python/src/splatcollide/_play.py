"""`splatcollide play`: from a splat file to the viewer in one command."""

from __future__ import annotations

import argparse
import contextlib
import json
import signal
import socket
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from ._programs import find_program
from .errors import FailedPrecondition, NotFound, Unavailable
from .local import LocalClient

SUMMARY = "scan a splat file into a server of its own, and serve the viewer"
_GZIP_MAGIC = b"\x1f\x8b"


def _usual_address(port: int) -> str:
    """The usual port if it is free, or else any."""
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", port))
        return f"127.0.0.1:{port}"
    return "127.0.0.1:0"


def _viewer_reads(scene: Path) -> bool:
    """Whether its splat renderer takes the file as it is. That lags behind the newest versions."""
    suffix = scene.suffix.lower()
    with contextlib.suppress(OSError, KeyError, ValueError, TypeError, zipfile.BadZipFile):
        if suffix == ".spz":
            with scene.open("rb") as file:
                return file.read(2) == _GZIP_MAGIC
        if suffix == ".sog":
            with zipfile.ZipFile(scene) as bundle:
                return bool(json.loads(bundle.read("meta.json"))["version"] == 2)
    return scene.is_file() and suffix in (".ply", ".splat")


def _file_to_draw(scene: Path, scratch: Path) -> Path | None:
    """None for what holds no splats. If it should, the scan says what is wrong with it."""
    if _viewer_reads(scene):
        return scene
    copy = scratch / "scene.ply"
    command = [find_program("splatcollide-scan"), str(scene), f"--write_ply={copy}"]
    return None if subprocess.run(command, check=False, capture_output=True).returncode else copy


@contextlib.contextmanager
def serve_for_viewing(
    scene: Path, session: str, grpc: str | None, http: str | None
) -> Iterator[LocalClient]:
    """A server on the usual ports, unless others are given, whose viewer draws the scene."""
    with tempfile.TemporaryDirectory(prefix="splatcollide-") as scratch:
        drawn = _file_to_draw(scene, Path(scratch))
        with LocalClient(
            timeout=120,
            grpc=grpc or _usual_address(50051),
            http=http or _usual_address(8080),
            viewer_splats=drawn,
            viewer_splats_session=session if drawn else None,
        ) as client:
            yield client


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="splatcollide play",
        description=SUMMARY,
        epilog="Other flags, such as --up=-y, go to the scanner; see splatcollide scan --help.",
        allow_abbrev=False,
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--session", metavar="NAME", help="default: the file's stem")
    parser.add_argument("--grpc", metavar="ADDR", help="default 127.0.0.1:50051, or a free port")
    parser.add_argument("--http", metavar="ADDR", help="default 127.0.0.1:8080, or a free port")
    return parser


def play(argv: Sequence[str]) -> None:
    args, scan_flags = _parser().parse_known_args(argv)
    file: Path = args.file.absolute()
    if not file.exists():
        raise NotFound(f"{args.file} does not exist; expected a splat file")
    name = args.session or (file.parent if file.name.endswith("meta.json") else file).stem
    scanner = find_program("splatcollide-scan")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serve_for_viewing(file, name, args.grpc, args.http) as client:
        scan = [scanner, str(file), *scan_flags, f"--grpc={client.address}", f"--session={name}"]
        if subprocess.run(scan, check=False).returncode:
            raise FailedPrecondition(f"could not scan {args.file}")
        client.session(name, create=False).run_clock()
        print(f"gRPC:   {client.address}")
        print(f"Viewer: {client.viewer_url}?{urlencode({'session': name})}")
        print("Press Ctrl-C to stop.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            if client.process.wait():
                raise Unavailable(f"the server stopped: {client.log.strip()}")
