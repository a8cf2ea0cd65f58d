from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from splatcollide.v1 import frames_pb2 as _frames_pb2
from splatcollide.v1 import shapes_pb2 as _shapes_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
STATE_CLEAR: State
STATE_CONTACT: State
STATE_HIDDEN: State
STATE_UNKNOWN: State
STATE_UNSPECIFIED: State
UNKNOWN_SPACE_FREE: UnknownSpace
UNKNOWN_SPACE_SOLID: UnknownSpace
UNKNOWN_SPACE_UNSPECIFIED: UnknownSpace

class CollideShapesRequest(_message.Message):
    __slots__ = ["a", "b", "form", "session"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    a: _containers.RepeatedCompositeFieldContainer[_shapes_pb2.ShapeBatch]
    b: _containers.RepeatedCompositeFieldContainer[_shapes_pb2.ShapeBatch]
    form: _arrays_pb2.ArrayForm
    session: str
    def __init__(self, a: _Optional[_Iterable[_Union[_shapes_pb2.ShapeBatch, _Mapping]]] = ..., b: _Optional[_Iterable[_Union[_shapes_pb2.ShapeBatch, _Mapping]]] = ..., session: _Optional[str] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class CollideShapesResponse(_message.Message):
    __slots__ = ["depths", "normals", "overlaps", "point_counts", "points"]
    DEPTHS_FIELD_NUMBER: _ClassVar[int]
    NORMALS_FIELD_NUMBER: _ClassVar[int]
    OVERLAPS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    POINT_COUNTS_FIELD_NUMBER: _ClassVar[int]
    depths: _arrays_pb2.Floats
    normals: _arrays_pb2.Floats
    overlaps: _arrays_pb2.Bools
    point_counts: _arrays_pb2.Uints
    points: _arrays_pb2.Floats
    def __init__(self, overlaps: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., depths: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., point_counts: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Hits(_message.Message):
    __slots__ = ["body_ids", "distances", "hits", "normals", "points", "states"]
    BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    NORMALS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    body_ids: _arrays_pb2.Ids
    distances: _arrays_pb2.Floats
    hits: _arrays_pb2.Bools
    normals: _arrays_pb2.Floats
    points: _arrays_pb2.Floats
    states: States
    def __init__(self, hits: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., distances: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., body_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., states: _Optional[_Union[States, _Mapping]] = ...) -> None: ...

class OverlapBoxesRequest(_message.Message):
    __slots__ = ["a", "b", "form"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    a: _arrays_pb2.Floats
    b: _arrays_pb2.Floats
    form: _arrays_pb2.ArrayForm
    def __init__(self, a: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., b: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class OverlapBoxesResponse(_message.Message):
    __slots__ = ["overlaps"]
    OVERLAPS_FIELD_NUMBER: _ClassVar[int]
    overlaps: _arrays_pb2.Bools
    def __init__(self, overlaps: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ...) -> None: ...

class QueryRequest(_message.Message):
    __slots__ = ["form", "margin", "session", "shapes", "targets", "unknown", "worlds"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    MARGIN_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    WORLDS_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    margin: float
    session: str
    shapes: _containers.RepeatedCompositeFieldContainer[_shapes_pb2.ShapeBatch]
    targets: Targets
    unknown: UnknownSpace
    worlds: _arrays_pb2.Ints
    def __init__(self, session: _Optional[str] = ..., shapes: _Optional[_Iterable[_Union[_shapes_pb2.ShapeBatch, _Mapping]]] = ..., margin: _Optional[float] = ..., targets: _Optional[_Union[Targets, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., worlds: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., unknown: _Optional[_Union[UnknownSpace, str]] = ...) -> None: ...

class QueryResponse(_message.Message):
    __slots__ = ["body_ids", "collisions", "distances", "frame", "normals", "points", "states"]
    BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    COLLISIONS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    NORMALS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    body_ids: _arrays_pb2.Ids
    collisions: _arrays_pb2.Bools
    distances: _arrays_pb2.Floats
    frame: _frames_pb2.FrameStamp
    normals: _arrays_pb2.Floats
    points: _arrays_pb2.Floats
    states: States
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., states: _Optional[_Union[States, _Mapping]] = ..., collisions: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., distances: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., body_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ...) -> None: ...

class RaycastRequest(_message.Message):
    __slots__ = ["directions", "form", "max_distances", "origins", "session", "targets", "unknown", "worlds"]
    DIRECTIONS_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCES_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    WORLDS_FIELD_NUMBER: _ClassVar[int]
    directions: _arrays_pb2.Floats
    form: _arrays_pb2.ArrayForm
    max_distances: _arrays_pb2.Floats
    origins: _arrays_pb2.Floats
    session: str
    targets: Targets
    unknown: UnknownSpace
    worlds: _arrays_pb2.Ints
    def __init__(self, session: _Optional[str] = ..., origins: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., directions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., max_distances: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., targets: _Optional[_Union[Targets, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., worlds: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., unknown: _Optional[_Union[UnknownSpace, str]] = ...) -> None: ...

class RaycastResponse(_message.Message):
    __slots__ = ["frame", "hits"]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    frame: _frames_pb2.FrameStamp
    hits: Hits
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., hits: _Optional[_Union[Hits, _Mapping]] = ...) -> None: ...

class States(_message.Message):
    __slots__ = ["packed", "values"]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    packed: bytes
    values: _containers.RepeatedScalarFieldContainer[State]
    def __init__(self, packed: _Optional[bytes] = ..., values: _Optional[_Iterable[_Union[State, str]]] = ...) -> None: ...

class SweepRequest(_message.Message):
    __slots__ = ["displacements", "form", "session", "shapes", "targets", "unknown", "worlds"]
    DISPLACEMENTS_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    WORLDS_FIELD_NUMBER: _ClassVar[int]
    displacements: _arrays_pb2.Floats
    form: _arrays_pb2.ArrayForm
    session: str
    shapes: _containers.RepeatedCompositeFieldContainer[_shapes_pb2.ShapeBatch]
    targets: Targets
    unknown: UnknownSpace
    worlds: _arrays_pb2.Ints
    def __init__(self, session: _Optional[str] = ..., shapes: _Optional[_Iterable[_Union[_shapes_pb2.ShapeBatch, _Mapping]]] = ..., displacements: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., targets: _Optional[_Union[Targets, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., worlds: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., unknown: _Optional[_Union[UnknownSpace, str]] = ...) -> None: ...

class SweepResponse(_message.Message):
    __slots__ = ["frame", "hits", "times"]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    HITS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    frame: _frames_pb2.FrameStamp
    hits: Hits
    times: _arrays_pb2.Floats
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., hits: _Optional[_Union[Hits, _Mapping]] = ..., times: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Targets(_message.Message):
    __slots__ = ["exclude_scene", "ignore_body_ids", "include_bodies", "mask"]
    EXCLUDE_SCENE_FIELD_NUMBER: _ClassVar[int]
    IGNORE_BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_BODIES_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    exclude_scene: bool
    ignore_body_ids: _containers.RepeatedScalarFieldContainer[int]
    include_bodies: bool
    mask: int
    def __init__(self, include_bodies: bool = ..., exclude_scene: bool = ..., mask: _Optional[int] = ..., ignore_body_ids: _Optional[_Iterable[int]] = ...) -> None: ...

class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class UnknownSpace(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
