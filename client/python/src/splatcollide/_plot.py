"""The picture of a slice. This is the only module that needs matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .results import State

try:
    from matplotlib import colors, patches
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install 'splatcollide[plot]'") from error

if TYPE_CHECKING:
    from .slices import Doubles, Slice

# They differ in lightness too, so that they can be told apart in grey.
_COLORS = {
    State.CLEAR: "#e4f1fb",
    State.CONTACT: "#111111",
    State.HIDDEN: "#d98c4a",
    State.UNKNOWN: "#bdbdbd",
}
_NEAR_A_SURFACE = "#3f8fd2"
_LONGER_SIDE_INCHES = 7.0
_LABELS_INCHES = (1.8, 1.1)
_SMALLEST_INCHES = (6.0, 3.0)


def _figure_options(cut: Slice) -> dict[str, Any]:
    sides = np.array(cut.state.shape[::-1])
    inches = np.maximum(
        _LONGER_SIDE_INCHES * sides / sides.max() + _LABELS_INCHES, _SMALLEST_INCHES
    )
    return {"figsize": tuple(inches), "constrained_layout": True}


def offscreen_axes(cut: Slice) -> Any:
    """Unknown to pyplot, so that a notebook does not show the figure a second time."""
    return Figure(**_figure_options(cut)).subplots()


def _ruler(cut: Slice, direction: Doubles) -> tuple[str, float, float]:
    """A side's label and ends. Along a world axis they are that coordinate, even if it falls."""
    nearest = int(abs(direction).argmax())
    if np.isclose(abs(direction[nearest]), 1):
        label, measure = "xyz"[nearest], np.eye(3)[nearest]
    else:
        label, measure = f"along ({', '.join(f'{x:.2f}' for x in direction)})", direction
    half_cell = direction * cut.spacing / 2
    first, last = cut.points[0, 0] - half_cell, cut.points[-1, -1] + half_cell
    return label, float(first @ measure), float(last @ measure)


def draw(cut: Slice, axes: Any) -> Any:
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(**_figure_options(cut)).subplots()
    shades = ScalarMappable(
        colors.Normalize(0, cut.margin or 1),
        colors.LinearSegmentedColormap.from_list("", [_NEAR_A_SURFACE, _COLORS[State.CLEAR]]),
    )
    image = shades.to_rgba(np.clip(cut.distance, 0, cut.margin or 1))
    for state in (State.CONTACT, State.HIDDEN, State.UNKNOWN):
        image[cut.state == state] = colors.to_rgba(_COLORS[state])
    # A surface mostly passes between samples, and would otherwise be drawn as scattered dots.
    image[abs(cut.distance) <= cut.spacing / 2] = colors.to_rgba(_COLORS[State.CONTACT])

    (x_label, left, right), (y_label, bottom, top) = _ruler(cut, cut.right), _ruler(cut, cut.up)
    axes.imshow(image, origin="lower", extent=(left, right, bottom, top))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.figure.colorbar(
        shades, cax=axes.inset_axes((1.03, 0, 0.03, 1)), label="distance to a surface, where clear"
    )
    keys = [
        patches.Patch(facecolor=color, edgecolor="#555555", label=state.name)
        for state, color in _COLORS.items()
    ]
    axes.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncol=4, frameon=False)
    return axes
