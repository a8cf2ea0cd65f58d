from splatcollide.v1 import arrays_pb2 as _arrays_pb2
from splatcollide.v1 import frames_pb2 as _frames_pb2
from splatcollide.v1 import joints_pb2 as _joints_pb2
from splatcollide.v1 import queries_pb2 as _queries_pb2
from splatcollide.v1 import shapes_pb2 as _shapes_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

BODY_KIND_DYNAMIC: BodyKind
BODY_KIND_KINEMATIC: BodyKind
BODY_KIND_STATIC: BodyKind
BODY_KIND_UNSPECIFIED: BodyKind
CLOCK_ACTION_PAUSE: ClockAction
CLOCK_ACTION_RUN: ClockAction
CLOCK_ACTION_STEP: ClockAction
CLOCK_ACTION_UNSPECIFIED: ClockAction
COMBINE_RULE_AVERAGE: CombineRule
COMBINE_RULE_MAXIMUM: CombineRule
COMBINE_RULE_MINIMUM: CombineRule
COMBINE_RULE_PRODUCT: CombineRule
COMBINE_RULE_UNSPECIFIED: CombineRule
CONTACT_RESPONSE_BOUNCE: ContactResponse
CONTACT_RESPONSE_SLIDE: ContactResponse
CONTACT_RESPONSE_STOP: ContactResponse
CONTACT_RESPONSE_UNSPECIFIED: ContactResponse
CONTACT_SOURCE_ASSUMED: ContactSource
CONTACT_SOURCE_BODY: ContactSource
CONTACT_SOURCE_BOUNDS: ContactSource
CONTACT_SOURCE_FRAME: ContactSource
CONTACT_SOURCE_MEMORY: ContactSource
CONTACT_SOURCE_UNSPECIFIED: ContactSource
DESCRIPTOR: _descriptor.FileDescriptor
EVENT_KIND_ASSUMED_GROUND: EventKind
EVENT_KIND_BEGIN: EventKind
EVENT_KIND_END: EventKind
EVENT_KIND_JOINT_BROKE: EventKind
EVENT_KIND_LOST: EventKind
EVENT_KIND_UNSPECIFIED: EventKind

class AddBodies(_message.Message):
    __slots__ = ["properties", "shapes"]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    properties: BodyProperties
    shapes: _shapes_pb2.ShapeBatch
    def __init__(self, shapes: _Optional[_Union[_shapes_pb2.ShapeBatch, _Mapping]] = ..., properties: _Optional[_Union[BodyProperties, _Mapping]] = ...) -> None: ...

class AddCharacters(_message.Message):
    __slots__ = ["feet", "heights", "max_slopes_deg", "max_steps", "properties", "radii", "stop_at_unknown", "timeouts"]
    FEET_FIELD_NUMBER: _ClassVar[int]
    HEIGHTS_FIELD_NUMBER: _ClassVar[int]
    MAX_SLOPES_DEG_FIELD_NUMBER: _ClassVar[int]
    MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    RADII_FIELD_NUMBER: _ClassVar[int]
    STOP_AT_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    TIMEOUTS_FIELD_NUMBER: _ClassVar[int]
    feet: _arrays_pb2.Floats
    heights: _arrays_pb2.Floats
    max_slopes_deg: _arrays_pb2.Floats
    max_steps: _arrays_pb2.Floats
    properties: BodyProperties
    radii: _arrays_pb2.Floats
    stop_at_unknown: _arrays_pb2.Bools
    timeouts: _arrays_pb2.Floats
    def __init__(self, feet: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., radii: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., heights: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., max_steps: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., max_slopes_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., stop_at_unknown: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., properties: _Optional[_Union[BodyProperties, _Mapping]] = ..., timeouts: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class BodyDescriptions(_message.Message):
    __slots__ = ["editable", "friction_rules", "ids", "kinds", "properties", "responses", "restitution_rules"]
    EDITABLE_FIELD_NUMBER: _ClassVar[int]
    FRICTION_RULES_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    RESPONSES_FIELD_NUMBER: _ClassVar[int]
    RESTITUTION_RULES_FIELD_NUMBER: _ClassVar[int]
    editable: _arrays_pb2.Bools
    friction_rules: _arrays_pb2.Uints
    ids: _arrays_pb2.Ids
    kinds: _arrays_pb2.Uints
    properties: BodyProperties
    responses: _arrays_pb2.Uints
    restitution_rules: _arrays_pb2.Uints
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., properties: _Optional[_Union[BodyProperties, _Mapping]] = ..., kinds: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., responses: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., restitution_rules: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., friction_rules: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., editable: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ...) -> None: ...

class BodyEdit(_message.Message):
    __slots__ = ["add", "add_characters", "add_joints", "drive", "force", "impulse", "remove", "remove_joints", "update", "update_joints"]
    ADD_CHARACTERS_FIELD_NUMBER: _ClassVar[int]
    ADD_FIELD_NUMBER: _ClassVar[int]
    ADD_JOINTS_FIELD_NUMBER: _ClassVar[int]
    DRIVE_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    IMPULSE_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    REMOVE_JOINTS_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_JOINTS_FIELD_NUMBER: _ClassVar[int]
    add: AddBodies
    add_characters: AddCharacters
    add_joints: _joints_pb2.AddJoints
    drive: DriveCharacters
    force: PushBodies
    impulse: PushBodies
    remove: _arrays_pb2.Ids
    remove_joints: _arrays_pb2.Ids
    update: UpdateBodies
    update_joints: _joints_pb2.UpdateJoints
    def __init__(self, add: _Optional[_Union[AddBodies, _Mapping]] = ..., update: _Optional[_Union[UpdateBodies, _Mapping]] = ..., impulse: _Optional[_Union[PushBodies, _Mapping]] = ..., force: _Optional[_Union[PushBodies, _Mapping]] = ..., remove: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., add_characters: _Optional[_Union[AddCharacters, _Mapping]] = ..., drive: _Optional[_Union[DriveCharacters, _Mapping]] = ..., add_joints: _Optional[_Union[_joints_pb2.AddJoints, _Mapping]] = ..., update_joints: _Optional[_Union[_joints_pb2.UpdateJoints, _Mapping]] = ..., remove_joints: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ...) -> None: ...

class BodyProperties(_message.Message):
    __slots__ = ["angular_dampings", "angular_velocities", "can_sleep", "centers_of_mass", "continuous", "densities", "friction_rule", "frictions", "gravity_scales", "kind", "layers", "linear_dampings", "locked_axes", "masks", "masses", "names", "response", "restitution_rule", "restitutions", "rolling_resistances", "sensors", "user_data", "velocities", "worlds"]
    ANGULAR_DAMPINGS_FIELD_NUMBER: _ClassVar[int]
    ANGULAR_VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    CAN_SLEEP_FIELD_NUMBER: _ClassVar[int]
    CENTERS_OF_MASS_FIELD_NUMBER: _ClassVar[int]
    CONTINUOUS_FIELD_NUMBER: _ClassVar[int]
    DENSITIES_FIELD_NUMBER: _ClassVar[int]
    FRICTIONS_FIELD_NUMBER: _ClassVar[int]
    FRICTION_RULE_FIELD_NUMBER: _ClassVar[int]
    GRAVITY_SCALES_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LAYERS_FIELD_NUMBER: _ClassVar[int]
    LINEAR_DAMPINGS_FIELD_NUMBER: _ClassVar[int]
    LOCKED_AXES_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    MASSES_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    RESTITUTIONS_FIELD_NUMBER: _ClassVar[int]
    RESTITUTION_RULE_FIELD_NUMBER: _ClassVar[int]
    ROLLING_RESISTANCES_FIELD_NUMBER: _ClassVar[int]
    SENSORS_FIELD_NUMBER: _ClassVar[int]
    USER_DATA_FIELD_NUMBER: _ClassVar[int]
    VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    WORLDS_FIELD_NUMBER: _ClassVar[int]
    angular_dampings: _arrays_pb2.Floats
    angular_velocities: _arrays_pb2.Floats
    can_sleep: _arrays_pb2.Bools
    centers_of_mass: _arrays_pb2.Floats
    continuous: _arrays_pb2.Bools
    densities: _arrays_pb2.Floats
    friction_rule: CombineRule
    frictions: _arrays_pb2.Floats
    gravity_scales: _arrays_pb2.Floats
    kind: BodyKind
    layers: _arrays_pb2.Uints
    linear_dampings: _arrays_pb2.Floats
    locked_axes: _arrays_pb2.Uints
    masks: _arrays_pb2.Uints
    masses: _arrays_pb2.Floats
    names: _containers.RepeatedScalarFieldContainer[str]
    response: ContactResponse
    restitution_rule: CombineRule
    restitutions: _arrays_pb2.Floats
    rolling_resistances: _arrays_pb2.Floats
    sensors: _arrays_pb2.Bools
    user_data: _containers.RepeatedScalarFieldContainer[bytes]
    velocities: _arrays_pb2.Floats
    worlds: _arrays_pb2.Ints
    def __init__(self, kind: _Optional[_Union[BodyKind, str]] = ..., response: _Optional[_Union[ContactResponse, str]] = ..., velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., angular_velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., restitutions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., frictions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., rolling_resistances: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., densities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., masses: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., linear_dampings: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., angular_dampings: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., gravity_scales: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., locked_axes: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., layers: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., masks: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., sensors: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., continuous: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., can_sleep: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., restitution_rule: _Optional[_Union[CombineRule, str]] = ..., friction_rule: _Optional[_Union[CombineRule, str]] = ..., centers_of_mass: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., worlds: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ..., names: _Optional[_Iterable[str]] = ..., user_data: _Optional[_Iterable[bytes]] = ...) -> None: ...

class BodyShapes(_message.Message):
    __slots__ = ["ids", "kinds", "shape_indices", "shapes"]
    IDS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    SHAPE_INDICES_FIELD_NUMBER: _ClassVar[int]
    ids: _arrays_pb2.Ids
    kinds: _arrays_pb2.Uints
    shape_indices: _arrays_pb2.Uints
    shapes: _containers.RepeatedCompositeFieldContainer[_shapes_pb2.Shape]
    def __init__(self, shapes: _Optional[_Iterable[_Union[_shapes_pb2.Shape, _Mapping]]] = ..., shape_indices: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., kinds: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ...) -> None: ...

class BodyStates(_message.Message):
    __slots__ = ["angular_velocities", "asleep", "characters", "ids", "on_assumed_ground", "positions", "rotations", "velocities"]
    ANGULAR_VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    ASLEEP_FIELD_NUMBER: _ClassVar[int]
    CHARACTERS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    ON_ASSUMED_GROUND_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    angular_velocities: _arrays_pb2.Floats
    asleep: _arrays_pb2.Bools
    characters: CharacterStates
    ids: _arrays_pb2.Ids
    on_assumed_ground: _arrays_pb2.Bools
    positions: _arrays_pb2.Floats
    rotations: _arrays_pb2.Floats
    velocities: _arrays_pb2.Floats
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., positions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., rotations: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., angular_velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., asleep: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., characters: _Optional[_Union[CharacterStates, _Mapping]] = ..., on_assumed_ground: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ...) -> None: ...

class CharacterStates(_message.Message):
    __slots__ = ["driven_seconds", "ground_body_ids", "ground_normals", "ground_velocities", "grounded", "ids", "sequences", "stuck", "unknown_ahead"]
    DRIVEN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    GROUNDED_FIELD_NUMBER: _ClassVar[int]
    GROUND_BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    GROUND_NORMALS_FIELD_NUMBER: _ClassVar[int]
    GROUND_VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCES_FIELD_NUMBER: _ClassVar[int]
    STUCK_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_AHEAD_FIELD_NUMBER: _ClassVar[int]
    driven_seconds: _arrays_pb2.Floats
    ground_body_ids: _arrays_pb2.Ids
    ground_normals: _arrays_pb2.Floats
    ground_velocities: _arrays_pb2.Floats
    grounded: _arrays_pb2.Bools
    ids: _arrays_pb2.Ids
    sequences: _arrays_pb2.Uints
    stuck: _arrays_pb2.Bools
    unknown_ahead: _arrays_pb2.Bools
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., grounded: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., ground_normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., ground_body_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., ground_velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., unknown_ahead: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., stuck: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., sequences: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ..., driven_seconds: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ...) -> None: ...

class ContactSources(_message.Message):
    __slots__ = ["packed", "values"]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    packed: bytes
    values: _containers.RepeatedScalarFieldContainer[ContactSource]
    def __init__(self, packed: _Optional[bytes] = ..., values: _Optional[_Iterable[_Union[ContactSource, str]]] = ...) -> None: ...

class Contacts(_message.Message):
    __slots__ = ["body_ids", "depths", "impulses", "normals", "other_ids", "points", "sources"]
    BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    DEPTHS_FIELD_NUMBER: _ClassVar[int]
    IMPULSES_FIELD_NUMBER: _ClassVar[int]
    NORMALS_FIELD_NUMBER: _ClassVar[int]
    OTHER_IDS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    body_ids: _arrays_pb2.Ids
    depths: _arrays_pb2.Floats
    impulses: _arrays_pb2.Floats
    normals: _arrays_pb2.Floats
    other_ids: _arrays_pb2.Ids
    points: _arrays_pb2.Floats
    sources: ContactSources
    def __init__(self, points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., body_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., other_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., depths: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., impulses: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., sources: _Optional[_Union[ContactSources, _Mapping]] = ...) -> None: ...

class ControlClockRequest(_message.Message):
    __slots__ = ["action", "dt", "request_id", "session"]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    DT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    action: ClockAction
    dt: float
    request_id: str
    session: str
    def __init__(self, session: _Optional[str] = ..., action: _Optional[_Union[ClockAction, str]] = ..., dt: _Optional[float] = ..., request_id: _Optional[str] = ...) -> None: ...

class ControlClockResponse(_message.Message):
    __slots__ = ["dt", "running", "tick"]
    DT_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    dt: float
    running: bool
    tick: int
    def __init__(self, running: bool = ..., dt: _Optional[float] = ..., tick: _Optional[int] = ...) -> None: ...

class DriveCharacters(_message.Message):
    __slots__ = ["ids", "jumps", "sequences", "velocities"]
    IDS_FIELD_NUMBER: _ClassVar[int]
    JUMPS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCES_FIELD_NUMBER: _ClassVar[int]
    VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    ids: _arrays_pb2.Ids
    jumps: _arrays_pb2.Floats
    sequences: _arrays_pb2.Uints
    velocities: _arrays_pb2.Floats
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., jumps: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., sequences: _Optional[_Union[_arrays_pb2.Uints, _Mapping]] = ...) -> None: ...

class EditBodiesRequest(_message.Message):
    __slots__ = ["edits", "form", "request_id", "session"]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    edits: _containers.RepeatedCompositeFieldContainer[BodyEdit]
    form: _arrays_pb2.ArrayForm
    request_id: str
    session: str
    def __init__(self, session: _Optional[str] = ..., edits: _Optional[_Iterable[_Union[BodyEdit, _Mapping]]] = ..., request_id: _Optional[str] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class EditBodiesResponse(_message.Message):
    __slots__ = ["added_ids", "skipped_triangles"]
    ADDED_IDS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    added_ids: _arrays_pb2.Ids
    skipped_triangles: int
    def __init__(self, added_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., skipped_triangles: _Optional[int] = ...) -> None: ...

class EventKinds(_message.Message):
    __slots__ = ["packed", "values"]
    PACKED_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    packed: bytes
    values: _containers.RepeatedScalarFieldContainer[EventKind]
    def __init__(self, packed: _Optional[bytes] = ..., values: _Optional[_Iterable[_Union[EventKind, str]]] = ...) -> None: ...

class Events(_message.Message):
    __slots__ = ["body_ids", "dropped", "impulses", "joint_ids", "kinds", "normals", "other_ids", "points", "ticks"]
    BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    IMPULSES_FIELD_NUMBER: _ClassVar[int]
    JOINT_IDS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    NORMALS_FIELD_NUMBER: _ClassVar[int]
    OTHER_IDS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    TICKS_FIELD_NUMBER: _ClassVar[int]
    body_ids: _arrays_pb2.Ids
    dropped: int
    impulses: _arrays_pb2.Floats
    joint_ids: _arrays_pb2.Ids
    kinds: EventKinds
    normals: _arrays_pb2.Floats
    other_ids: _arrays_pb2.Ids
    points: _arrays_pb2.Floats
    ticks: _arrays_pb2.Ids
    def __init__(self, kinds: _Optional[_Union[EventKinds, _Mapping]] = ..., ticks: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., body_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., other_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., impulses: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., dropped: _Optional[int] = ..., joint_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ...) -> None: ...

class GetBodiesRequest(_message.Message):
    __slots__ = ["form", "ids", "include_properties", "include_shapes", "session"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_SHAPES_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    ids: _arrays_pb2.Ids
    include_properties: bool
    include_shapes: bool
    session: str
    def __init__(self, session: _Optional[str] = ..., include_shapes: bool = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., include_properties: bool = ..., ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ...) -> None: ...

class GetBodiesResponse(_message.Message):
    __slots__ = ["bodies", "descriptions", "shapes", "tick", "time"]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTIONS_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    bodies: BodyStates
    descriptions: BodyDescriptions
    shapes: BodyShapes
    tick: int
    time: float
    def __init__(self, tick: _Optional[int] = ..., time: _Optional[float] = ..., bodies: _Optional[_Union[BodyStates, _Mapping]] = ..., shapes: _Optional[_Union[BodyShapes, _Mapping]] = ..., descriptions: _Optional[_Union[BodyDescriptions, _Mapping]] = ...) -> None: ...

class GetContactsRequest(_message.Message):
    __slots__ = ["form", "ids", "session"]
    FORM_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    form: _arrays_pb2.ArrayForm
    ids: _arrays_pb2.Ids
    session: str
    def __init__(self, session: _Optional[str] = ..., ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ...) -> None: ...

class GetContactsResponse(_message.Message):
    __slots__ = ["contacts", "tick", "time"]
    CONTACTS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    contacts: Contacts
    tick: int
    time: float
    def __init__(self, tick: _Optional[int] = ..., time: _Optional[float] = ..., contacts: _Optional[_Union[Contacts, _Mapping]] = ...) -> None: ...

class MoveCharactersRequest(_message.Message):
    __slots__ = ["displacements", "dt", "feet", "form", "heights", "masses", "max_slopes_deg", "max_steps", "radii", "request_id", "session", "stop_at_unknown", "targets", "worlds"]
    DISPLACEMENTS_FIELD_NUMBER: _ClassVar[int]
    DT_FIELD_NUMBER: _ClassVar[int]
    FEET_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    HEIGHTS_FIELD_NUMBER: _ClassVar[int]
    MASSES_FIELD_NUMBER: _ClassVar[int]
    MAX_SLOPES_DEG_FIELD_NUMBER: _ClassVar[int]
    MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
    RADII_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    STOP_AT_UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    WORLDS_FIELD_NUMBER: _ClassVar[int]
    displacements: _arrays_pb2.Floats
    dt: float
    feet: _arrays_pb2.Floats
    form: _arrays_pb2.ArrayForm
    heights: _arrays_pb2.Floats
    masses: _arrays_pb2.Floats
    max_slopes_deg: _arrays_pb2.Floats
    max_steps: _arrays_pb2.Floats
    radii: _arrays_pb2.Floats
    request_id: str
    session: str
    stop_at_unknown: _arrays_pb2.Bools
    targets: _queries_pb2.Targets
    worlds: _arrays_pb2.Ints
    def __init__(self, session: _Optional[str] = ..., feet: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., displacements: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., radii: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., heights: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., max_steps: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., max_slopes_deg: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., masses: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., dt: _Optional[float] = ..., targets: _Optional[_Union[_queries_pb2.Targets, _Mapping]] = ..., request_id: _Optional[str] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., stop_at_unknown: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., worlds: _Optional[_Union[_arrays_pb2.Ints, _Mapping]] = ...) -> None: ...

class MoveCharactersResponse(_message.Message):
    __slots__ = ["frame", "ground_body_ids", "ground_normals", "ground_velocities", "grounded", "positions", "stuck", "time", "unknown_ahead"]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    GROUNDED_FIELD_NUMBER: _ClassVar[int]
    GROUND_BODY_IDS_FIELD_NUMBER: _ClassVar[int]
    GROUND_NORMALS_FIELD_NUMBER: _ClassVar[int]
    GROUND_VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    STUCK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_AHEAD_FIELD_NUMBER: _ClassVar[int]
    frame: _frames_pb2.FrameStamp
    ground_body_ids: _arrays_pb2.Ids
    ground_normals: _arrays_pb2.Floats
    ground_velocities: _arrays_pb2.Floats
    grounded: _arrays_pb2.Bools
    positions: _arrays_pb2.Floats
    stuck: _arrays_pb2.Bools
    time: float
    unknown_ahead: _arrays_pb2.Bools
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., positions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., grounded: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., ground_normals: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., ground_body_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., unknown_ahead: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., stuck: _Optional[_Union[_arrays_pb2.Bools, _Mapping]] = ..., ground_velocities: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., time: _Optional[float] = ...) -> None: ...

class PushBodies(_message.Message):
    __slots__ = ["angular", "ids", "lasting", "linear", "points"]
    ANGULAR_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    LASTING_FIELD_NUMBER: _ClassVar[int]
    LINEAR_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    angular: _arrays_pb2.Floats
    ids: _arrays_pb2.Ids
    lasting: bool
    linear: _arrays_pb2.Floats
    points: _arrays_pb2.Floats
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., linear: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., angular: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., points: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., lasting: bool = ...) -> None: ...

class SimulateRequest(_message.Message):
    __slots__ = ["all_event_kinds", "bodies", "dt", "form", "gravity", "session", "steps", "world_bounds"]
    ALL_EVENT_KINDS_FIELD_NUMBER: _ClassVar[int]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    DT_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    GRAVITY_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    WORLD_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    all_event_kinds: bool
    bodies: _containers.RepeatedCompositeFieldContainer[AddBodies]
    dt: float
    form: _arrays_pb2.ArrayForm
    gravity: _arrays_pb2.Vector3
    session: str
    steps: int
    world_bounds: _arrays_pb2.Bounds
    def __init__(self, session: _Optional[str] = ..., bodies: _Optional[_Iterable[_Union[AddBodies, _Mapping]]] = ..., dt: _Optional[float] = ..., steps: _Optional[int] = ..., gravity: _Optional[_Union[_arrays_pb2.Vector3, _Mapping]] = ..., world_bounds: _Optional[_Union[_arrays_pb2.Bounds, _Mapping]] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., all_event_kinds: bool = ...) -> None: ...

class SimulateResponse(_message.Message):
    __slots__ = ["bodies", "events", "frame", "skipped_triangles"]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    bodies: BodyStates
    events: Events
    frame: _frames_pb2.FrameStamp
    skipped_triangles: int
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., bodies: _Optional[_Union[BodyStates, _Mapping]] = ..., events: _Optional[_Union[Events, _Mapping]] = ..., skipped_triangles: _Optional[int] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ["all_event_kinds", "dt", "edits", "form", "include_joints", "queries", "raycasts", "request_id", "session", "steps", "sweeps"]
    ALL_EVENT_KINDS_FIELD_NUMBER: _ClassVar[int]
    DT_FIELD_NUMBER: _ClassVar[int]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_JOINTS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    RAYCASTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SWEEPS_FIELD_NUMBER: _ClassVar[int]
    all_event_kinds: bool
    dt: float
    edits: _containers.RepeatedCompositeFieldContainer[BodyEdit]
    form: _arrays_pb2.ArrayForm
    include_joints: bool
    queries: _containers.RepeatedCompositeFieldContainer[_queries_pb2.QueryRequest]
    raycasts: _containers.RepeatedCompositeFieldContainer[_queries_pb2.RaycastRequest]
    request_id: str
    session: str
    steps: int
    sweeps: _containers.RepeatedCompositeFieldContainer[_queries_pb2.SweepRequest]
    def __init__(self, session: _Optional[str] = ..., dt: _Optional[float] = ..., steps: _Optional[int] = ..., request_id: _Optional[str] = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., edits: _Optional[_Iterable[_Union[BodyEdit, _Mapping]]] = ..., queries: _Optional[_Iterable[_Union[_queries_pb2.QueryRequest, _Mapping]]] = ..., raycasts: _Optional[_Iterable[_Union[_queries_pb2.RaycastRequest, _Mapping]]] = ..., sweeps: _Optional[_Iterable[_Union[_queries_pb2.SweepRequest, _Mapping]]] = ..., include_joints: bool = ..., all_event_kinds: bool = ...) -> None: ...

class StepResponse(_message.Message):
    __slots__ = ["added_ids", "bodies", "descriptions_revision", "events", "frame", "joints", "queries", "raycasts", "skipped_triangles", "sweeps", "tick", "time"]
    ADDED_IDS_FIELD_NUMBER: _ClassVar[int]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTIONS_REVISION_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    RAYCASTS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_TRIANGLES_FIELD_NUMBER: _ClassVar[int]
    SWEEPS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    added_ids: _arrays_pb2.Ids
    bodies: BodyStates
    descriptions_revision: int
    events: Events
    frame: _frames_pb2.FrameStamp
    joints: _joints_pb2.JointStates
    queries: _containers.RepeatedCompositeFieldContainer[_queries_pb2.QueryResponse]
    raycasts: _containers.RepeatedCompositeFieldContainer[_queries_pb2.RaycastResponse]
    skipped_triangles: int
    sweeps: _containers.RepeatedCompositeFieldContainer[_queries_pb2.SweepResponse]
    tick: int
    time: float
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., tick: _Optional[int] = ..., time: _Optional[float] = ..., bodies: _Optional[_Union[BodyStates, _Mapping]] = ..., events: _Optional[_Union[Events, _Mapping]] = ..., added_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., queries: _Optional[_Iterable[_Union[_queries_pb2.QueryResponse, _Mapping]]] = ..., raycasts: _Optional[_Iterable[_Union[_queries_pb2.RaycastResponse, _Mapping]]] = ..., sweeps: _Optional[_Iterable[_Union[_queries_pb2.SweepResponse, _Mapping]]] = ..., joints: _Optional[_Union[_joints_pb2.JointStates, _Mapping]] = ..., skipped_triangles: _Optional[int] = ..., descriptions_revision: _Optional[int] = ...) -> None: ...

class UpdateBodies(_message.Message):
    __slots__ = ["ids", "positions", "properties", "rotations", "shape"]
    IDS_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    ids: _arrays_pb2.Ids
    positions: _arrays_pb2.Floats
    properties: BodyProperties
    rotations: _arrays_pb2.Floats
    shape: _shapes_pb2.Shape
    def __init__(self, ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., positions: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., rotations: _Optional[_Union[_arrays_pb2.Floats, _Mapping]] = ..., properties: _Optional[_Union[BodyProperties, _Mapping]] = ..., shape: _Optional[_Union[_shapes_pb2.Shape, _Mapping]] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ["all_event_kinds", "changes_only", "contact_ids", "form", "include_contacts", "include_joints", "include_properties", "include_shapes", "max_rate_hz", "session"]
    ALL_EVENT_KINDS_FIELD_NUMBER: _ClassVar[int]
    CHANGES_ONLY_FIELD_NUMBER: _ClassVar[int]
    CONTACT_IDS_FIELD_NUMBER: _ClassVar[int]
    FORM_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_CONTACTS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_JOINTS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_SHAPES_FIELD_NUMBER: _ClassVar[int]
    MAX_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    all_event_kinds: bool
    changes_only: bool
    contact_ids: _arrays_pb2.Ids
    form: _arrays_pb2.ArrayForm
    include_contacts: bool
    include_joints: bool
    include_properties: bool
    include_shapes: bool
    max_rate_hz: float
    session: str
    def __init__(self, session: _Optional[str] = ..., max_rate_hz: _Optional[float] = ..., include_shapes: bool = ..., include_contacts: bool = ..., form: _Optional[_Union[_arrays_pb2.ArrayForm, str]] = ..., include_properties: bool = ..., include_joints: bool = ..., changes_only: bool = ..., contact_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., all_event_kinds: bool = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ["bodies", "clock_running", "contacts", "descriptions", "events", "frame", "joints", "partial", "removed_ids", "removed_joint_ids", "shapes", "step_seconds", "tick", "time", "unchanged_until"]
    BODIES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_RUNNING_FIELD_NUMBER: _ClassVar[int]
    CONTACTS_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTIONS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    REMOVED_IDS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_JOINT_IDS_FIELD_NUMBER: _ClassVar[int]
    SHAPES_FIELD_NUMBER: _ClassVar[int]
    STEP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_UNTIL_FIELD_NUMBER: _ClassVar[int]
    bodies: BodyStates
    clock_running: bool
    contacts: Contacts
    descriptions: BodyDescriptions
    events: Events
    frame: _frames_pb2.FrameStamp
    joints: _joints_pb2.JointStates
    partial: bool
    removed_ids: _arrays_pb2.Ids
    removed_joint_ids: _arrays_pb2.Ids
    shapes: BodyShapes
    step_seconds: float
    tick: int
    time: float
    unchanged_until: float
    def __init__(self, frame: _Optional[_Union[_frames_pb2.FrameStamp, _Mapping]] = ..., tick: _Optional[int] = ..., time: _Optional[float] = ..., bodies: _Optional[_Union[BodyStates, _Mapping]] = ..., events: _Optional[_Union[Events, _Mapping]] = ..., shapes: _Optional[_Union[BodyShapes, _Mapping]] = ..., contacts: _Optional[_Union[Contacts, _Mapping]] = ..., clock_running: bool = ..., step_seconds: _Optional[float] = ..., descriptions: _Optional[_Union[BodyDescriptions, _Mapping]] = ..., joints: _Optional[_Union[_joints_pb2.JointStates, _Mapping]] = ..., partial: bool = ..., removed_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., removed_joint_ids: _Optional[_Union[_arrays_pb2.Ids, _Mapping]] = ..., unchanged_until: _Optional[float] = ...) -> None: ...

class BodyKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ContactResponse(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class CombineRule(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class EventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ClockAction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ContactSource(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
