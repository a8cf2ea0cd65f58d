"""Prints the Python client's answers to the cases of languages.test.js, as the bits of floats."""

import sys
from pathlib import Path

import numpy as np

import splatcollide as sc

address, folder = sys.argv[1:]


def read(name, width):
    return np.fromfile(Path(folder) / name, np.float32).reshape(-1, width)


def show(*columns):
    for column in columns:
        print(*np.asarray(column, np.float32).ravel().view(np.uint32))


a, b, radii, turns = read("a", 3), read("b", 3), read("radii", 1).ravel(), read("turns", 4)
room = sc.connect(address).session("python")
room.push_depth(read("depth", 120), sc.Camera.gsplat(read("K", 3), read("viewmat", 4)))
for r in (
    room.query_points(a),
    room.query_spheres(a, radii, margin=0.25),
    room.query_boxes(a, (0.125, 0.25, 0.0625), turns),
    room.query_capsules(a, b, radii),
):
    show(r.state, r.collision, r.distance, r.normal, r.point)
h = room.raycast(a, b)
show(h.hit, h.distance, h.normal, h.point)
room.add_bodies(sc.Sphere(0.125), a, restitution=0.5)
room.add_bodies(sc.Box((0.125, 0.25, 0.0625)), b, rotation=turns)
s = room.step(1 / 60, steps=30)
show(s.ids, s.positions, s.rotations, s.velocities, s.asleep)
