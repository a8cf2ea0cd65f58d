"""Streams depth from a gsplat render loop, and drops a ball into the scene.

    python3 gsplat_loop.py results/ckpts/ckpt_29999_rank0.pt --drop 0 0 1

It needs an NVIDIA GPU, torch and gsplat, and a z-up checkpoint from gsplat's simple_trainer.py.
It has not been run on a GPU: the tests run it with stand-ins for torch and gsplat.
"""

from __future__ import annotations

import argparse
import math
import time

import gsplat
import numpy as np
import torch
from picture import Viewpoint

import splatcollide as sc

WIDTH, HEIGHT, FOCAL = 640, 480, 500.0
DT = 1 / 60


def orbit(angle: float, distance: float) -> list[list[float]]:
    """World to camera, for a camera that circles the origin and looks down at it."""
    eye = distance * np.array([math.cos(angle), math.sin(angle), 0.7])
    axes = Viewpoint(eye, np.zeros(3), np.array([0, 0, 1.0])).axes
    return [*np.c_[axes, -axes @ eye].tolist(), [0, 0, 0, 1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--grpc", default="127.0.0.1:50051", metavar="ADDR")
    parser.add_argument("--session", default="gsplat")
    parser.add_argument("--distance", type=float, default=2.0, help="of the camera's orbit")
    parser.add_argument("--drop", type=float, nargs=3, default=(0, 0, 1), metavar=("X", "Y", "Z"))
    parser.add_argument("--frames", type=int, default=600)
    args = parser.parse_args()

    splats = torch.load(args.checkpoint, map_location="cuda", weights_only=True)["splats"]
    scales, opacities = torch.exp(splats["scales"]), torch.sigmoid(splats["opacities"])
    Ks = torch.tensor([[[FOCAL, 0, WIDTH / 2], [0, FOCAL, HEIGHT / 2], [0, 0, 1]]], device="cuda")

    with sc.connect(args.grpc) as client, torch.no_grad():
        room = client.session(args.session, gravity=(0, 0, -9.81))
        with room.stream() as stream:
            for frame in range(args.frames):
                due = time.monotonic() + DT
                viewmats = torch.tensor([orbit(0.01 * frame, args.distance)], device="cuda")
                render, alpha, _ = gsplat.rasterization(
                    splats["means"],
                    splats["quats"],
                    scales,
                    opacities,
                    splats["sh0"],
                    viewmats,
                    Ks,
                    WIDTH,
                    HEIGHT,
                    sh_degree=0,
                    render_mode="RGB+ED",
                )
                # Half precision halves the copy from the GPU, and is good to 2 mm at 4 m.
                stream.send(render[..., 3].half(), sc.Camera.gsplat(Ks, viewmats), alpha.half())

                if frame == 0:
                    stream.flush()  # The ground must be there before the ball falls.
                    room.add_body(sc.Sphere(0.05), position=args.drop, restitution=0.5)
                state = room.step(DT)  # Draw state.positions over render[..., :3] here.
                time.sleep(max(0.0, due - time.monotonic()))
        for ball, position in zip(state.ids, state.positions):
            print(f"ball {ball} is at {position}")


if __name__ == "__main__":
    main()
