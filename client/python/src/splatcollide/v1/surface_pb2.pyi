from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ClearMemoryRequest(_message.Message):
    __slots__ = ["latest_frames", "region", "session"]
    LATEST_FRAMES_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    latest_frames: bool
    region: _arrays_pb2.Bounds
    session: str
    def __init__(self, session: _Optional[str] = ..., region: _Optional[_Union[_arrays_pb2.Bounds, _Mapping]] = ..., latest_frames: bool = ...) -> None: ...

class ClearMemoryResponse(_message.Message):
    __slots__ = ["revision"]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    revision: int
    def __init__(self, revision: _Optional[int] = ...) -> None: ...

class EstimateGroundRequest(_message.Message):
    __slots__ = ["session"]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: str
    def __init__(self, session: _Optional[str] = ...) -> None: ...

class EstimateGroundResponse(_message.Message):
    __slots__ = ["point", "share", "up"]
    POINT_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    point: _arrays_pb2.Vector3
    share: float
    up: _arrays_pb2.Vector3
    def __init__(self, up: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ..., point: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ..., share: _Optional[float] = ...) -> None: ...

class ExportMeshRequest(_message.Message):
    __slots__ = ["form", "max_error", "region", "session"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    MAX_ERROR_FIELD_NUMBER: _ClassVar[int]
    REGION_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    max_error: float
    region: _arrays_pb2.Bounds
    session: str
    def __init__(self, session: _Optional[str] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., region: _Optional[_Union[_arrays_pb2.Bounds, _Mapping]] = ..., max_error: _Optional[float] = ...) -> None: ...

class ExportMeshResponse(_message.Message):
    __slots__ = ["mesh"]
    MESH_FIELD_NUMBER: _ClassVar[int]
    mesh: Mesh
    def __init__(self, mesh: _Optional[_Union[Mesh, _Mapping]] = ...) -> None: ...

class FindStandingPointsRequest(_message.Message):
    __slots__ = ["count", "form", "height", "near", "radius", "session"]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    NEAR_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    count: int
    form: _arrays_pb2.ArrayForm
    height: float
    near: _arrays_pb2.Vector3
    radius: float
    session: str
    def __init__(self, session: _Optional[str] = ..., count: _Optional[int] = ..., near: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ..., radius: _Optional[float] = ..., height: _Optional[float] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class FindStandingPointsResponse(_message.Message):
    __slots__ = ["points"]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    points: _arrays_pb2.Floats
    def __init__(self, points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class GetSurfaceChangesRequest(_message.Message):
    __slots__ = ["form", "session", "since_revision"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SINCE_REVISION_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    session: str
    since_revision: int
    def __init__(self, session: _Optional[str] = ..., since_revision: _Optional[int] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class GetSurfaceChangesResponse(_message.Message):
    __slots__ = ["blocks", "reset", "revision"]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    blocks: _containers.RepeatedCompositeFieldContainer[SurfaceBlock]
    reset: bool
    revision: int
    def __init__(self, revision: _Optional[int] = ..., reset: bool = ..., blocks: _Optional[_Iterable[_Union[SurfaceBlock, _Mapping]]] = ...) -> None: ...

class Mesh(_message.Message):
    __slots__ = ["triangles", "vertices"]
    TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    VERTICES_FIELD_NUMBER: _ClassVar[int]
    triangles: _arrays_pb2.Uints
    vertices: _arrays_pb2.Floats
    def __init__(self, vertices: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., triangles: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ...) -> None: ...

class SurfaceBlock(_message.Message):
    __slots__ = ["key", "mesh"]
    KEY_FIELD_NUMBER: _ClassVar[int]
    MESH_FIELD_NUMBER: _ClassVar[int]
    key: str
    mesh: Mesh
    def __init__(self, key: _Optional[str] = ..., mesh: _Optional[_Union[Mesh, _Mapping]] = ...) -> None: ...
