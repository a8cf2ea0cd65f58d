import {
  BoxGeometry,
  CapsuleGeometry,
  Mesh,
  MeshStandardMaterial,
  Quaternion,
  Vector3,
} from "three";

import type { WorldState } from "../src/index.js";
import type { Stage } from "../viewer/stage.js";

// In metres, and narrow enough for a scanned door.
const RADIUS = 0.25;
const HEIGHT = 1.6;
const TURN_RADIANS_PER_SECOND = 12;

/** A capsule with a visor. Its origin is at its feet. */
export class Avatar extends Mesh {
  private readonly figure: Mesh;
  private readonly paint = new MeshStandardMaterial({ color: 0xff7a3d, roughness: 0.5 });

  constructor(
    stage: Stage,
    private readonly meter: number,
  ) {
    super();
    const trunk = new CapsuleGeometry(RADIUS, HEIGHT - 2 * RADIUS, 8, 20).translate(
      0,
      HEIGHT / 2,
      0,
    );
    const visor = new BoxGeometry(1.3 * RADIUS, 0.12, RADIUS).translate(
      0,
      HEIGHT - 0.3,
      0.6 * RADIUS,
    );
    this.figure = new Mesh(trunk, this.paint).add(
      new Mesh(visor, new MeshStandardMaterial({ color: 0x1c2230 })),
    );
    this.figure.scale.setScalar(meter);
    this.figure.castShadow = true;
    this.quaternion.copy(stage.upright);
    stage.scene.add(this.add(this.figure));
  }

  static build(meter: number): { radius: number; height: number } {
    return { radius: RADIUS * meter, height: HEIGHT * meter };
  }

  get facing(): Vector3 {
    return this.figure.getWorldDirection(new Vector3());
  }

  /** Every page gives a player the same colour. */
  paintFor(id: number): void {
    this.paint.color.setHSL((0.382 * id) % 1, 0.8, 0.5);
  }

  face(velocity: Vector3, seconds: number): void {
    const { x, z } = velocity.clone().applyQuaternion(this.quaternion.clone().invert());
    if (Math.hypot(x, z) < 0.1 * this.meter) return;
    const goal = new Quaternion().setFromAxisAngle({ x: 0, y: 1, z: 0 }, Math.atan2(x, z));
    this.figure.quaternion.rotateTowards(goal, TURN_RADIANS_PER_SECOND * seconds);
  }
}

/** An avatar for each character of another page. `Physics` glides them between states. */
export class Players {
  private readonly avatars = new Map<number, Avatar>();

  constructor(
    private readonly stage: Stage,
    private readonly meter: number,
  ) {}

  get count(): number {
    return this.avatars.size;
  }

  join(id: number): Avatar {
    const avatar = new Avatar(this.stage, this.meter);
    avatar.paintFor(id);
    this.avatars.set(id, avatar);
    return avatar;
  }

  update(state: WorldState | undefined, seconds: number): void {
    if (!state) return;
    for (const [id, avatar] of this.avatars) {
      const row = state.ids.indexOf(id);
      if (row >= 0) {
        avatar.face(new Vector3().fromArray(state.velocities, 3 * row), seconds);
      } else {
        this.avatars.delete(id);
      }
    }
  }
}
