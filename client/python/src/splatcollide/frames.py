"""Depth frames on their way to the server, and what it says about them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _arrays as arrays
from ._arrays import ArrayLike, Floats, Triple
from ._wire import field_header, headers
from .camera import Camera
from .errors import InvalidArgument
from .v1 import frames_pb2 as pb

Encoding = Literal["z", "ray", "inverse", "gl", "gl_reversed", "gl_log", "log8"]

MAX_SOURCES = 16  # A session keeps the latest frames of this many sources...
SOURCE_LIFETIME = 240  # ...each until this many frames of others have come.


class FrameOptions(TypedDict, total=False):
    """The keywords of `push_depth` and `FrameStream.send`. None stands for the default."""

    encoding: Encoding | None
    scale: float | None
    premultiplied: bool | None
    near: float | None
    far: float | None
    row_order: Literal["top_first", "bottom_first"] | None
    median_filter: bool | None
    producer_frame_id: int | None
    producer_timestamp: float | None
    source: str | Sequence[str] | None  # One for each camera of a batch.
    background: Literal["empty", "unknown"] | None
    exclude_bodies: ArrayLike | None


_PIXEL_TYPES = {
    np.dtype("<f4"): pb.PIXEL_TYPE_FLOAT32,
    np.dtype("<f2"): pb.PIXEL_TYPE_FLOAT16,
    np.dtype("<u2"): pb.PIXEL_TYPE_UINT16,
    np.dtype("u1"): pb.PIXEL_TYPE_UINT8,
}


def _wire_type(image: NDArray[Any], is_alpha: bool) -> np.dtype[Any]:
    little_endian = image.dtype.newbyteorder("<")
    if little_endian in _PIXEL_TYPES:
        return little_endian
    # Wide integers are usually a 16-bit depth PNG or an 8-bit mask that a loader has widened.
    if image.dtype.kind in "iu" and image.size and image.min() >= 0:
        if is_alpha and 1 < image.max() <= 255:
            return np.dtype("u1")
        if not is_alpha and image.max() <= 65535:
            return np.dtype("<u2")
    return arrays.FLOAT32


def _image(value: ArrayLike, name: str) -> NDArray[Any]:
    """A contiguous (height, width) array of a wire type; a view of `value` where that will do."""
    if type(value) is np.ndarray and value.ndim == 2 and value.dtype in _PIXEL_TYPES:
        return value if value.flags.c_contiguous else value.copy()
    if isinstance(value, np.ma.MaskedArray):
        value = np.where(value.mask, 0, value.data)
    image = arrays.to_numpy(value, name)
    shape = list(image.shape)
    while len(shape) > 2 and 1 in shape:
        del shape[-1 if shape[-1] == 1 else shape.index(1)]
    if len(shape) != 2:
        raise InvalidArgument(
            f"{name} has shape {image.shape}; expected one (height, width) image. "
            "Pick one camera and one channel, as in render[0, ..., -1], or give a list of cameras"
        )
    return np.ascontiguousarray(image.reshape(shape), _wire_type(image, name == "alpha"))


def _source(value: object) -> str:
    return arrays.text(value, "source", "left")


_CHOICES = {
    "encoding": arrays.Choices("DEPTH_ENCODING_", pb.DepthEncoding),
    "row_order": arrays.Choices("ROW_ORDER_", pb.RowOrder),
    "background": arrays.Choices("BACKGROUND_", pb.Background),
}


def _option(name: str, value: Any) -> Any:
    if name in _CHOICES:
        return _CHOICES[name].number(value, name)
    if name == "source":
        return _source(value)
    if name == "producer_frame_id":
        return arrays.whole_number(value, 64, name)
    if name in ("premultiplied", "median_filter"):
        return bool(value)
    return arrays.number(value, name)


@functools.lru_cache(maxsize=64)
def _before_pixels(channel: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> bytes:
    """What describes an image in a DepthFrame, then the start of `<channel> { packed: ... }`."""
    frame = pb.DepthFrame(height=shape[0], width=shape[1])
    getattr(frame, channel).type = _PIXEL_TYPES[dtype]
    header = headers(pb.DepthFrame, f"{channel}.packed", math.prod(shape) * dtype.itemsize)
    return bytes(frame.SerializeToString()) + header


def _encode_options(options: FrameOptions) -> bytes:
    frame = pb.DepthFrame()
    for name, value in options.items():
        if name not in FrameOptions.__annotations__:
            raise arrays.unknown_option(name, ["alpha", *FrameOptions.__annotations__])
        if value is None:
            continue
        if name == "exclude_bodies":
            frame.exclude_bodies.extend(arrays.whole_numbers(value, 64, name).tolist())
        else:
            setattr(frame, name, _option(name, value))
    return bytes(frame.SerializeToString())


def _frame_field(
    field_number: int,
    depth: ArrayLike,
    camera: object,
    alpha: ArrayLike | None,
    options: FrameOptions,
) -> list[Any]:
    """The pieces of a request's field that holds one DepthFrame.

    Protobuf merges repeated occurrences of a message field, so a frame can be joined from
    pieces. That copies the pixels once, not three times, and builds nothing that does not change.
    """
    if not isinstance(camera, Camera):
        raise InvalidArgument(
            f"camera is a {type(camera).__name__}; expected a Camera, such as "
            "Camera.gsplat(K, viewmat)"
        )
    depth = _image(depth, "depth")
    pieces = [camera._encoded, _before_pixels("depth", depth.shape, depth.dtype), depth]
    if alpha is not None:
        alpha = _image(alpha, "alpha")
        if alpha.shape != depth.shape:
            raise InvalidArgument(f"alpha has shape {alpha.shape}; expected depth's, {depth.shape}")
        pieces += _before_pixels("alpha", alpha.shape, alpha.dtype), alpha
    if options:
        pieces.append(_encode_options(options))
    size = sum(memoryview(piece).nbytes for piece in pieces)
    return [field_header(field_number, size), *pieces]


def _one_for_each_camera(images: ArrayLike, count: int, name: str) -> Any:
    """From a list of images, which may differ in size, or an array of (count, height, width)."""
    if isinstance(images, (list, tuple)):
        if len(images) != count:
            raise InvalidArgument(
                f"{name} has {len(images)} images; expected {count}, one a camera"
            )
        return images
    array = images if isinstance(images, np.ndarray) else arrays.to_numpy(images, name)
    if array.ndim < 3 or len(array) != count:
        raise InvalidArgument(
            f"{name} has shape {array.shape}; expected ({count}, height, width) for {count} cameras"
        )
    return array


def sources_of(camera: Camera | Sequence[Camera], options: FrameOptions) -> list[str]:
    """The source of each camera. In a batch, one with no name is named by its place."""
    names = options.get("source")
    if not isinstance(camera, (list, tuple)):
        return ["" if names is None else _source(names)]
    if names is None:
        names = [""] * len(camera)
    listed = list(names) if isinstance(names, (list, tuple, np.ndarray)) else [names]
    if len(listed) != len(camera):
        raise InvalidArgument(
            f"source is {names!r:.80}; expected {len(camera)} names, one a camera"
        )
    return [_source(name) or str(place) for place, name in enumerate(listed)]


def encode_frame(
    session: str,
    depth: ArrayLike,
    camera: Camera | Sequence[Camera],
    alpha: ArrayLike | None,
    options: FrameOptions,
) -> bytes:
    """A serialised PushFrameRequest or StreamFramesRequest: a batch if `camera` is a list."""
    pieces = [pb.PushFrameRequest(session=session).SerializeToString()]
    if not isinstance(camera, (list, tuple)):
        field = pb.PushFrameRequest.FRAME_FIELD_NUMBER
        pieces += _frame_field(field, depth, camera, alpha, options)
        return b"".join(pieces)
    count = len(camera)
    if not 1 <= count <= MAX_SOURCES:
        raise InvalidArgument(f"camera is a list of {count}; expected 1 to {MAX_SOURCES} cameras")
    depths = _one_for_each_camera(depth, count, "depth")
    alphas = [None] * count if alpha is None else _one_for_each_camera(alpha, count, "alpha")
    field = pb.PushFrameRequest.FRAMES_FIELD_NUMBER
    for i, source in enumerate(sources_of(camera, options)):
        named: FrameOptions = {**options, "source": source}
        pieces += _frame_field(field, depths[i], camera[i], alphas[i], named)
    return b"".join(pieces)


@dataclass(frozen=True)
class FrameReport:
    """A frame that is in effect, and what the server made of it."""

    frame_id: int
    producer_frame_id: int
    producer_timestamp: float
    valid_share: float
    transparent_share: float
    min_depth: float
    max_depth: float
    world_bounds: tuple[Triple, Triple] | None
    warnings: list[str]
    fused: bool


def read_report(
    reply: pb.PushFrameResponse | pb.StreamFramesResponse | pb.GetFrameResponse,
) -> FrameReport:
    stamp, diagnostics = reply.frame, reply.diagnostics
    return FrameReport(
        stamp.frame_id,
        stamp.producer_frame_id,
        stamp.producer_timestamp,
        diagnostics.valid_share,
        diagnostics.transparent_share,
        diagnostics.min_depth,
        diagnostics.max_depth,
        arrays.read_bounds(diagnostics, "world_bounds"),
        list(diagnostics.warnings),
        diagnostics.fused,
    )


@dataclass(frozen=True, eq=False)
class Frame:
    """The latest frame as the server understood it."""

    depth: Floats  # (height, width), top row first; 0 is a hole and +inf is transparent.
    K: NDArray[np.float64] | None  # With pixel centres at +0.5; None for a panorama.
    viewmat: NDArray[np.float64]  # World to camera, with OpenCV's axes.
    camera: Camera
    report: FrameReport


def read_frame(reply: pb.GetFrameResponse) -> Frame | None:
    if not reply.width:
        return None
    camera = Camera(reply.camera)
    model = getattr(reply.camera, camera.model)
    return Frame(
        arrays.read_vectors(reply.depth, reply.width),
        None if camera.model == "panorama" else np.array(model.intrinsics).reshape(3, 3),
        np.array(model.world_to_camera).reshape(-1, 4),
        camera,
        read_report(reply),
    )
