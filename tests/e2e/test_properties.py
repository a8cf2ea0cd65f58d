"""What is set on a body can be read back, and lasting forces and centres of mass act."""

import pickle

import numpy as np
import pytest

from harness import sc, wait_until

DT = 1 / 60
BALL = sc.Sphere(0.1)
ONE_A_ROW = {
    "name": ["crate", "<b>k\u00e4se</b>\n"],
    "user_data": [b"\0\xff", bytes(4096)],
    "world": [65535, 3],
    "restitution": [0.25, 1],
    "friction": [0, 2],
    "rolling_resistance": [0.5, 0],
    "mass": [2, 3],
    "center_of_mass": [[0, 0.0625, 0], [0.03125, 0, 0]],
    "linear_damping": [1, 2],
    "angular_damping": [3, 4],
    "gravity_scale": [-1, 0.5],
    "locked_axes": [5, 56],
    "layer": [2, 2**31],
    "mask": [7, 2**32 - 1],
    "sensor": [True, False],
    "continuous": [False, True],
    "can_sleep": [True, False],
}
ONE_FOR_ALL = {
    "kind": "dynamic",
    "response": "slide",
    "restitution_rule": "product",
    "friction_rule": "maximum",
}


def read(room, names, ids=None):
    properties = room.bodies(ids, include_properties=True).properties
    columns = {name: getattr(properties, name) for name in names}
    return {name: c if isinstance(c, list) else c.tolist() for name, c in columns.items()}


def test_every_property_is_read_back_also_after_a_restore(client, room, new_name):
    ids = room.add_bodies(BALL, [(0, 0, 0), (1, 0, 0)], **ONE_A_ROW, **ONE_FOR_ALL)
    expected = ONE_A_ROW | {name: [value] * 2 for name, value in ONE_FOR_ALL.items()}
    expected |= {"ids": ids.tolist(), "density": [0, 0], "editable": [True, True]}
    assert read(room, expected) == expected
    assert read(client.restore(new_name(), room.snapshot()), expected) == expected
    assert read(room, expected, ids[::-1]) == {name: c[::-1] for name, c in expected.items()}
    assert room.bodies(ids[::-1]).row(ids[0]) == 1 and room.bodies().properties is None


def test_one_value_serves_all_rows_and_an_update_leaves_the_rest(room):
    balls = room.add_bodies(BALL, [(0, 0, 0), (1, 0, 0)], name="ball", user_data=b"ab", world=2)
    room.add_character((0, 0, 5), name="hero", user_data=bytearray(b"p1"), world=4)
    room.add_characters([(0, 0, 7), (0, 0, 9)], names=np.array(["x", "y"]), worlds=[5, 6])
    room.update_bodies(balls[1], name="")
    assert read(room, ["name", "user_data", "world"]) == {
        "name": ["ball", "", "hero", "x", "y"],
        "user_data": [b"ab", b"ab", b"p1", b"", b""],
        "world": [2, 2, 4, 5, 6],
    }
    ball_mass = 1000 * 4 / 3 * np.pi * 0.1**3
    assert read(room, ["mass"])["mass"] == pytest.approx([ball_mass] * 2 + [70] * 3)


def test_a_body_turns_about_its_centre_of_mass(space):
    space.add_body(sc.Sphere(1), center_of_mass=(0.5, 0, 0), angular_velocity=(0, 0, np.pi))
    assert space.step(DT, 60).positions[0] == pytest.approx((1, 0, 0), abs=0.002)


def test_a_lasting_force_holds_until_it_is_replaced(space):
    steady, brief = space.add_bodies(BALL, [(0, 0, 0), (0, 1, 0)], mass=2)
    space.apply_force(steady, (4, 0, 0), lasting=True)
    space.apply_force(brief, (4, 0, 0))
    space.step(0.5)
    assert space.step(0.5).velocities[:, 0] == pytest.approx([2, 1], rel=1e-3)
    space.apply_force(steady, (-2, 0, 0), lasting=True)
    assert space.step(1).velocities[0, 0] == pytest.approx(1, rel=1e-3)
    space.apply_force(steady, (0, 0, 0), lasting=True)
    assert space.step(1).velocities[0, 0] == pytest.approx(1, rel=1e-3)


def test_a_lasting_force_is_a_throttle_under_the_clock(space):
    space.apply_force(space.add_body(BALL, mass=2), (4, 0, 0), lasting=True)
    space.run_clock()
    wait_until(lambda: space.bodies().tick >= 5)
    now = space.bodies()
    assert now.velocities[0, 0] == pytest.approx(2 * now.time, rel=1e-3)


def test_a_teleport_drops_a_pending_force(space):
    ball = space.add_body(BALL)
    space.edit([sc.Force(ball, (9, 0, 0)), sc.UpdateBodies(ball, (0, 1, 0))])
    assert not space.step().velocities.any()


def test_a_result_shows_and_pickles_columns_that_were_never_used(space):
    space.add_body(BALL, (1, 2, 3))
    s = pickle.loads(pickle.dumps(space.step()))
    assert {"ids", "positions", "asleep", "tick", "frame_id"} <= set(vars(s))
    assert "positions=array([[1., 2., 3.]]" in repr(space.step())
    s.positions[0, 0] = 7
    assert s.positions.tolist() == [[7, 2, 3]]
