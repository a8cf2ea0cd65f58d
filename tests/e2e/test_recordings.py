"""Real depth, streamed from Python."""

import numpy as np
import pytest

from harness import recording, sc


def stream_views(room, views):
    with room.stream() as stream:
        for view in views:
            stream.send(view.depth, view.camera, alpha=view.alpha, **view.options)
            assert stream.flush().warnings == []


def halting_error(room, scene, drop, radius):
    """How far above `contact` the underside of a `stop` ball halts, and stays."""
    ball = room.add_body(sc.Sphere(radius), drop.start, response="stop")
    halted = room.step(1 / 60, 150)
    assert halted.asleep.all() and len(halted.ids) == 1
    assert (room.step(1 / 60, 60).positions == halted.positions).all()
    room.remove_bodies(ball)
    return (drop.contact - halted.positions[0]) @ np.array(scene.gravity) - radius


@pytest.mark.parametrize("name", ["playbot", "cabinet"])
def test_drops_halt_on_their_best_view(new_session, memory, name):
    scene = recording(name)
    assert scene.drops
    for drop in scene.drops:
        room = new_session(gravity=scene.acceleration(), memory=memory)
        stream_views(room, [scene[drop.view]])
        assert halting_error(room, scene, drop, 0.05) == pytest.approx(
            drop.height_in_view, abs=0.03
        )


@pytest.mark.parametrize(
    ("name", "radius", "allowed"),
    [("playbot", 0.05, 0.035), ("cabinet", 0.05, 0.035), ("stadium", 1.5, 1.5)],
)
def test_drops_halt_on_the_fused_scene(new_session, name, radius, allowed):
    scene = recording(name)
    room = new_session(gravity=scene.acceleration())
    stream_views(room, scene)
    errors = [halting_error(room, scene, drop, radius) for drop in scene.drops]
    assert np.abs(errors).max() < allowed, errors
    assert room.describe().memory.bytes < 256 << 20
