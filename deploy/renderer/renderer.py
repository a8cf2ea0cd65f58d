"""A stand-in for a GPU renderer: circles a dome on a floor and streams its depth.

Replace `render` with your own renderer; the loop around it stays as it is.
"""

from __future__ import annotations

import argparse
import math
import os
import time

import numpy as np
from numpy.typing import NDArray

import splatcollide as sc

Array = NDArray[np.float64]

WIDTH, HEIGHT = 320, 240
K = np.array([[260, 0, (WIDTH - 1) / 2], [0, 260, (HEIGHT - 1) / 2], [0, 0, 1]])
FLOOR_RADIUS, DOME_RADIUS = 4.0, 0.8


def orbit(angle: float) -> Array:
    """Camera to world, with OpenCV's axes, looking at the origin. y is up."""
    eye = np.array([3 * math.sin(angle), 2, 3 * math.cos(angle)])
    forward = -eye / np.linalg.norm(eye)
    right = np.array([math.cos(angle), 0, -math.sin(angle)])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return pose


def render(pose: Array) -> tuple[Array, NDArray[np.bool_]]:
    """z-depth and alpha, by casting each pixel's ray at the floor and the dome."""
    u, v = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))
    rays = np.stack([u, v, np.ones_like(u)], -1) @ (pose[:3, :3] @ np.linalg.inv(K)).T
    eye = pose[:3, 3]
    with np.errstate(all="ignore"):
        floor = -eye[1] / rays[..., 1]
        reach = np.linalg.norm(eye + floor[..., None] * rays, axis=-1)
        floor[(floor < 0) | (reach > FLOOR_RADIUS)] = np.nan
        a, b = (rays * rays).sum(-1), rays @ eye
        dome = (-b - np.sqrt(b * b - a * (eye @ eye - DOME_RADIUS**2))) / a
    depth = np.fmin(floor, dome)
    return depth, np.isfinite(depth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grpc", default="127.0.0.1:50051", help="the server's address")
    parser.add_argument("--session", default="example")
    parser.add_argument("--fps", type=float, default=30)
    parser.add_argument("--seconds", type=float, default=math.inf)
    args = parser.parse_args()

    with sc.connect(args.grpc, token=os.environ.get("SPLATCOLLIDE_TOKEN")) as client:
        session = client.session(args.session)
        print(f"Streaming depth to the session {args.session!r} at {args.grpc}")
        start = time.monotonic()
        with session.stream() as stream:
            while (elapsed := time.monotonic() - start) < args.seconds:
                pose = orbit(0.4 * elapsed)
                depth, alpha = render(pose)
                stream.send(depth, sc.Camera.opencv(K, np.linalg.inv(pose)), alpha=alpha)
                time.sleep(max(0, start + elapsed + 1 / args.fps - time.monotonic()))


if __name__ == "__main__":
    main()
