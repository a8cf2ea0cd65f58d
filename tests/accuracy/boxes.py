"""Exact geometry made of boxes along the axes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Boxes:
    corners: Array  # (N, 2, 3): the lowest and the highest corner of each.

    def distance(self, points: Array) -> Array:
        """From each of (N, 3) points to the nearest box; 0 inside one."""
        nearest = np.full(len(points), np.inf)
        for low, high in self.corners:
            outside = points - np.clip(points, low, high)
            nearest = np.minimum(nearest, np.einsum("ij,ij->i", outside, outside))
        distances: Array = np.sqrt(nearest)
        return distances

    def cast(self, eye: Array, rays: Array) -> Array:
        """The multiple of each of (N, 3) rays at which it enters a box; inf for a miss."""
        with np.errstate(divide="ignore"):
            inverse = np.ascontiguousarray(1 / rays.T, np.float32)
        nearest = np.full(len(rays), np.inf, np.float32)
        for low, high in (self.corners - eye).astype(np.float32):
            to_low, to_high = low[:, None] * inverse, high[:, None] * inverse
            enter = np.minimum(to_low, to_high).max(axis=0)
            leave = np.maximum(to_low, to_high).min(axis=0)
            nearest = np.where((enter > 0) & (enter <= leave) & (enter < nearest), enter, nearest)
        return nearest
