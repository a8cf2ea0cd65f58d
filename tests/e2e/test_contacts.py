"""Contacts say what holds a body, and events say when that is only assumed."""

import numpy as np
import pytest

from analytic import FLOOR, Block, Scene, intrinsics
from harness import sc

DT = 1 / 60
G = 9.81
CUBE = sc.Box(0.1)


def test_a_stack_reads_its_weights(ground):
    low, high = ground.add_bodies(CUBE, [(0, 0.11, 0), (0, 0.32, 0)], mass=[3, 2])
    ground.step(DT, 120)
    c = ground.contacts(low)
    above = c.other_id == high
    assert set(c.body_id) == {low} and set(c.source[above]) == {sc.ContactSource.BODY}
    on_a_plane = len(ground.bodies().ids) == 3
    assert set(c.source[~above]) == {sc.ContactSource["BODY" if on_a_plane else "MEMORY"]}
    assert c.normal[:, 1] == pytest.approx(np.where(above, -1, 1), abs=0.05)
    assert c.point[:, 1] == pytest.approx(np.where(above, 0.2, 0), abs=0.01)
    assert c.depth.max() == pytest.approx(0, abs=0.005)
    assert c.impulse[above].sum() == pytest.approx(2 * G * DT, rel=0.03)
    assert c.impulse[~above].sum() == pytest.approx(5 * G * DT, rel=0.03)
    assert len(ground.contacts()) == len(c) and len(ground.contacts([])) == 0
    assert len(ground.contacts([low, high])) == len(c) + above.sum()


def test_frames_and_bounds_are_sources(new_session):
    framed = new_session(memory=False)
    framed.push_depth(*FLOOR.frame((0, 3, 1), (0, 0, 0)))
    bounded = new_session(world_bounds=[(-1, 0, -1), (1, 1, 1)])
    for room, source in ((framed, sc.ContactSource.FRAME), (bounded, sc.ContactSource.BOUNDS)):
        cube = room.add_body(CUBE, (0, 0.2, 0))
        room.step(DT, 60)
        c = room.contacts(cube)
        assert (set(c.source), set(c.other_id)) == ({source}, {0})


def test_ground_past_the_edge_of_the_view_is_assumed_and_says_so(room):
    room.push_depth(*FLOOR.frame((0, 2, 0), (0, 0, 0), up=(0, 0, 1)))  # Seen to x = 1.28.
    cube = room.add_body(CUBE, (0.8, 0.1, 0), velocity=(3, 0, 0))  # It slides 0.92 m.
    s = room.step(DT, 120)
    assert s.positions[0] == pytest.approx((1.72, 0.1, 0), abs=0.03) and s.on_assumed_ground[0]
    assert [e.body_id for e in s.events if e.kind == sc.EventKind.ASSUMED_GROUND] == [cube]
    assert set(room.contacts(cube).source) == {sc.ContactSource.ASSUMED}
    room.update_bodies(cube, (0, 0.11, 0))
    assert not room.step(DT, 30).on_assumed_ground[0]


def test_a_ball_falls_off_an_edge_that_was_seen(room):
    scene = Scene([*FLOOR.solids, Block((-0.5, 0, -0.5), (0.5, 0.8, 0.5))])
    room.push_depth(*scene.frame((0, 1.6, 2.5), (0, 0.5, 0), K=intrinsics(400)))
    room.add_body(sc.Sphere(0.05), (0, 0.86, 0), velocity=(0, 0, -1))  # Away, into the shadow.
    assert room.step(DT, 90).positions[0, 1] < 0.3
