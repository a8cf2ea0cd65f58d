"""The video payload of hybrid rendering pipelines: a header, then colour, then depth."""

from __future__ import annotations

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import InvalidArgument

# Frame id, format, padding, colour length, depth length, width, height, four timestamps.
_HEADER = struct.Struct("<IB3x4I4d")
_FORMATS = {0: "JPEG", 1: "H.264", 2: "raw"}


@dataclass(frozen=True, eq=False)
class VideoPayload:
    frame_id: int
    color: bytes  # A JPEG file.
    depth: NDArray[np.float16]  # (height, width); linear or log8, as the sender chose.
    timestamps_ms: tuple[float, ...]


def read_video_payload(data: bytes | bytearray | memoryview) -> VideoPayload:
    """Splits a payload of format 0. Pass its `depth` to `push_depth`, with your own camera."""
    view = memoryview(data).cast("B")
    if len(view) < _HEADER.size:
        raise InvalidArgument(
            f"payload is truncated: it has {len(view)} bytes; its header needs {_HEADER.size}"
        )
    frame_id, form, color_bytes, depth_bytes, width, height, *times = _HEADER.unpack_from(view)
    if form != 0:
        raise InvalidArgument(
            f"payload has format {form} ({_FORMATS.get(form, 'unknown')}); expected format 0 "
            "(JPEG with float16 depth). Decode its depth yourself and pass that to push_depth"
        )
    depth_start = _HEADER.size + color_bytes
    size = depth_start + depth_bytes
    if len(view) != size:
        fault = "is truncated" if len(view) < size else "has bytes left over"
        raise InvalidArgument(f"payload {fault}: it has {len(view)} bytes; its header says {size}")
    if depth_bytes == 0 or depth_bytes != 2 * width * height:
        raise InvalidArgument(
            f"payload has {depth_bytes} bytes of depth for {width}x{height} pixels; "
            "expected 2 bytes a pixel, and at least one pixel"
        )
    depth = np.frombuffer(bytearray(view[depth_start:]), "<f2").reshape(height, width)
    return VideoPayload(frame_id, bytes(view[_HEADER.size : depth_start]), depth, tuple(times))
