import {
  Color,
  ConeGeometry,
  CylinderGeometry,
  Matrix4,
  MeshBasicMaterial,
  Quaternion,
  SphereGeometry,
  Vector3,
} from "three";
import { mergeGeometries } from "three/addons/utils/BufferGeometryUtils.js";

import type { WatchUpdate } from "../src/index.js";
import { Instances } from "./instances.js";
import { RENDER_ORDER } from "./stage.js";

const COLOR = new Color(0xff3df0);
const Y_AXIS = new Vector3(0, 1, 0);

/** A dot at each contact and an arrow along its normal, drawn through the bodies that cover them. */
export class ContactsView extends Instances {
  constructor() {
    const arrow = mergeGeometries([
      new SphereGeometry(0.09, 8, 5),
      new CylinderGeometry(0.03, 0.03, 0.75, 5).translate(0, 0.375, 0),
      new ConeGeometry(0.11, 0.28, 8).translate(0, 0.86, 0),
    ]);
    super(arrow, new MeshBasicMaterial({ depthTest: false, transparent: true }), {
      renderOrder: RENDER_ORDER.contacts,
    });
  }

  show(contacts: WatchUpdate["contacts"] | undefined, length: number): void {
    this.begin();
    if (!contacts) return;
    const [vector, turn, matrix] = [new Vector3(), new Quaternion(), new Matrix4()];
    const scale = new Vector3().setScalar(length);
    for (let at = 0; at < contacts.points.length; at += 3) {
      turn.setFromUnitVectors(Y_AXIS, vector.fromArray(contacts.normals, at));
      this.place(matrix.compose(vector.fromArray(contacts.points, at), turn, scale), COLOR);
    }
  }
}
