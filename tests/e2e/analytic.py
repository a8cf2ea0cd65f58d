"""Scenes of exact solids, rendered to depth in double precision."""

from dataclasses import dataclass, field

import numpy as np

from harness import sc

WIDTH, HEIGHT = 640, 480


def intrinsics(focal=500.0, width=WIDTH, height=HEIGHT, pixel_center=0.0):
    """K of a camera that looks through the image's centre."""
    cx, cy = (width - 1) / 2 + pixel_center, (height - 1) / 2 + pixel_center
    return np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])


K = intrinsics()
ORIGIN_CAMERA = sc.Camera.opencv(K, np.eye(4))


def wall(z=5.0, dtype=np.float32):
    """What ORIGIN_CAMERA sees of a wall that faces it."""
    return np.full((HEIGHT, WIDTH), z, dtype)


def unit(vectors):
    vectors = np.asarray(vectors, float)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def look_at(eye, target, up=(0, 1, 0)):
    """World to camera, with OpenCV's axes."""
    forward = unit(np.subtract(target, eye))
    right = unit(np.cross(forward, up))
    viewmat = np.eye(4)
    viewmat[:3, :3] = [right, np.cross(forward, right), forward]
    viewmat[:3, 3] = -viewmat[:3, :3] @ np.asarray(eye, float)
    return viewmat


def rotation_matrices(quaternions):
    """From (..., 4) quaternions x, y, z, w."""
    x, y, z, w = np.moveaxis(unit(quaternions), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


@dataclass
class Plane:
    normal: tuple
    point: tuple = (0, 0, 0)

    def distance(self, points):
        return (points - np.asarray(self.point)) @ unit(self.normal)

    def cast(self, origin, rays):
        approach = -(rays @ unit(self.normal))
        return np.where(approach > 0, self.distance(origin) / approach, np.inf)


@dataclass
class Ball:
    center: tuple
    radius: float

    def distance(self, points):
        return np.linalg.norm(points - np.asarray(self.center), axis=-1) - self.radius

    def cast(self, origin, rays):
        offset = origin - np.asarray(self.center)
        a, b = (rays * rays).sum(-1), (rays * offset).sum(-1)
        return (-b - np.sqrt(b * b - a * ((offset * offset).sum(-1) - self.radius**2))) / a


@dataclass
class Block:
    """A box along the world axes."""

    low: tuple
    high: tuple

    def distance(self, points):
        beyond = np.maximum(np.asarray(self.low) - points, points - np.asarray(self.high))
        return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)

    def cast(self, origin, rays):
        a, b = (np.asarray(self.low) - origin) / rays, (np.asarray(self.high) - origin) / rays
        enter, leave = np.minimum(a, b).max(-1), np.maximum(a, b).min(-1)
        return np.where(enter <= leave, enter, np.inf)


@dataclass
class Scene:
    solids: list = field(default_factory=list)

    def distance(self, points):
        """Signed, and exact outside the solids."""
        return np.min([s.distance(np.asarray(points, float)) for s in self.solids], axis=0)

    def cast(self, origin, rays):
        """The multiple of each ray at which it first meets a solid; inf for a miss."""
        nearest = np.full(rays.shape[:-1], np.inf)
        with np.errstate(all="ignore"):
            for solid in self.solids:
                t = solid.cast(np.asarray(origin, float), rays)
                nearest = np.where((t > 0) & (t < nearest), t, nearest)
        return nearest

    def cast_from(self, viewmat, camera_rays):
        pose = np.linalg.inv(viewmat)
        return self.cast(pose[:3, 3], camera_rays @ pose[:3, :3].T)

    def render(self, viewmat, K=K, width=WIDTH, height=HEIGHT):
        """z-depth, with pixel centres at integers; inf where a ray meets nothing."""
        return self.cast_from(viewmat, pixel_rays(K, width, height))

    def frame(self, eye, target, up=(0, 1, 0), K=K, width=WIDTH, height=HEIGHT):
        """(depth, camera, alpha), as `push_depth` and `send` take them."""
        viewmat = look_at(eye, target, up)
        depth = self.render(viewmat, K, width, height).astype(np.float32)
        return depth, sc.Camera.opencv(K, viewmat), np.isfinite(depth)


def pixel_rays(K=K, width=WIDTH, height=HEIGHT):
    """(height, width, 3) directions in the camera's frame, with z = 1."""
    u, v = np.meshgrid(np.arange(width), np.arange(height))
    return np.stack([u, v, np.ones_like(u)], -1) @ np.linalg.inv(K).T


# y is up, as default gravity expects.
FLOOR = Scene([Plane((0, 1, 0))])
TABLE = Block((-1.0, 0, -0.9), (-0.2, 0.5, -0.1))
ROOM = Scene(
    [
        Plane((0, 1, 0)),
        Plane((0, 0, 1), (0, 0, -2)),
        Plane((1, 0, 0), (-2, 0, 0)),
        TABLE,
        Ball((0.7, 0.35, -0.6), 0.35),
    ]
)


def scan_noisily(room, scene=FLOOR, seed=1):
    """Twelve views from a ring around the origin, with 5 mm of noise and a bias for each view."""
    rng = np.random.default_rng(seed)
    small = intrinsics(200, 320, 240)
    for angle in np.linspace(0, 2 * np.pi, 12, endpoint=False):
        eye = (1.5 * np.cos(angle), 2.5, 1.5 * np.sin(angle))
        depth, camera, alpha = scene.frame(eye, (0, 0, 0), K=small, width=320, height=240)
        room.push_depth(depth + rng.normal(rng.normal(0, 0.002), 0.005, depth.shape), camera, alpha)
    return room
