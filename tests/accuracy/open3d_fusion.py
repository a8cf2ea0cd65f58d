"""Fuses frames into Open3D's truncated signed distance field, then answers queries on its mesh.

surfaces.py runs it, and talks to it through standard input and output.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import open3d as o3d

from array_pipe import receive, send

VOXEL = 0.03
TRUNCATION = 4 * VOXEL
MAX_DEPTH = 8.0


def fuse(volume: Any, frame: dict[str, Any]) -> None:
    depth = np.ascontiguousarray(frame["depth"], np.float32)
    black = o3d.geometry.Image(np.zeros((*depth.shape, 3), np.uint8))
    image = o3d.geometry.RGBDImage.create_from_color_and_depth(
        black,
        o3d.geometry.Image(depth),
        depth_scale=1,
        depth_trunc=MAX_DEPTH,
        convert_rgb_to_intensity=False,
    )
    lens = o3d.camera.PinholeCameraIntrinsic(depth.shape[1], depth.shape[0], frame["K"])
    volume.integrate(image, lens, frame["viewmat"])


def answer(scene: Any, query: dict[str, Any]) -> dict[str, Any]:
    if "points" in query:
        return {"distances": scene.compute_distance(query["points"].astype(np.float32)).numpy()}
    hits = scene.cast_rays(query["rays"].astype(np.float32))
    return {"distances": hits["t_hit"].numpy(), "normals": hits["primitive_normals"].numpy()}


def main() -> None:
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)  # It logs to stdout.
    integration = o3d.pipelines.integration
    volume = integration.ScalableTSDFVolume(
        VOXEL, TRUNCATION, integration.TSDFVolumeColorType.NoColor
    )
    while (request := receive(sys.stdin.buffer)) and "depth" in request:
        fuse(volume, request)
        send(sys.stdout.buffer, {})
    scene = o3d.t.geometry.RaycastingScene()
    scene.add_triangles(o3d.t.geometry.TriangleMesh.from_legacy(volume.extract_triangle_mesh()))
    while request:
        send(sys.stdout.buffer, answer(scene, request))
        request = receive(sys.stdin.buffer)


if __name__ == "__main__":
    main()
