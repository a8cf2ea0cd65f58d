"""Every edit, event and option of bodies reaches the solver. Core's tests judge the physics."""

import itertools

import numpy as np
import pytest

from analytic import FLOOR, Block, Scene
from harness import sc, wait_until

DT = 1 / 60
G = 9.81
BALL = sc.Sphere(0.1)
CUBE = np.array(list(itertools.product((-0.1, 0.1), repeat=3)))
FLOOR_VIEW = FLOOR.frame((0, 3, 1), (0, 0, 0))


@pytest.fixture
def floor(new_session, memory):
    room = new_session(memory=memory)
    room.push_depth(*FLOOR_VIEW)
    return room


def test_every_shape_comes_to_rest_on_streamed_depth(floor):
    pair = sc.Compound([(sc.Box(0.1), (x, 0, 0), (0, 1, 0, 0)) for x in (-0.1, 0.1)])
    shapes = [BALL, sc.Box(0.1), sc.Hull(CUBE), pair, floor.register_shape(sc.Box(0.1))]
    ids = [floor.add_body(shape, (0.5 * i - 1, 0.5, 0)) for i, shape in enumerate(shapes)]
    ids.append(floor.add_body(sc.Capsule(0.1, 0.2), (0, 0.5, 0.5), rotation=(0, 0, 0.7071, 0.7071)))
    s = floor.step(DT, steps=180)
    assert (s.ids.tolist(), s.tick, s.time, s.frame_id) == (ids, 180, pytest.approx(3), 1)
    assert s.positions[:, 1] == pytest.approx([0.1] * 6, abs=0.01)
    assert s.asleep.all() and not s.velocities.any()
    listed = floor.bodies(include_shapes=True)
    kinds = [sc.Sphere, sc.Box, sc.Hull, sc.Compound, sc.Box, sc.Capsule]
    assert ([type(shape) for shape in listed.shapes], listed.kinds) == (kinds, ["dynamic"] * 6)
    assert (listed.positions == s.positions).all()


def test_the_three_responses(floor):
    for z, response in enumerate(["bounce", "slide", "stop"]):
        at = (-0.5, 0.3, 0.4 * z - 0.4)
        floor.add_body(BALL, at, velocity=(1, -3, 0), restitution=0.8, response=response)
    s = floor.step(DT, 12)
    assert s.velocities[0, 1] > 1
    assert s.velocities[1] == pytest.approx([1, 0, 0], abs=0.01)
    assert not s.angular_velocities[1].any() and not s.velocities[2].any()
    assert s.positions[2, 1] == pytest.approx(0.1, abs=0.003)


def test_contact_events_and_a_lost_body(floor):
    ball = floor.add_body(BALL, (0, 0.6, 0), restitution=0.8, mass=2)
    stray = floor.add_body(BALL, (50, 0, 0))
    begin, end = list(floor.step(DT, 30).events)
    assert (begin.kind, begin.body_id, begin.other_id) == (sc.EventKind.BEGIN, ball, 0)
    assert begin.tick == pytest.approx(60 * (1 / G) ** 0.5, abs=1.5)
    assert begin.point == pytest.approx([0, 0, 0], abs=0.01)
    assert begin.normal == pytest.approx([0, 1, 0], abs=0.01)
    assert begin.impulse == pytest.approx(2 * 1.8 * G**0.5, rel=0.1)
    assert end.kind == sc.EventKind.END
    s = floor.step(DT, 1200)
    assert s.events.body_ids[s.events.kinds == sc.EventKind.LOST].tolist() == [stray]
    assert s.row(ball) == 0
    with pytest.raises(sc.NotFound):
        s.row(stray)


def test_impulses_and_forces(space):
    a, b, c, d = space.add_bodies(BALL, np.outer(range(4), (0, 0, 1)), masses=[1, 2, 2, 5])
    space.apply_impulse([a, b], (2, 0, 0))
    space.apply_force(c, (0, 6, 0), torque=(0, 0.008, 0))
    space.apply_impulse(d, (1, 0, 0), point=(0, 0.1, 3), angular=(0.02, 0, 0))
    space.step(DT, 30)
    s = space.step(DT, 30)  # The force has ended.
    expected = np.array([(2, 0, 0), (1, 0, 0), (0, 1.5, 0), (0.2, 0, 0)])
    assert s.velocities == pytest.approx(expected, abs=1e-3)
    assert s.angular_velocities[2:] == pytest.approx(np.array([(0, 0.5, 0), (1, 0, -5)]), abs=0.01)


def test_updates_and_removal(space):
    a, b = space.add_bodies(sc.Spheres([(0, 0, 0), (5, 0, 0)], [0.1, 0.2]), velocity=(1, 0, 0))
    space.update_bodies(a, (0, 9, 0), rotation=(0, 1, 0, 0), shape=sc.Box(2))
    (c,) = space.edit([sc.RemoveBodies(b), sc.AddBodies(BALL, kind="static")])
    assert c > b
    s = space.step(1)
    assert s.ids.tolist() == [a, c]
    assert s.positions[0] == pytest.approx([1, 9, 0], abs=1e-3)
    assert s.rotations[0] == pytest.approx([0, 1, 0, 0])
    space.remove_bodies({a, c})
    assert space.step().positions.shape == (0, 3)


def test_properties_of_motion(room):
    for i, options in enumerate(
        [
            {},
            {"gravity_scale": 0.5},
            {"kind": "kinematic"},
            {"locked_axes": sc.Lock.X | sc.Lock.RY},
            {"linear_damping": 1, "angular_damping": 2, "gravity_scale": 0},
        ]
    ):
        room.add_body(BALL, (0, 0, i), velocity=(1, 0, 0), angular_velocity=(0, 1, 0), **options)
    s = room.step(DT, 60)
    assert s.velocities[:, 1] == pytest.approx([-G, -G / 2, 0, -G, 0], abs=0.01)
    assert s.velocities[:, 0] == pytest.approx([1, 1, 1, 0, np.exp(-1)], abs=0.01)
    assert s.angular_velocities[:, 1] == pytest.approx([1, 1, 1, 0, np.exp(-2)], abs=0.01)


@pytest.mark.parametrize(
    ("options", "speed_after"),
    [
        ({}, 1.5),
        ({"restitution_rule": "minimum"}, 1.2),
        ({"restitution_rule": "maximum"}, 1.8),
        ({"restitution_rule": "product"}, 1.16),
        ({"density": 3000}, 2.25),
        ({"layer": 2}, 0),
        ({"sensor": True}, 0),
    ],
)
def test_one_ball_strikes_another(space, options, speed_after):
    space.add_body(BALL, (0, 0, 0), velocity=(2, 0, 0), restitution=0.8, **options)
    space.add_body(BALL, (0.5, 0, 0), restitution=0.2, mask=1)
    s = space.step(DT, 30)
    assert s.velocities[1, 0] == pytest.approx(speed_after, abs=0.02)
    assert (len(s.events) > 0) == ("layer" not in options)


def test_planes_and_bounds_need_no_frame(new_session):
    room = new_session(world_bounds=[(-1, -5, -1), (1, 5, 1)])
    room.add_body(sc.Plane((0, 1, 0)), (0, -1, 0), kind="static")
    room.add_body(sc.Box(0.1), (0, 0, 0.5))
    room.add_body(BALL, velocity=(2, 0, 0), restitution=1, gravity_scale=0)
    s = room.step(DT, 60)
    assert s.positions[1, 1] == pytest.approx(-0.9, abs=0.01)
    assert s.velocities[2, 0] == pytest.approx(-2, abs=0.02)


def test_queries_can_include_bodies(floor):
    ball = floor.add_body(BALL, (0, 1, 0), kind="static", layer=4)
    down = ((0, 2, 0), (0, -1, 0))
    for targets, body, distance in [
        ({}, 0, 2),
        ({"include_bodies": True}, ball, 0.9),
        ({"include_bodies": True, "mask": 3}, 0, 2),
        ({"include_bodies": True, "ignore": ball}, 0, 2),
        ({"include_bodies": True, "ignore": [ball], "include_scene": False}, 0, np.inf),
    ]:
        h = floor.raycast(*down, **targets)
        assert (h.body_id[0], h.distance[0]) == (body, pytest.approx(distance, abs=0.005))
    r = floor.query_spheres([(0, 1.15, 0), (0, 0.05, 0)], 0.1, include_bodies=True)
    assert (r.collision.tolist(), r.body_id.tolist()) == ([True, True], [ball, 0])
    h = floor.sweep(sc.Spheres(down[0], 0.1), (0, -2, 0), include_bodies=True)
    assert (h.body_id[0], h.time[0]) == (ball, pytest.approx(0.4, abs=0.002))


def test_the_stateless_step(client, floor):
    bodies = sc.AddBodies(BALL, [(0, 1, 0), (0.5, 1, 0)])
    free = client.simulate(bodies, DT, 60, gravity=(0, -2, 0))
    assert free.ids.tolist() == [1, 2]
    assert free.velocities[:, 1] == pytest.approx([-2, -2], abs=1e-3)
    landed = floor.simulate([bodies, sc.AddBodies(sc.Box(0.1), (-0.5, 1, 0))], DT, 120)
    assert landed.positions[:, 1] == pytest.approx([0.1] * 3, abs=0.01)
    assert len(landed.events) >= 3
    assert (floor.describe().body_count, floor.describe().tick) == (0, 0)


def test_a_repeated_request_id_applies_once(space):
    for _ in range(2):
        assert space.edit(sc.AddBodies(BALL), request_id="add").tolist() == [1]
        assert space.step(request_id="step").tick == 1
    assert space.step().tick == 2


def test_characters(new_session, memory):
    low, high = Block((0.5, 0, -1.3), (3, 0.2, -0.1)), Block((0.5, 0, 0.1), (3, 0.4, 1.3))
    room = new_session(memory=memory)
    room.push_depth(*Scene([*FLOOR.solids, low, high]).frame((-1.5, 3.5, 0), (0.3, 0, 0)))
    feet = np.array([(-0.5, 0, -0.7), (-0.5, 0, 0.7)])
    for _ in range(50):
        m = room.move_character(
            feet, (0.03, -0.02, 0), radius=0.3, height=1.7, max_step=0.3, max_slope_deg=45
        )
        feet = m.position
    assert feet == pytest.approx(np.array([(1, 0.2, -0.7), (0.2, 0, 0.7)]), abs=0.08)
    assert m.grounded.all() and not m.unknown_ahead.any()

    one = room.move_character((40, 0, 0), (0.1, 0, 0))
    assert one.position == pytest.approx([40.1, 0, 0])
    assert one.unknown_ahead and not one.grounded


def test_a_character_stands_on_bodies_and_pushes_them(room):
    ground = room.add_body(sc.Plane((0, 1, 0)), kind="static")
    room.add_body(sc.Box(0.3), (0.8, 0.3, 0), mass=5)
    feet = (0, 0, 0)
    for _ in range(60):
        m = room.move_character(feet, (0.02, -0.01, 0), max_step=0.1, dt=DT)
        feet, s = m.position, room.step(DT)
    assert (m.ground_body_id, m.ground_normal[1]) == (ground, pytest.approx(1))
    assert s.positions[1, 0] > 1.2
    through = room.move_character(feet, (3, 0, 0), include_bodies=False)
    assert through.position[0] == pytest.approx(feet[0] + 3)


def test_a_character_rides_a_lift_until_the_ceiling_stops_it(room):
    room.add_body(sc.Box(2), (0, -2, 0), kind="kinematic", velocity=(0.5, 2, 0))
    room.add_body(sc.Box(2), (0, 4.7, 0), kind="static")
    feet = np.zeros(3)
    for _ in range(29):
        m = room.move_character(feet, (0, -0.01, 0))
        assert m.grounded and not m.stuck
        room.step(1 / 60)
        feet = m.position + m.ground_velocity / 60
    assert feet == pytest.approx(np.array([0.5, 2, 0]) * 29 / 60, abs=0.002)
    room.step(1 / 60, 6)  # This leaves 1.53 m between the lift and the ceiling.
    feet += m.ground_velocity / 10
    m = room.move_character(feet, (0.1, 0, 0))
    assert m.stuck and m.position == pytest.approx(feet, abs=0.002)


def test_characters_as_bodies(server, room):
    lift = room.add_body(sc.Box(2), (0, -2, 0), kind="kinematic", velocity=(0, 2, 0))
    hero = room.add_character((0, 0, 0), radius=0.2, height=1, mass=50)
    others = room.add_characters([(0, 0, 1), (9, 0, 0)], layer=2)
    room.drive_characters(hero, (1, 0, 0), sequence=5)
    room.drive_characters(others, (0, 0, 0), jump=4)
    s = room.step(DT, 30)
    assert s.positions[s.row(hero)] == pytest.approx([0.5, 1, 0], abs=0.002)
    assert s.positions[s.row(others), 1] == pytest.approx([3 - G / 8, -G / 8], abs=0.002)
    c = s.characters
    assert c.ids.tolist() == [hero, *others] and c.row(hero) == 0
    assert c.grounded.tolist() == [True, False, False] and not c.stuck.any()
    assert (c.ground_body_id[0], c.ground_velocity[0, 1], c.ground_normal[0, 1]) == (lift, 2, 1)
    assert (c.sequence[0], c.driven_seconds[0]) == (5, pytest.approx(0.5))
    hit = room.raycast((0.5, 5, 0), (0, -1, 0), 9, include_bodies=True)
    assert (hit.body_id[0], hit.distance[0]) == (hero, pytest.approx(3, abs=0.002))

    copy = server.connect().restore(room.name + "-copy", room.snapshot())
    assert np.array_equal(copy.step(DT, 30).positions, room.step(DT, 30).positions)
    copy.close()
    with pytest.raises(sc.InvalidArgument, match=r"drive row 1: id is 1; expected that of a char"):
        room.drive_characters([hero, lift], (0, 0, 0))
    room.remove_bodies(c.ids)
    assert len(room.bodies().characters) == 0


def test_the_clock_and_two_watchers(server, floor):
    other = server.connect().session(floor.name, create=False)
    with floor.watch(include_shapes=True, include_contacts=True) as first, other.watch() as second:
        assert len(next(first).ids) == 0
        floor.add_body(sc.Sphere(0.25), (0, 0.3, 0))
        assert next(u for u in first if len(u.ids)).shapes == [sc.Sphere(0.25)]
        assert floor.run_clock(1 / 120) == sc.Clock(True, 1 / 120, pytest.approx(0, abs=100))
        with pytest.raises(sc.FailedPrecondition, match="clock"):
            other.step()
        landings = [next(u for u in watch if len(u.events)) for watch in (first, second)]
        assert landings[0].events.ticks[0] == landings[1].events.ticks[0]
        assert landings[0].clock_running
        assert landings[0].contact_normals[0] == pytest.approx([0, 1, 0], abs=0.01)
        wait_until(lambda: floor.describe().tick > 30)
        paused = floor.pause_clock()
        assert floor.step_clock().tick == paused.tick + 1
        assert other.step().tick == paused.tick + 2
    assert list(first) == []
