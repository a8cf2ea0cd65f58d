import { Color, Group, Matrix4, Quaternion, Vector3 } from "three";

import { BodyKind, type Shape, type WatchUpdate } from "../src/index.js";
import { type Pose, UNIT_SCALE } from "../src/three/placement.js";
import { type Poses, Timeline, poseIn } from "../src/three/timeline.js";
import { JointsView } from "./joints-view.js";
import { Marks } from "./marks.js";
import { type Part, ShapeParts, boundsOf } from "./shape-parts.js";
import type { Stage } from "./stage.js";

/** By id, so that every viewer shows a body in the same colour. */
const DYNAMIC_COLORS = [0xff7a3d, 0xffc93c, 0x3d8bff, 0xf0476b, 0x2fc48d, 0xa071ff].map(
  (hex) => new Color(hex),
);
const KINEMATIC_COLOR = new Color(0xe6ebf5);
const STATIC_COLOR = new Color(0x77829a);
const SLEEP_COLOR = new Color(0x8b909b);

interface Body {
  parts: Part[];
  kind: BodyKind;
  name: string;
  asleep: boolean;
  isOnAssumedGround: boolean;
}

export interface BodiesLook {
  greySleepers: boolean;
  joints: boolean;
  names: boolean;
}

function sameNumbers(a: ArrayLike<number>, b: ArrayLike<number>): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

/** A session's bodies, gliding between the states that the server sends. */
export class BodiesView extends Group {
  /** The body that the camera is in. */
  hiddenId: number | undefined;

  private readonly parts = new ShapeParts();
  private readonly joints = new JointsView();
  private readonly marks: Marks;
  private bodies = new Map<number, Body>();
  private timeline = new Timeline();
  private poses: Poses | undefined;
  private latest: WatchUpdate | undefined;
  private look: BodiesLook = { greySleepers: false, joints: false, names: false };
  /** When the states last differed, in simulated time. A world at rest is not drawn again. */
  private changedAt: number | undefined;

  constructor(private readonly stage: Stage) {
    super();
    this.marks = new Marks(stage);
    this.add(this.parts, this.joints, this.marks);
  }

  receive(update: WatchUpdate): void {
    const { latest } = this;
    const columns = ["positions", "rotations", "asleep", "onAssumedGround"] as const;
    if (
      update.shapes ||
      update.properties ||
      !latest ||
      !sameNumbers(update.joints.ids, latest.joints.ids) ||
      columns.some((name) => !sameNumbers(update[name], latest[name]))
    ) {
      this.changedAt = update.time;
      this.joints.receive(update);
    }
    if (update.shapes && update.kinds) this.setShapes(update.ids, update.shapes, update.kinds);
    update.ids.forEach((id, row) => {
      const body = this.bodies.get(id);
      if (!body) return;
      body.asleep = update.asleep[row] === 1;
      body.isOnAssumedGround = update.onAssumedGround[row] === 1;
      body.name = update.properties?.name[row] ?? body.name;
    });
    this.latest = update;
    this.timeline.push(update, update.unchangedUntil);
  }

  advance(seconds: number): void {
    const poses = this.timeline.advance(seconds);
    if (!poses) return;
    this.poses = poses;
    if (this.changedAt === undefined) return;
    this.arrange();
    if (poses.time >= this.changedAt) this.changedAt = undefined;
  }

  drawnPose(id: number): Pose | undefined {
    return poseIn(this.poses, id);
  }

  setLook(look: BodiesLook): void {
    this.look = look;
    this.arrange();
  }

  reset(): void {
    this.setShapes(new Float64Array(), [], new Uint32Array());
    this.hiddenId = undefined;
    this.timeline = new Timeline();
    this.poses = undefined;
    this.latest = undefined;
  }

  private setShapes(ids: Float64Array, shapes: Shape[], kinds: Uint32Array): void {
    this.parts.keep(shapes);
    const before = this.bodies;
    this.bodies = new Map(
      shapes.map((shape, row) => {
        const name = before.get(ids[row])?.name ?? "";
        const body = { parts: this.parts.of(shape), kind: kinds[row], name };
        return [ids[row], { ...body, asleep: false, isOnAssumedGround: false }];
      }),
    );
  }

  private colorOf(id: number, { kind, asleep }: Body): Color {
    if (kind === BodyKind.STATIC) return STATIC_COLOR;
    if (kind === BodyKind.KINEMATIC) return KINEMATIC_COLOR;
    return asleep && this.look.greySleepers
      ? SLEEP_COLOR
      : DYNAMIC_COLORS[id % DYNAMIC_COLORS.length];
  }

  private arrange(): void {
    this.parts.begin();
    this.marks.begin();
    this.joints.show(this.look.joints ? this.poses : undefined, this.stage.extent.radius);
    this.stage.redraw();
    if (!this.poses) return;
    const { ids, positions, rotations } = this.poses;
    const { center, radius } = this.stage.extent;
    const [position, rotation, bodyToWorld, partToWorld] = [
      new Vector3(),
      new Quaternion(),
      new Matrix4(),
      new Matrix4(),
    ];
    ids.forEach((id, row) => {
      const body = this.bodies.get(id);
      if (!body || id === this.hiddenId) return;
      bodyToWorld.compose(
        position.fromArray(positions, 3 * row),
        rotation.fromArray(rotations, 4 * row),
        UNIT_SCALE,
      );
      for (const part of body.parts) {
        partToWorld.multiplyMatrices(bodyToWorld, part.partToBody);
        if (part.isPlane)
          partToWorld.scale(new Vector3().setScalar(position.distanceTo(center) + 2 * radius));
        part.instances.place(partToWorld, this.colorOf(id, body));
      }
      const name = this.look.names ? body.name : "";
      if (name || body.isOnAssumedGround)
        this.marks.place(boundsOf(body.parts, bodyToWorld), name, body.isOnAssumedGround);
    });
  }
}
