import { Vector2 } from "three";

import { element, isViewerKey } from "./dom.js";

const LOOK_RADIANS_PER_PIXEL = 0.004;

/** Walking input from the keyboard, and from the page's #stick and #jump on a touch screen. */
export class Controls {
  /** Gets the turns to the left and upwards that a drag on the canvas asks for, in radians. */
  onLook: (yaw: number, pitch: number) => void = () => undefined;

  private readonly keys = new Set<string>();
  private readonly stick = new Vector2();
  private jumpPressed = false;

  constructor(canvas: HTMLCanvasElement) {
    addEventListener("keydown", (event) => {
      if (!isViewerKey(event)) return;
      this.keys.add(event.code);
      this.jumpPressed ||= event.code === "Space";
    });
    addEventListener("keyup", (event) => this.keys.delete(event.code));
    addEventListener("blur", () => this.keys.clear());
    element("jump").addEventListener("pointerdown", () => (this.jumpPressed = true));
    followDrags(canvas, (_, { x, y }) =>
      this.onLook(-x * LOOK_RADIANS_PER_PIXEL, -y * LOOK_RADIANS_PER_PIXEL),
    );
    this.followStick(element("stick"));
  }

  /** To the right and forwards. A length of 1 is a walk, and 2 a run. */
  get walk(): Vector2 {
    const held = (...codes: string[]): number => Number(codes.some((code) => this.keys.has(code)));
    const keys = new Vector2(
      held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft"),
      held("KeyW", "ArrowUp") - held("KeyS", "ArrowDown"),
    );
    return keys
      .setLength(1 + held("ShiftLeft", "ShiftRight"))
      .add(this.stick)
      .clampLength(0, 2);
  }

  /** Whether a jump is held, or was asked for since the last call. */
  takeJump(): boolean {
    const wanted = this.jumpPressed || this.keys.has("Space");
    this.jumpPressed = false;
    return wanted;
  }

  /** A thumb on the pad's rim walks, and one further out runs. */
  private followStick(pad: HTMLElement): void {
    const tilt = (to: Vector2): void => {
      this.stick.copy(to).clampLength(0, 2);
      const { x, y } = to.clampLength(0, 1);
      pad.style.setProperty("--tilt", `${100 * x}% ${-100 * y}%`);
    };
    followDrags(pad, (at) => {
      const { left, top, width } = pad.getBoundingClientRect();
      tilt(new Vector2(at.x - left - width / 2, top + width / 2 - at.y).divideScalar(width / 2));
    });
    pad.addEventListener("lostpointercapture", () => tilt(new Vector2()));
  }
}

/** Reports each pressed pointer's place and its move, in pixels. Touches have no `movementX`. */
function followDrags(target: HTMLElement, onDrag: (at: Vector2, move: Vector2) => void): void {
  const pointers = new Map<number, Vector2>();
  const follow = ({ pointerId, clientX, clientY }: PointerEvent): void => {
    const at = new Vector2(clientX, clientY);
    onDrag(at, at.clone().sub(pointers.get(pointerId) ?? at));
    pointers.set(pointerId, at);
  };
  target.addEventListener("pointerdown", (event) => {
    target.setPointerCapture(event.pointerId);
    follow(event);
  });
  target.addEventListener("pointermove", (event) => pointers.has(event.pointerId) && follow(event));
  target.addEventListener("lostpointercapture", ({ pointerId }) => pointers.delete(pointerId));
}
