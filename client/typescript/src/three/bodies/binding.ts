import { type Object3D, Quaternion, Vector3 } from "three";

import type { KindName } from "../../properties.js";
import type { Shape } from "../../shapes.js";
import type { ShapeKind } from "../fitting/fitter.js";
import type { ParentFrame, Placed, Pose } from "../placement.js";
import { KinematicFollower } from "./kinematic.js";

/** Poses this near, relative to their size, are one pose rounded to the server's 32 bits. */
const ROUNDING = 1e-6;

/** How a body's shape came from its object. */
export interface Recipe {
  shape: ShapeKind | Shape;
  includeChildren: boolean;
}

function isSame(a: Pose, b: Pose): boolean {
  const [p, q] = [a.rotation, b.rotation];
  const sign = Math.sign(p.dot(q));
  return (
    a.position.distanceTo(b.position) <= ROUNDING * a.position.length() &&
    Math.hypot(p.x - sign * q.x, p.y - sign * q.y, p.z - sign * q.z, p.w - sign * q.w) <= ROUNDING
  );
}

/**
 * One body and the object, or instance, that shows it. The object goes where the body goes, except
 * that a kinematic body follows its object while the application moves that.
 */
export class Binding {
  /** 0 until the server has answered. */
  id = 0;
  /** Whether a state has listed the body: one that was made before the add does not. */
  seen = false;
  /** In the poses being placed. */
  row = 0;
  /** Undefined for a body that is only shown here, whose object never leads it. */
  kind: KindName | undefined;
  /** What the server last said. */
  reportedKind: KindName | undefined;
  recipe: Recipe | undefined;
  hasTriangleMesh = false;
  /** States up to this simulated time may be older than what this page last told the body. */
  staleUntil = -Infinity;
  follower: KinematicFollower | undefined;
  /** Where a static body was last shown. */
  private readonly shown: Pose = { position: new Vector3(), rotation: new Quaternion() };

  constructor(
    readonly object: Object3D,
    readonly instance: number | undefined,
    readonly placement: Placed,
  ) {}

  /** The body has this kind from now on, and stands where the object does. */
  adoptKind(kind: KindName | undefined): void {
    const { placement } = this;
    this.kind = kind;
    this.follower = undefined;
    if (kind === "static") this.remember(placement.pose());
    if (kind !== "kinematic") return;
    // The application moves it by its position and quaternion.
    placement.release();
    this.follower = new KinematicFollower(placement);
  }

  /** Whether to move the object to the pose that its body had at `time`. */
  wants(pose: Pose, time: number): boolean {
    const { follower } = this;
    if (time <= this.staleUntil) return false;
    if (follower) return !isSame(pose, follower.pose) && follower.isAtRest;
    return this.kind !== "static" || !isSame(pose, this.shown);
  }

  show(pose: Pose, frame: ParentFrame): void {
    this.placement.moveTo(pose, frame);
    if (this.kind === "static") this.remember(pose);
    if (this.follower) this.adoptKind("kinematic");
  }

  private remember({ position, rotation }: Pose): void {
    this.shown.position.copy(position);
    this.shown.rotation.copy(rotation);
  }
}
