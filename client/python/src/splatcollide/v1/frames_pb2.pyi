from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

BACKGROUND_EMPTY: Background
BACKGROUND_UNKNOWN: Background
BACKGROUND_UNSPECIFIED: Background
DEPTH_ENCODING_GL: DepthEncoding
DEPTH_ENCODING_GL_LOG: DepthEncoding
DEPTH_ENCODING_GL_REVERSED: DepthEncoding
DEPTH_ENCODING_INVERSE: DepthEncoding
DEPTH_ENCODING_LOG8: DepthEncoding
DEPTH_ENCODING_RAY: DepthEncoding
DEPTH_ENCODING_UNSPECIFIED: DepthEncoding
DEPTH_ENCODING_Z: DepthEncoding
DESCRIPTOR: _descriptor.FileDescriptor
PIXEL_TYPE_FLOAT16: PixelType
PIXEL_TYPE_FLOAT32: PixelType
PIXEL_TYPE_UINT16: PixelType
PIXEL_TYPE_UINT8: PixelType
PIXEL_TYPE_UNSPECIFIED: PixelType
ROW_ORDER_BOTTOM_FIRST: RowOrder
ROW_ORDER_TOP_FIRST: RowOrder
ROW_ORDER_UNSPECIFIED: RowOrder

class Camera(_message.Message):
    __slots__ = ["fisheye", "gsplat", "inria", "nerfstudio", "opencv", "orthographic", "panorama", "threejs"]
    FISHEYE_FIELD_NUMBER: _ClassVar[int]
    GSPLAT_FIELD_NUMBER: _ClassVar[int]
    INRIA_FIELD_NUMBER: _ClassVar[int]
    NERFSTUDIO_FIELD_NUMBER: _ClassVar[int]
    OPENCV_FIELD_NUMBER: _ClassVar[int]
    ORTHOGRAPHIC_FIELD_NUMBER: _ClassVar[int]
    PANORAMA_FIELD_NUMBER: _ClassVar[int]
    THREEJS_FIELD_NUMBER: _ClassVar[int]
    fisheye: FisheyeCamera
    gsplat: PinholeCamera
    inria: InriaCamera
    nerfstudio: NerfstudioCamera
    opencv: PinholeCamera
    orthographic: OrthographicCamera
    panorama: PanoramaCamera
    threejs: ThreejsCamera
    def __init__(self, opencv: _Optional[_Union[PinholeCamera, _Mapping]] = ..., gsplat: _Optional[_Union[PinholeCamera, _Mapping]] = ..., inria: _Optional[_Union[InriaCamera, _Mapping]] = ..., nerfstudio: _Optional[_Union[NerfstudioCamera, _Mapping]] = ..., threejs: _Optional[_Union[ThreejsCamera, _Mapping]] = ..., panorama: _Optional[_Union[PanoramaCamera, _Mapping]] = ..., fisheye: _Optional[_Union[FisheyeCamera, _Mapping]] = ..., orthographic: _Optional[_Union[OrthographicCamera, _Mapping]] = ...) -> None: ...

class DepthFrame(_message.Message):
    __slots__ = ["alpha", "background", "camera", "depth", "encoding", "exclude_bodies", "far", "height", "median_filter", "near", "premultiplied", "producer_frame_id", "producer_timestamp", "row_order", "scale", "source", "width"]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_BODIES_FIELD_NUMBER: _ClassVar[int]
    FAR_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_FILTER_FIELD_NUMBER: _ClassVar[int]
    NEAR_FIELD_NUMBER: _ClassVar[int]
    PREMULTIPLIED_FIELD_NUMBER: _ClassVar[int]
    PRODUCER_FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    PRODUCER_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    ROW_ORDER_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    alpha: Image
    background: Background
    camera: Camera
    depth: Image
    encoding: DepthEncoding
    exclude_bodies: _containers.RepeatedScalarFieldContainer[int]
    far: float
    height: int
    median_filter: bool
    near: float
    premultiplied: bool
    producer_frame_id: int
    producer_timestamp: float
    row_order: RowOrder
    scale: float
    source: str
    width: int
    def __init__(self, width: _Optional[int] = ..., height: _Optional[int] = ..., depth: _Optional[_Union[Image, _Mapping]] = ..., alpha: _Optional[_Union[Image, _Mapping]] = ..., camera: _Optional[_Union[Camera, _Mapping]] = ..., encoding: _Optional[_Union[DepthEncoding, str]] = ..., scale: _Optional[float] = ..., premultiplied: bool = ..., near: _Optional[float] = ..., far: _Optional[float] = ..., row_order: _Optional[_Union[RowOrder, str]] = ..., median_filter: bool = ..., producer_frame_id: _Optional[int] = ..., producer_timestamp: _Optional[float] = ..., source: _Optional[str] = ..., background: _Optional[_Union[Background, str]] = ..., exclude_bodies: _Optional[_Iterable[int]] = ...) -> None: ...

class FisheyeCamera(_message.Message):
    __slots__ = ["intrinsics", "radial_coeffs", "world_to_camera"]
    INTRINSICS_FIELD_NUMBER: _ClassVar[int]
    RADIAL_COEFFS_FIELD_NUMBER: _ClassVar[int]
    WORLD_TO_CAMERA_FIELD_NUMBER: _ClassVar[int]
    intrinsics: _containers.RepeatedScalarFieldContainer[float]
    radial_coeffs: _containers.RepeatedScalarFieldContainer[float]
    world_to_camera: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, intrinsics: _Optional[_Iterable[float]] = ..., world_to_camera: _Optional[_Iterable[float]] = ..., radial_coeffs: _Optional[_Iterable[float]] = ...) -> None: ...

class FrameDiagnostics(_message.Message):
    __slots__ = ["fused", "max_depth", "min_depth", "transparent_share", "valid_share", "warnings", "world_bounds"]
    FUSED_FIELD_NUMBER: _ClassVar[int]
    MAX_DEPTH_FIELD_NUMBER: _ClassVar[int]
    MIN_DEPTH_FIELD_NUMBER: _ClassVar[int]
    TRANSPARENT_SHARE_FIELD_NUMBER: _ClassVar[int]
    VALID_SHARE_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    WORLD_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    fused: bool
    max_depth: float
    min_depth: float
    transparent_share: float
    valid_share: float
    warnings: _containers.RepeatedScalarFieldContainer[str]
    world_bounds: _arrays_pb2.Bounds
    def __init__(self, valid_share: _Optional[float] = ..., transparent_share: _Optional[float] = ..., min_depth: _Optional[float] = ..., max_depth: _Optional[float] = ..., world_bounds: _Optional[_Union[_arrays_pb2.Bounds, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., fused: bool = ...) -> None: ...

class FrameStamp(_message.Message):
    __slots__ = ["frame_id", "producer_frame_id", "producer_timestamp"]
    FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    PRODUCER_FRAME_ID_FIELD_NUMBER: _ClassVar[int]
    PRODUCER_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    frame_id: int
    producer_frame_id: int
    producer_timestamp: float
    def __init__(self, frame_id: _Optional[int] = ..., producer_frame_id: _Optional[int] = ..., producer_timestamp: _Optional[float] = ...) -> None: ...

class GetFrameRequest(_message.Message):
    __slots__ = ["form", "max_size", "session"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    MAX_SIZE_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    max_size: int
    session: str
    def __init__(self, session: _Optional[str] = ..., max_size: _Optional[int] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class GetFrameResponse(_message.Message):
    __slots__ = ["camera", "depth", "diagnostics", "frame", "height", "width"]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    DIAGNOSTICS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    camera: Camera
    depth: _arrays_pb2.Floats
    diagnostics: FrameDiagnostics
    frame: FrameStamp
    height: int
    width: int
    def __init__(self, frame: _Optional[_Union[FrameStamp, _Mapping]] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., depth: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., camera: _Optional[_Union[Camera, _Mapping]] = ..., diagnostics: _Optional[_Union[FrameDiagnostics, _Mapping]] = ...) -> None: ...

class Image(_message.Message):
    __slots__ = ["packed", "type", "values"]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    packed: bytes
    type: PixelType
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, type: _Optional[_Union[PixelType, str]] = ..., packed: _Optional[bytes] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class InriaCamera(_message.Message):
    __slots__ = ["fov_x", "fov_y", "world_to_camera"]
    FOV_X_FIELD_NUMBER: _ClassVar[int]
    FOV_Y_FIELD_NUMBER: _ClassVar[int]
    WORLD_TO_CAMERA_FIELD_NUMBER: _ClassVar[int]
    fov_x: float
    fov_y: float
    world_to_camera: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, fov_x: _Optional[float] = ..., fov_y: _Optional[float] = ..., world_to_camera: _Optional[_Iterable[float]] = ...) -> None: ...

class NerfstudioCamera(_message.Message):
    __slots__ = ["camera_to_world", "intrinsics"]
    CAMERA_TO_WORLD_FIELD_NUMBER: _ClassVar[int]
    INTRINSICS_FIELD_NUMBER: _ClassVar[int]
    camera_to_world: _containers.RepeatedScalarFieldContainer[float]
    intrinsics: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, intrinsics: _Optional[_Iterable[float]] = ..., camera_to_world: _Optional[_Iterable[float]] = ...) -> None: ...

class OrthographicCamera(_message.Message):
    __slots__ = ["intrinsics", "world_to_camera"]
    INTRINSICS_FIELD_NUMBER: _ClassVar[int]
    WORLD_TO_CAMERA_FIELD_NUMBER: _ClassVar[int]
    intrinsics: _containers.RepeatedScalarFieldContainer[float]
    world_to_camera: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, intrinsics: _Optional[_Iterable[float]] = ..., world_to_camera: _Optional[_Iterable[float]] = ...) -> None: ...

class PanoramaCamera(_message.Message):
    __slots__ = ["world_to_camera"]
    WORLD_TO_CAMERA_FIELD_NUMBER: _ClassVar[int]
    world_to_camera: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, world_to_camera: _Optional[_Iterable[float]] = ...) -> None: ...

class PinholeCamera(_message.Message):
    __slots__ = ["intrinsics", "world_to_camera"]
    INTRINSICS_FIELD_NUMBER: _ClassVar[int]
    WORLD_TO_CAMERA_FIELD_NUMBER: _ClassVar[int]
    intrinsics: _containers.RepeatedScalarFieldContainer[float]
    world_to_camera: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, intrinsics: _Optional[_Iterable[float]] = ..., world_to_camera: _Optional[_Iterable[float]] = ...) -> None: ...

class PushFrameRequest(_message.Message):
    __slots__ = ["frame", "frames", "session"]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    frame: DepthFrame
    frames: _containers.RepeatedCompositeFieldContainer[DepthFrame]
    session: str
    def __init__(self, session: _Optional[str] = ..., frame: _Optional[_Union[DepthFrame, _Mapping]] = ..., frames: _Optional[_Iterable[_Union[DepthFrame, _Mapping]]] = ...) -> None: ...

class PushFrameResponse(_message.Message):
    __slots__ = ["diagnostics", "frame"]
    DIAGNOSTICS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    diagnostics: FrameDiagnostics
    frame: FrameStamp
    def __init__(self, frame: _Optional[_Union[FrameStamp, _Mapping]] = ..., diagnostics: _Optional[_Union[FrameDiagnostics, _Mapping]] = ...) -> None: ...

class StreamFramesRequest(_message.Message):
    __slots__ = ["frame", "frames", "session"]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    frame: DepthFrame
    frames: _containers.RepeatedCompositeFieldContainer[DepthFrame]
    session: str
    def __init__(self, session: _Optional[str] = ..., frame: _Optional[_Union[DepthFrame, _Mapping]] = ..., frames: _Optional[_Iterable[_Union[DepthFrame, _Mapping]]] = ...) -> None: ...

class StreamFramesResponse(_message.Message):
    __slots__ = ["diagnostics", "frame", "frames_dropped", "frames_settled"]
    DIAGNOSTICS_FIELD_NUMBER: _ClassVar[int]
    FRAMES_DROPPED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_SETTLED_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    diagnostics: FrameDiagnostics
    frame: FrameStamp
    frames_dropped: int
    frames_settled: int
    def __init__(self, frame: _Optional[_Union[FrameStamp, _Mapping]] = ..., diagnostics: _Optional[_Union[FrameDiagnostics, _Mapping]] = ..., frames_settled: _Optional[int] = ..., frames_dropped: _Optional[int] = ...) -> None: ...

class ThreejsCamera(_message.Message):
    __slots__ = ["camera_to_world", "projection"]
    CAMERA_TO_WORLD_FIELD_NUMBER: _ClassVar[int]
    PROJECTION_FIELD_NUMBER: _ClassVar[int]
    camera_to_world: _containers.RepeatedScalarFieldContainer[float]
    projection: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, projection: _Optional[_Iterable[float]] = ..., camera_to_world: _Optional[_Iterable[float]] = ...) -> None: ...

class PixelType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DepthEncoding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class RowOrder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Background(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
