from splatcollide.v1 import bodies_pb2 as _bodies_pb2
from splatcollide.v1 import frames_pb2 as _frames_pb2
from splatcollide.v1 import joints_pb2 as _joints_pb2
from splatcollide.v1 import queries_pb2 as _queries_pb2
from splatcollide.v1 import sessions_pb2 as _sessions_pb2
from splatcollide.v1 import shapes_pb2 as _shapes_pb2
from splatcollide.v1 import surface_pb2 as _surface_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CallError(_message.Message):
    __slots__ = ["code", "message"]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class ExchangeRequest(_message.Message):
    __slots__ = ["edit_bodies", "move_characters", "query", "raycast", "step", "sweep"]
    EDIT_BODIES_FIELD_NUMBER: _ClassVar[int]
    MOVE_CHARACTERS_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RAYCAST_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SWEEP_FIELD_NUMBER: _ClassVar[int]
    edit_bodies: _bodies_pb2.EditBodiesRequest
    move_characters: _bodies_pb2.MoveCharactersRequest
    query: _queries_pb2.QueryRequest
    raycast: _queries_pb2.RaycastRequest
    step: _bodies_pb2.StepRequest
    sweep: _queries_pb2.SweepRequest
    def __init__(self, query: _Optional[_Union[_queries_pb2.QueryRequest, _Mapping]] = ..., raycast: _Optional[_Union[_queries_pb2.RaycastRequest, _Mapping]] = ..., sweep: _Optional[_Union[_queries_pb2.SweepRequest, _Mapping]] = ..., edit_bodies: _Optional[_Union[_bodies_pb2.EditBodiesRequest, _Mapping]] = ..., step: _Optional[_Union[_bodies_pb2.StepRequest, _Mapping]] = ..., move_characters: _Optional[_Union[_bodies_pb2.MoveCharactersRequest, _Mapping]] = ...) -> None: ...

class ExchangeResponse(_message.Message):
    __slots__ = ["edit_bodies", "error", "move_characters", "query", "raycast", "step", "sweep"]
    EDIT_BODIES_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    MOVE_CHARACTERS_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RAYCAST_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SWEEP_FIELD_NUMBER: _ClassVar[int]
    edit_bodies: _bodies_pb2.EditBodiesResponse
    error: CallError
    move_characters: _bodies_pb2.MoveCharactersResponse
    query: _queries_pb2.QueryResponse
    raycast: _queries_pb2.RaycastResponse
    step: _bodies_pb2.StepResponse
    sweep: _queries_pb2.SweepResponse
    def __init__(self, query: _Optional[_Union[_queries_pb2.QueryResponse, _Mapping]] = ..., raycast: _Optional[_Union[_queries_pb2.RaycastResponse, _Mapping]] = ..., sweep: _Optional[_Union[_queries_pb2.SweepResponse, _Mapping]] = ..., edit_bodies: _Optional[_Union[_bodies_pb2.EditBodiesResponse, _Mapping]] = ..., step: _Optional[_Union[_bodies_pb2.StepResponse, _Mapping]] = ..., move_characters: _Optional[_Union[_bodies_pb2.MoveCharactersResponse, _Mapping]] = ..., error: _Optional[_Union[CallError, _Mapping]] = ...) -> None: ...
