"""Every depth encoding and camera convention, written the way its renderer writes it."""

import struct

import numpy as np
import pytest

from analytic import ORIGIN_CAMERA, ROOM, K, intrinsics, look_at, pixel_rays, unit, wall
from harness import sc

NEAR, FAR = 0.1, 100.0
PLANES = {"near": NEAR, "far": FAR}
ALPHA = np.full((480, 640), 0.6)


def half(bits):
    return np.full((480, 640), bits, np.uint16).view(np.float16)


@pytest.mark.parametrize(
    ("depth", "options", "allowed"),
    [
        (wall(3.0), {"premultiplied": True, "alpha": ALPHA}, 0.002),
        (wall(3.0), {"premultiplied": True, "alpha": wall(153, np.uint8)}, 0.002),
        (wall(0.12), {"encoding": "inverse", "premultiplied": True, "alpha": ALPHA}, 0.002),
        (wall(25000, np.uint16), {"scale": 0.0002}, 0.002),
        (wall(0.980981), {"encoding": "gl", **PLANES}, 0.002),
        (wall(0.019019), {"encoding": "gl_reversed", **PLANES}, 0.002),
        (wall(0.388237), {"encoding": "gl_log", **PLANES}, 0.002),
        (half(0x3616), {"encoding": "log8", "near": 1, "far": 30}, 0.08),
    ],
)
def test_a_wall_at_five_metres(room, depth, options, allowed):
    assert room.push_depth(depth, ORIGIN_CAMERA, **options).warnings == []
    assert room.raycast((0, 0, 0), (0.3, 0.2, 1)).point[0, 2] == pytest.approx(5, abs=allowed)


@pytest.mark.parametrize(
    ("depth", "options", "state"),
    [
        (half(0x3A76), {"encoding": "log8", "near": 1, "far": 30}, None),
        (wall(65535, np.uint16), {"scale": 0.001}, sc.State.UNKNOWN),
        (wall(0), {"encoding": "inverse"}, sc.State.UNKNOWN),
        (wall(1), {"encoding": "gl", **PLANES}, sc.State.CLEAR),
        (wall(0), {"encoding": "gl_reversed", **PLANES}, sc.State.CLEAR),
        (wall(1), {"encoding": "gl_log", **PLANES}, sc.State.CLEAR),
        (wall(5), {"alpha": ALPHA - 0.2}, sc.State.CLEAR),
    ],
)
def test_empty_values_make_no_wall(room, depth, options, state):
    assert room.push_depth(depth, ORIGIN_CAMERA, **options).valid_share == 0
    assert not room.raycast((0, 0, 0), (0, 0, 1)).hit[0]
    assert state in (None, room.query_points((0, 0, 5)).state[0])


WIDTH, HEIGHT = 320, 240
EYE = np.array([1.2, 1.5, 1.8])
VIEWMAT = look_at(EYE, (-0.3, 0.3, -0.7))
CENTRED = intrinsics(250, WIDTH, HEIGHT)
OFF_CENTRE = np.array([[250, 0, 171.3], [0, 240, 108.6], [0, 0, 1]])
HALF_PIXEL = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
GL_POSE = np.linalg.inv(VIEWMAT) @ np.diag([1, -1, -1, 1])


def gl_projection(k):
    """glFrustum for these intrinsics, whose pixel centres are at integers."""
    left, right = (np.array([-0.5, WIDTH - 0.5]) - k[0, 2]) / k[0, 0]
    top, bottom = (k[1, 2] - np.array([-0.5, HEIGHT - 0.5])) / k[1, 1]
    return np.array(
        [
            [2 / (right - left), 0, (right + left) / (right - left), 0],
            [0, 2 / (top - bottom), (top + bottom) / (top - bottom), 0],
            [0, 0, -(FAR + NEAR) / (FAR - NEAR), -2 * FAR * NEAR / (FAR - NEAR)],
            [0, 0, -1, 0],
        ]
    )


def cameras():
    """Name: the camera, the true intrinsics and view matrix, and the order of rows."""
    threejs = sc.Camera.threejs(gl_projection(OFF_CENTRE).ravel("F"), GL_POSE.ravel("F"))
    fovs = 2 * np.arctan(np.array([WIDTH, HEIGHT]) / 500)
    mirrored, scaled = np.diag([-1, 1, 1, 1]) @ VIEWMAT, np.diag([2, 2, 2, 1]) @ VIEWMAT
    splat_k = (OFF_CENTRE + HALF_PIXEL)[None]
    return {
        "opencv": (sc.Camera.opencv(OFF_CENTRE, VIEWMAT), OFF_CENTRE, VIEWMAT, None),
        "gsplat": (sc.Camera.gsplat(splat_k, VIEWMAT[None]), OFF_CENTRE, VIEWMAT, None),
        "inria": (sc.Camera.inria(VIEWMAT.T, *fovs), CENTRED, VIEWMAT, None),
        "nerfstudio": (sc.Camera.nerfstudio(splat_k, GL_POSE[None, :3]), OFF_CENTRE, VIEWMAT, None),
        "threejs": (threejs, OFF_CENTRE, VIEWMAT, None),
        "threejs-top-first": (threejs, OFF_CENTRE, VIEWMAT, "top_first"),
        "bottom-first": (
            sc.Camera.opencv(OFF_CENTRE, VIEWMAT),
            OFF_CENTRE,
            VIEWMAT,
            "bottom_first",
        ),
        "mirrored": (sc.Camera.opencv(OFF_CENTRE, mirrored), OFF_CENTRE, mirrored, None),
        "scaled": (sc.Camera.opencv(OFF_CENTRE, scaled), OFF_CENTRE, scaled, None),
    }


def encodings(z, ray_lengths):
    """Name: the stored values and their options."""
    alpha = np.tile(np.linspace(0.6, 1, WIDTH), (HEIGHT, 1))
    weighted = {"premultiplied": True, "alpha": alpha}
    gl = FAR * (z - NEAR) / (z * (FAR - NEAR))
    log8 = np.trunc(255 * 0.80823 * np.log(z) / np.log(30)) / 255
    return {
        "z": (z, {}),
        "uint16": (np.round(z / 0.0005).astype(np.uint16), {"scale": 0.0005}),
        "premultiplied": (z * alpha, weighted),
        "ray": (z * ray_lengths, {"encoding": "ray"}),
        "inverse": (1 / z, {"encoding": "inverse"}),
        "premultiplied inverse": (alpha / z, {"encoding": "inverse", **weighted}),
        "gl": (gl, {"encoding": "gl", **PLANES}),
        "gl_reversed": (1 - gl, {"encoding": "gl_reversed", **PLANES}),
        "gl_log": (np.log1p(z) / np.log1p(FAR), {"encoding": "gl_log", **PLANES}),
        "log8": (log8.astype(np.float16), {"encoding": "log8"}),
    }


# On the floor, two walls, the table's top and the ball, away from edges.
NORMALS = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0), (0, 1, 0), unit((0.1, 0.5, 1))])
SPOTS = np.array([(0, 0, 0.3), (0.3, 1, -2), (-2, 0.9, -0.9), (-0.6, 0.5, -0.5), (0.7, 0.35, -0.6)])
SPOTS[4] += 0.35 * NORMALS[4]


def check_room(room, allowed, degrees, label):
    r = room.query_spheres(SPOTS + 0.12 * NORMALS, 0.1, margin=0.1)
    assert r.distance == pytest.approx([0.02] * 5, abs=allowed), label
    assert np.degrees(np.arccos((r.normal * NORMALS).sum(1).clip(-1, 1))).max() < degrees, label
    elsewhere = room.query_points([(0, 0.8, 0), (-0.6, 0.25, -0.5)])
    assert elsewhere.state.tolist() == [sc.State.CLEAR, sc.State.HIDDEN], label


@pytest.mark.parametrize("name", cameras())
def test_one_room_in_every_encoding_and_convention(new_session, name):
    camera, k, viewmat, row_order = cameras()[name]
    z = ROOM.render(viewmat, k, WIDTH, HEIGHT)
    ray_lengths = np.linalg.norm(pixel_rays(k, WIDTH, HEIGHT), axis=2)
    flipped = row_order == "bottom_first" or name == "threejs"
    room = new_session(memory=False)
    for label, (stored, options) in encodings(z, ray_lengths).items():
        stored = stored[::-1] if flipped else stored
        assert room.push_depth(stored, camera, row_order=row_order, **options).warnings == [], label
        # One step of log8 is 1.7% of the depth. Half a pixel's error would move the floor by 4 mm.
        check_room(room, *((0.07, 25) if label == "log8" else (0.001, 2)), label)


def test_the_room_as_a_panorama(new_session, memory):
    longitude, latitude = np.meshgrid(
        ((np.arange(1440) + 0.5) / 1440 - 0.5) * 2 * np.pi,
        ((np.arange(720) + 0.5) / 720 - 0.5) * np.pi,
    )
    rays = np.stack([np.sin(longitude), np.tan(latitude), np.cos(longitude)], -1)
    viewmat = look_at(EYE, EYE + np.array([0.4, 0, 1]))  # The room lies across the seam.
    room = new_session(memory=memory, voxel_size=0.02, max_depth=10)
    room.push_depth(ROOM.cast_from(viewmat, unit(rays)), sc.Camera.panorama(viewmat))
    check_room(room, 0.005 if memory else 0.001, 2, "panorama")
    assert room.get_frame(64).K is None


def test_the_size_may_change_between_frames(new_session, memory):
    room = new_session(memory=memory, voxel_size=0.02)
    for width, height in [(320, 240), (641, 479), (400, 400)]:
        k = intrinsics(0.7 * width, width, height)
        room.push_depth(ROOM.render(VIEWMAT, k, width, height), sc.Camera.opencv(k, VIEWMAT))
        check_room(room, 0.005, 2, width)


def test_a_video_payload(room):
    depth = half(0x3616).tobytes()
    data = struct.pack("<IB3x4I4d", 41, 0, 3, len(depth), 640, 480, 0, 0, 0, 0) + b"jpg" + depth
    payload = sc.read_video_payload(data)
    room.push_depth(
        payload.depth, ORIGIN_CAMERA, encoding="log8", producer_frame_id=payload.frame_id
    )
    h = room.raycast((0, 0, 0), (0, 0, 1))
    assert (h.producer_frame_id, h.distance[0]) == (41, pytest.approx(5, abs=0.08))


def test_the_median_filter_calms_speckle(new_session):
    noisy = wall(2) + np.random.default_rng(3).normal(0, 0.002, (480, 640))
    room = new_session(memory=False)
    room.push_depth(noisy, ORIGIN_CAMERA, median_filter=True)
    assert room.get_frame().depth[5:-5, 5:-5].std() < 0.001


def test_diagnostics_describe_the_frame(room):
    depth = wall(4)
    depth[:, :320] = 2
    report = room.push_depth(depth, sc.Camera.opencv(K, look_at((0, 0, 1), (0, 0, 2), (0, -1, 0))))
    assert (report.min_depth, report.max_depth) == pytest.approx((2, 4))
    expected = [(-1.28, -1.92, 3), (2.56, 1.92, 5)]
    assert np.array(report.world_bounds) == pytest.approx(np.array(expected), abs=0.05)
    assert report.fused
    frame = room.get_frame(max_size=320)
    assert (frame.depth.shape, frame.depth[10, 10], frame.K[0, 0]) == ((240, 320), 2, 250)
    assert frame.viewmat[:3, 3] == pytest.approx([0, 0, -1])
    assert frame.report.max_depth == report.max_depth


@pytest.mark.parametrize(
    ("depth", "camera", "options", "word"),
    [
        (wall(0), ORIGIN_CAMERA, {}, "empty"),
        (wall(0.98), ORIGIN_CAMERA, {}, "encoding"),
        (wall(500, np.uint16), ORIGIN_CAMERA, {}, "scale"),
        (wall(0.98, np.float16), ORIGIN_CAMERA, {"encoding": "gl", **PLANES}, "float16"),
        (wall(5), sc.Camera.opencv(K, VIEWMAT.T), {}, "transposed"),
    ],
)
def test_likely_mistakes_get_a_warning(room, depth, camera, options, word):
    assert word in " ".join(room.push_depth(depth, camera, **options).warnings)
