"""The scanner's options, and what it does with bad input."""

import gzip
import json
import struct

import numpy as np
import pytest
from splat_files import header, scan, sheet, write_ply

from harness import certificate, sc

QUICK = ("--up=z", "--max_views=2", "--resolution=128")
# Both look down the z axis from a height of 2.
INRIA = {"width": 900, "height": 600, "fx": 800, "fy": 800, "position": [0, 0, 2]}
INRIA["rotation"] = [[1, 0, 0], [0, -1, 0], [0, 0, -1]]
FRAME = {"transform_matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 2], [0, 0, 0, 1]]}
NERFSTUDIO = {"w": 900, "h": 600, "fl_x": 800, "fl_y": 800, "frames": [FRAME]}


@pytest.fixture
def floor(tmp_path):
    return write_ply(tmp_path / "floor.ply", sheet())


def floor_height(session):
    return 1 - session.raycast([0.1, 0.2, 1], [0, 0, -1], 5).distance[0]


@pytest.mark.parametrize("cameras", [[INRIA], NERFSTUDIO], ids=["3dgs", "nerfstudio"])
def test_cameras_from_a_file(server, room, floor, tmp_path, cameras):
    path = tmp_path / "cameras.json"
    path.write_text(json.dumps(cameras))
    scan(server, floor, f"--session={room.name}", "--up=z", f"--cameras={path}")
    info = room.describe()
    assert info.frame_id == 2  # The view, and a blank one to end with.
    # 1.5% of the depth, which lies within the sheet's thickness.
    assert info.settings.voxel_size == pytest.approx(0.015 * 2, abs=0.015 * np.exp(-7))
    assert info.settings.gravity == pytest.approx((0, 0, -9.81))
    assert floor_height(room) == pytest.approx(0, abs=0.003)


def test_old_nerfstudio_data_beside_a_colmap_model(server, room, floor, tmp_path):
    # The data parser wrote only the swap that it assumes, so the cameras are right as they are.
    (tmp_path / "colmap/sparse/0").mkdir(parents=True)
    (tmp_path / "transforms.json").write_text(json.dumps(NERFSTUDIO))
    swap = {"transform": [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]], "scale": 1}
    (tmp_path / "parser.json").write_text(json.dumps(swap))
    files = (
        f"--cameras={tmp_path}/transforms.json",
        f"--dataparser_transforms={tmp_path}/parser.json",
    )
    scan(server, floor, f"--session={room.name}", "--up=z", *files)
    assert floor_height(room) == pytest.approx(0, abs=0.003)


def test_a_second_scan_adds_unless_it_replaces(server, room, floor, tmp_path):
    flags = (f"--session={room.name}", *QUICK)
    assert scan(server, floor, *flags, "--voxel_size=0.04", "--quiet") == ""
    assert "adding to the surface" in scan(server, floor, *flags)
    assert room.describe().settings.voxel_size == pytest.approx(0.04)
    assert "--replace" in scan(server, floor, *flags, "--voxel_size=0.05", succeeds=False)
    assert floor_height(room) == pytest.approx(0, abs=0.04)

    scan(server, write_ply(tmp_path / "lower.ply", sheet(-3.0)), *flags, "--replace")
    assert floor_height(room) == pytest.approx(-3, abs=0.04)


def test_nan_splats_are_skipped_and_counted(server, room, tmp_path):
    rows = np.vstack([sheet(0.5)[:14], sheet()])
    np.fill_diagonal(rows[:14], np.nan)
    output = scan(server, write_ply(tmp_path / "a.ply", rows), f"--session={room.name}", *QUICK)
    assert "skipped 14 splats" in output
    assert "Read 1681 splats" in output


POINTS = b"ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\n"
BAD_FILES = [
    ("empty.ply", b"", "empty"),
    ("none.ply", header(0), "no splats"),
    ("cloud.ply", POINTS + b"end_header\n0\n", "point cloud"),
    ("mesh.ply", POINTS + b"element face 1\nproperty list uchar int i\nend_header\n", "a mesh"),
    ("cut.ply", header(3) + bytes(150), "truncated"),
    ("liar.ply", header(10**15) + bytes(56), "claims 1000000000000000"),
    ("nan.ply", header(1) + b"\xff" * 56, "all of its 1 splats"),
    ("packed.ply", POINTS + b"property uint packed_position\nend_header\n", "'chunk'"),
    ("a.spz", gzip.compress(b"NGSP"), "truncated"),
    ("liar.spz", gzip.compress(b"NGSP" + struct.pack("<III", 3, 500, 0)), "fewer than the 500"),
    ("a.ply.gz", gzip.compress(header(0)), "gunzip"),
    ("a.sog", b"PK\x03\x04", "truncated"),
    ("meta.json", b"{}", "SOG"),
    ("a.glb", b"glTF", "truncated"),
    ("a.ksplat", bytes(8), "splat-transform@3"),
    ("a.lcc", b"{}", "splat-transform@3"),
    ("cut.splat", bytes(33), "truncated"),
    ("a.obj", b"v 0 0 0", "expected a .ply, .splat, .spz"),
]


@pytest.mark.parametrize(("name", "data", "cause"), BAD_FILES, ids=[row[0] for row in BAD_FILES])
def test_bad_files_are_refused(server, client, new_name, tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    session = new_name()
    output = scan(server, tmp_path / name, f"--session={session}", succeeds=False)
    assert cause in output.partition(f"{name}: ")[2]
    with pytest.raises(sc.NotFound):
        client.session(session, create=False)


def test_a_failed_scan_replaces_nothing(server, room, floor, tmp_path):
    flags = (f"--session={room.name}", "--replace", *QUICK)
    scan(server, floor, *flags)
    faint = sheet()
    faint[:, 6] = -9
    output = scan(server, write_ply(tmp_path / "faint.ply", faint), *flags, succeeds=False)
    assert "transparent" in output
    scan(server, floor, *flags, "--voxel_size=1e-30", succeeds=False)
    assert floor_height(room) == pytest.approx(0, abs=0.04)


@pytest.mark.parametrize(
    "flag",
    [
        *("--up=w", "--up=0,0,0", "--up=1,nan,0", "--from=top", "--resolution=0", "--lod=-2"),
        *("--voxel_size=nan", "--start=1,2", "--start=0,inf,0", "--reach=-1", "--max_views=0"),
        *("--report=plan.jpg", "--report=absent/plan.png"),
    ],
)
def test_bad_flags_are_named(server, floor, flag):
    assert f"{flag.partition('=')[0]} is " in scan(server, floor, flag, succeeds=False)


def test_missing_files_and_folders(server, floor, tmp_path):
    assert "No such file" in scan(server, tmp_path / "absent.ply", succeeds=False)
    assert "regular file" in scan(server, floor, f"--cameras={tmp_path}", succeeds=False)


def test_token_and_tls(start_server, floor, tmp_path):
    cert, key = certificate(tmp_path, "server")
    token = "a-token-for-the-scanner"
    tokens = tmp_path / "tokens"
    tokens.write_text(f"# The scanner's.\n{token}\n")
    server = start_server(f"--tls_cert={cert}", f"--tls_key={key}", f"--token_file={tokens}")
    trust = f"--tls_ca={cert}"
    assert "token" in scan(server, floor, trust, succeeds=False)
    assert "cannot connect" in scan(server, floor, succeeds=False)
    scan(server, floor, trust, *QUICK, f"--token_file={tokens}")
    scan(server, floor, trust, *QUICK, SPLATCOLLIDE_TOKEN=token)
    assert server.connect(token=token, tls=cert).session("floor").describe().frame_id == 6
