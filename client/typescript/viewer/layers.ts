import { element } from "./dom.js";

export type Layer =
  "splats" | "surface" | "depth" | "camera" | "contacts" | "joints" | "names" | "sleep";

/** The "Show" panel. */
export class Layers {
  private readonly boxes = [...element("layers").querySelectorAll("input")];
  private isTouched = false;
  private splatsBelong: boolean | undefined;

  constructor(onChange: () => void) {
    for (const box of this.boxes) box.checked = box.name !== "splats";
    element("layers").addEventListener("change", ({ target }) => {
      this.isTouched ||= (target as HTMLInputElement).name !== "splats";
      onChange();
    });
  }

  shows(layer: Layer): boolean {
    return this.boxes.some((box) => box.name === layer && box.checked);
  }

  /**
   * Splats that belong to the session are on, and what would cover them is off unless the user has
   * chosen already. Those that may not belong are offered, and with undefined there are none.
   */
  offerSplats(belong: boolean | undefined): void {
    if (belong === this.splatsBelong) return;
    this.splatsBelong = belong;
    for (const box of this.boxes) {
      if (box.name === "splats") {
        box.parentElement?.toggleAttribute("hidden", belong === undefined);
        box.checked = belong === true;
      } else if (!this.isTouched) {
        box.checked = belong !== true;
      }
    }
  }
}
