"""Fisheye, orthographic and flipped cameras, on analytic depth in gsplat's and Three.js's terms."""

import numpy as np
import pytest

from analytic import ROOM, Block, Plane, Scene, intrinsics, look_at, pixel_rays, unit
from harness import sc

WIDTH, HEIGHT = 320, 240
VIEWMAT = look_at((1.2, 1.5, 1.8), (-0.3, 0.3, -0.7))
POSE = np.linalg.inv(VIEWMAT)


def offsets(k):
    """(u - cx) / fx and (v - cy) / fy of each pixel, with centres at +0.5."""
    u, v = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
    return np.stack([(u - k[0][2]) / k[0][0], (v - k[1][2]) / k[1][1]], -1)


def fisheye_rays(k, radial=(0, 0, 0, 0)):
    xy = offsets(k)
    radius = np.linalg.norm(xy, axis=-1, keepdims=True)
    angles = np.linspace(0, np.pi, 10_000)
    radii = angles * np.polyval([*radial[::-1], 1], angles**2)
    rising = slice(np.argmax(radii) + 1)
    angle = np.interp(radius, radii[rising], angles[rising])
    return np.concatenate([np.sin(angle) * xy / radius, np.cos(angle)], -1)


def orthographic(scene, k, viewmat):
    """z-depth, and the point that each pixel shows."""
    pose = np.linalg.inv(viewmat)
    origins = offsets(k) @ pose[:3, :2].T + pose[:3, 3]
    z = scene.cast(origins, np.broadcast_to(pose[:3, 2], origins.shape))
    return z, origins + z[..., None] * pose[:3, 2]


def check_surface(room, scene, points, share=0.99):
    """The frame's surface lies on the scene's, and covers the points that the camera saw."""
    frame = room.get_frame()
    height, width = frame.depth.shape
    if frame.K is None:
        longitude, latitude = np.meshgrid(
            ((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi,
            ((np.arange(height) + 0.5) / height - 0.5) * np.pi,
        )
        rays = unit(np.stack([np.sin(longitude), np.tan(latitude), np.cos(longitude)], -1))
    else:
        rays = pixel_rays(frame.K - np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]]), width, height)
    seen = (frame.depth > 0) & np.isfinite(frame.depth)
    pose = np.linalg.inv(frame.viewmat)
    made = (rays[seen] * frame.depth[seen, None]) @ pose[:3, :3].T + pose[:3, 3]
    error = np.abs(scene.distance(made[np.linalg.norm(made, axis=1) < 4]))
    points = points[np.linalg.norm(points, axis=1) < 4][::7]
    covered = (np.abs(room.query_points(points).distance) < 0.01).mean()
    assert np.median(error) < 0.0002 and np.percentile(error, 99) < 0.01 and covered > share


@pytest.mark.parametrize(
    ("focal", "radial", "encoding"),
    [
        (250, None, "z"),
        (250, (0.1, -0.03, 0.002, 0), "ray"),
        (110, None, "z"),
        (110, (-0.02, 0.003, 0, 0), "inverse"),
        (75, None, "ray"),
    ],
)
def test_a_fisheye(new_session, focal, radial, encoding):
    k = [[focal, 0, 166.2], [0, 0.97 * focal, 113.1], [0, 0, 1]]
    rays = fisheye_rays(k, radial or (0, 0, 0, 0))
    distance = ROOM.cast_from(VIEWMAT, rays)
    z = distance * rays[..., 2]
    stored = {"z": z, "ray": distance, "inverse": 1 / z}[encoding]
    room = new_session(memory=False)
    camera = sc.Camera.fisheye(k, VIEWMAT, radial)
    assert room.push_depth(stored, camera, encoding=encoding).warnings == []
    seen = np.isfinite(distance) & ((encoding == "ray") | (rays[..., 2] > 0.1))
    check_surface(room, ROOM, (rays[seen] * distance[seen, None]) @ POSE[:3, :3].T + POSE[:3, 3])


def test_a_fisheye_keeps_a_side_wall_in_place_and_claims_nothing_behind(new_session, memory):
    k = intrinsics(75, WIDTH, HEIGHT, pixel_center=0.5)
    rays = fisheye_rays(k)
    z = Scene([Plane((-1, 0, 0), (1, 0, 0))]).cast((0, 0, 0), rays) * rays[..., 2]
    drawn = np.isfinite(z) & (z > 0.01)  # gsplat culls at its near plane.
    room = new_session(memory=memory, voxel_size=0.02, max_depth=10)
    room.push_depth(np.where(drawn, z, 0), sc.Camera.fisheye(k, np.eye(4)), drawn)
    hits = room.raycast([(0, 0, 0.5), (0, 0.3, 1)], (1, 0, 0))
    assert hits.distance == pytest.approx([1, 1], abs=0.005)
    states = room.query_points([(-1, 0, 1), (-1, 0, -0.2)]).state
    assert states.tolist() == [sc.State.CLEAR, sc.State.UNKNOWN]


ORTHOGRAPHIC_K = [[90, 0, 171.5], [0, 95, 110], [0, 0, 1]]


@pytest.mark.parametrize(("back", "share"), [(0, 0.94), (10, 0.98), (2000, 0.98)])
def test_an_orthographic_camera(new_session, back, share):
    viewmat = look_at((1.2, 2.5, 1.8), (-0.3, 0.3, -0.7))
    z, points = orthographic(ROOM, ORTHOGRAPHIC_K, viewmat)
    viewmat[2, 3] += back
    room = new_session(memory=False)
    report = room.push_depth(z + back, sc.Camera.orthographic(ORTHOGRAPHIC_K, viewmat))
    assert report.warnings == []
    check_surface(room, ROOM, points[np.isfinite(z)], share)


TABLE_TOP = Scene([Plane((0, 1, 0)), Block((0.4, 0.9, -0.4), (1.0, 1, 0.4))])
FROM_ABOVE = look_at((0, 3, 0), (0, 0, 0), (0, 0, -1))


def test_an_orthographic_frame_claims_only_what_it_saw(new_session, memory):
    z, _ = orthographic(TABLE_TOP, ORTHOGRAPHIC_K, FROM_ABOVE)
    room = new_session(memory=memory, voxel_size=0.02)
    room.push_depth(z, sc.Camera.orthographic(ORTHOGRAPHIC_K, FROM_ABOVE))
    drops = room.raycast([(0.5, 2, 0), (0.9, 2, 0.3), (-1.7, 2, -1), (0.2, 2, 1.2)], (0, -1, 0))
    assert drops.distance == pytest.approx([1, 1, 2, 2], abs=0.005)
    under_the_table = [(x, y, 0) for x in (0.5, 0.7, 0.9) for y in (0.1, 0.4, 0.7)]
    unseen = room.query_points([*under_the_table, (0, 3.3, 0), (-2.2, 0.3, 0)])
    assert sc.State.CLEAR not in unseen.state
    assert room.query_points((-0.5, 1, 0)).state[0] == sc.State.CLEAR


@pytest.mark.parametrize("near", [-50, 0, 0.5])
@pytest.mark.parametrize("encoding", ["z", "gl", "gl_reversed", "gl_log"])
def test_an_orthographic_camera_of_threejs(new_session, encoding, near):
    far, (left, right, bottom, top) = 10, (-171.5 / 90, 148.5 / 90, -130 / 95, 110 / 95)
    low, high = np.array([left, bottom, -near]), np.array([right, top, -far])
    projection = np.eye(4)  # glOrtho
    projection[:3, :3], projection[:3, 3] = np.diag(2 / (high - low)), -(high + low) / (high - low)
    pose = np.linalg.inv(FROM_ABOVE) @ np.diag([1, -1, -1, 1])
    z, points = orthographic(TABLE_TOP, ORTHOGRAPHIC_K, FROM_ABOVE)
    d = (z - near) / (far - near)
    stored = {"z": z, "gl": d, "gl_reversed": 1 - d, "gl_log": d}[encoding]
    room = new_session(memory=False)
    camera = sc.Camera.threejs(projection.ravel("F"), pose.ravel("F"))
    room.push_depth(stored[::-1], camera, encoding=encoding, near=near, far=far)
    check_surface(room, TABLE_TOP, points.reshape(-1, 3), 0.85)


@pytest.mark.parametrize("signs", [(1, -1), (-1, 1), (-1, -1)])
def test_a_negative_focal_length_flips_its_axis(new_session, signs):
    k = np.array([[250 * signs[0], 0, 171.3], [0, 240 * signs[1], 108.6], [0, 0, 1]])
    z = ROOM.render(VIEWMAT, k, WIDTH, HEIGHT)
    room = new_session(memory=False)
    assert room.push_depth(z, sc.Camera.opencv(k, VIEWMAT)).warnings == []
    points = (pixel_rays(k, WIDTH, HEIGHT) * z[..., None]) @ POSE[:3, :3].T + POSE[:3, 3]
    check_surface(room, ROOM, points.reshape(-1, 3))


@pytest.mark.parametrize("model", [sc.Camera.fisheye, sc.Camera.orthographic])
def test_odd_frames_are_taken_and_can_be_saved(client, new_session, new_name, memory, model):
    room = new_session(memory=memory)
    random = np.random.default_rng(5)
    for shape in [(1, 1), (1, 300), (300, 1), (2, 2), (40, 50)]:
        for focal in (5, 1e7):
            for scale in (1e-5, 1, 1e5, 1e30):
                k = [[focal, 0, 20], [0, -focal, -7], [0, 0, 1]]
                room.push_depth(scale * random.uniform(1, 1.1, shape), model(k, np.eye(4)))
                client.restore(new_name(), room.snapshot()).close()
    assert room.describe().frame_id == 40


def test_bad_lenses_are_refused(room):
    depth, k = np.ones((4, 4)), intrinsics(4, 4, 4)
    with pytest.raises(sc.InvalidArgument, match="radial_coeffs"):
        room.push_depth(depth, sc.Camera.fisheye(k, np.eye(4), [np.nan, 0, 0, 0]))
    with pytest.raises(sc.InvalidArgument, match=r"radial_coeffs.*\(4,\)"):
        sc.Camera.fisheye(k, np.eye(4), np.zeros(6))
    with pytest.raises(sc.InvalidArgument, match="fisheye"):
        room.push_depth(depth, sc.Camera.fisheye(k, np.eye(4)), encoding="gl", near=1, far=2)
    with pytest.raises(sc.InvalidArgument, match="intrinsics"):
        room.push_depth(depth, sc.Camera.orthographic(intrinsics(1e-9, 4, 4), np.eye(4)))
