"""A seeded flat with known geometry, as a recording of the depth that its splats render to.

Two rooms are joined by doors and a corridor, and hold furniture and a step. Metres, with z up. The
splats have the faults of trained ones: rough floors, fog on the walls, floaters, and a glossy
floor with the room's reflection under it.
"""

from __future__ import annotations

import ctypes
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from boxes import Array, Boxes

Corner = tuple[float, float, float]
Box = tuple[Corner, Corner]

HEIGHT = 2.6
FLOOR: Box = ((-0.2, -0.2, -0.2), (13.2, 4.2, 0))
CEILING: Box = ((-0.2, -0.2, HEIGHT), (13.2, 4.2, HEIGHT + 0.2))
WALLS: list[Box] = [
    ((-0.2, -0.2, 0), (0, 4.2, HEIGHT)),
    ((13, -0.2, 0), (13.2, 4.2, HEIGHT)),
    ((0, -0.2, 0), (13, 0, HEIGHT)),
    ((0, 4, 0), (13, 4.2, HEIGHT)),
    # The corridor's sides, and a doorway 0.9 m wide at each of its ends.
    ((5.12, 0, 0), (8.5, 1.35, HEIGHT)),
    ((5.12, 2.55, 0), (8.5, 4, HEIGHT)),
    *(((x, 0, 0), (x + 0.12, 1.5, HEIGHT)) for x in (5, 8.5)),
    *(((x, 2.4, 0), (x + 0.12, 4, HEIGHT)) for x in (5, 8.5)),
    *(((x, 1.5, 2.05), (x + 0.12, 2.4, HEIGHT)) for x in (5, 8.5)),
]
FURNITURE: list[Box] = [
    ((2.2, 2.7, 0.71), (3.8, 3.6, 0.76)),  # A table...
    *(((x, y, 0), (x + 0.07, y + 0.07, 0.71)) for x in (2.25, 3.68) for y in (2.75, 3.48)),
    ((2.6, 0.2, 0), (4.5, 0.9, 0.43)),  # ...a sofa...
    ((2.6, 0, 0), (4.5, 0.2, 0.85)),
    ((4.55, 3, 0), (5, 4, 1.9)),  # ...and a cupboard.
    ((11, 0, 0), (13, 4, 0.15)),  # The step.
    ((9.7, 2.9, 0), (10.05, 3.25, HEIGHT)),  # A pillar...
    ((9.3, 0, 0), (10.6, 0.55, 0.8)),  # ...a sideboard...
    ((12.3, 0.3, 0.15), (13, 1.3, 0.65)),  # ...and a chest.
]
GEOMETRY = Boxes(np.array([FLOOR, CEILING, *WALLS, *FURNITURE], float))
ROUTE = np.array(
    [(0.5, 0.6, 0), (1.6, 1.95, 0), (10.95, 1.95, 0), (11, 1.95, 0.15), (12.4, 3, 0.15)]
)

SPLAT_SPACING = 0.04
SPLAT_SIGMA = 0.7 * SPLAT_SPACING  # Wide enough to close the gaps between splats.
ROUGHNESS = 0.004
FOG_DEPTH_SIGMA = 0.04
FOG_PER_WALL_SPLAT = 0.25
FLOATERS = 30
GLOSSY_CENTER, GLOSSY_RADIUS = (3.2, 1.9), 1.4

WALK_STRIDE = 0.15
CHECK_VIEWS = 10


def _splats(centers: Array, sigmas: Array | float, opacities: Array | float) -> Array:
    rows = np.empty((len(centers), 7), np.float32)
    rows[:, :3], rows[:, 3:6], rows[:, 6] = centers, sigmas, opacities
    return rows


def _tile_faces(boxes: list[Box], rng: np.random.Generator) -> Iterator[Array]:
    """Flat splats on those parts of the boxes' faces that border on the flat's air."""
    for low, high in np.array(boxes, float):
        counts = np.maximum(np.round((high - low) / SPLAT_SPACING), 2)
        cells = (high - low) / counts
        for axis, side in np.ndindex(3, 2):
            marks = [low[i] + cells[i] * (np.arange(counts[i]) + 0.5) for i in range(3)]
            marks[axis] = np.array([(low, high)[side][axis]])
            centers = np.stack(np.meshgrid(*marks), axis=-1).reshape(-1, 3)
            normal = (2 * side - 1) * np.eye(3)[axis]
            air = centers + 0.01 * normal
            indoors = np.all((air > FLOOR[0]) & (air < CEILING[1]), axis=1)
            centers, air = centers[indoors], air[indoors]
            centers = centers[GEOMETRY.distance(air) > 0]
            centers += rng.uniform(-0.2, 0.2, centers.shape) * cells * (normal == 0)
            centers += rng.normal(0, ROUGHNESS, (len(centers), 1)) * normal
            yield _splats(
                centers, np.where(normal == 0, cells * SPLAT_SIGMA / SPLAT_SPACING, 0.002), 0.95
            )


def make_splats(seed: int) -> Array:
    """Rows of a centre, the standard deviations along the axes, and an opacity."""
    rng = np.random.default_rng(seed)
    floor, ceiling, walls, furniture = (
        np.concatenate(list(_tile_faces(boxes, rng)))
        for boxes in ([FLOOR], [CEILING], WALLS, FURNITURE)
    )

    # A plain wall gives training nothing to hold on to, so it ends as a translucent sheet in a fog.
    walls[:, 6] = 0.7
    foggy = walls[rng.random(len(walls)) < FOG_PER_WALL_SPLAT]
    across = foggy[:, 3:6] < 0.01
    shifts = across * rng.normal(0, FOG_DEPTH_SIGMA, (len(foggy), 1))
    fog = _splats(
        foggy[:, :3] + shifts, np.where(across, 0.015, 0.05), rng.uniform(0.1, 0.5, len(foggy))
    )

    # Training explains a reflection by a see-through floor with a mirrored room beneath.
    gloss = np.clip(
        2 - 2 * np.linalg.norm(floor[:, :2] - GLOSSY_CENTER, axis=1) / GLOSSY_RADIUS, 0, 1
    )
    floor[:, 6] -= 0.15 * gloss
    mirrored = np.concatenate([walls, furniture, ceiling])
    mirrored = mirrored[(mirrored[:, 0] < 5.1) & (mirrored[:, 2] > 0.1)][::5]
    reflection = _splats(mirrored[:, :3] * (1, 1, -1), 2 * mirrored[:, 3:6], 0.8)

    places = rng.uniform((0, 0, 0.3), (13, 4, 2.3), (10 * FLOATERS, 3))
    places = places[GEOMETRY.distance(places) > 0.3][:FLOATERS]
    floaters = _splats(
        places, rng.uniform(0.01, 0.06, places.shape), rng.uniform(0.1, 0.45, len(places))
    )
    return np.concatenate([floor, ceiling, walls, furniture, fog, reflection, floaters])


def _pose(along_route: float, eye_height: float, turn: float, pitch: float) -> Array:
    """World to camera, looking `turn` to the left of where the route leads."""
    marks = np.append(0, np.cumsum(np.linalg.norm(np.diff(ROUTE, axis=0), axis=1)))
    behind, here, ahead = (
        np.array([np.interp(along_route * marks[-1] + offset, marks, axis) for axis in ROUTE.T])
        for offset in (-1, 0, 1)
    )
    yaw = np.arctan2(ahead[1] - behind[1], ahead[0] - behind[0]) + turn
    forward = np.append(np.cos(pitch) * np.array([np.cos(yaw), np.sin(yaw)]), np.sin(pitch))
    right = np.cross(forward, (0, 0, 1)) / np.cos(pitch)
    axes = np.array([right, np.cross(forward, right), forward])
    eye = here + np.array([0, 0, eye_height])
    return np.vstack([np.column_stack([axes, -axes @ eye]), (0, 0, 0, 1)])


def _intrinsics(width: int) -> Array:
    """Of a 4:3 image, 65 degrees wide."""
    return np.array([[500, 0, 320], [0, 500, 240], [0, 0, 640 / width]]) * (width / 640)


def _write_walk_view(path: Path, viewmat: Array, splats: Array, renderer: ctypes.CDLL) -> None:
    width, height = 640, 480
    K, axes = _intrinsics(width), viewmat[:3, :3]
    camera = np.array([*axes.T.ravel(), *(-axes.T @ viewmat[:3, 3]), K[0, 0]], np.float32)
    image = np.zeros((height, width, 3), np.float32)
    renderer.RenderSplatDepth(
        splats.ctypes, len(splats), camera.ctypes, width, height, image.ctypes
    )
    expected, median, alpha = image.transpose(2, 0, 1)
    np.savez(
        path,
        depth=expected.astype(np.float16),
        depth_median=median.astype(np.float16),
        alpha=np.rint(255 * alpha).astype(np.uint8),
        K=K,
        viewmat=viewmat,
    )


def _write_check_view(path: Path, viewmat: Array) -> None:
    width, height = 320, 240
    K, axes = _intrinsics(width), viewmat[:3, :3]
    rows, columns = np.indices((height, width)).reshape(2, -1) + 0.5
    rays = np.column_stack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(K).T @ axes
    depth = GEOMETRY.cast(-axes.T @ viewmat[:3, 3], rays).reshape(height, width)
    np.savez(path, depth=depth, K=K, viewmat=viewmat)


def write_place(folder: Path, renderer_path: Path, seed: int = 1) -> None:
    """The walk is rendered from the splats, and the check views from the true geometry."""
    splats, renderer = make_splats(seed), ctypes.CDLL(str(renderer_path))
    count = round(np.linalg.norm(np.diff(ROUTE, axis=0), axis=1).sum() / WALK_STRIDE)
    rng = np.random.default_rng(seed)
    for part in ("views", "checks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(4) as pool:
        jobs = []
        for i in range(count):
            # At eye level, looking from side to side and up and down.
            viewmat = _pose(i / count, 1.6, np.sin(i / 2), -0.4 + 0.2 * np.sin(i / 1.3))
            path = folder / f"views/{i:03}.npz"
            jobs.append(pool.submit(_write_walk_view, path, viewmat, splats, renderer))
        for i in range(CHECK_VIEWS):
            viewmat = _pose(0.03 + 0.08 * i, 1.2, rng.uniform(-0.6, 0.6), -0.25)
            jobs.append(pool.submit(_write_check_view, folder / f"checks/{i}.npz", viewmat))
        for job in jobs:
            job.result()
    scene = {
        "gravity": [0, 0, -1],
        "pixel_center": 0.5,
        "route": ROUTE.tolist(),
        "boxes": GEOMETRY.corners.tolist(),
    }
    (folder / "scene.json").write_text(json.dumps(scene))
