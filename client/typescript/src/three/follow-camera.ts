import { Euler, MathUtils, type Object3D, Quaternion, Vector3 } from "three";

import { InvalidArgument } from "../errors.js";
import { checkOptions, namesOf } from "../options.js";
import { TARGETS, type Targets } from "../queries.js";
import type { Session } from "../session.js";
import { Background, type ErrorHandling, FrameClock } from "./background.js";
import { Character } from "./character.js";
import { upOf } from "./drawn-world.js";

/** The scene and all bodies but the character's own are in its way, unless `Targets` say otherwise. */
export interface FollowOptions extends Targets, ErrorHandling {
  /** From the point that it looks at, where there is room; default 3 m. */
  distance?: number;
  /** Of that point, above the target's origin; default 1.5 m. */
  height?: number;
  /** What it keeps from walls; default 0.2 m. The near plane's corners should be within it. */
  clearance?: number;
}

const OPTIONS = namesOf<Omit<FollowOptions, keyof Targets>>({
  distance: 0,
  height: 0,
  clearance: 0,
  onError: 0,
});

const RAYS = 400;
/** Each ray stands for the directions within this angle of it, which leaves no gaps between them. */
const RAY_RADIANS = 2.8 / Math.sqrt(RAYS);
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
/** Spread evenly over the sphere, as a Fibonacci lattice. */
const DIRECTIONS = Array.from({ length: RAYS }, (_, index) =>
  new Vector3().setFromSphericalCoords(
    1,
    Math.acos(1 - (2 * index + 1) / RAYS),
    GOLDEN_ANGLE * index,
  ),
);
/** The rays reach this much further than the camera, as the target moves on meanwhile. */
const REACH_PER_DISTANCE = 1.5;
const LOOK_AROUND_SECONDS = 0.1;
/** It comes in at once, and goes back out over about this long. */
const RECOVER_SECONDS = 0.3;
const MAX_PITCH = 1.4;
const Y_AXIS = new Vector3(0, 1, 0);

/** A piece of wall, as one ray from `origin` found it. */
interface Tile {
  origin: Vector3;
  direction: Vector3;
  distance: number;
  point: Vector3;
  normal: Vector3;
}

/**
 * A third-person camera that keeps out of walls. It holds the hits of rays cast all around the
 * target, so it can swing to any side without waiting for the server.
 */
export class FollowCamera {
  /** In radians about up. With y up, 0 looks along -z. */
  yaw = 0;
  /** In radians; negative looks down. */
  pitch = -0.3;
  distance: number;

  private readonly height: number;
  private readonly clearance: number;
  private readonly targets: Targets;
  private readonly background: Background;
  private readonly clock = new FrameClock();
  /** Until the first have come, it stays at the point that it looks at. */
  private tiles: Tile[] | undefined;
  private length = 0;
  private secondsSinceLook = Infinity;

  constructor(
    private readonly session: Session,
    readonly camera: Object3D,
    private readonly target: Character | Object3D,
    options: FollowOptions = {},
  ) {
    checkOptions(options, OPTIONS, TARGETS);
    const meter = session.settings.unitsPerMeter;
    const {
      distance = 3 * meter,
      height = 1.5 * meter,
      clearance = 0.2 * meter,
      onError,
      ...targets
    } = options;
    for (const [name, value] of Object.entries({ distance, height, clearance })) {
      if (!(value >= 0 && Number.isFinite(value)))
        throw new InvalidArgument(`${name} is ${value}; expected a length of 0 or more`);
    }
    [this.distance, this.height, this.clearance] = [distance, height, clearance];
    const world = target instanceof Character ? target.worldId : undefined;
    this.targets = { includeBodies: true, world, ...targets };
    this.background = new Background({ onError });
  }

  /** The level vector that leads so far to the picture's right, and so far into it. */
  toWorld(right: number, forward: number): Vector3 {
    return new Vector3(right, 0, -forward).applyQuaternion(this.rotationAt(0));
  }

  /** Call it once a frame, after the target has moved. It never waits for the server. */
  update(seconds?: number): void {
    const elapsed = this.clock.tick(seconds);
    const { camera, target } = this;
    const object = target instanceof Character ? target.object : target;
    const pivot = object
      .getWorldPosition(new Vector3())
      .addScaledVector(upOf(this.session), this.height);
    this.secondsSinceLook += elapsed;
    if (this.secondsSinceLook >= LOOK_AROUND_SECONDS && this.background.idle) {
      this.secondsSinceLook = 0;
      this.background.start(() => this.lookAround(pivot.clone()));
    }

    this.pitch = MathUtils.clamp(this.pitch, -MAX_PITCH, MAX_PITCH);
    const rotation = this.rotationAt(this.pitch);
    const back = new Vector3(0, 0, 1).applyQuaternion(rotation);
    const rooms = this.tiles?.map((tile) => this.roomBefore(tile, pivot, back)) ?? [0];
    const room = Math.min(this.distance, ...rooms);
    this.length = Math.min(room, MathUtils.damp(this.length, room, 1 / RECOVER_SECONDS, elapsed));
    camera.position.copy(pivot).addScaledVector(back, this.length);
    camera.quaternion.copy(rotation);
    if (!camera.parent) return;
    camera.parent.worldToLocal(camera.position);
    camera.quaternion.premultiply(camera.parent.getWorldQuaternion(new Quaternion()).invert());
  }

  private rotationAt(pitch: number): Quaternion {
    return new Quaternion()
      .setFromUnitVectors(Y_AXIS, upOf(this.session))
      .multiply(new Quaternion().setFromEuler(new Euler(pitch, this.yaw, 0, "YXZ")));
  }

  /** How far the camera can go `back` from the pivot before it is too near a tile. */
  private roomBefore(tile: Tile, pivot: Vector3, back: Vector3): number {
    // The target may have passed the wall since, and then sees it from behind.
    const side = pivot.dot(tile.normal) - tile.point.dot(tile.normal);
    const gap = Math.abs(side);
    const approach = -Math.sign(side) * back.dot(tile.normal);
    if (approach <= 0) return Infinity;
    const clearance = Math.min(this.clearance, gap / 2);
    const length = (gap - clearance) / approach;
    if (length >= this.distance) return Infinity;
    // The boom counts from where it comes too near the tile's plane until it crosses that.
    const nearest = MathUtils.clamp(tile.point.dot(back) - pivot.dot(back), length, gap / approach);
    const place = pivot.clone().addScaledVector(back, nearest).sub(tile.origin);
    const along = place.dot(tile.direction);
    const aside = place.cross(tile.direction).length();
    const isOnTile =
      along > tile.distance / 2 - clearance && aside <= RAY_RADIANS * along + clearance;
    return isOnTile ? length : Infinity;
  }

  private async lookAround(origin: Vector3): Promise<void> {
    const own = this.target instanceof Character ? this.target.id : undefined;
    const { ignore = [] } = this.targets;
    const others = typeof ignore === "number" ? [ignore] : Array.from(ignore);
    const hits = await this.session.raycast(
      origin,
      DIRECTIONS,
      REACH_PER_DISTANCE * this.distance,
      {
        ...this.targets,
        ignore: own === undefined ? others : [own, ...others],
      },
    );
    this.tiles = DIRECTIONS.map((direction, row) => ({
      origin,
      direction,
      distance: hits.distance[row],
      point: new Vector3().fromArray(hits.point, 3 * row),
      normal: new Vector3().fromArray(hits.normal, 3 * row),
    })).filter((_, row) => hits.hit[row]);
  }
}
