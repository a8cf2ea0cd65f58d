"""What callers hand over, and what reaches the wire."""

import struct

import grpc
import numpy as np
import pytest

import splatcollide as sc
from splatcollide import _arrays, errors
from splatcollide.frames import encode_frame
from splatcollide.v1 import frames_pb2 as pb

CAMERA = sc.Camera.opencv(np.eye(3), np.eye(4))
IMAGE = np.arange(1, 13).reshape(3, 4)


class DeviceTensor:
    """Behaves as a torch tensor that is on a GPU and needs gradients."""

    def __init__(self, array, dtype="torch.float32", steps=()):
        self.array, self.dtype, self.steps = array, dtype, set(steps)

    def __array__(self, *args, **kwargs):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")

    def detach(self):
        return DeviceTensor(self.array, self.dtype, self.steps | {"detach"})

    def cpu(self):
        return DeviceTensor(self.array, self.dtype, self.steps | {"cpu"})

    def float(self):
        return DeviceTensor(self.array, "torch.float32", self.steps)

    def numpy(self):
        assert self.steps == {"detach", "cpu"}
        assert self.dtype != "torch.bfloat16"
        return self.array


def on_wire(depth, alpha=None, **options):
    return pb.PushFrameRequest.FromString(encode_frame("s", depth, CAMERA, alpha, options)).frame


@pytest.mark.parametrize(
    ("depth", "wire_type"),
    [
        (IMAGE.astype(np.float64), "<f4"),
        (IMAGE.astype(np.float16), "<f2"),
        (IMAGE.astype(">f4"), "<f4"),
        (IMAGE.astype(">u2"), "<u2"),
        (IMAGE.astype(np.int32), "<u2"),
        (IMAGE.astype(np.uint8), "u1"),
        (np.asfortranarray(IMAGE, np.float32), "<f4"),
        (IMAGE[::-1].astype(np.float32)[::-1], "<f4"),
        (np.dstack([IMAGE * 0.0] * 3 + [IMAGE])[None, ..., 3:], "<f4"),
        (IMAGE.astype(float).tolist(), "<f4"),
        (DeviceTensor(IMAGE.astype(np.float32)[None]), "<f4"),
        (DeviceTensor(IMAGE.astype(np.float32), "torch.bfloat16"), "<f4"),
    ],
)
def test_depth_is_taken_as_renderers_hold_it(depth, wire_type):
    frame = on_wire(depth)
    types = {"<f4": "FLOAT32", "<f2": "FLOAT16", "<u2": "UINT16", "u1": "UINT8"}
    assert (frame.height, frame.width) == (3, 4)
    assert pb.PixelType.Name(frame.depth.type) == f"PIXEL_TYPE_{types[wire_type]}"
    assert frame.depth.packed == IMAGE.astype(wire_type).tobytes()


@pytest.mark.parametrize("opaque", [True, 1, 255, 1.0, np.uint8(255)])
def test_alpha_of_any_type_stays_opaque(opaque):
    alpha = on_wire(IMAGE, np.full((3, 4), opaque)).alpha
    full = {pb.PIXEL_TYPE_FLOAT32: struct.pack("<f", 1), pb.PIXEL_TYPE_UINT8: b"\xff"}
    assert alpha.packed == full[alpha.type] * 12


@pytest.mark.parametrize("shape", [(1, 1), (1, 31), (32, 1), (64, 64), (1024, 513)])
def test_appended_pixels_parse_at_every_length(shape):
    depth = np.random.default_rng(1).random(shape, np.float32)
    frame = on_wire(depth, depth.astype(np.float16), encoding="gl_log", near=0.5, far=None)
    assert (frame.height, frame.width) == shape
    assert frame.depth.packed == depth.tobytes()
    assert frame.alpha.packed == depth.astype(np.float16).tobytes()
    assert (frame.encoding, frame.near) == (pb.DEPTH_ENCODING_GL_LOG, 0.5)
    assert not frame.HasField("far")


def test_masked_pixels_are_holes():
    depth = np.ma.masked_greater(IMAGE.astype(np.float32), 10)
    assert np.frombuffer(on_wire(depth).depth.packed, "<f4").tolist() == [*range(1, 11), 0, 0]


def test_cameras_put_the_translation_in_the_last_column():
    pose = np.arange(16.0).reshape(4, 4)
    row_major = pose.ravel().tolist()
    assert sc.Camera.inria(pose.T, 1, 1).message.inria.world_to_camera == row_major
    three = sc.Camera.threejs(2 * pose.ravel("F"), pose.ravel("F").tolist()).message.threejs
    assert (three.camera_to_world, three.projection) == (row_major, [2 * x for x in row_major])
    nerf = sc.Camera.nerfstudio(DeviceTensor(np.eye(3)[None]), pose[None, :3]).message.nerfstudio
    assert nerf.camera_to_world == row_major[:12]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: on_wire(np.ones((3, 4, 4))), r"depth has shape \(3, 4, 4\)"),
        (lambda: on_wire(IMAGE, np.ones((4, 3))), r"alpha has shape \(4, 3\)"),
        (lambda: on_wire(None), "depth is None"),
        (lambda: on_wire(IMAGE, encoding="disparity"), "'disparity'; expected one of 'z', 'ray'"),
        (lambda: on_wire(IMAGE, producer_frame_id=-1), "producer_frame_id is -1"),
        (lambda: encode_frame("s", IMAGE, np.eye(4), None, {}), "camera is a ndarray"),
        (lambda: sc.Camera.gsplat(np.eye(4), np.eye(3)), r"K has shape \(4, 4\)"),
        (lambda: sc.Camera.gsplat(np.eye(3), np.ones((2, 4, 4))), "viewmat has shape"),
        (lambda: _arrays.pack_floats(np.ones((3, 2)), 3, "xyz"), r"xyz has shape \(3, 2\)"),
        (lambda: _arrays.pack_floats(np.ones((2, 3)), 1, "radii"), "radii has shape"),
        (lambda: _arrays.pack_floats(["1", "2", "3"], 3, "xyz"), "real numbers"),
        (lambda: sc.RemoveBodies([1, -2]), "ids row 1 is -2"),
        (lambda: sc.RemoveBodies([1.5]), "ids row 0 is 1.5"),
        (lambda: sc.AddBodies(sc.Sphere(1), mask=1 << 32), "mask row 0"),
        (lambda: sc.AddBodies(sc.Sphere(1), response="stick"), "'bounce', 'slide', 'stop'"),
        (lambda: sc.AddBodies(sc.Compound([((0, 0, 0), sc.Sphere(1))])), r"parts\[0\]"),
        (lambda: sc.connect("unix:unused", timeout=0), "timeout is 0"),
        (lambda: sc.connect("unix:unused", token="a\nb"), "token has a character"),
        (lambda: sc.connect("unix:unused").session("é" * 65), "1 to 128 bytes"),
        (lambda: sc.connect("unix:unused").session("\ud800"), "1 to 128 bytes"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(sc.InvalidArgument, match=words):
        make()


def test_misspelt_keywords_are_type_errors():
    with pytest.raises(TypeError, match="'premultiply'"):
        on_wire(IMAGE, premultiply=True)
    with pytest.raises(TypeError, match="'bounciness'"):
        sc.AddBodies(sc.Sphere(1), bounciness=1)


def test_every_status_code_has_its_own_error():
    for code in set(grpc.StatusCode) - {grpc.StatusCode.OK}:
        error = errors.from_status(code, "why")
        assert type(error) is getattr(sc, code.name.title().replace("_", ""))
        assert (error.code, error.message) == (code, "why")


def payload(form=0, depth=None, width=4, height=3):
    depth = IMAGE.astype("<f2").tobytes() if depth is None else depth
    sizes = b"".join(n.to_bytes(4, "little") for n in (5, len(depth), width, height))
    times = np.array([1.5, 2.5, 3.5, 4.5], "<f8").tobytes()
    return bytes([7, 1, 0, 0, form, 9, 9, 9]) + sizes + times + b"color" + depth


def test_video_payload():
    read = sc.read_video_payload(payload())
    assert (read.frame_id, read.color, read.timestamps_ms) == (263, b"color", (1.5, 2.5, 3.5, 4.5))
    assert read.depth.dtype == np.float16
    assert (read.depth == IMAGE).all()


def test_every_truncated_payload_is_refused():
    whole = payload()
    for size in range(len(whole)):
        with pytest.raises(sc.InvalidArgument, match="truncated"):
            sc.read_video_payload(whole[:size])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (payload(form=1), r"format 1 \(H.264\)"),
        (payload(form=2), r"format 2 \(raw\)"),
        (payload(form=9), r"format 9 \(unknown\)"),
        (payload(width=5), "24 bytes of depth for 5x3"),
        (payload(depth=b"", width=0), "at least one pixel"),
        (payload() + b"x", "left over"),
    ],
)
def test_other_payloads_name_the_cause(data, words):
    with pytest.raises(sc.InvalidArgument, match=words):
        sc.read_video_payload(data)
