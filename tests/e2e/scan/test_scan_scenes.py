"""From a splat file to a playable session."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from splat_files import read_ply, scan, transformed, write_dot_splat, write_ply

from harness import SCENES, recording, sc

import splat_room  # isort: skip


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b)))


def check_guess(output, session, up):
    printed = [float(part) for part in re.search(r"Guessed --up=(\S+)", output)[1].split(",")]
    gravity = np.array(session.describe().settings.gravity)
    assert degrees_between(printed, up) < 1.5, output
    assert degrees_between(printed, -gravity) < 0.1


@pytest.mark.parametrize("tilt", [0, 90, 30], ids=["z-up", "y-down", "tilted"])
def test_playbot(server, room, tmp_path, tilt):
    scene = recording("playbot")
    turn = Rotation.from_euler("x", tilt, degrees=True)
    path = write_ply(
        tmp_path / "a.ply", transformed(read_ply(SCENES / "playbot/playbot.ply"), turn)
    )
    output = scan(server, path, f"--session={room.name}")
    up = turn.apply([0, 0, 1])
    check_guess(output, room, up)
    assert "playable" not in output

    starts = turn.apply([drop.start for drop in scene.drops])
    contacts = turn.apply([drop.contact for drop in scene.drops])
    room.add_bodies(sc.Sphere(0.05), starts, response="stop")
    errors = (room.step(1 / 60, 90).positions - contacts) @ up - 0.05
    print(output, "first touch above contact:", errors)
    assert np.abs(errors).max() < 0.03
    assert (room.query_points(contacts - 0.07 * up).state == sc.State.HIDDEN).all()

    eye = turn.apply([1.2, 0.6, 1.5])
    ground = turn.apply(np.mgrid[-0.9:0.9:80j, -0.9:0.9:80j, 0:0:1j].reshape(3, -1).T)
    assert room.raycast(eye, ground - eye, 5).hit.mean() > 0.995, "the ground has holes"


@pytest.fixture(scope="module")
def scanned_room(server, client, tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "generated-room.ply"
    splat_room.write_room(path)
    output = scan(server, path)
    session = client.session("generated-room", create=False)
    yield session, output
    session.close()


def open_floor():
    """Points of the floor that are 5 cm from all furniture but the rug, under the table too."""
    x, z = np.mgrid[-3.45:3.45:139j, -2.95:2.95:119j].reshape(2, -1)
    points = np.column_stack([x, 0 * x, z])
    gaps = [block.distance(points) for block in splat_room.FURNITURE if block != splat_room.RUG]
    return points[np.min(gaps, axis=0) > 0.05]


def share_known(session, floor, up, meter=1.0):
    """Known floor stops a ray at the right height, and has space seen to be empty above it."""
    above = floor + 0.15 * meter * np.asarray(up)
    height = session.raycast(above, np.negative(up), meter).distance / meter
    return np.mean(
        (abs(height - 0.15) < 0.04) & (session.query_points(above).state == sc.State.CLEAR)
    )


def test_room_is_scanned_from_inside(scanned_room):
    room, output = scanned_room
    assert "from inside" in output
    assert "is playable" in output
    assert re.search(r"view (\d+) of \1", output)
    check_guess(output, room, [0, 1, 0])
    known = share_known(room, open_floor(), [0, 1, 0])
    print(output, "open floor known:", known)
    assert known >= 0.95
    downwards = np.random.default_rng(0).normal(size=(10_000, 3))
    downwards[:, 1] = -abs(downwards[:, 1])
    assert room.raycast([1, 1, 1], downwards, 20).hit.mean() > 0.998, "the room has holes"
    behind = room.query_points([[0, -0.3, 0], [3.8, 1, 0], [-2.7, 0.3, -2.2]])
    assert (behind.state == sc.State.HIDDEN).all()


def test_the_report_of_the_room_is_true(scanned_room):
    room, output = scanned_room
    area, closed = re.search(r"floor: (\d+) square metres, (\S+)% of it closed", output).groups()
    assert len(open_floor()) * 0.05**2 - 3 < float(area) <= 7 * 6
    assert float(closed) > 99
    feet = [float(part) for part in re.search(r"A place to stand: (\S+)", output)[1].split(",")]
    move = room.move_character(feet, [0, -0.05, 0])
    assert move.grounded
    assert move.position == pytest.approx(feet, abs=0.02)
    assert not room.get_frame().depth.any()
    assert room.describe().settings.max_depth == 1000


def test_standing_points_and_a_small_collider(scanned_room):
    room, _ = scanned_room
    feet = room.find_standing_points(10, near=(1.7, 0, -1.4), radius=0.25)
    assert feet.shape == (10, 3)
    for block in splat_room.FURNITURE:
        assert block.distance(feet + np.array([0, 0.73, 0])).min() > 0.2
    assert np.abs(feet[:, 1]).max() < 0.05
    assert np.linalg.norm(feet[0] - (1.7, 0, -1.4)) < 1.2
    with pytest.raises(sc.InvalidArgument, match="count"):
        room.find_standing_points(0)

    region = (-1, -0.2, -1), (1, 0.2, 2)
    whole, simple = room.export_mesh(region), room.export_mesh(region, max_error=0.02)
    assert len(simple.triangles) < len(whole.triangles) / 10
    corners = simple.vertices[simple.triangles]
    sides = corners[:, 1:] - corners[:, :1]
    assert np.cross(sides[:, 0], sides[:, 1])[:, 1].sum() / 2 == pytest.approx(6, abs=0.15)


@pytest.mark.parametrize(
    ("start", "heading", "meters"),
    [((0.2, 0.05, -2.1), (-1, 0, 0), 2.8), ((-2.95, 0.05, 1.6), (0, 0, -1), 3.5)],
    ids=["stairs", "ramp"],
)
def test_character_climbs_to_the_platform(scanned_room, start, heading, meters):
    room, _ = scanned_room
    feet = start
    for _ in range(round(meters / 0.025)):
        move = room.move_character(feet, 0.025 * np.array(heading) - [0, 0.02, 0], radius=0.3)
        feet = move.position
    assert move.grounded
    assert abs(feet[1] - splat_room.PLATFORM.high[1]) < 0.04, feet
    assert splat_room.PLATFORM.distance(feet[None])[0] < 0.04, feet


def test_closed_room_turned_and_in_centimetres_as_dot_splat(server, room, tmp_path):
    splat_room.write_room(tmp_path / "room.ply", ceiling=True)
    turn = Rotation.from_euler("xy", [160, 25], degrees=True)
    rows = transformed(read_ply(tmp_path / "room.ply"), turn, 100)
    path = write_dot_splat(tmp_path / "room.splat", rows)
    output = scan(server, path, f"--session={room.name}", "--units_per_meter=100")
    up = turn.apply([0, 1, 0])
    check_guess(output, room, up)
    assert np.linalg.norm(room.describe().settings.gravity) == pytest.approx(981)
    assert share_known(room, 100 * turn.apply(open_floor()), up, meter=100) >= 0.95
