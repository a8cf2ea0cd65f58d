"""Triangle meshes as bodies, against the geometry that they were made from."""

import numpy as np
import pytest

from analytic import ROOM
from harness import sc

DT = 1 / 60


def height_field(xs, zs, height):
    x, z = np.meshgrid(xs, zs)
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    return sc.TriangleMesh(np.stack([x, height(x, z), z], -1).reshape(-1, 3), triangles)


LINE = np.linspace(-1, 1, 41)
BOWL = height_field(LINE, LINE, lambda x, z: (x * x + z * z) / 2)


def test_a_ball_rests_at_the_bottom_of_a_bowl(room):
    bowl = room.add_body(BOWL, (0, 1, 0), kind="static")
    ball = room.add_body(sc.Sphere(0.1), (0.5, 2, 0.2), linear_damping=2)
    s = room.step(DT, 600)
    assert s.asleep.all() and s.positions[1] == pytest.approx((0, 1.1, 0), abs=0.05)
    assert s.positions[1, 1] == pytest.approx(1.1, abs=0.005)
    assert set(room.contacts(ball).other_id) == {bowl}


def test_a_sliding_box_does_not_snag_on_inner_edges(room):
    floor = height_field(np.linspace(-1, 21, 441), np.linspace(-0.5, 0.5, 21), lambda x, z: 0 * x)
    room.add_body(floor, kind="static", friction=0)
    room.add_body(sc.Box(0.1), (0, 0.1, 0.01), velocity=(5, 0, 0), friction=0)
    path = np.array([room.step(DT).positions[1] for _ in range(240)])
    assert path[-1, 0] == pytest.approx(20, abs=0.05)
    assert path[:, 1] == pytest.approx(0.1, abs=0.002)


def test_rays_queries_sweeps_and_characters_meet_a_mesh(room):
    bowl = room.add_body(room.register_shape(BOWL), kind="kinematic")
    x, z = np.random.default_rng(1).uniform(-0.9, 0.9, (2, 200))
    for y in (-2, 2):
        hits = room.raycast(np.c_[x, np.full(200, y), z], (0, -y, 0), include_bodies=True)
        assert hits.point[:, 1] == pytest.approx((x * x + z * z) / 2, abs=0.001)
        assert set(hits.body_id) == {bowl} and set(hits.state) == {sc.State.CONTACT}
    near = room.query_spheres([(0, 0.13, 0), (0, 0.5, 0)], 0.1, include_bodies=True)
    assert near.distance == pytest.approx([0.03, np.inf], abs=0.001)
    swept = room.sweep(sc.Spheres((0, 1, 0), 0.1), (0, -2, 0), include_bodies=True)
    assert swept.distance[0] == pytest.approx(0.9, abs=0.003)
    move = room.move_character((0, 0.2, 0), (0, -0.5, 0))
    assert (move.grounded, move.ground_body_id) == (True, bowl)
    assert move.position[1] == pytest.approx(0, abs=0.04)


@pytest.mark.filterwarnings("ignore::splatcollide.SkippedTrianglesWarning")
def test_an_exported_surface_is_a_body_elsewhere(room, new_session):
    room.push_depth(*ROOM.frame((1, 2.5, 2), (-0.5, 0, -0.5)))
    other = new_session()
    other.add_body(sc.TriangleMesh(room.export_mesh(max_error=0.005)), kind="static")
    other.add_bodies(sc.Box(0.05), [(-0.6, 0.8, -0.5), (0, 0.3, 0.4)])  # Over table and floor.
    assert other.step(DT, 120).positions[1:, 1] == pytest.approx([0.55, 0.05], abs=0.012)


@pytest.mark.parametrize(
    "add",
    [
        lambda room, mesh: room.add_body(mesh, kind="static"),
        lambda room, mesh: room.add_body(room.register_shape(mesh), kind="static"),
        lambda room, mesh: room.step(edits=sc.AddBodies(mesh, kind="static")),
    ],
)
def test_triangles_without_area_are_skipped_and_counted(room, add):
    vertices = [(0, 0, 0), (1, 0, 0), (0, 0, 1), (2, 0, 0)]
    with pytest.warns(sc.SkippedTrianglesWarning, match="skipped 2") as caught:
        add(room, sc.TriangleMesh(vertices, [(0, 0, 1), (0, 2, 1), (0, 1, 3)]))
    assert [(w.message.count, w.filename) for w in caught] == [(2, __file__)]
    (kept,) = room.bodies(include_shapes=True).shapes
    assert kept.vertices[kept.triangles].tolist() == [[[0, 0, 0], [0, 0, 1], [1, 0, 0]]]
