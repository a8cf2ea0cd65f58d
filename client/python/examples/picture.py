"""Draws a session's surface, coloured by depth, with the paths of balls over it."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import splatcollide as sc

Array = NDArray[Any]

WIDTH, HEIGHT = 960, 640
_RAYS_PER_CALL = 100_000
_BACKGROUND = (0.07, 0.08, 0.11)
_NEAR_TO_FAR = np.array(
    [
        (0.98, 0.95, 0.80),
        (0.62, 0.86, 0.74),
        (0.30, 0.66, 0.76),
        (0.25, 0.40, 0.68),
        (0.22, 0.22, 0.45),
    ]
)
_BALL_COLORS = np.array(
    [(1, 0.25, 0.25), (1, 0.62, 0.05), (0.95, 0.25, 0.75), (1, 0.9, 0.15), (0.65, 0.35, 1)]
)
_LIGHT = np.array([-0.35, -0.75, -0.56])  # Towards the light, in the camera's frame.


def unit(vector: ArrayLike) -> Array:
    result: Array = np.asarray(vector, float) / np.linalg.norm(np.asarray(vector, float))
    return result


@dataclass(frozen=True)
class Viewpoint:
    eye: Array
    target: Array
    up: Array
    focal_pixels: float = 680

    @property
    def axes(self) -> Array:
        """The rows are right, down and forward."""
        forward = unit(self.target - self.eye)
        right = unit(np.cross(forward, self.up))
        return np.array([right, np.cross(forward, right), forward])

    def project(self, points: Array) -> Array:
        """(N, 3) points as column, row and depth."""
        x, y, z = ((points - self.eye) @ self.axes.T).T
        scale = self.focal_pixels / np.maximum(z, 1e-9)
        return np.stack([x * scale + WIDTH / 2, y * scale + HEIGHT / 2, z], axis=1)


def _surface(session: sc.Session, view: Viewpoint) -> tuple[Array, Array]:
    """Colours and z-depth, from one ray a pixel."""
    x, y = np.meshgrid(np.arange(WIDTH) - WIDTH / 2, np.arange(HEIGHT) - HEIGHT / 2)
    rays = np.stack([x, y, np.full_like(x, view.focal_pixels)], -1).reshape(-1, 3) @ view.axes
    batches = np.array_split(rays, -(-len(rays) // _RAYS_PER_CALL))
    hits = [session.raycast(view.eye, batch) for batch in batches]
    distance = np.concatenate([hit.distance for hit in hits])
    normals = np.concatenate([hit.normal for hit in hits]) @ view.axes.T
    depth = distance * view.focal_pixels / np.linalg.norm(rays, axis=1)

    seen = np.isfinite(depth)
    colors = np.tile(_BACKGROUND, (len(depth), 1))
    if seen.any():
        near, far = np.percentile(depth[seen], (1, 97))
        stops = np.linspace(near, far, len(_NEAR_TO_FAR))
        tint = np.stack([np.interp(depth[seen], stops, ramp) for ramp in _NEAR_TO_FAR.T], axis=1)
        colors[seen] = tint * (0.62 + 0.38 * normals[seen] @ _LIGHT)[:, None]
    return colors.reshape(HEIGHT, WIDTH, 3), depth.reshape(HEIGHT, WIDTH)


def _disc(image: Array, depth: Array, spot: Array, radius: float, color: Array, lit: bool) -> None:
    """An antialiased disc at (column, row, depth), faint where the surface hides it."""
    column, row, z = spot
    left, right = np.clip([column - radius - 1, column + radius + 2], 0, WIDTH).astype(int)
    top, bottom = np.clip([row - radius - 1, row + radius + 2], 0, HEIGHT).astype(int)
    x, y = np.meshgrid(np.arange(left, right) - column, np.arange(top, bottom) - row)
    cover = np.clip(radius + 0.5 - np.hypot(x, y), 0, 1)
    cover *= np.where(z < depth[top:bottom, left:right], 1, 0.35 if lit else 0.05)
    if lit:
        towards = -np.sqrt(np.maximum(radius**2 - x * x - y * y, 0))
        light = np.clip(np.stack([x, y, towards], -1) @ _LIGHT / radius, 0, 1)[..., None]
        color = color * (0.35 + 0.65 * light) + 0.6 * light**30
    patch = image[top:bottom, left:right]
    patch += cover[..., None] * (color - patch)


def _evenly_spaced(spots: Array) -> Array:
    """The path on screen, with a point about every pixel."""
    on_screen = (spots[:, 2] > 0) & (np.abs(spots[:, :2]) < 2 * WIDTH).all(axis=1)
    spots = spots[on_screen]
    if len(spots) < 2:
        return spots
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(spots[:, :2], axis=0), axis=1))]
    return np.stack([np.interp(np.arange(0, along[-1]), along, axis) for axis in spots.T], axis=1)


def _png(image: Array) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = np.round(255 * np.clip(image, 0, 1)).astype(np.uint8).reshape(HEIGHT, -1)
    unfiltered = np.pad(rows, ((0, 0), (1, 0)))  # Each row begins with its filter, here none.
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(unfiltered.tobytes()))
        + chunk(b"IEND", b"")
    )


def write_picture(
    file: Path, session: sc.Session, view: Viewpoint, paths: list[Array], radius: float
) -> None:
    """Writes a PNG. Each path is the (N, 3) positions of a ball of this radius."""
    image, depth = _surface(session, view)
    colors = np.resize(_BALL_COLORS, (len(paths), 3))
    for path, color in zip(paths, colors):
        for spot in _evenly_spaced(view.project(path)):
            _disc(image, depth, spot, 1.2, color, lit=False)
    for path, color in zip(paths, colors):
        column, row, z = view.project(path[-1:])[0]
        if z > 2 * radius:
            front = np.array([column, row, z - radius])
            _disc(image, depth, front, view.focal_pixels * radius / z, color, lit=True)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(_png(image))
