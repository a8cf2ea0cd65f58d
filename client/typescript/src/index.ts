/** The splatcollide client for browsers and Node.js. Start with `connect`. */
export { BodyKind, EventKind } from "./bodies.js";
export type {
  BodyShapes,
  BodyStates,
  CharacterStates,
  Events,
  SimulateOptions,
  SimulateResult,
  StepCount,
  StepResult,
  WorldState,
} from "./bodies.js";
export { Camera } from "./camera.js";
export type { ColumnMajorMatrix, Matrix } from "./camera.js";
export type { CallOptions, ChangeOptions, ConnectOptions } from "./channel.js";
export type {
  CharacterBuild,
  CharacterMove,
  CharacterMoves,
  CharacterOptions,
  MoveOptions,
} from "./characters.js";
export { connect } from "./client.js";
export type { Client, OpenOptions, Transforms } from "./client.js";
export type { Bounds, Column, Flags, Ids, Region, Row, Vec3 } from "./columns.js";
export { ContactSource } from "./contacts.js";
export type { Contacts } from "./contacts.js";
export type { AddBodies, BodyUpdate, Drive, Edit, Force, NewCharacter, Push } from "./edits.js";
export {
  Aborted,
  AlreadyExists,
  Cancelled,
  Code,
  DataLoss,
  DeadlineExceeded,
  FailedPrecondition,
  Internal,
  InvalidArgument,
  NotFound,
  OutOfRange,
  PermissionDenied,
  ResourceExhausted,
  SplatcollideError,
  Unauthenticated,
  Unavailable,
  Unimplemented,
} from "./errors.js";
export type { FrameStream } from "./frame-stream.js";
export type { BatchFrame, Frame, FrameOptions, FrameReport, FrameStamp, Pixels } from "./frames.js";
export { JointKind } from "./joints.js";
export type {
  AddJoints,
  JointKindName,
  JointProperties,
  JointStates,
  NewJoint,
  UpdateJoints,
} from "./joints.js";
export type { BodyProperties, KindName, PropertyColumns, UserData } from "./properties.js";
export { State } from "./queries.js";
export type {
  Hits,
  PairResult,
  QueryOptions,
  QueryResult,
  Rays,
  SearchOptions,
  ShapeQuery,
  SurfacePoints,
  SweepResult,
  Sweeps,
  Targets,
} from "./queries.js";
export type { ForkOptions, Session } from "./session.js";
export type { Bodies, BodiesOptions, NewBodyOptions } from "./session/body-calls.js";
export type { NewJointOptions } from "./session/joint-calls.js";
export type { Clock, ClockOptions } from "./session/step-calls.js";
export type { MemoryInfo, SessionInfo, Settings, SettingsChange } from "./settings.js";
export { Box, Capsule, Compound, Hull, Plane, Sphere, TriangleMesh } from "./shapes.js";
export type { Batch, CompoundPart, Shape } from "./shapes.js";
export type { StepOptions, StepReply } from "./steps.js";
export type { Ground, SurfaceChanges } from "./surface.js";
export type { WatchOptions, WatchUpdate } from "./watch.js";
