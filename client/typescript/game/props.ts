/** The lift and the crate. The first player adds them, and later ones know them by their names. */
import { BoxGeometry, Mesh, MeshStandardMaterial, SphereGeometry, Vector3 } from "three";

import { oneRow } from "../src/columns.js";
import { Box, type Session, type Shape } from "../src/index.js";
import { Background } from "../src/three/background.js";
import type { BodyInfo, Character, Physics } from "../src/three/index.js";
import { toast } from "../viewer/dom.js";
import type { Stage } from "../viewer/stage.js";

// In metres and seconds. The pad stays on the floor, and marks where the lift comes down.
const PROPS = {
  pad: { halfExtents: [0.61, 0.01, 0.61], color: 0x39404e, body: { kind: "static" } },
  deck: { halfExtents: [0.55, 0.05, 0.55], color: 0xffc93c, body: { kind: "kinematic" } },
  crate: { halfExtents: [0.21, 0.21, 0.21], color: 0xb9773f, body: { mass: 8 } },
} as const;
const STRANGER_COLOR = 0x3d8bff;
const LIFT_SPEED = 0.5;
const MAX_LIFT_RISE = 2.5;
/** For a rider, and for the lift's overshoot while the order to turn back travels. */
const LIFT_HEADROOM = 1.95;
const REACH = 1.5;
const HOLD = { ahead: 0.5, height: 1 };
/** The held crate closes this many times its distance from the hands in a second. */
const HOLD_RATE = 4;
/** Weightless and damped at that rate, it coasts to the hands and stops, however late the next call. */
const HELD = { gravityScale: 0, linearDamping: HOLD_RATE, angularVelocity: [0, 0, 0] };
const FREE = { gravityScale: 1, linearDamping: 0 };
const THROW = { ahead: 5, up: 3 };

export type Props = Record<keyof typeof PROPS, Mesh> & { liftRise: number; mayTurnLift: boolean };

function vector(row: Box["halfExtents"]): Vector3 {
  return new Vector3().fromArray(oneRow("vector", row, 3));
}

function meshOf(shape: Shape, color: number): Mesh | undefined {
  const geometry =
    shape.kind === "box"
      ? new BoxGeometry(...vector(shape.halfExtents).multiplyScalar(2))
      : shape.kind === "sphere" && new SphereGeometry(shape.radius);
  if (!geometry) return undefined;
  const mesh = new Mesh(geometry, new MeshStandardMaterial({ color, roughness: 0.6 }));
  return Object.assign(mesh, { castShadow: true, receiveShadow: true });
}

/** For a box or a ball that someone else added, such as another player's crate. */
export function meshFor({ name, shape }: BodyInfo, stage: Stage): Mesh | undefined {
  const mesh = meshOf(shape, name === "crate" ? PROPS.crate.color : STRANGER_COLOR);
  if (mesh) stage.scene.add(mesh);
  return mesh;
}

/** Open floor near a point, where no body is. */
export async function findStart(session: Session, near: Vector3, up: Vector3): Promise<Vector3> {
  const meter = session.settings.unitsPerMeter;
  const feet = await session.findStandingPoints(64, { near });
  const places = Array.from({ length: feet.length / 3 }, (_, row) =>
    new Vector3().fromArray(feet, 3 * row),
  );
  const centers = places.map((place) => place.clone().addScaledVector(up, 0.3 * meter));
  const { collision } = await session.querySpheres(centers, 0.6 * meter, {
    includeBodies: true,
    includeScene: false,
  });
  const free = places.find((_, row) => !collision[row]);
  if (!free) throw new Error("there is no free floor beside the lift");
  return free;
}

/** Binds a mesh to each prop, after adding those that the session lacks. */
export async function joinProps(physics: Physics, stage: Stage): Promise<Props> {
  const { session } = physics;
  const { up } = stage;
  const meter = session.settings.unitsPerMeter;
  const { ids, properties, positions, rotations } = await session.bodies({
    includeProperties: true,
  });
  const isEditable = (row: number): boolean => row < 0 || properties?.editable[row] === 1;
  // A play token may not pick up another's crate, so its player gets one of their own.
  const rowOf = (name: string): number =>
    ids.findIndex(
      (_, row) => properties?.name[row] === name && (name !== "crate" || isEditable(row)),
    );
  const join = async (
    name: keyof typeof PROPS,
    findFloor: () => Promise<Vector3>,
  ): Promise<Mesh> => {
    const { halfExtents, color, body } = PROPS[name];
    const size = vector(halfExtents).multiplyScalar(meter);
    const mesh = meshOf(new Box(size), color) as Mesh;
    const { position, quaternion: rotation } = mesh;
    const row = rowOf(name);
    if (row >= 0) {
      position.fromArray(positions, 3 * row);
      rotation.fromArray(rotations, 4 * row);
    } else {
      position.copy(await findFloor()).addScaledVector(up, size.y);
      rotation.copy(stage.upright);
    }
    stage.scene.add(mesh);
    physics.bind(
      mesh,
      row >= 0
        ? ids[row]
        : await session.addBody(new Box(size), { ...body, name, position, rotation }),
    );
    return mesh;
  };

  const pad = await join("pad", async () => {
    const feet = await session.findStandingPoints(1);
    if (feet.length === 0) throw new Error("no open, level floor has been seen");
    return vector(feet);
  });
  const deck = await join("deck", () => Promise.resolve(pad.position));
  const crate = await join("crate", () => findStart(session, pad.position, up));
  const ceiling = await session.raycast(pad.position.clone().addScaledVector(up, meter), up);
  const liftRise = Math.min(
    MAX_LIFT_RISE * meter,
    ceiling.distance[0] + (1 - LIFT_HEADROOM) * meter,
  );
  return {
    pad,
    deck,
    crate,
    liftRise: Math.max(liftRise, 0.2 * meter),
    mayTurnLift: isEditable(rowOf("deck")),
  };
}

/** Every page that may turns the lift back at its ends. All ask for the same, so none is in charge. */
export class Lift {
  private readonly calls = new Background({ onError: toast });

  constructor(
    private readonly physics: Physics,
    private readonly props: Props,
    private readonly up: Vector3,
  ) {}

  update(): void {
    const { physics, up } = this;
    const { session, latest } = physics;
    const { pad, deck, liftRise, mayTurnLift } = this.props;
    const id = physics.idOf(deck);
    if (!mayTurnLift || !latest || id === undefined || !this.calls.idle) return;
    const meter = session.settings.unitsPerMeter;
    const at = 3 * latest.ids.indexOf(id);
    const height = new Vector3().fromArray(latest.positions, at).sub(pad.position).dot(up);
    const speed = new Vector3().fromArray(latest.velocities, at).dot(up);
    // With nobody there to turn it back, it has run on.
    const hasStrayed = height < -meter || height > liftRise + meter;
    const way = hasStrayed || height <= 0 || speed === 0 ? 1 : height >= liftRise ? -1 : 0;
    if (!hasStrayed && (way === 0 || way * speed > 0)) return;
    const velocity = up.clone().multiplyScalar(way * LIFT_SPEED * meter);
    const position = hasStrayed ? pad.position : undefined;
    this.calls.start(() => session.updateBodies(id, { velocity, position }));
  }
}

/** A held crate is steered by its velocity, so that walls still stop it. */
export class Crate {
  /** A held crate moves to a layer that players do not meet. */
  static readonly MASK_OF_PLAYERS = 1;
  private static readonly HELD_LAYER = 2;

  private readonly calls = new Background({ onError: toast });
  private steering = Promise.resolve();
  private isHeld = false;

  constructor(
    private readonly physics: Physics,
    private readonly props: Props,
    private readonly up: Vector3,
  ) {}

  async grabOrThrow(hero: Character, facing: Vector3): Promise<void> {
    const { session } = this.physics;
    const meter = session.settings.unitsPerMeter;
    const id = this.physics.idOf(this.props.crate);
    if (id === undefined) throw new Error("The crate fell out of the world. Reload for a new one.");
    if (!this.isHeld) {
      this.isHeld = this.props.crate.position.distanceTo(hero.object.position) < REACH * meter;
      if (!this.isHeld) toast("The crate is out of reach.");
      return;
    }
    this.isHeld = false;
    const velocity = facing.clone().multiplyScalar(THROW.ahead).addScaledVector(this.up, THROW.up);
    velocity.multiplyScalar(meter).add(hero.velocity);
    // A steering call that came after the throw would undo it.
    await this.steering;
    await session.updateBodies(id, { ...FREE, velocity, layer: Crate.MASK_OF_PLAYERS });
  }

  update(hero: Character, facing: Vector3): void {
    const { session, latest } = this.physics;
    const { crate } = this.props;
    const id = this.physics.idOf(crate);
    if (!this.isHeld || !latest || id === undefined) return;
    const meter = session.settings.unitsPerMeter;
    const hold = facing.clone().multiplyScalar(HOLD.ahead).addScaledVector(this.up, HOLD.height);
    // The holder sees it in the hands at once, and everyone else sees the server's.
    crate.position.copy(hero.object.position).addScaledVector(hold, meter);
    if (!this.calls.idle) return;
    const velocity = hero.feet
      .clone()
      .addScaledVector(hold, meter)
      .sub(new Vector3().fromArray(latest.positions, 3 * latest.ids.indexOf(id)))
      .multiplyScalar(HOLD_RATE)
      .add(hero.velocity);
    const change = { ...HELD, velocity, layer: Crate.HELD_LAYER };
    this.calls.start(() => (this.steering = session.updateBodies(id, change)));
  }
}
