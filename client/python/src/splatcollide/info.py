"""A session's settings and counters."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, TypedDict

from . import _arrays as arrays
from ._arrays import ArrayLike, Triple
from .v1 import sessions_pb2 as pb


class SettingOptions(TypedDict, total=False):
    """The keywords of `Client.session` and `Session.configure`. None leaves a setting as it is."""

    units_per_meter: float | None
    gravity: ArrayLike
    memory: bool | None
    voxel_size: float | None
    tolerance: float | None
    thickness: float | None
    max_depth: float | None
    memory_budget_bytes: int | None
    support_reach: float | None
    world_bounds: ArrayLike  # (lowest corner, highest corner); () removes them.


def write_settings(options: SettingOptions) -> pb.Settings:
    message = pb.Settings()
    for name, value in options.items():
        if name not in SettingOptions.__annotations__:
            raise arrays.unknown_option(name, SettingOptions.__annotations__)
        if value is None:
            continue
        if name == "gravity":
            message.gravity.CopyFrom(arrays.vector(value, name))
        elif name == "world_bounds":
            message.world_bounds.SetInParent()
            if arrays.to_numpy(value, name).size:
                message.world_bounds.CopyFrom(arrays.bounds(value, name))
        elif name == "memory":
            message.memory = bool(value)
        elif name == "memory_budget_bytes":
            message.memory_budget_bytes = arrays.whole_number(value, 64, name)
        else:
            setattr(message, name, arrays.number(value, name))
    return message


@dataclass(frozen=True)
class Settings:
    """The settings in effect, in scene units."""

    units_per_meter: float
    gravity: Triple
    memory: bool
    voxel_size: float
    tolerance: float
    thickness: float
    max_depth: float
    memory_budget_bytes: int
    support_reach: float
    world_bounds: tuple[Triple, Triple] | None


@dataclass(frozen=True)
class MemoryInfo:
    bytes: int
    surface_samples: int
    revision: int
    frames_fused: int
    frames_skipped: int
    evicted_bytes: int
    bounds: tuple[Triple, Triple] | None


@dataclass(frozen=True)
class SessionInfo:
    """A session as it is now. If it is not `loaded`, only `name` and `saved` mean anything."""

    name: str
    instance_id: str
    settings: Settings
    frame_id: int
    producer_frame_id: int
    producer_timestamp: float
    frame_age_seconds: float
    frames_dropped: int
    memory: MemoryInfo
    body_count: int
    tick: int
    time: float
    clock_running: bool
    saved: bool
    loaded: bool
    joint_count: int = 0


def _copy(cls: Any, message: Any, **given: Any) -> dict[str, Any]:
    """The fields of `cls`: those given, and the rest from the message's fields of the same name."""
    return {f.name: getattr(message, f.name) for f in fields(cls) if f.name not in given} | given


def read_info(message: pb.SessionInfo) -> SessionInfo:
    settings = _copy(
        Settings,
        message.settings,
        gravity=arrays.read_triple(message.settings.gravity),
        world_bounds=arrays.read_bounds(message.settings, "world_bounds"),
    )
    memory = _copy(MemoryInfo, message.memory, bounds=arrays.read_bounds(message.memory, "bounds"))
    return SessionInfo(
        **_copy(
            SessionInfo,
            message,
            settings=Settings(**settings),
            memory=MemoryInfo(**memory),
            frame_id=message.frame.frame_id,
            producer_frame_id=message.frame.producer_frame_id,
            producer_timestamp=message.frame.producer_timestamp,
        )
    )
