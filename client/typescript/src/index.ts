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
  WatchUpdate,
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
export type {
  AddBodies,
  BodyProperties,
  BodyUpdate,
  Drive,
  Edit,
  NewCharacter,
  Push,
} from "./edits.js";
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
export { State } from "./queries.js";
export type {
  Hits,
  PairResult,
  QueryOptions,
  QueryResult,
  SurfacePoints,
  SweepResult,
  Targets,
} from "./queries.js";
export type { Clock, ClockOptions, NewBodyOptions, Session, WatchOptions } from "./session.js";
export type { MemoryInfo, SessionInfo, Settings, SettingsChange } from "./settings.js";
export { Box, Capsule, Compound, Hull, Plane, Sphere } from "./shapes.js";
export type { Batch, CompoundPart, Shape } from "./shapes.js";
export type { Ground, SurfaceChanges, TriangleMesh } from "./surface.js";
