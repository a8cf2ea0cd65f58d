"""A plane through the scene, sampled on a grid: what is clear, solid or never seen."""

from __future__ import annotations

import io
import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays as arrays
from ._arrays import ArrayLike, Bools, Bytes, Floats
from ._plans import Plan, SessionLink
from ._query_calls import query_points
from ._session_calls import describe, get_frame
from .errors import FailedPrecondition, InvalidArgument
from .info import SessionInfo
from .queries import Targets

if TYPE_CHECKING:
    from typing_extensions import Unpack

Doubles = NDArray[np.float64]

_MAX_SAMPLES = 1 << 22
_SAMPLES_ALONG_LONGER_SIDE = 400
_SAMPLES_PER_CALL = 1 << 16  # Well under a server's default limit on the rows of a batch.
_DEFAULT_MARGIN_METERS = 0.5
_BORDER_SHARE = 0.03  # Around the scene, so that its outer walls do not lie on the picture's edge.
_PARALLEL_SINE = 1e-3


@dataclass(frozen=True, eq=False)
class Slice:
    """Point queries on a grid of (H, W). Columns run along `right`, and rows along `up`.

    It shows as a picture in a notebook. That, `plot` and `to_png` need the extra `plot`.
    """

    points: Doubles  # (H, W, 3), in the world.
    state: Bytes  # `State` values.
    collision: Bools
    distance: Floats  # Signed; infinite beyond `margin`.
    right: Doubles
    up: Doubles
    spacing: float
    margin: float

    def plot(self, axes: Any = None) -> Any:
        """Draws on matplotlib axes, by default new ones of pyplot, and returns them."""
        from . import _plot

        return _plot.draw(self, axes)

    def to_png(self) -> bytes:
        """The plot as a PNG file. It needs no display."""
        from . import _plot

        file = io.BytesIO()
        _plot.draw(self, _plot.offscreen_axes(self)).figure.savefig(file, format="png")
        return file.getvalue()

    def _repr_png_(self) -> bytes | None:
        try:
            return self.to_png()
        except ImportError:
            return None  # The notebook then shows the text below.

    def __repr__(self) -> str:
        return f"<Slice of {self.state.shape} samples, {self.spacing:.3g} apart>"


def _finite_vector(value: ArrayLike, name: str) -> Doubles:
    vector = np.array(arrays.numbers(value, 3, name))
    if not np.isfinite(vector).all():
        raise InvalidArgument(f"{name} is {vector.tolist()}; expected finite numbers")
    return vector


def _length(value: Any, name: str) -> float:
    length = arrays.number(value, name)
    if not 0 < length < math.inf:
        raise InvalidArgument(f"{name} is {length}; expected a finite length above 0")
    return length


def _unit(vector: Doubles) -> Doubles:
    scaled = vector / abs(vector).max()  # So that its square neither overflows nor vanishes.
    unit: Doubles = scaled / np.linalg.norm(scaled)
    return unit


def _plane_axes(normal: ArrayLike | None, gravity: ArrayLike) -> Doubles:
    """(right, up), as seen from where the normal points. Gravity points down the picture."""
    sky = _unit(-np.array(gravity)) if any(gravity) else np.array([0.0, 1, 0])
    facing = sky if normal is None else _finite_vector(normal, "normal")
    if not facing.any():
        raise InvalidArgument("normal is zero; expected a direction")
    facing = _unit(facing)
    right = np.cross(sky, facing)
    if np.linalg.norm(right) < _PARALLEL_SINE:
        along = np.eye(3)[1 if abs(facing).argmax() == 0 else 0]
        right = along - facing * (along @ facing)
    right = _unit(right)
    return np.array([right, np.cross(facing, right)])


def _scene_corners(self: SessionLink, info: SessionInfo) -> Plan[Doubles]:
    bounds = info.memory.bounds
    if bounds is None and (frame := (yield from get_frame(self, 1))) is not None:
        bounds = frame.report.world_bounds
    if bounds is None:
        raise FailedPrecondition(
            f"session {self.name!r} has no surface yet; send it depth first, or give a size"
        )
    return np.array(list(itertools.product(*zip(*bounds))))


def _sides(size: ArrayLike) -> Doubles:
    given = arrays.to_numpy(size, "size").ravel()
    if len(given) not in (1, 2):
        raise InvalidArgument(f"size is {size!r:.80}; expected a number or (width, height)")
    return np.resize([_length(side, "size") for side in given], 2)


def _grid(middle: Doubles, sides: Doubles, spacing: float) -> Doubles:
    """(H, W, 2) centres of the cells that cover a rectangle."""
    with np.errstate(over="ignore"):
        counts = np.maximum(np.ceil(np.round(sides / spacing, 6)), 1)
        if counts.prod() > _MAX_SAMPLES:
            raise InvalidArgument(
                f"spacing is {spacing:g}, which makes {counts[0]:.0f} by {counts[1]:.0f} samples; "
                f"expected at most {_MAX_SAMPLES:,} in all"
            )
    lines = [at + spacing * (np.arange(n) - (n - 1) / 2) for at, n in zip(middle, counts)]
    return np.stack(np.meshgrid(*lines), axis=-1)


def slice_scene(
    self: SessionLink,
    point: ArrayLike,
    normal: ArrayLike | None = None,
    size: ArrayLike | None = None,
    spacing: float | None = None,
    margin: float | None = None,
    **targets: Unpack[Targets],
) -> Plan[Slice]:
    """States and distances on the plane through `point`, which is level unless `normal` is given.

    It covers the whole surface, or `size` (a number, or width and height) around `point`. By
    default the longer side has 400 samples, and distances are found within a `margin` of 0.5 m.
    """
    origin = _finite_vector(point, "point")
    info = yield from describe(self)
    axes = _plane_axes(normal, info.settings.gravity)
    if margin is None:
        margin = _DEFAULT_MARGIN_METERS * info.settings.units_per_meter
    if size is None:
        corners = ((yield from _scene_corners(self, info)) - origin) @ axes.T
        middle, sides = corners.mean(axis=0), np.ptp(corners, axis=0)
        sides += 2 * max(_BORDER_SHARE * sides.max(), info.settings.tolerance)
    else:
        middle, sides = np.zeros(2), _sides(size)
    spacing = _length(
        sides.max() / _SAMPLES_ALONG_LONGER_SIDE if spacing is None else spacing, "spacing"
    )
    points = origin + _grid(middle, sides, spacing) @ axes

    rows, answers = points.reshape(-1, 3), []
    for start in range(0, len(rows), _SAMPLES_PER_CALL):
        some = rows[start : start + _SAMPLES_PER_CALL]
        answers.append((yield from query_points(self, some, margin, **targets)))

    def image(column: str) -> Any:
        return np.concatenate([getattr(a, column) for a in answers]).reshape(points.shape[:2])

    state, collision, distance = map(image, ("state", "collision", "distance"))
    return Slice(points, state, collision, distance, axes[0], axes[1], spacing, float(margin))
