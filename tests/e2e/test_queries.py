"""Queries, rays, sweeps and pairs, against exact geometry."""

import itertools

import numpy as np
import pytest

import analytic
from analytic import ORIGIN_CAMERA, Ball, Block, Plane, Scene, intrinsics, unit, wall
from harness import sc

CLEAR, CONTACT, HIDDEN, UNKNOWN = sc.State
CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@pytest.fixture
def facing_wall(new_session, memory):
    room = new_session(memory=memory)
    room.push_depth(wall(5), ORIGIN_CAMERA)
    return room


def test_the_four_states(facing_wall):
    r = facing_wall.query_points([(2.4, 1.8, 4.5), (0, 0, 4.995), (0, 0, 5.5), (0, 0, -1)])
    assert r.state.tolist() == [CLEAR, CONTACT, HIDDEN, UNKNOWN]
    assert r.collision.tolist() == [False, True, True, False]
    assert r.distance == pytest.approx([np.inf, 0.005, -np.inf, np.inf], abs=0.002)
    assert r.normal[1] == pytest.approx([0, 0, -1], abs=0.01)
    assert r.point[1] == pytest.approx([0, 0, 5], abs=0.002)
    assert not r.normal[[0, 2, 3]].any() and not r.point[[0, 2, 3]].any()
    assert (r.frame_id, r.body_id.tolist()) == (1, [0] * 4)


def test_tolerance_thickness_and_margin(facing_wall):
    facing_wall.configure(tolerance=0.04, thickness=0.3)
    r = facing_wall.query_points([(0, 0, z) for z in (4.97, 4.9, 5.2, 5.5)], margin=0.15)
    assert r.state.tolist() == [CONTACT, CLEAR, HIDDEN, HIDDEN]
    assert r.collision.tolist() == [True, False, True, False]
    assert r.distance[:2] == pytest.approx([0.03, 0.1], abs=0.002)


def test_answers_name_their_frame(room):
    before = room.query_spheres((0, 0, 5), 0.1)
    assert (before.frame_id, before.state[0], room.get_frame()) == (0, UNKNOWN, None)
    room.push_depth(wall(), ORIGIN_CAMERA)
    report = room.push_depth(wall(), ORIGIN_CAMERA, producer_frame_id=77, producer_timestamp=1.25)
    for answer in (report, room.raycast((0, 0, 0), (0, 0, 1)), room.step(), room.describe()):
        stamp = (answer.frame_id, answer.producer_frame_id, answer.producer_timestamp)
        assert stamp == (2, 77, 1.25)


def test_rows_broadcast_and_may_be_none(facing_wall):
    r = facing_wall.query_spheres((0, 0, 4.8), [0.1, 0.18, 0.25])
    assert r.distance == pytest.approx([np.inf, 0.02, -0.05], abs=0.002)
    r.distance[0] = 0  # Results are the caller's to change.
    empty = facing_wall.query_spheres(np.empty((0, 3)), 0.1)
    assert (empty.state.shape, empty.normal.shape) == ((0,), (0, 3))
    assert len(facing_wall.raycast([], (0, 0, 1))) == 0


def test_messages_above_four_mebibytes(room):
    camera = sc.Camera.opencv(intrinsics(1500, 1920, 1080), np.eye(4))
    assert room.push_depth(np.full((1080, 1920), 5, np.float32), camera).valid_share > 0.99
    assert room.get_frame().depth.shape == (1080, 1920)
    assert (room.query_points(np.tile((0, 0, 1.0), (400_000, 1))).state == CLEAR).all()


@pytest.mark.parametrize("normal", [(0, 0, -1), (0.3, -0.5, -1)], ids=["wall", "slope"])
def test_every_shape_against_a_plane(new_session, memory, normal):
    plane = Plane(normal, (0, 0, 2))
    room = new_session(memory=memory)
    room.push_depth(Scene([plane]).render(np.eye(4)), ORIGIN_CAMERA)
    allowed = room.describe().settings.voxel_size / 4 if memory else 0.002

    rng = np.random.default_rng(1)
    count = 500
    rotations = unit(rng.normal(size=(count, 4)))
    turn = analytic.rotation_matrices(rotations)
    on_plane = rng.uniform(-0.4, 0.4, (count, 3)) + np.array([0, 0, 2])
    on_plane -= np.outer(plane.distance(on_plane), unit(normal))
    gaps = rng.uniform(-0.02, 0.04, count)
    cloud = rng.uniform(-0.1, 0.1, (30, 3))
    dumbbell = sc.Compound([(sc.Sphere(0.05), (x, 0, 0)) for x in (-0.1, 0.1)])
    # Each shape is the points of a skeleton, grown by a radius.
    for shape, skeleton, radius in [
        (sc.Sphere(0.1), np.zeros((1, 3)), 0.1),
        (sc.Box((0.1, 0.05, 0.15)), CUBE * (0.1, 0.05, 0.15), 0),
        (sc.Capsule(0.05, 0.1), np.array([(0, -0.1, 0), (0, 0.1, 0)]), 0.05),
        (sc.Hull(cloud), cloud, 0),
        (dumbbell, np.array([(-0.1, 0, 0), (0.1, 0, 0)]), 0.05),
    ]:
        reach = radius - (skeleton @ turn.transpose(0, 2, 1) @ unit(normal)).min(axis=1)
        positions = on_plane + np.outer(reach + gaps, unit(normal))
        r = room.query_shapes(shape, positions, rotations)
        assert np.abs(r.distance - gaps).max() < allowed, shape
        assert (r.normal @ unit(normal)).min() > np.cos(np.radians(2)), shape
        assert np.abs(plane.distance(r.point)).max() < allowed, shape
        assert r.collision[gaps < 0.01 - allowed].all() and not r.collision[gaps > 0.02].any()

        hits = room.sweep(shape.at(positions + 0.2 * unit(normal), rotations), -0.4 * unit(normal))
        assert np.abs(hits.distance - (gaps + 0.2)).max() < allowed, shape
        assert hits.time == pytest.approx(hits.distance / 0.4, abs=1e-4)


def test_one_request_mixes_kinds_and_registered_shapes(facing_wall):
    hull, ball = facing_wall.register_shapes([sc.Hull(CUBE * 0.1), sc.Sphere(0.12)])
    at = (0, 0, 4.87)
    batches = [
        sc.Points((0, 0, 4.96)),
        sc.Spheres(at, [0.1, 0.15]),
        sc.Boxes(at, 0.11),
        sc.Capsules((0, 0, 4), at, 0.09),
        sc.Instances([hull, ball], at),
    ]
    expected = [0.04, 0.03, -0.02, 0.02, 0.04, 0.03, 0.01]
    assert facing_wall.query(batches).distance == pytest.approx(expected, abs=0.002)
    assert facing_wall.query_boxes(at, [0.2, 0.3, 0.11]).distance == pytest.approx(
        [0.02], abs=0.002
    )
    assert facing_wall.query_capsules((0, 0, 4), at, 0.2).collision.all()
    assert facing_wall.collide(sc.Instances(hull, (0, 0, 0)), sc.Points((0, 0, 0.05))).overlap.all()
    facing_wall.release_shapes(hull)
    with pytest.raises(sc.Error, match=str(hull)):
        facing_wall.query_shapes(hull, at)


def test_rays(new_session, memory):
    scene = Scene([Plane((0, 0, -1), (0, 0, 3)), Ball((0, 0, 2.2), 0.4)])
    room = new_session(memory=memory)
    room.push_depth(scene.render(np.eye(4)), ORIGIN_CAMERA)
    directions = np.array([(0, 0, 7), (0.1, 0.05, 1), (0.4, 0.3, 1), (0, 0, -1)])
    h = room.raycast((0, 0, 0), directions)
    assert h.hit.tolist() == [True, True, True, False]
    assert h.distance == pytest.approx(scene.cast((0, 0, 0), unit(directions)), abs=0.007)
    assert h.normal[1] @ unit(h.point[1] - (0, 0, 2.2)) > np.cos(np.radians(2))
    assert room.raycast((0, 0, 0), (0, 0, 1), [1.7, 1.9]).hit.tolist() == [False, True]


def test_artefacts_make_no_surface(new_session, memory):
    depth = wall(4)
    depth[:, :320], depth[:, 320], depth[100, 500] = 1, 3.1, 2
    room = new_session(memory=memory)
    room.push_depth(depth, ORIGIN_CAMERA)
    rays = analytic.pixel_rays()
    assert (
        room.query_spheres([rays[240, 320] * 3.1, rays[100, 500] * 2], 0.05).state != CONTACT
    ).all()
    assert (room.query_spheres([rays[240, 300], rays[240, 340] * 4], 0.05).state == CONTACT).all()


def test_a_thin_pole_survives(new_session, memory):
    scene = Scene([Plane((0, 0, -1), (0, 0, 5)), Block((0.12, -3, 2), (0.14, 3, 2.02))])
    room = new_session(memory=memory)
    room.push_depth(scene.render(np.eye(4)), ORIGIN_CAMERA)
    assert room.query_spheres([(0, 0, 1.9), (-0.3, 0, 1.9)], 0.3).state.tolist() == [CONTACT, CLEAR]


def test_holes_and_transparency(new_session, memory):
    depth, alpha = wall(5), np.ones((480, 640))
    depth[:, :100], depth[:, 100:200], depth[240, 320] = np.nan, np.inf, 0
    alpha[:, 500:] = 0.2
    room = new_session(memory=memory)
    report = room.push_depth(depth, ORIGIN_CAMERA, alpha=alpha)
    assert report.valid_share == pytest.approx(300 / 640, abs=0.01)
    assert report.transparent_share == pytest.approx(140 / 640, abs=0.01)
    r = room.query_points(analytic.pixel_rays()[240, [50, 150, 320, 600]] * 5)
    assert r.state.tolist() == [UNKNOWN, UNKNOWN, CONTACT, CLEAR]


def boxes(centers, quaternions, half_extents):
    matrices = np.tile(np.eye(4), (len(centers), 1, 1))
    matrices[:, :3, :3] = (
        analytic.rotation_matrices(quaternions) * np.asarray(half_extents)[:, None]
    )
    matrices[:, :3, 3] = centers
    return matrices


def test_boxes_apart_on_an_edge_axis_alone(client):
    b = boxes([(2.25, 2, 2), (1.5, 1.5, 1.5)], [(1, 1, 1, 4)] * 2, np.ones((2, 3)))
    assert client.overlap_boxes(np.eye(4), b).tolist() == [False, True]


def test_box_overlap_agrees_with_fifteen_axes(client):
    rng = np.random.default_rng(2)
    count = 20_000
    a, b = (
        boxes(
            rng.uniform(-1.3, 1.3, (count, 3)),
            rng.normal(size=(count, 4)),
            rng.uniform(0.2, 1, (count, 3)) * rng.choice([-1, 1], (count, 3)),
        )
        for _ in range(2)
    )
    b[:, :3, 0] += 0.5 * b[:, :3, 1]  # Sheared.
    edges = np.concatenate([a[:, :3, :3], b[:, :3, :3]], axis=2).transpose(0, 2, 1)
    first, second = np.triu_indices(6, 1)
    axes = unit(np.cross(edges[:, first], edges[:, second]))
    apart = np.abs(np.einsum("nai,ni->na", axes, (a - b)[:, :3, 3]))
    gap = (apart - np.abs(axes @ edges.transpose(0, 2, 1)).sum(axis=2)).max(axis=1)
    decided = np.abs(gap) > 1e-4
    assert 0.2 < (gap < 0).mean() < 0.8
    assert (client.overlap_boxes(a, b) == (gap < 0))[decided].all()


def test_pairs_need_no_session(client):
    others = [
        sc.Spheres((0, 1.4, 0), 0.5),
        sc.Boxes((0, 1.4, 0), 0.5),
        sc.Capsule(0.2, 0.3).at((0, 1.4, 0)),
        sc.Hull(CUBE * 0.5).at([(0, 1.4, 0), (0, 1.7, 0)]),
    ]
    c = client.collide(sc.Boxes((0, 0, 0), 1), others)
    assert c.overlap.tolist() == [True] * 4 + [False]
    assert c.depth == pytest.approx([0.1] * 4 + [-0.2], abs=1e-4)
    assert c.normal == pytest.approx(np.tile((0, 1, 0), (5, 1)), abs=1e-3)
    assert c.point_count.tolist() == [1, 4, 1, 4, 0]
    assert c.points[0, 0] == pytest.approx([0, 0.95, 0], abs=1e-4)
