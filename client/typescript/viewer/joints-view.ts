import {
  Color,
  CylinderGeometry,
  Group,
  Matrix4,
  MeshBasicMaterial,
  Quaternion,
  SphereGeometry,
  Vector3,
} from "three";

import { JointKind, type WatchUpdate } from "../src/index.js";
import type { Pose } from "../src/three/placement.js";
import { type Poses, poseIn } from "../src/three/timeline.js";
import { Instances } from "./instances.js";
import { RENDER_ORDER } from "./stage.js";

const JOINT_COLOR = new Color(0x3df0ff);
const ARM_COLOR = new Color(0xffffff);
// As shares of the scene's radius.
const DOT_RADIUS = 0.009;
const ROD_RADIUS = 0.0035;
const ARM_RADIUS = 0.0015;
const AXIS_HALF_LENGTH = 0.05;
const Y_AXIS = new Vector3(0, 1, 0);
const SCENE: Pose = { position: new Vector3(), rotation: new Quaternion() };

/** Kept in its body's frame, so that it glides with the body as that is drawn. */
interface End {
  bodyId: number;
  anchor: Vector3;
  axis: Vector3;
}

function endOf(update: WatchUpdate, bodyId: number, anchors: Float32Array, row: number): End {
  const { position, rotation } = poseIn(update, bodyId) ?? SCENE;
  const toBody = rotation.clone().invert();
  return {
    bodyId,
    anchor: new Vector3()
      .fromArray(anchors, 3 * row)
      .sub(position)
      .applyQuaternion(toBody),
    axis: new Vector3().fromArray(update.joints.axis, 3 * row).applyQuaternion(toBody),
  };
}

/** A dot at each anchor, a rod between the two, a bar along any axis, and an arm to each body. */
export class JointsView extends Group {
  private readonly dots: Instances;
  private readonly rods: Instances;
  private joints: { ends: End[]; hasAxis: boolean }[] = [];

  constructor() {
    super();
    // A joint is mostly inside its bodies, so it is drawn through them.
    const material = new MeshBasicMaterial({ depthTest: false, transparent: true });
    const renderOrder = RENDER_ORDER.joints;
    const rod = new CylinderGeometry(1, 1, 1, 6).translate(0, 0.5, 0);
    this.rods = new Instances(rod, material, { renderOrder });
    this.dots = new Instances(new SphereGeometry(1, 10, 7), material, {
      renderOrder: renderOrder + 1,
    });
    this.add(this.rods, this.dots);
  }

  receive(update: WatchUpdate): void {
    const { kind, a, b, anchor, anchorB } = update.joints;
    this.joints = Array.from(kind, (jointKind: JointKind, row) => ({
      ends: [endOf(update, a[row], anchor, row), endOf(update, b[row], anchorB, row)],
      hasAxis: jointKind === JointKind.HINGE || jointKind === JointKind.SLIDER,
    }));
  }

  /** With no poses it shows nothing. */
  show(poses: Poses | undefined, sceneRadius: number): void {
    this.dots.begin();
    this.rods.begin();
    if (!poses) return;
    const dotScale = new Vector3().setScalar(DOT_RADIUS * sceneRadius);
    for (const { ends, hasAxis } of this.joints) {
      const [a, b] = ends.map(({ bodyId }) => (bodyId === 0 ? SCENE : poseIn(poses, bodyId)));
      if (!a || !b) continue;
      const [anchor, anchorB] = [a, b].map((pose, side) => {
        const point = ends[side].anchor.clone().applyQuaternion(pose.rotation).add(pose.position);
        if (pose !== SCENE) this.drawRod(pose.position, point, ARM_RADIUS * sceneRadius, ARM_COLOR);
        this.dots.place(new Matrix4().setPosition(point).scale(dotScale), JOINT_COLOR);
        return point;
      });
      this.drawRod(anchor, anchorB, ROD_RADIUS * sceneRadius, JOINT_COLOR);
      if (!hasAxis) continue;
      const half = ends[0].axis
        .clone()
        .applyQuaternion(a.rotation)
        .setLength(AXIS_HALF_LENGTH * sceneRadius);
      this.drawRod(
        anchor.clone().sub(half),
        half.add(anchor),
        ROD_RADIUS * sceneRadius,
        JOINT_COLOR,
      );
    }
  }

  private drawRod(from: Vector3, to: Vector3, radius: number, color: Color): void {
    const along = to.clone().sub(from);
    const scale = new Vector3(radius, along.length(), radius);
    if (scale.y < radius) return;
    const turn = new Quaternion().setFromUnitVectors(Y_AXIS, along.normalize());
    this.rods.place(new Matrix4().compose(from, turn, scale), color);
  }
}
