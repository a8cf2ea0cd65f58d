"""A recording with check views, and the sight lines that they give. Lengths are in metres."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage, spatial

import splatcollide as sc
from boxes import Array, Boxes
from splatcollide.recording import read_view

DEPTH_KEYS = {"expected": "depth", "median": "depth_median"}

# Depth nearer than the first is cut by the near plane, and beyond the second it is too noisy.
NEAREST, FARTHEST = 0.3, 6.0
LINES_ACROSS_A_VIEW = 100
MIN_WITNESSES = 3  # The views of the walk that must have seen a place for it to count.
UNSEEN_ROUTE = 2.5  # The start of the route lies under the first views.


@dataclass(frozen=True, eq=False)
class Shot:
    """A view with its depth in metres, and K for pixel centres at integers."""

    depth: Array  # 0 where there is none.
    opacity: Array
    K: Array
    viewmat: Array
    path: Path

    @property
    def eye(self) -> Array:
        eye: Array = np.linalg.inv(self.viewmat)[:3, 3]
        return eye

    def rays(self) -> Array:
        """(height, width, 3) directions in the world, one unit deep."""
        rows, columns = np.indices(self.depth.shape)
        pixels = np.stack([columns, rows, np.ones_like(rows)], axis=-1)
        rays: Array = pixels @ np.linalg.inv(self.K @ self.viewmat[:3, :3]).T
        return rays

    def depth_beyond(self, points: Array) -> Array:
        """How far behind each point the view shows a surface; NaN where it does not look."""
        x, y, z = self.K @ (self.viewmat[:3, :3] @ points.T + self.viewmat[:3, 3:])
        with np.errstate(all="ignore"):
            column, row = np.rint(x / z), np.rint(y / z)
        height, width = self.depth.shape
        seen = (z > NEAREST) & (z < FARTHEST)
        seen &= (column >= 0) & (column < width) & (row >= 0) & (row < height)
        beyond = np.full(len(points), np.nan)
        beyond[seen] = self.depth[row[seen].astype(int), column[seen].astype(int)] - z[seen]
        return beyond


def _keys_in(path: Path) -> list[str]:
    read_view(path)  # Names what is wrong with a damaged file.
    with np.load(path) as file:
        return [key for key in DEPTH_KEYS.values() if key in file]


def _read_shot(path: Path, recording: sc.Recording, key: str | None = None) -> Shot:
    """With no key, median depth if there is any: it hangs no sheets in the air."""
    view = read_view(path, key=key or _keys_in(path)[-1])
    depth = np.nan_to_num(view.depth.squeeze().astype(np.float32), posinf=0, neginf=0)
    opacity = np.ones_like(depth) if view.alpha is None else view.alpha.squeeze()
    if opacity.dtype.kind == "u":
        opacity = opacity / np.float32(np.iinfo(opacity.dtype).max)
    K = view.K.reshape(3, 3).astype(float)
    K[:2, 2] -= recording.pixel_center
    viewmat = np.vstack([view.viewmat.reshape(-1, 4)[:3], (0, 0, 0, 1)])
    depth = np.where(opacity >= 0.5, depth * np.float32(recording.depth_scale or 1), 0)
    return Shot(depth, opacity.astype(np.float16), K, viewmat, path)


def _line_ends(shot: Shot) -> tuple[Array, Array]:
    """Points of plain, opaque surface away from edges, and their normals."""
    stride = max(shot.depth.shape[1] // LINES_ACROSS_A_VIEW, 1)
    points = shot.eye + shot.rays() * shot.depth[..., None]
    window = 2 * (5 * stride // 4) + 1
    down, across = np.gradient(ndimage.uniform_filter(points, (window, window, 1)), axis=(0, 1))
    relief = ndimage.morphological_gradient(shot.depth, size=5)
    plain = (shot.depth > NEAREST) & (shot.depth < FARTHEST) & (shot.opacity > 0.9)
    plain &= relief < 0.05 * shot.depth
    chosen = np.zeros_like(plain)
    chosen[::stride, ::stride] = plain[::stride, ::stride]
    normals = np.cross(down[chosen], across[chosen])
    return points[chosen], normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _read_points(scene: dict[str, object], key: str, shape: tuple[int, ...]) -> Array | None:
    if scene.get(key) is None:
        return None
    try:
        points = np.array(scene[key], float)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[1:] != shape or not np.isfinite(points).all():
        raise sc.InvalidArgument(
            f"scene.json: {key} is {json.dumps(scene[key]):.80}; expected a list of "
            f"{' x '.join(map(str, shape))} numbers each"
        )
    return points


class Place:
    """A sight line runs from one of `eyes` to one of `ends`, where the surface has `normals`."""

    def __init__(self, folder: Path) -> None:
        self.recording = recording = sc.Recording(folder)
        check_paths = sorted(folder.glob("checks/[!.]*.npz"))
        if not check_paths:
            raise sc.NotFound(f"{folder} has no check views: expected checks/*.npz beside views")
        if recording.gravity is None:
            raise sc.InvalidArgument(f"{folder}/scene.json gives no gravity; expected a direction")
        self.up = -np.array(recording.gravity)
        keys = _keys_in(recording.paths[0])
        self.depth_kinds = [kind for kind, key in DEPTH_KEYS.items() if key in keys]
        self.checks = [_read_shot(path, recording) for path in check_paths]
        self._walk = [_read_shot(path, recording) for path in recording.paths]

        scene = json.loads((folder / "scene.json").read_bytes())
        self._route = _read_points(scene, "route", (3,))
        boxes = _read_points(scene, "boxes", (2, 3))
        self._truth = None if boxes is None else Boxes(boxes)
        if self._truth is None:
            clouds = [
                (shot.eye + shot.rays() * shot.depth[..., None])[::2, ::2][shot.depth[::2, ::2] > 0]
                for shot in self.checks
            ]
            self._shown = spatial.cKDTree(np.concatenate(clouds), balanced_tree=False)

        ends, normals = zip(*map(_line_ends, self.checks))
        eyes = np.repeat([shot.eye for shot in self.checks], [len(e) for e in ends], axis=0)
        counted = self.walk_saw(np.concatenate(ends), -0.05, 0.05)
        if not counted.any():
            raise sc.InvalidArgument(f"{folder}: the check views show nothing that the walk saw")
        self.eyes = eyes[counted]
        self.ends = np.concatenate(ends)[counted]
        self.normals = np.concatenate(normals)[counted]

    def walk(self, depth_kind: str) -> Iterator[Shot]:
        key = DEPTH_KEYS[depth_kind]
        return (_read_shot(path, self.recording, key) for path in self.recording.paths)

    def walk_saw(self, points: Array, least: float, most: float) -> Array:
        """Whether enough views show a surface from `least` to `most` behind each point."""
        witnesses = np.zeros(len(points), int)
        for shot in self._walk:
            beyond = shot.depth_beyond(points)
            witnesses += (beyond > least) & (beyond < most)
        return witnesses >= MIN_WITNESSES

    def is_air(self, points: Array, clearance: float) -> Array:
        """Whether each is that far from the true geometry, or else all that check views show."""
        if self._truth is not None:
            return self._truth.distance(points) > clearance
        distances: Array = self._shown.query(points, distance_upper_bound=clearance)[0]
        return distances > clearance

    def route_points(self, spacing: float) -> Array:
        """On the floor along the route; none if the recording has no route."""
        if self._route is None:
            return np.empty((0, 3))
        marks = np.append(0, np.linalg.norm(np.diff(self._route, axis=0), axis=1).cumsum())
        wanted = np.arange(UNSEEN_ROUTE, marks[-1], spacing)
        return np.column_stack([np.interp(wanted, marks, axis) for axis in self._route.T])
