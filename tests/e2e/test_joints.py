"""Joints, from Python through the server, against closed forms."""

import numpy as np
import pytest

from analytic import rotation_matrices
from harness import sc

DT = 1 / 60
G = 9.81
X, Y, Z = np.eye(3)
BALL = sc.Sphere(0.02)


def history(room, seconds):
    return [room.step(DT, include_joints=True) for _ in range(round(seconds / DT))]


@pytest.mark.parametrize("kind", ["hinge", "ball", "distance"])
def test_a_pendulum_keeps_its_period_and_length(room, kind):
    swing = 0.1
    bob = room.add_body(BALL, (np.sin(swing), -np.cos(swing), 0), can_sleep=False)
    pivot = {"anchor_b" if kind == "distance" else "anchor": (0, 0, 0)}
    room.add_joint(kind, bob, axis=Z if kind == "hinge" else None, **pivot)
    path = np.array([s.positions[0] for s in history(room, 5)])
    x = path[:, 0]
    before = np.flatnonzero(x[:-1] * x[1:] < 0)
    crossings = (before + x[before] / (x[before] - x[before + 1])) * DT
    period = 2 * np.pi * np.sqrt(1 / G) * (1 + swing**2 / 16)
    assert len(crossings) == 5
    assert 2 * np.diff(crossings).mean() == pytest.approx(period, rel=0.01)
    assert np.linalg.norm(path, axis=1) == pytest.approx(1, abs=0.002)


def test_a_chain_carries_twenty_times_a_link_and_reads_the_load(room):
    tops = -0.1 * np.arange(11)[:, None] * Y
    masses = np.r_[np.ones(10), 20]
    links = room.add_bodies(sc.Capsule(0.02, 0.03), tops - 0.05 * Y, mass=masses)
    joints = room.add_joints("ball", links, np.r_[0, links[:-1]], anchor=tops)
    s = room.step(DT, 180)
    assert s.positions[-1, 1] == pytest.approx(-1.05, rel=0.01)
    read = room.joints()
    assert (read.ids.tolist(), read.kind) == (joints.tolist(), ["ball"] * 11)
    assert (read.a.tolist(), read.b.tolist()) == (links.tolist(), [0, *links[:-1]])
    assert read.force[:, 1] == pytest.approx(G * masses[::-1].cumsum()[::-1], rel=0.02)
    assert room.describe().joint_count == 11

    two = room.joints(joints[[7, 2]])
    assert two.ids.tolist() == joints[[7, 2]].tolist() and two.row(joints[2]) == 1
    assert (two.force == read.force[[7, 2]]).all()


def test_a_door_keeps_its_hinge_and_its_limits(ground):
    door = ground.add_body(sc.Box((0.4, 1, 0.02)), (0.4, 1.05, 0), mass=20)
    ground.add_joint("hinge", door, anchor=(0, 1.05, 0), axis=Y, limits=(-0.5, 1.5))
    for spin, limit in ((3, 1.5), (-3, -0.5)):
        ground.update_bodies(door, angular_velocity=spin * Y, velocity=(0, 0, 0))
        ground.apply_force(door, torque=5 * spin * Y, lasting=True)
        steps = history(ground, 1.5)
        turns = rotation_matrices([s.rotations[-1] for s in steps])
        angles = np.arctan2(-turns[:, 2, 0], turns[:, 0, 0])
        hinges = [s.positions[-1] for s in steps] - 0.4 * turns[:, :, 0]
        assert np.linalg.norm(hinges - (0, 1.05, 0), axis=1).max() < 0.002
        assert (angles * np.sign(spin)).max() == pytest.approx(abs(limit), abs=np.radians(1))
        assert [s.joints.position[0] for s in steps] == pytest.approx(angles, abs=0.002)


def test_a_motor_reaches_its_speed_and_target_and_counts_turns(space):
    wheel = space.add_body(sc.Sphere(0.5), mass=10)  # Its moment of inertia is 1.
    motor = space.add_joint("hinge", wheel, axis=Z, motor_speed=4, motor_max=2)
    assert space.step(DT, 60).angular_velocities[0] == pytest.approx(2 * Z, abs=0.02)
    assert space.joints().torque[0] == pytest.approx(2 * Z, abs=0.02)
    space.step(DT, 180)
    read = space.joints()
    assert (read.speed[0], read.position[0]) == pytest.approx((4, 4 + 2 * 4), rel=0.01)
    space.update_joints(motor, motor_target=10, motor_max=1000)
    space.step(DT, 180)
    assert space.joints().position[0] == pytest.approx(10, abs=0.01)


def test_a_motor_stalls_at_its_greatest_torque(room):
    arm = room.add_body(BALL, -Y, mass=1, linear_damping=4)
    room.add_joint("hinge", arm, anchor=(0, 0, 0), axis=Z, motor_speed=1, motor_max=G / 2)
    room.step(DT, 360)
    assert room.joints().position[0] == pytest.approx(np.radians(30), abs=0.01)


def test_a_spring_sags_by_its_frequency_and_a_slider_stops_at_its_limit(room):
    sprung, free = room.add_bodies(BALL, [(0, 0, 0), X])
    room.add_joint("slider", sprung, axis=Y, spring_hertz=1, spring_damping=1)
    room.add_joint("slider", free, axis=(1, -1, 0), limits=(None, 0.5))
    s = room.step(DT, 180, include_joints=True)
    assert s.joints.position == pytest.approx([-G / (2 * np.pi) ** 2, 0.5], rel=0.02)
    assert s.positions[1] == pytest.approx(X + 0.5 * (X - Y) / np.sqrt(2), abs=0.003)


def test_a_fixed_joint_reads_a_cantilever_and_breaks_with_an_event(room):
    beam = room.add_body(sc.Box((0.5, 0.05, 0.05)), 0.5 * X, mass=2)
    weld = room.add_joint("fixed", beam, anchor=(0, 0, 0), break_force=3 * G)
    read = room.step(DT, 60, include_joints=True).joints
    assert read.force[0] == pytest.approx(2 * G * Y, abs=0.2)
    assert read.torque[0] == pytest.approx(G * Z, abs=0.1)
    room.apply_force(beam, -2 * G * Y, lasting=True)
    s = room.step(DT, 30)
    (event,) = s.events
    assert (event.kind, event.joint_id) == (sc.EventKind.JOINT_BROKE, weld)
    assert (event.body_id, event.other_id, len(event)) == (beam, 0, 7)
    assert s.positions[0, 1] < -1 and s.joints is None and len(room.joints()) == 0


@pytest.mark.parametrize(("collide", "gap"), [(False, 0.1), (True, 0.2)])
def test_jointed_bodies_collide_only_if_asked(space, collide, gap):
    a, b = space.add_bodies(sc.Sphere(0.1), [(0, 0, 0), 0.1 * X])
    space.add_joint("distance", a, b, anchor_b=0.1 * X, limits=(0, 1), collide=collide)
    assert np.ptp(space.step(DT, 60).positions[:, 0]) == pytest.approx(gap, abs=0.006)


def test_joints_go_when_removed_or_with_their_body(room):
    balls = room.add_bodies(BALL, [(0, 0, 0), X, 2 * X])
    joints = room.add_joints("fixed", balls)
    room.remove_joints(joints[0])
    room.remove_bodies(balls[1])
    assert room.joints().ids.tolist() == [joints[2]]
    assert room.step(DT, 60).positions[:, 1] == pytest.approx([-G / 2, 0], abs=0.002)


def test_a_cart_on_four_motors_rolls_at_its_wheels_speed(ground):
    centre = np.array([-1, 0.11, 0])
    hubs = centre + np.array([(x, 0, z) for x in (-0.25, 0.25) for z in (-0.2, 0.2)])
    chassis = ground.add_body(sc.Box((0.3, 0.03, 0.15)), centre, mass=8)
    wheels = ground.add_bodies(sc.Sphere(0.1), hubs, mass=1, friction=1)
    motors = ground.add_joints("hinge", wheels, chassis, axis=-Z, motor_speed=5, motor_max=3)
    start = ground.step(DT, 30)
    end = ground.step(DT, 180)
    moved = end.positions[end.row(chassis)] - start.positions[start.row(chassis)]
    assert moved == pytest.approx((3 * 0.5, 0, 0), abs=0.08)
    stopped = ground.step(DT, 90, edits=sc.UpdateJoints(motors, motor_speed=0))
    assert stopped.asleep.all()


def test_joints_survive_a_snapshot_bit_for_bit(client, room, new_name):
    links = room.add_bodies(sc.Box(0.04), np.outer(np.arange(1, 6), 0.1 * X))
    room.add_joints("hinge", links, np.r_[0, links[:-1]], np.outer(np.arange(5), 0.1 * X), Z)
    room.step(DT, 20)
    copy = client.restore(new_name(), room.snapshot())
    ours, theirs = (r.step(DT, 40, include_joints=True) for r in (room, copy))
    assert ours.positions[-1, 1] < -0.1
    assert ours.positions.tobytes() == theirs.positions.tobytes()
    assert ours.joints.force.tobytes() == theirs.joints.force.tobytes()
