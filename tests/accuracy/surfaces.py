"""The surfaces that can be scored: a session's, and Open3D's fusion of the same frames."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import numpy as np

import splatcollide as sc
from array_pipe import receive, send
from boxes import Array
from place import DEPTH_KEYS, Place, Shot


class Surface(Protocol):
    def distance(self, points: Array) -> Array:
        """Unsigned; anything above 20 cm may read as inf."""

    def cast(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        """The distances along unit directions, inf for a miss, and the normals there."""


class SessionSurface:
    """Streams the walk once into a fresh session with default settings."""

    def __init__(self, client: sc.Client, place: Place, depth_kind: str) -> None:
        self.room = client.session(f"accuracy-{depth_kind}", gravity=place.recording.acceleration())
        for view in sc.Recording(place.recording.folder, depth_key=DEPTH_KEYS[depth_kind]):
            self.room.push_depth(view.depth, view.camera, view.alpha, **view.options)

    def distance(self, points: Array) -> Array:
        return np.abs(self.room.query_points(points, margin=0.2).distance)

    def cast(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        hits = self.room.raycast(origins, directions, 50)
        return hits.distance, hits.normal

    def close(self) -> None:
        self.room.close()


class Open3dSurface:
    """Open3D runs in the interpreter `python`, which need not have this project's packages."""

    def __init__(self, python: str, walk: Iterable[Shot]) -> None:
        script = Path(__file__).with_name("open3d_fusion.py")
        self._process = subprocess.Popen(
            [python, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        for shot in walk:
            self._ask(depth=shot.depth, K=shot.K, viewmat=shot.viewmat)

    def _ask(self, **arrays: Array) -> dict[str, Array]:
        assert self._process.stdin
        assert self._process.stdout
        send(self._process.stdin, arrays)
        reply = receive(self._process.stdout)
        if reply is None:
            raise BrokenPipeError("Open3D's process ended")
        return reply

    def distance(self, points: Array) -> Array:
        return self._ask(points=points)["distances"]

    def cast(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        reply = self._ask(rays=np.column_stack(np.broadcast_arrays(origins, directions)))
        return reply["distances"], reply["normals"]

    def close(self) -> None:
        self._process.communicate()
