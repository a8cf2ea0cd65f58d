import { element } from "./dom.js";

export type Layer = "splats" | "surface" | "depth" | "camera" | "contacts" | "sleep";

/** The "Show" panel. */
export class Layers {
  private readonly boxes = [...element("layers").querySelectorAll("input")];
  private isTouched = false;

  constructor(onChange: () => void) {
    for (const box of this.boxes) box.checked = box.name !== "splats";
    element("layers").addEventListener("change", () => {
      this.isTouched = true;
      onChange();
    });
  }

  shows(layer: Layer): boolean {
    return this.boxes.some((box) => box.name === layer && box.checked);
  }

  /** Turns the splats on, and what would cover them off unless the user has chosen already. */
  offerSplats(): void {
    for (const box of this.boxes) {
      box.parentElement?.removeAttribute("hidden");
      box.checked = box.name === "splats" || (this.isTouched && box.checked);
    }
  }
}
