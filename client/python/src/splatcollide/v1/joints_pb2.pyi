from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
JOINT_KIND_BALL: JointKind
JOINT_KIND_DISTANCE: JointKind
JOINT_KIND_FIXED: JointKind
JOINT_KIND_HINGE: JointKind
JOINT_KIND_SLIDER: JointKind
JOINT_KIND_UNSPECIFIED: JointKind

class AddJoints(_message.Message):
    __slots__ = ["a", "anchors", "anchors_b", "axes", "b", "kind", "properties"]
    ANCHORS_B_FIELD_NUMBER: _ClassVar[int]
    ANCHORS_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    a: _arrays_pb2.Ids
    anchors: _arrays_pb2.Floats
    anchors_b: _arrays_pb2.Floats
    axes: _arrays_pb2.Floats
    b: _arrays_pb2.Ids
    kind: JointKind
    properties: JointProperties
    def __init__(self, kind: _Optional[_Union[JointKind, str]] = ..., a: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., b: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., anchors: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., anchors_b: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., axes: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., properties: _Optional[_Union[JointProperties, _Mapping]] = ...) -> None: ...

class GetJointsRequest(_message.Message):
    __slots__ = ["form", "ids", "session"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    ids: _arrays_pb2.Ids
    session: str
    def __init__(self, session: _Optional[str] = ..., ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class GetJointsResponse(_message.Message):
    __slots__ = ["joints", "tick", "time"]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    joints: JointStates
    tick: int
    time: float
    def __init__(self, tick: _Optional[int] = ..., time: _Optional[float] = ..., joints: _Optional[_Union[JointStates, _Mapping]] = ...) -> None: ...

class JointProperties(_message.Message):
    __slots__ = ["break_forces", "break_torques", "collide", "limits", "motor_maxes", "motor_speeds", "motor_targets", "spring_dampings", "spring_hertz"]
    BREAK_FORCES_FIELD_NUMBER: _ClassVar[int]
    BREAK_TORQUES_FIELD_NUMBER: _ClassVar[int]
    COLLIDE_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    MOTOR_MAXES_FIELD_NUMBER: _ClassVar[int]
    MOTOR_SPEEDS_FIELD_NUMBER: _ClassVar[int]
    MOTOR_TARGETS_FIELD_NUMBER: _ClassVar[int]
    SPRING_DAMPINGS_FIELD_NUMBER: _ClassVar[int]
    SPRING_HERTZ_FIELD_NUMBER: _ClassVar[int]
    break_forces: _arrays_pb2.Floats
    break_torques: _arrays_pb2.Floats
    collide: _arrays_pb2.Bools
    limits: _arrays_pb2.Floats
    motor_maxes: _arrays_pb2.Floats
    motor_speeds: _arrays_pb2.Floats
    motor_targets: _arrays_pb2.Floats
    spring_dampings: _arrays_pb2.Floats
    spring_hertz: _arrays_pb2.Floats
    def __init__(self, limits: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., motor_speeds: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., motor_targets: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., motor_maxes: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., spring_hertz: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., spring_dampings: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., break_forces: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., break_torques: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., collide: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ...) -> None: ...

class JointStates(_message.Message):
    __slots__ = ["a", "anchors", "anchors_b", "axes", "b", "forces", "ids", "kinds", "positions", "speeds", "torques"]
    ANCHORS_B_FIELD_NUMBER: _ClassVar[int]
    ANCHORS_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    FORCES_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    SPEEDS_FIELD_NUMBER: _ClassVar[int]
    TORQUES_FIELD_NUMBER: _ClassVar[int]
    a: _arrays_pb2.Ids
    anchors: _arrays_pb2.Floats
    anchors_b: _arrays_pb2.Floats
    axes: _arrays_pb2.Floats
    b: _arrays_pb2.Ids
    forces: _arrays_pb2.Floats
    ids: _arrays_pb2.Ids
    kinds: _arrays_pb2.Uints
    positions: _arrays_pb2.Floats
    speeds: _arrays_pb2.Floats
    torques: _arrays_pb2.Floats
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., kinds: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., a: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., b: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., positions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., speeds: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., forces: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., torques: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., anchors: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., anchors_b: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., axes: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class UpdateJoints(_message.Message):
    __slots__ = ["ids", "properties"]
    IDS_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    ids: _arrays_pb2.Ids
    properties: JointProperties
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., properties: _Optional[_Union[JointProperties, _Mapping]] = ...) -> None: ...

class JointKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
