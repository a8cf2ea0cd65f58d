from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from splatcollide.v1 import frames_pb2 as _frames_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CloseSessionRequest(_message.Message):
    __slots__ = ["keep_saved", "session"]
    KEEP_SAVED_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    keep_saved: bool
    session: str
    def __init__(self, session: _Optional[str] = ..., keep_saved: bool = ...) -> None: ...

class CloseSessionResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ConfigureSessionRequest(_message.Message):
    __slots__ = ["session", "settings"]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    session: str
    settings: Settings
    def __init__(self, session: _Optional[str] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ...) -> None: ...

class ConfigureSessionResponse(_message.Message):
    __slots__ = ["info"]
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: SessionInfo
    def __init__(self, info: _Optional[_Union[SessionInfo, _Mapping]] = ...) -> None: ...

class DescribeSessionRequest(_message.Message):
    __slots__ = ["session"]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class DescribeSessionResponse(_message.Message):
    __slots__ = ["info"]
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: SessionInfo
    def __init__(self, info: _Optional[_Union[SessionInfo, _Mapping]] = ...) -> None: ...

class ForkSessionRequest(_message.Message):
    __slots__ = ["replace", "request_id", "session", "snapshot", "source", "source_instance_id"]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_INSTANCE_ID_FIELD_NUMBER: _ClassVar[int]
    replace: bool
    request_id: str
    session: str
    snapshot: bytes
    source: str
    source_instance_id: str
    def __init__(self, session: _Optional[str] = ..., source: _Optional[str] = ..., replace: bool = ..., source_instance_id: _Optional[str] = ..., snapshot: _Optional[bytes] = ..., request_id: _Optional[str] = ...) -> None: ...

class ForkSessionResponse(_message.Message):
    __slots__ = ["info"]
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: SessionInfo
    def __init__(self, info: _Optional[_Union[SessionInfo, _Mapping]] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ["sessions"]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[SessionInfo]
    def __init__(self, sessions: _Optional[_Iterable[_Union[SessionInfo, _Mapping]]] = ...) -> None: ...

class MemoryInfo(_message.Message):
    __slots__ = ["bounds", "bytes", "evicted_bytes", "frames_fused", "frames_skipped", "revision", "surface_samples"]
    BOUNDS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    EVICTED_BYTES_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FUSED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_SKIPPED_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SURFACE_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    bounds: _arrays_pb2.Bounds
    bytes: int
    evicted_bytes: int
    frames_fused: int
    frames_skipped: int
    revision: int
    surface_samples: int
    def __init__(self, bytes: _Optional[int] = ..., surface_samples: _Optional[int] = ..., revision: _Optional[int] = ..., frames_fused: _Optional[int] = ..., frames_skipped: _Optional[int] = ..., evicted_bytes: _Optional[int] = ..., bounds: _Optional[_Union[_arrays_pb2.Bounds, _Mapping]] = ...) -> None: ...

class OpenSessionRequest(_message.Message):
    __slots__ = ["create", "session", "settings"]
    CREATE_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    create: bool
    session: str
    settings: Settings
    def __init__(self, session: _Optional[str] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., create: bool = ...) -> None: ...

class OpenSessionResponse(_message.Message):
    __slots__ = ["created", "info"]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    INFO_FIELD_NUMBER: _ClassVar[int]
    created: bool
    info: SessionInfo
    def __init__(self, info: _Optional[_Union[SessionInfo, _Mapping]] = ..., created: bool = ...) -> None: ...

class RestoreSessionRequest(_message.Message):
    __slots__ = ["chunk", "replace", "session"]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    replace: bool
    session: str
    def __init__(self, session: _Optional[str] = ..., chunk: _Optional[bytes] = ..., replace: bool = ...) -> None: ...

class RestoreSessionResponse(_message.Message):
    __slots__ = ["info"]
    INFO_FIELD_NUMBER: _ClassVar[int]
    info: SessionInfo
    def __init__(self, info: _Optional[_Union[SessionInfo, _Mapping]] = ...) -> None: ...

class SaveSessionRequest(_message.Message):
    __slots__ = ["session"]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class SaveSessionResponse(_message.Message):
    __slots__ = ["bytes"]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    bytes: int
    def __init__(self, bytes: _Optional[int] = ...) -> None: ...

class SessionInfo(_message.Message):
    __slots__ = ["body_count", "clock_running", "frame", "frame_age_seconds", "frames_dropped", "from_snapshot", "instance_id", "joint_count", "loaded", "memory", "name", "saved", "settings", "tick", "time"]
    BODY_COUNT_FIELD_NUMBER: _ClassVar[int]
    CLOCK_RUNNING_FIELD_NUMBER: _ClassVar[int]
    FRAMES_DROPPED_FIELD_NUMBER: _ClassVar[int]
    FRAME_AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    FROM_SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    INSTANCE_ID_FIELD_NUMBER: _ClassVar[int]
    JOINT_COUNT_FIELD_NUMBER: _ClassVar[int]
    LOADED_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SAVED_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    body_count: int
    clock_running: bool
    frame: _frames_pb2.FrameStamp
    frame_age_seconds: float
    frames_dropped: int
    from_snapshot: bool
    instance_id: str
    joint_count: int
    loaded: bool
    memory: MemoryInfo
    name: str
    saved: bool
    settings: Settings
    tick: int
    time: float
    def __init__(self, name: _Optional[str] = ..., instance_id: _Optional[str] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., frame_age_seconds: _Optional[float] = ..., frames_dropped: _Optional[int] = ..., memory: _Optional[_Union[MemoryInfo, _Mapping]] = ..., body_count: _Optional[int] = ..., tick: _Optional[int] = ..., time: _Optional[float] = ..., clock_running: bool = ..., saved: bool = ..., loaded: bool = ..., from_snapshot: bool = ..., joint_count: _Optional[int] = ...) -> None: ...

class Settings(_message.Message):
    __slots__ = ["gravity", "max_depth", "memory", "memory_budget_bytes", "support_reach", "thickness", "tolerance", "units_per_meter", "voxel_size", "world_bounds"]
    GRAVITY_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BUDGET_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    SUPPORT_REACH_FIELD_NUMBER: _ClassVar[int]
    THICKNESS_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    UNITS_PER_METER_FIELD_NUMBER: _ClassVar[int]
    VOXEL_SIZE_FIELD_NUMBER: _ClassVar[int]
    WORLD_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    gravity: _arrays_pb2.Vector3
    max_depth: float
    memory: bool
    memory_budget_bytes: int
    support_reach: float
    thickness: float
    tolerance: float
    units_per_meter: float
    voxel_size: float
    world_bounds: _arrays_pb2.Bounds
    def __init__(self, units_per_meter: _Optional[float] = ..., gravity: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ..., memory: bool = ..., voxel_size: _Optional[float] = ..., tolerance: _Optional[float] = ..., thickness: _Optional[float] = ..., max_depth: _Optional[float] = ..., memory_budget_bytes: _Optional[int] = ..., support_reach: _Optional[float] = ..., world_bounds: _Optional[_Union[_arrays_pb2.Bounds, _Mapping]] = ...) -> None: ...

class SnapshotSessionRequest(_message.Message):
    __slots__ = ["session"]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class SnapshotSessionResponse(_message.Message):
    __slots__ = ["chunk", "total_bytes"]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    chunk: bytes
    total_bytes: int
    def __init__(self, chunk: _Optional[bytes] = ..., total_bytes: _Optional[int] = ...) -> None: ...
