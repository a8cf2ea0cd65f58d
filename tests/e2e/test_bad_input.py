"""Bad input gets its canonical code and a message that names the cause, and changes nothing."""

import grpc
import numpy as np
import pytest

from analytic import ORIGIN_CAMERA, K, wall
from harness import sc
from splatcollide.v1 import frames_pb2, service_pb2_grpc

NAN = float("nan")
BALL = sc.Sphere(0.1)
THREE = np.ones((3, 3))
THIRD_IS_NAN = [(0, 0, 1), (0, 0, 2), (0, NAN, 3)]
FLAT = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)]


def push(camera=ORIGIN_CAMERA, **options):
    return lambda room: room.push_depth(wall(2), camera, **options)


def add(shape=BALL, **options):
    return lambda room: room.add_bodies(shape, THREE, **options)


def after_a_good_edit(edit):
    return lambda room: room.edit([sc.AddBodies(BALL), sc.Impulse(1, (1, 0, 0)), edit])


def join(kind="hinge", a=1, **options):
    return lambda room: room.add_joint(kind, a, **{"axis": (0, 1, 0)} | options)


def add_mesh(vertices=FLAT, triangles=((0, 1, 2),), kind="static"):
    return add(sc.TriangleMesh(vertices, triangles), kind=kind)


def step_with(**parts):
    return lambda room: room.step(**{"edits": sc.Impulse(1, (1, 0, 0))} | parts)


INVALID = {
    "NaN camera": (push(sc.Camera.opencv(K, np.full((4, 4), NAN))), "camera"),
    "singular camera": (push(sc.Camera.opencv(K, np.diag([1, 1, 0, 1]))), "camera"),
    "no focal length": (push(sc.Camera.gsplat(np.diag([0, 0, 1]), np.eye(4))), "focal|intrinsics"),
    "field of view in degrees": (push(sc.Camera.inria(np.eye(4), 60, 45)), "fov"),
    "premultiplied alone": (push(premultiplied=True), "premultiplied.*alpha|alpha.*premultiplied"),
    "gl without planes": (push(encoding="gl"), "near.*far"),
    "planes swapped": (push(encoding="gl", near=10, far=1), "near|far"),
    "negative scale": (push(scale=-1), "scale"),
    "no pixels": (lambda room: room.push_depth(np.ones((0, 4)), ORIGIN_CAMERA), "height|size"),
    "NaN row": (lambda room: room.query_spheres(THIRD_IS_NAN, 0.1), r"centers.*\b2\b"),
    "negative radius": (lambda room: room.query_spheres(THREE, [1, -1, 1]), r"radii.*\b1\b"),
    "rows disagree": (lambda room: room.query_spheres(THREE, [1, 1]), "radii"),
    "negative margin": (lambda room: room.query_points(THREE, margin=-1), "margin"),
    "zero quaternion": (lambda room: room.query_boxes(THREE, 1, (0, 0, 0, 0)), "rotations"),
    "flat hull": (lambda room: room.register_shape(sc.Hull(FLAT)), "flat|plane"),
    "empty hull": (lambda room: room.query_shapes(sc.Hull([]), THREE), "hull"),
    "empty compound": (lambda room: room.query_shapes(sc.Compound([]), THREE), "compound"),
    "zero direction": (lambda room: room.raycast(THREE, np.diag([1, 0, 1])), r"directions.*\b1\b"),
    "NaN sweep": (lambda room: room.sweep(sc.Points(THREE), THIRD_IS_NAN), r"displacements.*\b2\b"),
    "zero dt": (lambda room: room.step(0), "dt"),
    "negative dt": (lambda room: room.step(-1), "dt"),
    "NaN dt": (lambda room: room.run_clock(NAN), "dt"),
    "NaN position": (lambda room: room.add_bodies(BALL, THIRD_IS_NAN), r"positions.*\b2\b"),
    "infinite velocity": (add(velocity=(0, np.inf, 0)), "velocit"),
    "rows for one body": (lambda room: room.add_body(BALL, velocity=THREE), "velocity"),
    "zero size": (add(sc.Box((1, 0, 1))), "row 0: shape is 0 thick"),
    "zero mass": (add(mass=[1, 1, 0]), r"mass.*\b2\b|\b2\b.*mass"),
    "mass and density": (add(mass=1, density=1), "mass.*densit|densit.*mass"),
    "restitution above 1": (add(restitution=[0, 1.5, 0]), r"restitution.*1\.5"),
    "a plane that moves": (add(sc.Plane((0, 1, 0))), "static"),
    "a late bad edit": (after_a_good_edit(sc.Force(1, (NAN, 0, 0))), "force"),
    "a flat character": (lambda room: room.move_character(THREE, THREE, height=-1), "height"),
    "NaN gravity": (lambda room: room.configure(tolerance=0.5, gravity=(0, NAN, 0)), "gravity"),
    "inverted region": (lambda room: room.clear_memory([(1, 1, 1), (0, 0, 0)]), "region"),
    "unknown joint kind": (join("weld"), "'weld'; expected one of 'fixed', 'ball'"),
    "hinge without an axis": (join(axis=None), "axis|axes"),
    "zero axis": (join(axis=(0, 0, 0)), "axis|axes"),
    "NaN anchor": (join(anchor=(0, NAN, 0)), "anchor"),
    "joined to itself": (join(b=1), "itself|same|another|differ"),
    "limits swapped": (join(limits=(1, -1)), "limits"),
    "one limit": (join(limits=1), "limits"),
    "rows for one joint": (join(motor_speed=[1, 2]), "motor_speed"),
    "negative motor": (join(motor_speed=1, motor_max=-1), "motor_max"),
    "NaN spring": (join(spring_hertz=NAN), "spring_hertz"),
    "rope to nowhere": (join("distance"), "anchors?_b"),
    "index past the vertices": (add_mesh(triangles=[(0, 1, 2), (1, 2, 4)]), r"\b1\b.*\b4\b"),
    "negative index": (add_mesh(triangles=[(0, 1, 2), (1, -1, 3)]), "triangles row 1 holds -1"),
    "quads": (add_mesh(triangles=[(0, 1, 3, 2)]), r"triangles has shape \(1, 4\)"),
    "NaN vertex": (add_mesh(THIRD_IS_NAN), r"vert.*\b2\b"),
    "no triangle with area": (add_mesh(triangles=[(0, 1, 1)]), "area"),
    "a mesh that falls": (add_mesh(kind="dynamic"), "static"),
    "world too high": (add(world=[0, 65536, 0]), "world.*65536"),
    "half a world": (add(world=0.5), "world row 0 is 0.5"),
    "dynamic in every world": (add(world=-1), "world"),
    "query of every world": (lambda room: room.query_points(THREE, world=-1), "world.*-1"),
    "too few worlds": (lambda room: room.raycast(THREE, THREE, world=[0, 1]), "world"),
    "long name": (add(name="x" * 257), "name.*256"),
    "too few names": (add(name=["a", "b"]), "name"),
    "number as a name": (add(name=7), "name is 7"),
    "names for one body": (lambda room: room.add_body(BALL, name=["a", "b"]), "name"),
    "text as user data": (add(user_data="abc"), "user_data is 'abc'; expected bytes"),
    "long user data": (add(user_data=bytes(4097)), "user_data.*4096"),
    "NaN centre of mass": (add(center_of_mass=(0, NAN, 0)), "of_mass"),
    "unknown as a wall": (lambda room: room.query_points(THREE, unknown="wall"), "'free', 'solid'"),
    "bad edit in a step": (step_with(edits=sc.Force(1, (NAN, 0, 0))), "force"),
    "bad ray after a step": (step_with(raycasts=sc.Raycast(THREE, (0, 0, 0))), "raycasts.*direc"),
    "bad query after a step": (step_with(queries=sc.Query(sc.Spheres(THREE, -1))), "queries.*radi"),
    "shapes as a query": (step_with(queries=sc.Points(THREE)), r"expected sc\.Query"),
    "nameless fork": (lambda room: room.fork(""), "session name"),
    "slice without a normal": (lambda room: room.slice((0, 0, 0), (0, 0, 0)), "normal"),
    "NaN slice": (lambda room: room.slice((0, NAN, 0)), "point"),
    "empty slice": (lambda room: room.slice((0, 0, 0), size=(1, 0)), "size is 0"),
    "huge slice": (lambda room: room.slice((0, 0, 0), size=1, spacing=1e-300), "at most"),
}
OTHER = {
    "stale id": (after_a_good_edit(sc.RemoveBodies([1, 99])), sc.NotFound, "99"),
    "joint to no body": (join(b=99), sc.NotFound, "99"),
    "body as a joint": (lambda room: room.update_joints(1, motor_speed=1), sc.NotFound, "joint"),
    "stale joint": (after_a_good_edit(sc.RemoveJoints(99)), sc.NotFound, "99"),
    "reading no joint": (lambda room: room.joints(99), sc.NotFound, "99"),
    "reading no body": (lambda room: room.bodies([1, 99]), sc.NotFound, "99"),
    "contacts of no body": (lambda room: room.contacts(99), sc.NotFound, "99"),
    "fork onto itself": (lambda room: room.fork(room.name), sc.InvalidArgument, "other than"),
    "misspelt joint keyword": (join(motor=1), TypeError, "'motor'.*motor_speed"),
    "unknown for a character": (
        lambda room: room.move_character(THREE, THREE, unknown="solid"),
        TypeError,
        "'unknown'",
    ),
    "unknown shape": (lambda room: room.add_body(99), sc.NotFound, "99"),
    "too much work": (lambda room: room.step(1, 10**9), sc.ResourceExhausted, "work"),
    "voxel size": (
        lambda room: room.configure(voxel_size=0.5),
        sc.FailedPrecondition,
        "voxel_size",
    ),
    "no state folder": (lambda room: room.save(), sc.FailedPrecondition, "state_dir"),
}
CASES = {name: (call, sc.InvalidArgument, words) for name, (call, words) in INVALID.items()} | OTHER


@pytest.fixture(scope="module")
def furnished(client):
    room = client.session("bad-input")
    room.push_depth(wall(5)[:60, :80], ORIGIN_CAMERA)
    room.add_body(BALL, (0, 0, 1))
    yield room
    room.close()


@pytest.mark.parametrize("name", CASES)
def test_refused_without_a_change(furnished, name):
    call, kind, words = CASES[name]
    before = furnished.snapshot()
    with pytest.raises(kind, match=words) as caught:
        call(furnished)
    assert type(caught.value) is kind
    assert furnished.snapshot() == before


def test_a_wrong_byte_count(server, room):
    depth = frames_pb2.Image(type=frames_pb2.PIXEL_TYPE_FLOAT32, packed=bytes(47))
    frame = frames_pb2.DepthFrame(width=4, height=3, depth=depth, camera=ORIGIN_CAMERA.message)
    with grpc.insecure_channel(server.grpc) as channel, pytest.raises(grpc.RpcError) as caught:
        stub = service_pb2_grpc.CollisionServiceStub(channel)
        stub.PushFrame(frames_pb2.PushFrameRequest(session=room.name, frame=frame), timeout=60)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert all(word in caught.value.details() for word in ("depth", "47", "48"))
    assert room.describe().frame_id == 0


def test_a_nan_box(client):
    boxes = np.tile(np.eye(4), (3, 1, 1))
    boxes[2, 0, 0] = NAN
    with pytest.raises(sc.InvalidArgument, match=r"\bb\b.*\b2\b"):
        client.overlap_boxes(np.eye(4), boxes)


def test_an_unknown_session(client):
    with pytest.raises(sc.NotFound, match="nowhere"):
        client.session("nowhere", create=False)
    assert "nowhere" not in [info.name for info in client.list_sessions()]


def test_bad_settings_create_no_session(client):
    with pytest.raises(sc.InvalidArgument, match="units_per_meter"):
        client.session("stillborn", units_per_meter=0)
    assert "stillborn" not in [info.name for info in client.list_sessions()]
