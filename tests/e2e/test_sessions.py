"""Sessions, scene memory, snapshots and meshes."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from analytic import FLOOR, ORIGIN_CAMERA, ROOM, Block, Scene, unit, wall
from harness import sc

HERE = Path(__file__).parent
EYES = [(1.2, 1.5, 1.8), (-1.4, 1.7, 1.5), (1.6, 1.6, -1.5), (-1.5, 1.8, -1.6)]


@pytest.fixture(scope="module")
def room_views():
    return [ROOM.frame(eye, (0, 0.2, -0.5)) for eye in EYES]


@pytest.fixture
def scanned(new_session, room_views):
    room = new_session(voxel_size=0.03, max_depth=5)
    for view in room_views:
        room.push_depth(*view)
    return room


def test_stated_settings_apply_and_the_rest_stay(client, new_session):
    room = new_session(units_per_meter=100, tolerance=2)
    joined = client.session(room.name, thickness=30, create=False)
    settings = joined.describe().settings
    assert (settings.tolerance, settings.thickness, settings.memory) == (2, 30, True)
    assert settings.gravity == pytest.approx((0, -981, 0))
    bounds = ((0, 0, 0), (1, 2, 3))
    assert room.configure(world_bounds=bounds).settings.world_bounds == bounds
    assert room.configure(world_bounds=()).settings.world_bounds is None


@pytest.mark.parametrize("name", ["a b/../%41?é☃", "x" * 128, "line\nbreak"])
def test_any_name_survives_the_routing_header(client, name):
    room = client.session(name)
    assert room.step().tick == 1
    assert name in [info.name for info in client.list_sessions()]
    room.close()
    for _ in range(2):
        with pytest.raises(sc.NotFound):
            room.step()


def test_the_floor_stays_when_the_camera_looks_away(new_session, memory):
    room = new_session(memory=memory)
    room.push_depth(*FLOOR.frame((0, 2, 1), (0, 0, 0)))
    room.push_depth(*FLOOR.frame((0, 2, 1), (0, 4, 2)))
    remembered = [sc.State.CONTACT, sc.State.CLEAR]
    states = room.query_points([(0, 0, 0), (0, 0.5, 0)]).state.tolist()
    assert states == (remembered if memory else [sc.State.UNKNOWN] * 2)


@pytest.mark.parametrize("behind", ["wall", "sky"])
def test_a_removed_obstacle_is_forgotten(room, behind):
    for _ in range(40):
        room.push_depth(wall(2), ORIGIN_CAMERA)
    assert room.query_spheres((0, 0, 2), 0.05).collision[0]
    for _ in range(30):
        room.push_depth(wall(5), ORIGIN_CAMERA, alpha=wall(255 * (behind == "wall"), np.uint8))
    assert room.query_spheres((0, 0, 2), 0.05).state[0] == sc.State.CLEAR


def test_a_ball_rests_through_views_and_falls_when_its_support_goes(new_session):
    eye, target = (0.5, 2, 1.2), (0, 0.2, 0)
    table = Scene([*FLOOR.solids, Block((-0.4, 0, -0.4), (0.4, 0.5, 0.4))])
    room = new_session()
    room.push_depth(*table.frame(eye, target))
    room.add_body(sc.Sphere(0.1), (0, 0.7, 0))
    rest = room.step(1 / 60, 120).positions[0]
    assert rest[1] == pytest.approx(0.6, abs=0.01)
    room.push_depth(*table.frame(eye, (1, 3, 3)))
    assert room.step(1 / 60, 600).positions[0] == pytest.approx(rest, abs=0.005)
    bare = FLOOR.frame(eye, target)
    for _ in range(30):
        room.push_depth(*bare)
    assert room.step(1 / 60, 120).positions[0, 1] == pytest.approx(0.1, abs=0.01)


def test_clearing_a_region_and_everything(scanned):
    spots = [(-0.6, 0.5, -0.5), (0.3, 0, 0.4)]
    scanned.push_depth(*FLOOR.frame((0, 2, 1), (0, 4, 2)))  # The latest frame would still answer.
    before = scanned.describe().memory
    assert scanned.clear_memory([(-1.1, 0.2, -1), (-0.1, 0.7, 0)]) > before.revision
    assert scanned.query_points(spots).state.tolist() == [sc.State.UNKNOWN, sc.State.CONTACT]
    scanned.clear_memory()
    assert (scanned.query_points(spots).state == sc.State.UNKNOWN).all()
    assert scanned.configure(voxel_size=0.05).memory.surface_samples == 0


def test_the_memory_budget_is_kept_and_reported(new_session):
    room = new_session(memory_budget_bytes=4 << 20, voxel_size=0.02)
    depth, _, _ = FLOOR.frame((0, 2, 0), (0, 0, 0.01))
    for x in range(0, 60, 3):
        viewmat = np.eye(4)
        viewmat[0, 3] = x
        room.push_depth(depth, sc.Camera.opencv([[500, 0, 320], [0, 500, 240], [0, 0, 1]], viewmat))
    memory = room.describe().memory
    assert 0 < memory.bytes <= 4 << 20
    assert memory.evicted_bytes > 0


def test_the_ground_is_estimated(scanned):
    ground = scanned.estimate_ground()
    assert ground.up == pytest.approx((0, 1, 0), abs=0.02)
    assert ground.point[1] == pytest.approx(0, abs=0.02)


def test_a_restored_session_is_bit_identical(scanned, room_views, start_server):
    rng = np.random.default_rng(4)
    hull = scanned.register_shape(sc.Hull(rng.uniform(-0.1, 0.1, (12, 3))))
    for shape in (sc.Sphere(0.08), sc.Box(0.07), hull):
        scanned.add_bodies(
            shape, rng.uniform((-1, 0.8, -1), (1, 1.2, 0.3), (8, 3)), restitution=0.3
        )
    scanned.step(1 / 60, 30)
    copy = start_server("--threads=1").connect().restore("copy", scanned.snapshot())
    probes = rng.uniform((-2, -0.1, -2), (2, 1, 1), (3000, 3))

    def future(room):
        answers = [room.query_shapes(hull, probes), room.step(1 / 60, 30)]
        room.push_depth(*room_views[0])
        answers += [room.raycast(probes, (0, -1, 0)), room.step(1 / 60, 30)]
        public = [item for a in answers for item in vars(a).items() if not item[0].startswith("_")]
        return [(key, np.asarray(value).tobytes()) for key, value in public], room.add_body(hull)

    assert future(copy) == future(scanned)


def test_a_bad_snapshot_changes_nothing(client, scanned, new_name):
    blob = scanned.snapshot()
    flipped = bytearray(blob)
    flipped[len(blob) // 2] ^= 1
    scanned.add_body(sc.Sphere(1))
    unused = new_name()
    for bad, words in [
        (blob[:-1], "truncated"),
        (blob[: len(blob) // 2], "truncated"),
        (flipped, "damaged|checksum"),
        (b"", "snapshot"),
        (b"ply\n" * 100, "not be a snapshot"),
    ]:
        for name in (scanned.name, unused):
            with pytest.raises((sc.InvalidArgument, sc.DataLoss), match=words):
                client.restore(name, bad, replace=True)
    with pytest.raises(sc.AlreadyExists):
        client.restore(scanned.name, blob)
    assert scanned.describe().body_count == 1
    assert unused not in [info.name for info in client.list_sessions()]
    assert client.restore(scanned.name, blob, replace=True).describe().body_count == 0


def test_the_mesh_lies_on_the_room_and_faces_out(scanned):
    vertices, triangles = scanned.export_mesh()
    assert np.abs(ROOM.distance(vertices)).max() < 0.03 / 2
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    areas = np.linalg.norm(normals, axis=1) / 2
    assert areas.sum() > 15
    outside = ROOM.distance((a + b + c)[areas > 0] / 3 + 0.02 * unit(normals[areas > 0])) > 0
    assert outside.mean() > 0.999


def test_changed_blocks_add_up_to_the_whole(new_session, room_views):
    room = new_session(voxel_size=0.04, max_depth=5)
    blocks, revision = {}, 0
    for view in [*room_views[:2], None]:
        if view:
            room.push_depth(*view)
        else:
            room.clear_memory([(-3, -1, -3), (0, 3, 0)])
        changes = room.surface_changes(revision)
        blocks = ({} if changes.reset else blocks) | changes.blocks
        revision = changes.revision

    def corners(meshes):
        return {k: m.vertices[m.triangles].tobytes() for k, m in meshes.items() if len(m.triangles)}

    assert corners(blocks) == corners(room.surface_changes().blocks) != {}
    assert room.surface_changes(revision).blocks == {}


def khronos_report(path):
    if not (HERE / "node_modules/gltf-validator").exists():
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=HERE, check=True)
    script = """require('gltf-validator')
        .validateBytes(new Uint8Array(require('fs').readFileSync(process.argv[1])))
        .then((report) => console.log(JSON.stringify(report)))"""
    return json.loads(subprocess.check_output(["node", "-e", script, path], cwd=HERE))


def test_glb_files_pass_the_khronos_validator(scanned, new_session, room_views, tmp_path):
    latest_only = new_session(memory=False)
    empty = latest_only.export_mesh()
    latest_only.push_depth(*room_views[0])
    for mesh in (scanned.export_mesh(), latest_only.export_mesh(), empty):
        mesh.save(tmp_path / "mesh.glb")
        report = khronos_report(tmp_path / "mesh.glb")
        assert (report["issues"]["numErrors"], report["issues"]["numWarnings"]) == (0, 0), report
        assert report["info"]["totalTriangleCount"] == len(mesh.triangles)
        assert (mesh is empty) == (len(mesh.triangles) == 0)


def test_ply_files_hold_the_mesh(scanned):
    mesh = scanned.export_mesh()
    header, body = mesh.to_ply().split(b"end_header\n", 1)
    assert f"element vertex {len(mesh.vertices)}\n".encode() in header
    assert f"element face {len(mesh.triangles)}\n".encode() in header
    assert body[: mesh.vertices.nbytes] == mesh.vertices.tobytes()
    faces = np.frombuffer(body[mesh.vertices.nbytes :], np.uint8).reshape(-1, 13)
    assert (faces[:, 0] == 3).all()
    assert faces[:, 1:].tobytes() == mesh.triangles.tobytes()
