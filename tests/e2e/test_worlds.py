"""Many worlds on one scene, steps that carry edits and queries, and forks."""

import asyncio

import numpy as np
import pytest

from analytic import ROOM, scan_noisily
from harness import sc

DT = 1 / 60
BALL = sc.Sphere(0.1)
DOWN = (0, -1, 0)
BOXES = [(0.3, 0.2, 0), (0.32, 0.6, 0.02), (0.28, 1, -0.02), (0.8, 0.3, 0.1), (0.6, 0.4, -0.3)]
FAN = np.array([(np.cos(a), -0.2, np.sin(a)) for a in np.linspace(0, 6, 32)])


def play(room, count):
    """A character walks into five boxes in each world. Returns the bytes that each world gave."""
    worlds = np.arange(count)
    heroes = room.add_characters((-0.6, 0, 0), world=worlds)
    boxes = room.add_bodies(
        sc.Box(0.18), np.tile(BOXES, (count, 1)), mass=3, world=worlds.repeat(len(BOXES))
    )
    ids = np.c_[heroes, boxes.reshape(count, -1)]
    rays = sc.Raycast(
        (0, 0.4, 0.8), np.tile(FAN, (count, 1)), 5, include_bodies=True, world=worlds.repeat(32)
    )
    record = []
    for turn in range(6):
        drive = sc.DriveCharacters(heroes, (1.2, 0, 0.1 * (-1) ** turn))
        s = room.step(DT, 15, edits=drive, raycasts=rays)
        columns = s.positions, s.rotations, s.velocities, s.angular_velocities
        record += [column[s.row(ids)] for column in columns] + [s.raycasts[0].distance]
    assert s.positions[s.row(heroes[0]), 0] > 0.2 and s.positions[s.row(boxes[0]), 0] > 0.6
    assert s.raycasts[0].body_id.any()
    return [row.tobytes() for row in np.hstack([part.reshape(count, -1) for part in record])]


def test_256_worlds_give_the_bits_of_a_lone_session(client, ground, new_name):
    (lone,) = play(client.restore(new_name(), ground.snapshot()), 1)
    assert [world for world, bits in enumerate(play(ground, 256)) if bits != lone] == []


def test_worlds_pass_through_each_other_and_all_meet_shared_bodies(ground):
    ground.add_body(sc.Box((0.5, 0.25, 0.5)), (0, 0.25, 0), kind="static", world=-1)
    balls = ground.add_bodies(sc.Box(0.1), [(0, 0.7, 0), (0, 1, 0), (0, 1.3, 0)], world=[1, 2, 1])
    s = ground.step(DT, 120)
    assert s.positions[s.row(balls), 1] == pytest.approx([0.6, 0.6, 0.8], abs=0.005)
    ground.update_bodies(balls[2], world=9)
    assert ground.step(DT, 60).positions[-1, 1] == pytest.approx(0.6, abs=0.005)


def test_each_row_meets_the_bodies_of_its_own_world(room):
    a, b = room.add_bodies(sc.Box(1), [(2, 0, 0), (3, 0, 0)], kind="static", world=[0, 7])
    each = {"include_bodies": True, "world": [0, 7, 8]}
    origins, along = np.zeros((3, 3)), (4, 0, 0)
    hits = room.raycast(origins, along, **each)
    assert (hits.distance.tolist(), hits.body_id.tolist()) == ([1, 2, np.inf], [a, b, 0])
    swept = room.sweep([sc.Spheres(origins[:1], 0.5), sc.Boxes(origins[1:], 0.5)], along, **each)
    assert swept.distance == pytest.approx([0.5, 1.5, np.inf], abs=0.005)
    inside = origins + np.array([2.5, 0, 0])
    for near in (
        room.query_points(inside, **each),
        room.query_spheres(inside, 0.1, **each),
        room.query_boxes(inside, 0.1, **each),
        room.query_capsules(inside, inside + 0.1, 0.1, **each),
        room.query_shapes(BALL, inside, **each),
    ):
        assert near.body_id.tolist() == [a, b, 0]
    moved = room.move_character(origins - (0, 0.9, 0), along, world=[0, 7, 8])
    assert moved.position[:, 0] == pytest.approx([0.7, 1.7, 4], abs=0.03)
    assert room.raycast(origins, along, include_bodies=True, world=7).body_id.tolist() == [b] * 3


def test_one_call_gives_what_separate_calls_give(client, ground, new_name):
    apart = client.restore(new_name(), ground.snapshot())
    edits = [sc.AddBodies(BALL, [(0, 1, 0), (1, 2, 0)]), sc.AddCharacters((-1, 0, 0))]
    spheres, ray = sc.Spheres([(0, 0.6, 0), (1, 2, 0)], 0.1), ((0, 3, 0), DOWN)
    s = ground.step(
        DT,
        15,
        edits=edits,
        queries=[sc.Query(spheres, 1, include_bodies=True), sc.Query(sc.Points((0, 0, 0)))],
        raycasts=sc.Raycast(*ray, include_bodies=True),
        sweeps=[sc.Sweep(spheres, DOWN, include_bodies=True, unknown="solid")],
    )
    assert s.added_ids.tolist() == apart.edit(edits).tolist()
    assert s.positions.tobytes() == apart.step(DT, 15).positions.tobytes()
    answers = [
        apart.query(spheres, 1, include_bodies=True),
        apart.query_points((0, 0, 0)),
        apart.raycast(*ray, include_bodies=True),
        apart.sweep(spheres, DOWN, include_bodies=True, unknown="solid"),
    ]
    for ours, theirs in zip(s.queries + s.raycasts + s.sweeps, answers, strict=True):
        for column in ("state", "distance", "point", "body_id"):
            assert getattr(ours, column).tobytes() == getattr(theirs, column).tobytes()
    assert s.raycasts[0].distance[0] == pytest.approx(1.9 + 9.81 * 0.25**2 / 2, abs=1e-3)


def test_a_repeated_step_applies_its_edits_once(room):
    first, again = (room.step(edits=sc.AddBodies(BALL), request_id="once") for _ in range(2))
    assert (again.added_ids.tolist(), again.tick) == (first.added_ids.tolist(), 1)
    assert room.describe().body_count == 1


def test_a_fork_goes_on_as_its_source_would_and_then_its_own_way(room, new_name):
    scan_noisily(room, ROOM)
    hull = room.register_shape(sc.Hull(np.random.default_rng(2).uniform(-0.1, 0.1, (12, 3))))
    room.add_bodies(hull, [(0, 0.5, 0.5), (0.03, 0.8, 0.5)], name="rock")
    room.step(DT, 20)
    changed, kept = room.fork(new_name()), room.fork(new_name())
    probes = np.random.default_rng(3).uniform((-2, 0, -2), (2, 1, 2), (2000, 3))

    def seen(session):
        return session.query_shapes(hull, probes, margin=0.2).distance.tobytes()

    before = seen(room)
    assert seen(changed) == before
    changed.clear_memory([(-2, -1, -2), (0, 1, 2)], latest_frames=True)
    changed.push_depth(*ROOM.frame((0, 1, 1), (0.7, 0, -0.6)))
    changed.remove_bodies(1)
    assert seen(changed) != before
    changed.close()
    future = room.step(DT, 60).positions.tobytes()
    assert seen(room) == before
    room.close()
    assert (seen(kept), kept.step(DT, 60).positions.tobytes()) == (before, future)


def test_a_fork_replaces_only_if_asked_and_needs_its_source(room, new_session, new_name):
    room.add_body(BALL)
    taken = new_session()
    with pytest.raises(sc.AlreadyExists):
        room.fork(taken.name)
    assert taken.describe().body_count == 0
    assert room.fork(taken.name, replace=True).describe().body_count == 1
    room.close()
    with pytest.raises(sc.SessionLost):
        room.fork(new_name())


def test_the_asyncio_client_forks_joins_slices_and_watches(server, room, new_name):
    async def use():
        async with sc.aio.connect(server.grpc) as client:
            copy = await (await client.session(room.name)).fork(new_name())
            ball = await copy.add_body(BALL, name="bob")
            await copy.add_joint("fixed", ball)
            async with copy.watch(changes_only=True, include_properties=True) as updates:
                s = await copy.step(raycasts=sc.Raycast((0, 1, 0), DOWN, include_bodies=True))
                async for update in updates:
                    if update.tick == 1:
                        break
            cut = await copy.slice((0, 0, 0), size=1, spacing=0.01, include_bodies=True)
            assert (update.properties.name, len(await copy.joints())) == (["bob"], 1)
            assert s.raycasts[0].distance[0] == pytest.approx(0.9, abs=0.002)
            assert (cut.distance < 0).sum() * 0.01**2 == pytest.approx(np.pi * 0.1**2, rel=0.03)

    asyncio.run(use())
    assert room.describe().body_count == 0
