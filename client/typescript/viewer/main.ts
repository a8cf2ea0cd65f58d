/** The viewer that the server shows at `/`. */
import { Vector3 } from "three";

import { App } from "./app.js";
import { element, showNotice } from "./dom.js";
import { Stage } from "./stage.js";
import { Tools } from "./tools.js";
import { World } from "./world.js";

/** The address's parameter `name=x,y,z`. */
function pointInAddress(name: string): Vector3 | undefined {
  const numbers = new URLSearchParams(location.search).get(name)?.split(",").map(Number);
  return numbers?.length === 3 && numbers.every(Number.isFinite)
    ? new Vector3(...numbers)
    : undefined;
}

function makeStage(): Stage {
  try {
    return new Stage(element("view", HTMLCanvasElement));
  } catch (error) {
    showNotice("no-webgl");
    throw error;
  }
}

if (matchMedia("(max-width: 700px)").matches) {
  for (const panel of document.querySelectorAll("details")) panel.open = false;
}
const [eye, target] = ["eye", "target"].map(pointInAddress);
const world = new World(makeStage(), eye && target && { eye, target });
new Tools(world);
await new App(world).run();
