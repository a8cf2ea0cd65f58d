"""Space that was never seen: solid if asked, named in hits, shown in slices."""

import io
import sys

import numpy as np
import pytest
from PIL import Image

from analytic import HEIGHT, ORIGIN_CAMERA, ROOM, WIDTH, scan_noisily, wall
from harness import run, run_cli, sc

CLEAR, CONTACT, HIDDEN, UNKNOWN = sc.State
HALF_VIEW = np.array([WIDTH, HEIGHT]) / 2 / 500  # Tangents of ORIGIN_CAMERA's half angles.


def depth_in_view(points):
    """How far points lie inside the pyramid that ORIGIN_CAMERA sees of a wall at z = 5."""
    sides = (points[:, 2:] * HALF_VIEW - abs(points[:, :2])) / np.hypot(1, HALF_VIEW)
    return np.minimum(sides.min(axis=1), 5 - points[:, 2])


@pytest.fixture
def walled(new_session, memory):
    room = new_session(memory=memory)
    room.push_depth(wall(5), ORIGIN_CAMERA)
    return room


def test_nothing_that_touches_unseen_space_is_clear(walled):
    rng = np.random.default_rng(1)
    centers = rng.uniform((-3.5, -3, -0.5), (3.5, 3, 5.5), (5000, 3))
    radii = rng.uniform(0.01, 0.4, 5000)
    room_to_spare = depth_in_view(centers) - radii
    solid = walled.query_spheres(centers, radii, unknown="solid")
    assert (solid.collision == (solid.state != CLEAR)).all()
    assert solid.collision[room_to_spare < 0].all()
    assert (solid.state[room_to_spare > 0.2] == CLEAR).mean() > 0.95
    free = walled.query_spheres(centers, radii, unknown="free")
    assert (free.state == walled.query_spheres(centers, radii).state).all()
    assert (free.state[room_to_spare < 0] == CLEAR).any()


def test_every_kind_of_query_takes_unknown(walled):
    at = np.array([(0, 0, 3), (3 * HALF_VIEW[0] - 0.05, 0, 3), (0, 0, -1)])
    assert walled.query_points(at[::2], unknown="solid").collision.tolist() == [False, True]
    for answer in (
        walled.query_boxes(at, 0.2, unknown="solid"),
        walled.query_capsules(at, at + 0.1, 0.2, unknown="solid"),
        walled.query_shapes(sc.Compound([sc.Sphere(0.2)]), at, unknown="solid"),
    ):
        assert answer.collision.tolist() == [False, True, True]


def test_rays_and_sweeps_say_where_they_ended(walled):
    ways = np.array([(0, 0, 4), (0, 0, 1), (4, 0, 0)])  # To the wall, short of it, out of view.
    start, lengths = (0, 0, 3), np.linalg.norm(ways, axis=1)
    for radius in (0, 0.2):

        def cast(unknown, radius=radius):
            if radius:
                return walled.sweep(sc.Spheres([start] * 3, radius), ways, unknown=unknown)
            return walled.raycast(start, ways, lengths, unknown=unknown)

        free, solid = cast("free"), cast("solid")
        assert free.state.tolist() == solid.state.tolist() == [CONTACT, CLEAR, UNKNOWN]
        assert (free.hit.tolist(), solid.hit.tolist()) == ([1, 0, 0], [1, 0, 1])
        assert free.distance[0] == pytest.approx(2 - radius, abs=0.005)
        # Where unseen space is solid, a shape stops short, at a place that it can leave again.
        assert -0.001 < free.distance[0] - solid.distance[0] < (0.05 if radius else 0.001)
        edge = 3 * HALF_VIEW[0] - radius * np.hypot(1, HALF_VIEW[0])
        assert edge - 0.25 < solid.distance[2] <= edge


def test_a_sweep_in_hidden_space_is_blocked_if_that_is_solid(walled):
    behind = sc.Spheres((0, 0, 6), 0.1)
    free, solid = (walled.sweep(behind, (0.5, 0, 0), unknown=u) for u in ("free", "solid"))
    assert (free.hit[0], free.state[0]) == (False, HIDDEN)
    assert (solid.hit[0], solid.state[0], solid.distance[0]) == (True, HIDDEN, 0)


def test_a_slice_holds_the_states_and_distances_of_its_points(walled):
    cut = walled.slice((0, 0, 3), size=(8, 7), spacing=0.025)  # More than one call's worth.
    assert cut.state.shape == cut.distance.shape == cut.collision.shape == (280, 320)
    assert cut.points[0, 0] == pytest.approx((-3.9875, 0, 6.4875))
    assert cut.points[1, 2] - cut.points[0, 0] == pytest.approx(0.025 * (2 * cut.right + cut.up))
    points, state = cut.points.reshape(-1, 3), cut.state.ravel()
    x, z = points[:, 0], points[:, 2]
    assert set(state[depth_in_view(points) > 0.1]) == {CLEAR}
    assert set(state[(abs(x) < 2) & (z > 5.1)]) == {HIDDEN}
    assert set(state[abs(x) > z * HALF_VIEW[0] + 0.6]) == {UNKNOWN}
    near = (abs(x) < 2) & (abs(z - 5) < 0.45)
    assert cut.distance.ravel()[near] == pytest.approx(5 - z[near], abs=0.005)


def test_a_slice_covers_the_surface_and_stands_upright(walled, room):
    cut = walled.slice((9, 9, 4.8), normal=(0, 0, 1))
    assert (cut.right.tolist(), cut.up.tolist(), cut.state.shape[1]) == ([1, 0, 0], [0, 1, 0], 400)
    assert cut.points[-1, -1] == pytest.approx((*(5 * HALF_VIEW + 0.2), 4.8), abs=0.25)
    with pytest.raises(sc.FailedPrecondition, match="no surface yet"):
        room.slice((0, 0, 0))


def test_the_plot_puts_each_state_at_its_coordinates(room):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    cut = scan_noisily(room, ROOM).slice((0, 0.25, 0), size=3, margin=0.2)
    canvas = FigureCanvasAgg(Figure())
    axes = cut.plot(canvas.figure.subplots())
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    keys = {patch.get_label(): patch.get_facecolor() for patch in axes.get_legend().get_patches()}
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("x", "z")
    for name, place in (("HIDDEN", (-0.6, -0.5)), ("CLEAR", (-0.6, 0.5))):  # The table; beside it.
        column, row = axes.transData.transform(place).astype(int)
        nearest = min(keys, key=lambda key: abs(pixels[row, column] / 255 - keys[key]).sum())
        assert nearest == name
    assert Image.open(io.BytesIO(cut._repr_png_())).format == "PNG"


WITHOUT_MATPLOTLIB = """
import sys
sys.modules["matplotlib"] = None
import splatcollide as sc
cut = sc.connect(sys.argv[1]).session(sys.argv[2]).slice((0, 0, 0), size=1, spacing=0.5)
assert cut._repr_png_() is None
try:
    cut.plot()
except ImportError as error:
    print(cut, error)
"""


def test_only_the_plot_needs_matplotlib(server, room):
    said = run(sys.executable, "-c", WITHOUT_MATPLOTLIB, server.grpc, room.name)
    assert "(2, 2) samples" in said and "splatcollide[plot]" in said


def test_the_command_line_forks_and_slices(server, room, new_name, tmp_path):
    room.push_depth(wall(5), ORIGIN_CAMERA)
    copy, where = new_name(), f"--grpc={server.grpc}"
    assert run_cli("fork", room.name, copy, where).returncode == 0
    assert "pass --replace" in run_cli("fork", room.name, copy, where).stderr
    done = run_cli("slice", copy, tmp_path / "cut.png", "--point=0,0,3", "--size=8", where)
    assert done.returncode == 0, done.stderr
    assert Image.open(tmp_path / "cut.png").width > 400
    assert ".png" in run_cli("slice", copy, tmp_path / "cut.txt", "--point=0,0,3", where).stderr
