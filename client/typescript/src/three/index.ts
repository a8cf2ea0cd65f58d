/** The Three.js binding: meshes as bodies, a walking character and its camera, and depth from the browser. */
export { Character } from "./character.js";
export type { WalkOptions } from "./character.js";
export { DepthPusher } from "./depth-pusher.js";
export type { DepthCamera, DepthPusherOptions } from "./depth-pusher.js";
export type { ShapeKind } from "./fitting/fitter.js";
export { FollowCamera } from "./follow-camera.js";
export type { FollowOptions } from "./follow-camera.js";
export { Physics } from "./physics.js";
export type { PhysicsOptions } from "./physics.js";
export type { MeshOptions } from "./bodies/edits.js";
export type { BrokenJoint, Contact, PairEvent } from "./bodies/events.js";
export type { BodyInfo } from "./bodies/newcomers.js";
export type { DrawnWorld } from "./drawn-world.js";
