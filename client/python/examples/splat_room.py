"""Generates a furnished room of Gaussian splats as a 3DGS .ply file: y up, in metres.

    python3 splat_room.py room.ply

Every face is tiled with flat splats, and sunlight, soft shadows and ambient occlusion are baked
into their colours. The constants below give the layout, for programs that play in the room.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Point = tuple[float, float, float]
Paint = Callable[[Array], Array]  # (N, 3) positions to (N, 3) linear albedos.


@dataclass(frozen=True)
class Block:
    """A box along the axes. A wedge's top falls from `high` to the floor towards +z."""

    low: Point
    high: Point
    wedge: bool = False

    def distance(self, points: Array) -> Array:
        """Signed distance from (N, 3) points; near a wedge's edges, a lower bound."""
        low, high = np.array(self.low), np.array(self.high)
        x, y, z = np.maximum(low - points, points - high).T
        outside = np.sqrt(np.maximum(x, 0) ** 2 + np.maximum(y, 0) ** 2 + np.maximum(z, 0) ** 2)
        distance: Array = outside + np.minimum(np.maximum(np.maximum(x, y), z), 0)
        if self.wedge:
            slope = _unit((0, high[2] - low[2], high[1] - low[1]))
            distance = np.maximum(distance, (points - (low[0], high[1], low[2])) @ slope)
        return distance


ROOM = Block((-3.5, 0, -3), (3.5, 2.7, 3))
PLATFORM = Block((-3.5, 0, -3), (-1.9, 0.6, -1.5))
# They rise towards -x, from the floor to the platform.
STAIRS = tuple(
    Block((-1.9 + 0.4 * i, 0, -3), (-1.5 + 0.4 * i, 0.45 - 0.15 * i, -1.5)) for i in (2, 1, 0)
)
RAMP = Block((-3.5, 0, -1.5), (-2.4, 0.6, 0.9), wedge=True)
TABLE_TOP = Block((0.9, 0.7, -1.9), (2.5, 0.76, -1))
RUG = Block((-1.3, 0, -0.4), (1.7, 0.01, 1.8))
# A good place to stand, and what to look at from there.
EYE: Point = (2.1, 1.75, 2.7)
TARGET: Point = (-0.7, 0.55, -1.2)

_WINDOW = Block((0.4, 0.95, -3), (2.8, 2.3, -2.985))
_PLANTS = ((3.1, 0.36, -2.55), (-3.15, 0.96, -2.7))  # The top of each pot.
_TO_SUN = (0.36, 0.5, -0.79)
_SH_C0 = 0.28209479177387814  # The constant spherical harmonic, 1 / (2 sqrt(pi)).


def _unit(vector: ArrayLike) -> Array:
    array = np.asarray(vector, dtype=np.float64)
    unit: Array = array / np.linalg.norm(array, axis=-1, keepdims=True)
    return unit


def _ramp(value: Array, start: ArrayLike, end: ArrayLike) -> Array:
    t = np.clip((value - np.asarray(start)) / np.subtract(end, start), 0, 1)
    smooth: Array = t * t * (3 - 2 * t)
    return smooth


def _hash(value: Array) -> Array:
    noise: Array = np.sin(value * 12.9898 + 4.1) * 43758.5453 % 1
    return noise


def _rgb(code: int) -> Array:
    linear: Array = (np.array([code >> 16, code >> 8 & 255, code & 255]) / 255) ** 2.2
    return linear


def _plain(code: int, grain: float = 0.02) -> Paint:
    return lambda p: np.outer(1 + grain * (2 * _hash(p @ (17.0, 59.0, 31.0)) - 1), _rgb(code))


def _layers(base: int, *layers: tuple[NDArray[np.bool_], int]) -> Array:
    colors = np.tile(_rgb(base), (len(layers[0][0]), 1))
    for mask, code in layers:
        colors[mask] = _rgb(code)
    return colors


def _wood(code: int) -> Paint:
    def paint(p: Array) -> Array:
        across = p[:, 2] + p[:, 1]
        plank = np.floor(across / 0.2)
        board = _hash(plank * 7 + np.floor(p[:, 0] / 1.6 + _hash(plank)) * 131)
        grain = np.sin(across * 95 + 2.5 * np.sin(p[:, 0] * 2.3 + board * 40))
        seam = across / 0.2 - plank < 0.12
        return np.outer((0.82 + 0.3 * board + 0.04 * grain) * (1 - 0.22 * seam), _rgb(code))

    return paint


def _rug(p: Array) -> Array:
    x, z = np.abs(p[:, 0] - 0.2), np.abs(p[:, 2] - 0.7)
    border, diamond = np.minimum(1.5 - x, 1.1 - z), x / 1.15 + z / 0.75
    colors = _layers(
        0x2F5D6B,
        ((diamond < 1) & (diamond > 0.9), 0xEADFC8),
        (diamond < 0.62, 0xC8694A),
        (diamond < 0.36, 0xEADFC8),
        (diamond < 0.18, 0xDDA94B),
        (border < 0.24, 0xEADFC8),
        ((border < 0.17) & (border > 0.08), 0xC8694A),
    )
    return colors * _plain(0xFFFFFF, 0.1)(p)


def _landscape(across: Array, up: Array, palette: tuple[int, int, int, int, int]) -> Array:
    sky, sun, far, middle, near = palette
    return _layers(
        sky,
        (np.hypot(across - 0.25, up - 0.2) < 0.15, sun),
        (up < 0.02 + 0.1 * np.sin(across * 4 + 2.6), far),
        (up < -0.14 + 0.08 * np.sin(across * 3.1), middle),
        (up < -0.29 + 0.06 * np.sin(across * 4.6 + 4), near),
    )


def _glazing(p: Array, blur: ArrayLike) -> Array:
    """1 on the window's three panes and 0 on its frame and the wall."""
    x, y = p[:, 0] - _WINDOW.low[0], p[:, 1] - _WINDOW.low[1]
    inset = np.minimum(np.minimum(x, 2.4 - x), np.minimum(y, 1.35 - y))
    inset = np.minimum(inset, 0.4 - np.abs(x % 0.8 - 0.4))
    return _ramp(inset - 0.04, np.negative(blur), blur)


def _window(p: Array) -> Array:
    palette = (0xBFE0F7, 0xFFF9E0, 0xA9CBD6, 0x9CC49A, 0x79AD78)
    view = _landscape(p[:, 0] - 1.45, p[:, 1] - 1.65, palette)
    glass = _glazing(p, 0.005)[:, None]
    colors: Array = 1.45 * view * glass + (1 - glass)
    return colors


def _picture(block: Block, axis: int, palette: tuple[int, int, int, int, int]) -> Paint:
    def paint(p: Array) -> Array:
        half = np.subtract(block.high, block.low) / 2
        offset = p - block.low - half
        inset = (half - np.abs(offset))[:, [axis, 1]].min(axis=1)
        colors = _landscape(offset[:, axis], offset[:, 1], palette)
        colors[inset < 0.09] = _rgb(0xFAF6EE)
        colors[inset < 0.03] = _rgb(0x3A2E28)
        return colors

    return paint


def _wall(code: int) -> Paint:
    return lambda p: _layers(code, (p[:, 1] < 0.12, 0xFAF7F0))


def _topped(block: Block, top: Paint, side: Paint) -> Paint:
    return lambda p: np.where(p[:, 1:2] > block.high[1] - 0.035, top(p), side(p))


def _furniture() -> Iterator[tuple[Block, Paint]]:
    oak, walnut, white = _wood(0xE0BC8C), _plain(0x6B4A34), _plain(0xF4F0E8)
    for block in (PLATFORM, *STAIRS):
        yield block, _topped(block, oak, white)
    yield RAMP, lambda p: _layers(0xE0956A, (p[:, 0] > RAMP.high[0] - 1e-6, 0xB8694A))
    yield RUG, _rug
    yield TABLE_TOP, _wood(0x94643F)
    for x in (0.98, 2.34):
        for z in (-1.82, -1.16):
            yield Block((x, 0, z), (x + 0.08, 0.7, z + 0.08)), walnut
    yield Block((1.2, 0.76, -1.55), (1.55, 0.8, -1.3)), _plain(0x2F5D6B)
    yield Block((1.24, 0.8, -1.53), (1.52, 0.83, -1.33)), _plain(0xDDA94B)

    cloth = _plain(0xD6A043, 0.06)
    yield Block((2.6, 0, 0), (3.3, 0.42, 1.7)), cloth
    yield Block((3.3, 0, 0), (3.5, 0.85, 1.7)), cloth
    for z in (-0.2, 1.7):
        yield Block((2.6, 0, z), (3.5, 0.6, z + 0.2)), cloth
    for x, y, z in _PLANTS:
        yield Block((x - 0.16, y - 0.36, z - 0.16), (x + 0.16, y, z + 0.16)), _plain(0xC8694A)

    yield _WINDOW, _window
    yield Block((0.32, 0.9, -3), (2.88, 0.95, -2.9)), white
    wide = Block((-3.5, 1.25, -1.1), (-3.47, 2.2, 0.5))
    yield wide, _picture(wide, 2, (0xF3D9B8, 0xD9573B, 0xD99A6C, 0x9C5F55, 0x3F4A5C))
    yield Block((-2.5, 1.62, -3), (-0.7, 1.66, -2.78)), walnut
    for i, code in enumerate((0xC8694A, 0xEADFC8, 0xDDA94B, 0x27424D, 0xF4F0E8, 0x9C5F55) * 2):
        x = -2.4 + 0.07 * i + 0.7 * (i > 7)
        yield Block((x, 1.66, -3), (x + 0.065, 1.87 + 0.025 * (i * 3 % 5), -2.83)), _plain(code)


FURNITURE = tuple(block for block, _ in _furniture())


@dataclass
class _Splats:
    centers: Array
    axes: Array  # (N, 3, 3): the two directions in the splat's plane, then its normal.
    sigmas: Array
    albedos: Array

    def select(self, rows: NDArray[np.bool_]) -> _Splats:
        return _Splats(*(field[rows] for field in vars(self).values()))


def _cells(length: float, spacing: float) -> tuple[Array, Array]:
    """Centres and widths of cells along an edge. They narrow at its ends, to keep corners sharp."""
    ends = [spacing / 4, spacing / 2] if length > 2 * spacing else []
    inner = length - 2 * sum(ends)
    count = max(round(inner / spacing), 1 if ends else 3)
    widths = np.array([*ends, *[inner / count] * count, *ends[::-1]])
    return np.cumsum(widths) - widths / 2, widths


def _face(corner: ArrayLike, u: ArrayLike, v: ArrayLike, spacing: float, paint: Paint) -> _Splats:
    """Tiles the rectangle with edges u and v, which faces u x v."""
    axes = _unit(np.array([u, v, np.cross(np.asarray(u), np.asarray(v))]))
    (s, ds), (t, dt) = (_cells(float(np.linalg.norm(np.asarray(e))), spacing) for e in (u, v))
    s, t, ds, dt = (grid.ravel() for grid in (*np.meshgrid(s, t), *np.meshgrid(ds, dt)))
    centers: Array = np.column_stack([s, t]) @ axes[:2] + np.asarray(corner, dtype=np.float64)
    sigmas = np.column_stack([0.7 * ds, 0.7 * dt, np.full(len(s), 0.001)])
    # Four samples a cell keep slanted patterns from looking jagged.
    du, dv = np.outer(ds, axes[0]) / 8, np.outer(dt, axes[1]) / 8
    samples = [paint(centers + i * du + j * dv) for i, j in ((1, 3), (3, -1), (-1, -3), (-3, 1))]
    return _Splats(centers, np.tile(axes, (len(s), 1, 1)), sigmas, np.mean(samples, axis=0))


def _sides(block: Block) -> Iterator[tuple[Array, Array, Array]]:
    """The corner and edges of each outward face, in the order -x, +x, -y, +y, -z, +z."""
    low, edges = np.array(block.low), np.diag(np.subtract(block.high, block.low))
    for axis in range(3):
        u, v = edges[(axis + 1) % 3], edges[(axis + 2) % 3]
        yield low, v, u
        if block.wedge and axis == 1:
            u = u - edges[1]
        yield low + edges[axis], u, v


def _plant(base: Point, rng: np.random.Generator) -> _Splats:
    """Arching fronds, each a row of leaflets."""
    fronds, leaflets = 44, 26
    heading = rng.uniform(0, 2 * np.pi, fronds).repeat(leaflets)
    reach, height = rng.uniform((0.08, 0.4), (0.34, 0.95), (fronds, 2)).repeat(leaflets, axis=0).T
    t = np.tile(np.linspace(0.03, 1, leaflets), fronds)
    out, up = np.column_stack([np.cos(heading), 0 * t, np.sin(heading)]), np.array([0.0, 1, 0])
    centers: Array = (
        base + out * (reach * t * t)[:, None] + np.outer(height * t * (1.6 - 0.75 * t), up)
    )
    along = _unit(out * (2 * reach * t)[:, None] + np.outer(height * (1.6 - 1.5 * t), up))
    across = np.cross(up, out)
    width = 0.003 + 0.022 * np.sin(np.pi * t**2)
    shade = (0.35 + 0.9 * t) * rng.uniform(0.7, 1.3, fronds).repeat(leaflets)
    return _Splats(
        centers,
        np.stack([along, across, np.cross(along, across)], axis=1),
        np.column_stack([0.004 + 0.022 * height * (1.2 - t), width, 0 * t + 0.001]),
        np.outer(shade, _rgb(0x5C9A55)),
    )


def _surfaces(ceiling: bool) -> Iterator[_Splats]:
    cream = _wall(0xF0E7D8)
    paints = (cream, cream, _wood(0xC9A071), _plain(0xFFFFFF, 0), _wall(0x7FA3A0), cream)
    for side, ((corner, u, v), paint) in enumerate(zip(_sides(ROOM), paints)):
        if side != 3 or ceiling:
            yield _face(corner, v, u, 0.025 if side == 2 else 0.05, paint)
    for block, paint in _furniture():
        for corner, u, v in _sides(block):
            spacing = 0.025 if block.low[1] == 0 and block != RUG else 0.019
            face = _face(corner, u, v, spacing, paint)
            yield face.select(block.distance(face.centers) < 1e-6) if block.wedge else face
    rng = np.random.default_rng(1)
    for base in _PLANTS:
        yield _plant(base, rng)


def _near(block: Block, points: Array, reach: float) -> NDArray[np.intp]:
    rows = np.arange(len(points))
    for axis in (0, 2, 1):
        values = points[rows, axis]
        rows = rows[(values > block.low[axis] - reach) & (values < block.high[axis] + reach)]
    return rows


def _exposed(centers: Array, normals: Array) -> NDArray[np.bool_]:
    """Leaves out splats that furniture covers, which would shimmer through it."""
    lifted = centers + 0.002 * normals
    exposed = ROOM.distance(lifted) < 0
    for block in FURNITURE:
        rows = _near(block, lifted, 0)
        exposed[rows] &= block.distance(lifted[rows]) > 0
    return exposed


def _openness(centers: Array, normals: Array) -> Array:
    """Ambient occlusion from distances along the normal (Evans, SIGGRAPH 2006)."""
    openness = np.ones(len(centers))
    for reach, weight in ((0.04, 0.2), (0.12, 0.22), (0.3, 0.25), (0.55, 0.25)):
        probes = centers + reach * normals
        free = -ROOM.distance(probes * (1, 0, 1) + (0, 1.35, 0))
        free = np.minimum(free, probes[:, 1])
        for block in FURNITURE:
            rows = _near(block, probes, reach)
            free[rows] = np.minimum(free[rows], block.distance(probes[rows]))
        openness *= 1 - weight * (1 - _ramp(free, -0.3 * reach, reach))
    return openness


def _sunlight(centers: Array, normals: Array) -> Array:
    to_sun = _unit(_TO_SUN)
    travel = (ROOM.low[2] - centers[:, 2]) / to_sun[2]
    light = _glazing(centers + np.outer(travel, to_sun), 0.012 + 0.008 * travel)
    light *= np.maximum(normals @ to_sun, 0)
    lit = np.flatnonzero(light)
    origins = centers[lit] + 0.003 * normals[lit]
    for block in FURNITURE:
        if block != _WINDOW:
            a, b = (block.low - origins) / to_sun, (block.high - origins) / to_sun
            inside = np.maximum(a, b).min(axis=1) - np.minimum(a, b).max(axis=1).clip(0)
            light[lit] *= 1 - _ramp(inside, 0, 0.05)
    return light


def _shade(centers: Array, normals: Array, albedos: Array) -> Array:
    to_lamp = (0.3, 3.2, 0.5) - centers
    lamp = (0.5 + 0.5 * np.sum(_unit(to_lamp) * normals, axis=1)) ** 2
    lamp /= 1 + 0.035 * np.sum(to_lamp**2, axis=1)
    ambient = np.outer(0.47 + 0.05 * normals[:, 0], (0.97, 0.98, 1.04))
    light = (ambient + np.outer(lamp, (0.72, 0.67, 0.58))) * _openness(centers, normals)[:, None]
    linear = albedos * (light + np.outer(_sunlight(centers, normals), (3.0, 2.5, 1.7)))
    # Highlights roll off instead of clipping.
    colors: Array = (linear / (1 + linear**4) ** 0.25) ** (1 / 2.2)
    return colors


def _quaternions(axes: Array) -> Array:
    """w, x, y, z of the rotations whose columns are the rows of `axes` (Shepperd, 1978)."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = axes.transpose(1, 2, 0)
    products = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    largest = products.diagonal().argmax(axis=1)
    return _unit(products[largest, :, np.arange(len(axes))])


def write_room(path: str | Path, *, ceiling: bool = False) -> int:
    """Writes the room and returns its number of splats. With no ceiling one can look in."""
    parts = [vars(part).values() for part in _surfaces(ceiling)]
    splats = _Splats(*(np.concatenate(field) for field in zip(*parts)))
    splats = splats.select(_exposed(splats.centers, splats.axes[:, 2]))
    centers, axes, sigmas, albedos = vars(splats).values()
    harmonics = (_shade(centers, axes[:, 2], albedos) - 0.5) / _SH_C0
    opacity_logits = np.full(len(centers), 4.0)
    rows = np.column_stack([centers, harmonics, opacity_logits, np.log(sigmas), _quaternions(axes)])

    names = ["x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity"]
    names += ["scale_0", "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [f"property float {name}" for name in names] + ["end_header\n"]
    Path(path).write_bytes("\n".join(header).encode() + rows.astype("<f4").tobytes())
    return len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Generates a room of Gaussian splats, y up.")
    parser.add_argument("output", type=Path, help="the .ply file to write")
    parser.add_argument("--ceiling", action="store_true", help="close the room at the top")
    arguments = parser.parse_args()
    count = write_room(arguments.output, ceiling=arguments.ceiling)
    print(f"Wrote {count:,} splats to {arguments.output}")


if __name__ == "__main__":
    main()
