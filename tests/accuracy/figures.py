"""The figures that docs/accuracy.md defines. One that a place cannot give is NaN."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

import splatcollide as sc
from boxes import Array
from place import Place
from surfaces import Surface

Figures = dict[str, float]

BALLS, BALL_RADIUS = 500, 0.05
WALKERS, WALKER_RADIUS = 40, 0.25
FALL_PER_MOVE = 0.03  # Keeps a walker on the ground.
START_HEIGHT = 0.1


def _percent(flags: Array, total: int | None = None) -> float:
    total = len(flags) if total is None else total
    return 100 * np.count_nonzero(flags) / total if total else math.nan


def _bumps_mm(place: Place, surface: Surface) -> float:
    spacing, window = 0.02, 25
    floor = place.route_points(spacing)
    if not len(floor):
        return math.nan
    drops = surface.cast(floor + 0.5 * place.up, -place.up)[0]
    known = (drops < 1) & place.walk_saw(floor, -0.15, 0.15)
    if not known.any():
        return math.nan
    sums, counts = ndimage.convolve1d([np.where(known, drops, 0), known], np.ones(window))
    return 1000 * math.sqrt(np.mean((drops[known] - sums[known] / counts[known]) ** 2))


def surface_figures(place: Place, surface: Surface) -> Figures:
    """How well the surface agrees with the sight lines."""
    lengths = np.linalg.norm(place.ends - place.eyes, axis=1)
    directions = (place.ends - place.eyes) / lengths[:, None]
    travelled = surface.cast(place.eyes, directions)[0]
    early = travelled < lengths - 0.05
    stops = place.eyes[early] + directions[early] * travelled[early, None]
    gaps = surface.distance(place.ends)
    return {
        "near": _percent(gaps < 0.03),
        "missing": _percent(gaps > 0.1),
        "proud": _percent(place.is_air(stops, 0.05), len(lengths)),
        "ghost": _percent(place.is_air(stops, 0.1), len(lengths)),
        "leak": _percent(travelled > lengths + 0.5),
        "bumps": _bumps_mm(place, surface),
    }


def _solid_air(place: Place, room: sc.Session, rng: np.random.Generator) -> float:
    shares = rng.uniform(0.2, 1, (len(place.ends), 1))
    points = place.eyes + shares * (place.ends - place.eyes)
    points = points[place.is_air(points, 0.15) & place.walk_saw(points, 0.2, np.inf)]
    return _percent(room.query_spheres(points, BALL_RADIUS).collision)


def _rest_errors(place: Place, room: sc.Session, rng: np.random.Generator) -> Array:
    """How far above the ground balls lie, 3 s after they were dropped on it; -inf if lost."""
    level = place.normals @ place.up > 0.97
    ground = place.ends[level & ((place.eyes - place.ends) @ place.up > 1.05)]
    if not len(ground):
        return np.empty(0)
    spots = rng.choice(ground, BALLS)
    # With this layer and mask, the balls pass through each other.
    ids = room.add_bodies(
        sc.Sphere(BALL_RADIUS), spots + 0.2 * place.up, layer=2, mask=1, rolling_resistance=0.5
    )
    state = room.step(1 / 60, steps=180)
    room.remove_bodies(state.ids)
    heights = np.full(BALLS, -np.inf)
    heights[np.isin(ids, state.ids)] = state.positions @ place.up
    errors: Array = heights - spots @ place.up - BALL_RADIUS
    return errors


def _walk_to(goal: Array, feet: Array, up: Array, room: sc.Session) -> Array | None:
    """Where a walker at 1.5 m/s arrives within a second, or None if it does not."""
    for _ in range(60):
        rise = (goal - feet) @ up
        ahead: Array = goal - feet - rise * up
        if (remaining := np.linalg.norm(ahead)) < 0.1:
            return feet if abs(rise) <= 0.35 else None
        move = ahead * (0.025 / remaining) - FALL_PER_MOVE * up
        feet = room.move_character(feet, move, radius=WALKER_RADIUS).position
    return None


def _blocked_legs(place: Place, room: sc.Session) -> float:
    marks = place.route_points(0.5)
    if len(marks) < 2:
        return math.nan
    blocked, feet = 0, None
    for start, goal in zip(marks, marks[1:]):
        if feet is None:
            feet = start + START_HEIGHT * place.up
        feet = _walk_to(goal, feet, place.up, room)
        blocked += feet is None
    return blocked


def _teleports(place: Place, room: sc.Session, rng: np.random.Generator) -> float:
    route = place.route_points(0.02)
    if not len(route):
        return math.nan
    feet = route[np.linspace(0, len(route) - 1, WALKERS, dtype=int)] + START_HEIGHT * place.up
    teleports = 0
    for _second in range(10):
        headings = np.cross(rng.normal(size=(WALKERS, 3)), place.up)
        moves = 0.05 * headings / np.linalg.norm(headings, axis=1, keepdims=True)
        moves -= FALL_PER_MOVE * place.up
        for _ in range(60):
            before, feet = feet, room.move_character(feet, moves, radius=WALKER_RADIUS).position
            excess = np.linalg.norm(feet - before, axis=1) - np.linalg.norm(moves, axis=1)
            teleports += np.count_nonzero(excess > 0.45)
    return teleports


def play_figures(place: Place, room: sc.Session) -> Figures:
    """What spheres, balls and characters meet in a session."""
    rng = np.random.default_rng(1)
    solid_air = _solid_air(place, room, rng)
    errors = _rest_errors(place, room, rng)
    return {
        "solid air": solid_air,
        "fell": _percent(errors < -0.3),
        "off": _percent(np.abs(errors) > 0.05),
        "blocked": _blocked_legs(place, room),
        "teleports": _teleports(place, room, rng),
        "MiB": room.describe().memory.bytes / 2**20,
    }
