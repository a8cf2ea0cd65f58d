from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Box(_message.Message):
    __slots__ = ["half_extents"]
    HALF_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    half_extents: _arrays_pb2.Vector3
    def __init__(self, half_extents: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ...) -> None: ...

class Boxes(_message.Message):
    __slots__ = ["centers", "half_extents", "rotations"]
    CENTERS_FIELD_NUMBER: _ClassVar[int]
    HALF_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    centers: _arrays_pb2.Floats
    half_extents: _arrays_pb2.Floats
    rotations: _arrays_pb2.Floats
    def __init__(self, centers: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., half_extents: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., rotations: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Capsule(_message.Message):
    __slots__ = ["half_length", "radius"]
    HALF_LENGTH_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    half_length: float
    radius: float
    def __init__(self, radius: _Optional[float] = ..., half_length: _Optional[float] = ...) -> None: ...

class Capsules(_message.Message):
    __slots__ = ["a", "b", "radii"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    RADII_FIELD_NUMBER: _ClassVar[int]
    a: _arrays_pb2.Floats
    b: _arrays_pb2.Floats
    radii: _arrays_pb2.Floats
    def __init__(self, a: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., b: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., radii: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Compound(_message.Message):
    __slots__ = ["parts"]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[CompoundPart]
    def __init__(self, parts: _Optional[_Iterable[_Union[CompoundPart, _Mapping]]] = ...) -> None: ...

class CompoundPart(_message.Message):
    __slots__ = ["position", "rotation", "shape"]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    ROTATION_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    position: _arrays_pb2.Vector3
    rotation: _containers.RepeatedScalarFieldContainer[float]
    shape: Shape
    def __init__(self, shape: _Optional[_Union[Shape, _Mapping]] = ..., position: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ..., rotation: _Optional[_Iterable[float]] = ...) -> None: ...

class Hull(_message.Message):
    __slots__ = ["points"]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    points: _arrays_pb2.Floats
    def __init__(self, points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Instances(_message.Message):
    __slots__ = ["positions", "rotations", "shape", "shape_ids"]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_IDS_FIELD_NUMBER: _ClassVar[int]
    positions: _arrays_pb2.Floats
    rotations: _arrays_pb2.Floats
    shape: Shape
    shape_ids: _arrays_pb2.Ids
    def __init__(self, shape: _Optional[_Union[Shape, _Mapping]] = ..., shape_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., positions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., rotations: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class Plane(_message.Message):
    __slots__ = ["normal"]
    NORMAL_FIELD_NUMBER: _ClassVar[int]
    normal: _arrays_pb2.Vector3
    def __init__(self, normal: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ...) -> None: ...

class Points(_message.Message):
    __slots__ = ["positions"]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    positions: _arrays_pb2.Floats
    def __init__(self, positions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class RegisterShapesRequest(_message.Message):
    __slots__ = ["request_id", "session", "shapes"]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    session: str
    shapes: _containers.RepeatedCompositeFieldContainer[Shape]
    def __init__(self, session: _Optional[str] = ..., shapes: _Optional[_Iterable[_Union[Shape, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RegisterShapesResponse(_message.Message):
    __slots__ = ["shape_ids", "skipped_triangles"]
    SHAPE_IDS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    shape_ids: _containers.RepeatedScalarFieldContainer[int]
    skipped_triangles: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, shape_ids: _Optional[_Iterable[int]] = ..., skipped_triangles: _Optional[_Iterable[int]] = ...) -> None: ...

class ReleaseShapesRequest(_message.Message):
    __slots__ = ["request_id", "session", "shape_ids"]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SHAPE_IDS_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    session: str
    shape_ids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, session: _Optional[str] = ..., shape_ids: _Optional[_Iterable[int]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ReleaseShapesResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Shape(_message.Message):
    __slots__ = ["box", "capsule", "compound", "hull", "plane", "sphere", "triangle_mesh"]
    BOX_FIELD_NUMBER: _ClassVar[int]
    CAPSULE_FIELD_NUMBER: _ClassVar[int]
    COMPOUND_FIELD_NUMBER: _ClassVar[int]
    HULL_FIELD_NUMBER: _ClassVar[int]
    PLANE_FIELD_NUMBER: _ClassVar[int]
    SPHERE_FIELD_NUMBER: _ClassVar[int]
    TRIANGLE_MESH_FIELD_NUMBER: _ClassVar[int]
    box: Box
    capsule: Capsule
    compound: Compound
    hull: Hull
    plane: Plane
    sphere: Sphere
    triangle_mesh: TriangleMesh
    def __init__(self, sphere: _Optional[_Union[Sphere, _Mapping]] = ..., box: _Optional[_Union[Box, _Mapping]] = ..., capsule: _Optional[_Union[Capsule, _Mapping]] = ..., hull: _Optional[_Union[Hull, _Mapping]] = ..., compound: _Optional[_Union[Compound, _Mapping]] = ..., plane: _Optional[_Union[Plane, _Mapping]] = ..., triangle_mesh: _Optional[_Union[TriangleMesh, _Mapping]] = ...) -> None: ...

class ShapeBatch(_message.Message):
    __slots__ = ["boxes", "capsules", "instances", "points", "spheres"]
    BOXES_FIELD_NUMBER: _ClassVar[int]
    CAPSULES_FIELD_NUMBER: _ClassVar[int]
    INSTANCES_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    SPHERES_FIELD_NUMBER: _ClassVar[int]
    boxes: Boxes
    capsules: Capsules
    instances: Instances
    points: Points
    spheres: Spheres
    def __init__(self, points: _Optional[_Union[Points, _Mapping]] = ..., spheres: _Optional[_Union[Spheres, _Mapping]] = ..., boxes: _Optional[_Union[Boxes, _Mapping]] = ..., capsules: _Optional[_Union[Capsules, _Mapping]] = ..., instances: _Optional[_Union[Instances, _Mapping]] = ...) -> None: ...

class Sphere(_message.Message):
    __slots__ = ["radius"]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    radius: float
    def __init__(self, radius: _Optional[float] = ...) -> None: ...

class Spheres(_message.Message):
    __slots__ = ["centers", "radii"]
    CENTERS_FIELD_NUMBER: _ClassVar[int]
    RADII_FIELD_NUMBER: _ClassVar[int]
    centers: _arrays_pb2.Floats
    radii: _arrays_pb2.Floats
    def __init__(self, centers: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., radii: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class TriangleMesh(_message.Message):
    __slots__ = ["triangles", "vertices"]
    TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    VERTICES_FIELD_NUMBER: _ClassVar[int]
    triangles: _arrays_pb2.Uints
    vertices: _arrays_pb2.Floats
    def __init__(self, vertices: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., triangles: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ...) -> None: ...
