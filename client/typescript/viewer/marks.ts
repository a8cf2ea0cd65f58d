import { Color, Group, Matrix4, MeshBasicMaterial, type Box3, TorusGeometry, Vector3 } from "three";

import { element } from "./dom.js";
import { Instances } from "./instances.js";
import { RENDER_ORDER, type Stage } from "./stage.js";

const RING_COLOR = new Color(0xffce6b);
/** Of a ring, in radii of its body. */
const RING_RADIUS = 1.5;
/** More would hide the scene, so only the nearest are shown. */
const MAX_LABELS = 40;
/** A label that would lie nearer than this to another, in pixels, is left out. */
const LABEL_SPACING = { x: 70, y: 20 };

interface Mark {
  top: Vector3;
  name: string;
  isOnAssumedGround: boolean;
}

/** Names over bodies, and a ring around each body that rests on assumed ground. */
export class Marks extends Group {
  private readonly rings = new Instances(
    new TorusGeometry(RING_RADIUS, 0.08, 6, 32).rotateX(Math.PI / 2),
    new MeshBasicMaterial({ depthTest: false, transparent: true }),
    { renderOrder: RENDER_ORDER.contacts },
  );
  private readonly labels = element("labels");
  private marks: Mark[] = [];

  constructor(private readonly stage: Stage) {
    super();
    this.add(this.rings);
    stage.onDrawn = () => this.drawLabels();
  }

  begin(): void {
    this.rings.begin();
    this.marks = [];
  }

  place(bounds: Box3, name: string, isOnAssumedGround: boolean): void {
    const { up, upright } = this.stage;
    const center = bounds.getCenter(new Vector3());
    const half = bounds.max.clone().sub(center);
    const radius = Math.max(...half);
    const rise = half.dot({ x: Math.abs(up.x), y: Math.abs(up.y), z: Math.abs(up.z) });
    this.marks.push({ top: center.clone().addScaledVector(up, rise), name, isOnAssumedGround });
    if (!isOnAssumedGround) return;
    this.rings.place(
      new Matrix4().compose(center, upright, new Vector3().setScalar(radius)),
      RING_COLOR,
    );
  }

  private drawLabels(): void {
    const { camera, canvas } = this.stage;
    const inView = this.marks
      .map((mark) => ({ mark, at: mark.top.clone().project(camera) }))
      .filter(({ at }) => Math.max(Math.abs(at.x), Math.abs(at.y), Math.abs(at.z)) <= 1)
      .sort((a, b) => a.at.z - b.at.z);
    const taken: { x: number; y: number }[] = [];
    for (const { mark, at } of inView) {
      if (taken.length === MAX_LABELS) break;
      const [x, y] = [
        ((1 + at.x) * canvas.clientWidth) / 2,
        ((1 - at.y) * canvas.clientHeight) / 2,
      ];
      const isCrowded = taken.some(
        (other) =>
          Math.abs(other.x - x) < LABEL_SPACING.x && Math.abs(other.y - y) < LABEL_SPACING.y,
      );
      if (isCrowded) continue;
      this.write(taken.length, mark).style.translate = `${x.toFixed(0)}px ${y.toFixed(0)}px`;
      taken.push({ x, y });
    }
    while (this.labels.children.length > taken.length) this.labels.lastChild?.remove();
  }

  private write(index: number, { name, isOnAssumedGround }: Mark): HTMLElement {
    const label = (this.labels.children.item(index) ??
      this.labels.appendChild(document.createElement("span"))) as HTMLElement;
    // A name is any client's, so it is only ever text.
    if (label.textContent !== name) label.textContent = name;
    label.classList.toggle("assumed", isOnAssumedGround);
    return label;
  }
}
