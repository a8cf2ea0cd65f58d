"""A watch that is sent only changes still shows the whole, true world."""

import numpy as np
import pytest

from harness import sc

DT = 1 / 60
EVERYTHING = dict.fromkeys(
    ("include_shapes", "include_contacts", "include_properties", "include_joints"), True
)


def columns(result, *left_out):
    shown = vars(result).items()
    kept = {k: v for k, v in shown if isinstance(v, (np.ndarray, list)) and k not in left_out}
    return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in kept.items()}


def assert_true_to(room, update):
    truth = room.bodies(include_shapes=True, include_properties=True)
    assert columns(truth, "shapes").items() <= columns(update).items()
    assert list(map(repr, update.shapes)) == list(map(repr, truth.shapes))
    assert columns(update.properties) == columns(truth.properties)
    assert columns(update.joints) == columns(room.joints())
    assert columns(update.contacts) == columns(room.contacts())
    ours, theirs = update.characters, truth.characters
    assert columns(ours, "driven_seconds") == columns(theirs, "driven_seconds")
    assert ours.driven_seconds == pytest.approx(theirs.driven_seconds, abs=1e-3)


def random_edit(room, rng):
    listed = room.bodies()
    loose = np.setdiff1d(listed.ids[1:], listed.characters.ids)
    body, at = rng.choice(loose), rng.uniform((-3, 0.2, -3), (3, 0.6, 3))
    edits = [
        sc.AddBodies(sc.Sphere(at[1] / 2), at, name=f"ball {listed.tick}"),
        sc.AddCharacters(at, user_data=rng.bytes(3)),
        sc.RemoveBodies(rng.choice(listed.ids[1:])),
        sc.UpdateBodies(body, name=str(at), friction=at[1]),
        sc.UpdateBodies(body, shape=sc.Box(at[1] / 2)),
        sc.Impulse(body, at),
        sc.AddJoints("ball", body),
        sc.RemoveJoints(room.joints().ids[:1]),
        sc.DriveCharacters(listed.characters.ids[:1], at / 9),
    ]
    return edits[rng.integers(len(edits))]


@pytest.fixture
def yard(room):
    room.add_body(sc.Plane((0, 1, 0)), kind="static")
    room.add_bodies(sc.Box(0.1), [(x, 0.1, z) for x in range(-2, 3) for z in range(-2, 3)])
    room.step(DT, 60)
    return room


def catch_up(watch, tick):
    return next(update for update in watch if update.tick == tick)


@pytest.mark.parametrize(("rate", "edits_between_reads"), [(1000, 1), (20, 8)])
def test_every_update_is_whole_and_true(yard, rate, edits_between_reads):
    rng = np.random.default_rng(edits_between_reads)
    with yard.watch(rate, changes_only=True, **EVERYTHING) as watch:
        assert_true_to(yard, next(watch))
        for _ in range(48 // edits_between_reads):
            for _ in range(edits_between_reads):
                tick = yard.step(DT, 10, edits=random_edit(yard, rng)).tick
            assert_true_to(yard, catch_up(watch, tick))


def test_an_update_names_what_changed_and_earlier_ones_stay_as_they_were(yard):
    with yard.watch(changes_only=True) as watch:
        first = next(watch)
        assert first.added_ids.tolist() == first.ids.tolist() == list(range(1, 27))
        first.positions[:] = np.nan
        quiet = catch_up(watch, yard.step().tick)
        edits = [sc.RemoveBodies(3), sc.Impulse(5, (0, 9, 0)), sc.AddBodies(sc.Box(1), (0, 9, 0))]
        busy = catch_up(watch, yard.step(edits=edits).tick)
    assert (len(quiet.changed_ids), len(quiet.ids)) == (0, 26)
    assert quiet.positions[1:, 1] == pytest.approx(0.1, abs=0.005)
    assert (busy.removed_ids.tolist(), busy.added_ids.tolist()) == ([3], [27])
    assert busy.changed_ids.tolist() == [5, 27]
    assert (busy.shapes, busy.properties, busy.joints) == (None, None, None)


@pytest.mark.filterwarnings("ignore::splatcollide.SessionWarning")
def test_it_starts_afresh_when_the_session_is_replaced(client, yard):
    earlier = yard.snapshot()
    extra = yard.add_character((0.5, 0, 0.5))
    yard.add_joint("fixed", 2)
    with yard.watch(changes_only=True, **EVERYTHING) as watch:
        catch_up(watch, yard.step().tick)
        client.restore(yard.name, earlier, replace=True)
        update = catch_up(watch, 60)
    assert update.removed_ids.tolist() == [extra]
    assert_true_to(yard, update)
