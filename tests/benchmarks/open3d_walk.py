"""Times Open3D's fusion on one thread, for splatcollide-bench: VOLUME UNITS_PER_METER FOLDER.

Each frame in FOLDER/frames is its height and width as uint32, K and the view matrix as float64, and
its z-depth as float32. FOLDER/result gets the CPU seconds of a frame, and points of the surface.
"""

from __future__ import annotations

import importlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

os.environ["OMP_NUM_THREADS"] = "1"  # Open3D reads it as it loads.
o3d = importlib.import_module("open3d")

# The voxel is our default, and the truncation is as many voxels as ours.
VOXEL_METERS = 0.03
TRUNCATION_VOXELS = 4.0
MAX_DEPTH_METERS = 8.0
POINTS = 5000

Frame = tuple[Any, Any, Any]


def read_frames(path: Path) -> Iterator[Frame]:
    with path.open("rb") as file:
        while len(shape := np.fromfile(file, np.uint32, 2)):
            lens = np.fromfile(file, np.float64, 9).reshape(3, 3)
            view = np.fromfile(file, np.float64, 16).reshape(4, 4)
            yield np.fromfile(file, np.float32, shape[0] * shape[1]).reshape(shape), lens, view


def scalable_volume(frames: Iterator[Frame], meter: float) -> tuple[list[float], Any]:
    integration = o3d.pipelines.integration
    voxel = VOXEL_METERS * meter
    volume = integration.ScalableTSDFVolume(
        voxel, TRUNCATION_VOXELS * voxel, integration.TSDFVolumeColorType.NoColor
    )
    seconds = []
    for depth, lens, view in frames:
        black = o3d.geometry.Image(np.zeros((*depth.shape, 3), np.uint8))
        image = o3d.geometry.RGBDImage.create_from_color_and_depth(
            black, o3d.geometry.Image(depth), 1, MAX_DEPTH_METERS * meter, False
        )
        camera = o3d.camera.PinholeCameraIntrinsic(depth.shape[1], depth.shape[0], lens)
        start = time.process_time()
        volume.integrate(image, camera, view)
        seconds.append(time.process_time() - start)
    return seconds, np.asarray(volume.extract_point_cloud().points)


def voxel_block_grid(frames: Iterator[Frame], meter: float) -> tuple[list[float], Any]:
    grid = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight"), (o3d.core.float32,) * 2, (1, 1), VOXEL_METERS * meter, 8, 100_000
    )
    seconds = []
    for depth, lens, view in frames:
        image = o3d.t.geometry.Image(o3d.core.Tensor(depth))
        camera = (o3d.core.Tensor(lens), o3d.core.Tensor(view))
        limits = (1.0, MAX_DEPTH_METERS * meter, TRUNCATION_VOXELS)
        start = time.process_time()
        blocks = grid.compute_unique_block_coordinates(image, *camera, *limits)
        grid.integrate(blocks, image, *camera, *limits)
        seconds.append(time.process_time() - start)
    return seconds, grid.extract_point_cloud(0.5).point.positions.numpy()


def main() -> None:
    volume, meter, folder = sys.argv[1:]
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    # Its thread pool follows the cores that it may use.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    fuse = {"ScalableTSDFVolume": scalable_volume, "VoxelBlockGrid": voxel_block_grid}[volume]
    seconds, points = fuse(read_frames(Path(folder, "frames")), float(meter))
    with Path(folder, "result").open("w") as file:
        print(np.mean(seconds), file=file)
        np.savetxt(file, points[:: max(1, len(points) // POINTS)])


if __name__ == "__main__":
    main()
