"""Recordings: a folder with `views/*.npz` and, optionally, `scene.json`."""

from __future__ import annotations

import json
import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Triple
from .camera import Camera
from .errors import InvalidArgument, NotFound
from .frames import FrameOptions

_SCENE_KEYS = ("gravity", "pixel_center", "depth_scale", "drops")


@dataclass(frozen=True, eq=False)
class View:
    """One frame. Send it with `push_depth(view.depth, view.camera, view.alpha, **view.options)`."""

    depth: NDArray[Any]
    alpha: NDArray[Any] | None
    K: NDArray[Any]
    viewmat: NDArray[Any]
    camera: Camera
    options: FrameOptions


@dataclass(frozen=True)
class Drop:
    """A ball let go at `start` should first touch at `contact`, which `view` sees best."""

    start: Triple
    contact: Triple | None
    view: int
    height_in_view: float


def read_view(
    path: Path, pixel_center: float = 0.0, scale: float | None = None, key: str = "depth"
) -> View:
    """Reads an .npz file with `depth`, `K`, `viewmat` (OpenCV's axes) and perhaps `alpha`."""
    if not zipfile.is_zipfile(path):
        raise InvalidArgument(f"{path} is not a whole .npz file")
    try:
        with np.load(path) as file:
            found = {name: file[name] for name in (key, "K", "viewmat", "alpha") if name in file}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidArgument(f"{path} is damaged: {error}") from None
    for name in (key, "K", "viewmat"):
        if name not in found:
            raise InvalidArgument(f"{path} has no array {name!r}")
    make_camera = Camera.gsplat if pixel_center else Camera.opencv
    try:
        camera = make_camera(found["K"], found["viewmat"])
    except InvalidArgument as error:
        raise InvalidArgument(f"{path}: {error}") from None
    return View(
        found[key], found.get("alpha"), found["K"], found["viewmat"], camera, {"scale": scale}
    )


def _in_number_order(path: Path) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path.name))]


def _number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not abs(value) < 1e30:
        raise ValueError(f"{name} is {json.dumps(value):.80}; expected a finite number")
    return float(value)


def _triple(value: Any, name: str) -> Triple:
    if not isinstance(value, list) or len(value) != 3:
        raise ValueError(f"{name} is {json.dumps(value):.80}; expected a list of 3 numbers")
    x, y, z = (_number(component, name) for component in value)
    return x, y, z


def _drop(value: Any, name: str, views: int) -> Drop:
    if not isinstance(value, dict):
        raise ValueError(f"{name} is {json.dumps(value):.80}; expected an object with a start")
    view = _number(value.get("view", 0), f"{name}.view")
    if view not in range(views):
        raise ValueError(f"{name}.view is {view:g}; expected one of the {views} views, from 0")
    contact = value.get("contact")
    return Drop(
        _triple(value.get("start"), f"{name}.start"),
        None if contact is None else _triple(contact, f"{name}.contact"),
        int(view),
        _number(value.get("height_in_view", 0), f"{name}.height_in_view"),
    )


class Recording:
    """A sequence of `View`, read as they are needed.

    Attributes:
        gravity: A unit direction, or None if `scene.json` gives none.
        pixel_center: 0 for OpenCV's convention, 0.5 for gsplat's.
        depth_scale: Scene units per stored value, or None.
        drops: Places to drop a ball.
    """

    def __init__(self, folder: str | os.PathLike[str], *, depth_key: str = "depth") -> None:
        self.folder = Path(folder)
        self._depth_key = depth_key
        views = (self.folder / "views").glob("[!.]*.npz")
        self.paths = sorted(views, key=_in_number_order)
        if not self.paths:
            raise NotFound(f"{self.folder} is not a recording: it has no views/*.npz")
        path = self.folder / "scene.json"
        try:
            # Given bytes, json detects UTF-16 and byte order marks.
            self._read_scene(json.loads(path.read_bytes()) if path.exists() else {})
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise InvalidArgument(f"{path}: not valid JSON: {error}") from None
        except ValueError as error:
            raise InvalidArgument(f"{path}: {error}") from None

    def _read_scene(self, scene: Any) -> None:
        if not isinstance(scene, dict):
            raise ValueError(f"expected an object with the keys {', '.join(_SCENE_KEYS)}")
        # A misspelt key would otherwise fall back to its default without a word.
        spellings = {key.replace("_", ""): key for key in _SCENE_KEYS}
        for key in scene:
            meant = spellings.get(re.sub(r"[\W_]", "", key).lower().replace("centre", "center"))
            if meant not in (None, key):
                raise ValueError(f"has the key {key!r}; expected it spelt {meant!r}")
        scene = {key: value for key, value in scene.items() if value is not None}

        self.gravity: Triple | None = None
        if "gravity" in scene:
            x, y, z = _triple(scene["gravity"], "gravity")
            length = math.hypot(x, y, z)
            if length == 0:
                raise ValueError("gravity is zero; expected a direction")
            self.gravity = (x / length, y / length, z / length)
        self.pixel_center = _number(scene.get("pixel_center", 0), "pixel_center")
        if self.pixel_center not in (0, 0.5):
            raise ValueError(f"pixel_center is {self.pixel_center:g}; expected 0 or 0.5")
        self.depth_scale: float | None = None
        if "depth_scale" in scene:
            self.depth_scale = _number(scene["depth_scale"], "depth_scale")
            if self.depth_scale <= 0:
                raise ValueError(f"depth_scale is {self.depth_scale:g}; expected a number above 0")
        drops = scene.get("drops", [])
        if not isinstance(drops, list):
            raise ValueError(f"drops is {json.dumps(drops):.80}; expected a list")
        self.drops = [_drop(drop, f"drops[{i}]", len(self)) for i, drop in enumerate(drops)]

    def acceleration(self, units_per_meter: float = 1.0) -> NDArray[np.float64] | None:
        """Earth's gravity along `gravity`, as a session's setting."""
        return None if self.gravity is None else np.array(self.gravity) * (9.81 * units_per_meter)

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> View:
        return read_view(self.paths[index], self.pixel_center, self.depth_scale, self._depth_key)

    def __iter__(self) -> Iterator[View]:
        return (self[index] for index in range(len(self)))
