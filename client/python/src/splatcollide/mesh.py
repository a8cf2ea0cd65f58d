"""The surface as triangles, and the GLB and PLY files that other engines read."""

from __future__ import annotations

import json
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays as arrays
from ._arrays import ArrayLike, Floats
from ._files import write_atomically
from .errors import InvalidArgument
from .v1 import surface_pb2 as pb

# Constants of glTF 2.0, which takes them from OpenGL.
_FLOAT, _UNSIGNED_INT, _ARRAY_BUFFER, _ELEMENT_ARRAY_BUFFER = 5126, 5125, 34962, 34963


def mesh_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".glb", ".ply"):
        raise InvalidArgument(f"the mesh file is {os.fspath(path)!r}; expected a .glb or .ply name")
    return suffix


def _glb_chunk(kind: bytes, data: bytes, padding: bytes) -> bytes:
    data += padding * (-len(data) % 4)
    return struct.pack("<I4s", len(data), kind) + data


def _reflection(normal: NDArray[np.float64]) -> NDArray[np.float64]:
    matrix: NDArray[np.float64] = np.eye(3) - 2 * np.outer(normal, normal) / (normal @ normal)
    return matrix


class Mesh(NamedTuple):
    """Triangles in scene coordinates, counter-clockwise from the empty side."""

    vertices: Floats  # (V, 3)
    triangles: NDArray[np.uint32]  # (T, 3)

    def to_y_up(self, gravity: ArrayLike, units_per_meter: float = 1) -> Mesh:
        """In glTF's axes and metres: turned the shortest way that makes gravity point along -y."""
        down = np.array(arrays.numbers(gravity, 3, "gravity"))
        if not 0 < np.linalg.norm(down) < np.inf:
            raise InvalidArgument(f"gravity is {down.tolist()}; expected a direction")
        if not 0 < units_per_meter < np.inf:
            raise InvalidArgument(f"units_per_meter is {units_per_meter}; expected more than 0")
        up, y = -down / np.linalg.norm(down), np.array([0.0, 1, 0])
        # Two reflections make the turn. Upside down, any will do, and this one is about x.
        halfway = up + y if np.linalg.norm(up + y) > 1e-9 else np.array([0.0, 0, 1])
        turn = _reflection(y) @ _reflection(halfway)
        return Mesh((self.vertices @ turn.T / units_per_meter).astype(np.float32), self.triangles)

    def to_glb(self) -> bytes:
        """Binary glTF 2.0."""
        document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "splatcollide"},
            "scene": 0,
            "scenes": [{"nodes": [0]}],
            "nodes": [{"name": "collider"}],
        }
        binary = b""
        if len(self.triangles):  # glTF forbids empty buffers.
            vertices = np.asarray(self.vertices, "<f4")
            indices = np.asarray(self.triangles, "<u4")
            binary = _glb_chunk(b"BIN\0", vertices.tobytes() + indices.tobytes(), b"\0")
            document["nodes"][0]["mesh"] = 0
            document |= _glb_geometry(vertices, indices)
        chunks = _glb_chunk(b"JSON", json.dumps(document).encode(), b" ") + binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def to_ply(self) -> bytes:
        """Binary little-endian PLY."""
        header = (
            "ply\nformat binary_little_endian 1.0\n"
            f"element vertex {len(self.vertices)}\n"
            "property float x\nproperty float y\nproperty float z\n"
            f"element face {len(self.triangles)}\n"
            "property list uchar int vertex_indices\nend_header\n"
        )
        faces = np.empty(len(self.triangles), [("count", "u1"), ("indices", "<i4", 3)])
        faces["count"] = 3
        faces["indices"] = self.triangles
        return header.encode() + np.asarray(self.vertices, "<f4").tobytes() + faces.tobytes()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes GLB or PLY, as the name says."""
        write_atomically(path, self.to_glb() if mesh_format(path) == ".glb" else self.to_ply())


def _glb_geometry(vertices: NDArray[Any], indices: NDArray[Any]) -> dict[str, Any]:
    return {
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "buffers": [{"byteLength": vertices.nbytes + indices.nbytes}],
        "bufferViews": [
            {"buffer": 0, "byteLength": vertices.nbytes, "target": _ARRAY_BUFFER},
            {
                "buffer": 0,
                "byteOffset": vertices.nbytes,
                "byteLength": indices.nbytes,
                "target": _ELEMENT_ARRAY_BUFFER,
            },
        ],
        "accessors": [
            {
                "bufferView": 0,
                "componentType": _FLOAT,
                "type": "VEC3",
                "count": len(vertices),
                "min": vertices.min(axis=0).tolist(),
                "max": vertices.max(axis=0).tolist(),
            },
            {
                "bufferView": 1,
                "componentType": _UNSIGNED_INT,
                "type": "SCALAR",
                "count": indices.size,
            },
        ],
    }


def read_mesh(pieces: list[pb.Mesh]) -> Mesh:
    pieces = pieces or [pb.Mesh()]
    return Mesh(
        np.concatenate([arrays.read_vectors(piece.vertices) for piece in pieces]),
        np.concatenate([arrays.read_uints(piece.triangles) for piece in pieces]).reshape(-1, 3),
    )


@dataclass(frozen=True, eq=False)
class SurfaceChanges:
    """Each mesh replaces the caller's block of that key; an empty one removes it."""

    revision: int  # To ask from next time.
    reset: bool  # Drop every block first.
    blocks: dict[str, Mesh]
