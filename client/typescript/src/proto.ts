/** The generated messages and service, for use with any Connect or gRPC transport. */
export * from "./gen/splatcollide/v1/arrays_pb.js";
export * from "./gen/splatcollide/v1/bodies_pb.js";
export * from "./gen/splatcollide/v1/frames_pb.js";
export * from "./gen/splatcollide/v1/joints_pb.js";
export * from "./gen/splatcollide/v1/queries_pb.js";
export * from "./gen/splatcollide/v1/service_pb.js";
export * from "./gen/splatcollide/v1/sessions_pb.js";
export * from "./gen/splatcollide/v1/shapes_pb.js";
export * from "./gen/splatcollide/v1/surface_pb.js";
