"""What the scanner says of places that are, or are not, fit to play in."""

import re
import struct

import numpy as np
import pytest
from splat_files import scan, write_ply

from harness import sc

QUICK = ("--up=z", "--resolution=160", "--max_views=60")


def ground(half_side, hole=0.0):
    """A square about the z axis, with a square hole in its middle."""
    xy = np.mgrid[-half_side:half_side:0.1, -half_side:half_side:0.1].reshape(2, -1).T
    xy = xy[np.abs(xy).max(axis=1) >= hole / 2]
    rows = np.tile([0.0, 0, 0, 0, 0, 0, 4, -2.6, -2.6, -7, 1, 0, 0, 0], (len(xy), 1))
    rows[:, :2] = xy
    return rows


def test_a_floor_with_a_hole_is_not_playable(server, room, tmp_path):
    path = write_ply(tmp_path / "holed.ply", ground(3, hole=2))
    output = scan(server, path, f"--session={room.name}", *QUICK, f"--report={tmp_path}/plan.png")
    assert "playable" not in output
    gaps = float(re.search(r"warning: (\S+)% of the floor has gaps.*--report", output)[1])
    assert gaps == pytest.approx(100 * 2**2 / 6**2, abs=2.5)
    picture = (tmp_path / "plan.png").read_bytes()
    assert picture.startswith(b"\x89PNG")
    assert min(struct.unpack(">II", picture[16:24])) > 1000


def test_a_large_floor_is_coarsened_to_fit_and_none_is_dropped(server, client, new_name, tmp_path):
    room = client.session(new_name(), memory_budget_bytes=4 << 20)
    path = write_ply(tmp_path / "large.ply", ground(8))
    assert "is playable" in scan(server, path, f"--session={room.name}", *QUICK)
    above = np.mgrid[-7.5:7.5:40j, -7.5:7.5:40j, 1:1:1j].reshape(3, -1).T
    assert room.raycast(above, [0, 0, -1], 2).distance == pytest.approx(1, abs=0.25)  # Two voxels.

    output = scan(server, path, f"--session={room.name}", *QUICK, "--replace", "--voxel_size=0.02")
    assert "did not fit" in output
    assert "playable" not in output
    room.close()


def test_start_and_reach(server, client, new_name, tmp_path):
    path, name = write_ply(tmp_path / "ground.ply", ground(6)), new_name()
    output = scan(server, path, f"--session={name}", *QUICK, "--start=20,0,0", succeeds=False)
    assert "--start" in output
    with pytest.raises(sc.NotFound):
        client.session(name, create=False)

    output = scan(server, path, f"--session={name}", *QUICK, "--start=3,-3,1.6", "--reach=2")
    assert "beyond --reach" in output
    assert int(re.search(r"floor: (\d+) square", output)[1]) == pytest.approx(4 * np.pi, abs=1)
    feet = [float(part) for part in re.search(r"to stand: (\S+)", output)[1].split(",")]
    assert feet == pytest.approx([3, -3, 0], abs=0.3)
    client.session(name).close()


def test_views_do_not_erase_floor_beyond_their_range(server, room, tmp_path):
    rows = ground(1.5)
    rows = np.concatenate([rows + np.eye(14)[0] * 3 * i for i in range(25)])
    path = write_ply(tmp_path / "lane.ply", rows)
    flags = "--up=z", "--resolution=160", "--max_views=150", "--voxel_size=0.2"
    assert "is playable" in scan(server, path, f"--session={room.name}", *flags)
    above = np.mgrid[0:72:200j, -1:1:5j, 1:1:1j].reshape(3, -1).T
    assert room.raycast(above, [0, 0, -1], 2).distance == pytest.approx(1, abs=0.1)
