import { type Ray, Vector3 } from "three";

import { Box, type Session, Sphere } from "../src/index.js";
import type { Stage } from "./stage.js";
import { throwerMark } from "./thrown.js";

export type Missile = "ball" | "box";

/** A missile's radius, as a share of the scene's and at most of the distance to its target. */
const SIZE_PER_SCENE_RADIUS = 0.025;
const MAX_SIZE_PER_DISTANCE = 0.06;
/** From a distant camera a throw starts this many scene radii short of its target. */
const MAX_RANGE_PER_SCENE_RADIUS = 0.7;
const WEIGHTLESS_FLIGHT_SECONDS = 0.7;

/** Lobs a body so that it lands on what `aim` points at. */
export async function throwAlong(
  aim: Ray,
  missile: Missile,
  stage: Stage,
  session: Session,
): Promise<void> {
  const { extent } = stage;
  const hits = await session.raycast(aim.origin, aim.direction, undefined, { includeBodies: true });
  const distance = hits.hit[0]
    ? hits.distance[0]
    : Math.max(aim.origin.distanceTo(extent.center), extent.radius / 2);
  const reach = Math.max(distance, extent.radius / 20);
  const size = Math.min(SIZE_PER_SCENE_RADIUS * extent.radius, MAX_SIZE_PER_DISTANCE * reach);
  const range = Math.min(0.8 * reach, MAX_RANGE_PER_SCENE_RADIUS * extent.radius);

  const gravity = new Vector3(...session.settings.gravity);
  const seconds =
    gravity.lengthSq() > 0 ? 0.8 * Math.sqrt(range / gravity.length()) : WEIGHTLESS_FLIGHT_SECONDS;
  const flight = {
    position: aim.at(distance - range, new Vector3()),
    velocity: aim.direction
      .clone()
      .multiplyScalar(range / seconds)
      .addScaledVector(gravity, -seconds / 2),
  };
  const shape = missile === "ball" ? new Sphere(size) : new Box(0.8 * size);
  const spin = new Vector3().randomDirection().multiplyScalar(2 / seconds);
  const properties =
    missile === "ball"
      ? { restitution: 0.5, rollingResistance: 0.05 }
      : { restitution: 0.15, angularVelocity: spin };
  await session.addBody(shape, { ...flight, ...properties, userData: throwerMark() });
}
