"""Strips of check views, to compare by eye. Surfaces are coloured by their normals."""

from __future__ import annotations

import numpy as np
from PIL import Image

from boxes import Array
from place import Place, Shot
from surfaces import Surface

VIEWS = 5
TILE_WIDTH = 320


def _chosen(place: Place) -> list[Shot]:
    return place.checks[:: max(len(place.checks) // VIEWS, 1)][:VIEWS]


def _colours(normals: Array, present: Array) -> Image.Image:
    return Image.fromarray(np.where(present[..., None], 127.5 + 127.5 * normals, 0).astype("u1"))


def _strip(images: list[Image.Image]) -> Array:
    size = (TILE_WIDTH, TILE_WIDTH * images[0].height // images[0].width)
    return np.hstack([np.asarray(image.convert("RGB").resize(size)) for image in images])


def _check_view(shot: Shot) -> Image.Image:
    """The colour picture beside the view's file, or else the normals of its depth."""
    if shot.path.with_suffix(".png").exists():
        return Image.open(shot.path.with_suffix(".png"))
    normals = np.cross(*np.gradient(shot.rays() * shot.depth[..., None], axis=(0, 1)))
    lengths = np.linalg.norm(normals, axis=-1, keepdims=True)
    return _colours(normals / np.maximum(lengths, 1e-30), shot.depth > 0)


def check_strip(place: Place) -> Array:
    return _strip([_check_view(shot) for shot in _chosen(place)])


def surface_strip(place: Place, surface: Surface) -> Array:
    """The surface as rays from the same eyes find it."""
    images = []
    for shot in _chosen(place):
        stride = max(shot.depth.shape[1] // TILE_WIDTH, 1)
        rays = shot.rays()[::stride, ::stride]
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        distances, normals = surface.cast(shot.eye, rays.reshape(-1, 3))
        hit = np.isfinite(distances).reshape(rays.shape[:2])
        images.append(_colours(normals.reshape(rays.shape), hit))
    return _strip(images)
