import { Vector3 } from "three";

import type { WorldState } from "../bodies.js";
import type { Session } from "../session.js";
import type { Pose } from "./placement.js";

/** A session's bodies as a page follows and draws them. `Physics` is one. */
export interface DrawnWorld {
  readonly session: Session;
  /** The newest state that the server has sent. */
  readonly latest: WorldState | undefined;
  /** Where a body is drawn now; undefined if it is not drawn. */
  drawnPose(id: number): Pose | undefined;
  /** Told of the bodies that a character is adding, which are not another client's. */
  claim?(ids: Promise<Iterable<number>>): void;
}

/** Lets a character that was given only a session stand on its bodies as they are drawn. */
export const drawnWorlds = new WeakMap<Session, DrawnWorld>();

/** Against the session's gravity; y where there is none. */
export function upOf(session: Session): Vector3 {
  const up = new Vector3(...session.settings.gravity).negate();
  return up.lengthSq() > 0 ? up.normalize() : up.set(0, 1, 0);
}
