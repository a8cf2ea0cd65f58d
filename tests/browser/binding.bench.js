// The main-thread time that the Three.js binding takes a frame, for 1,000 moving bodies in Chromium.
// It is the thread's whole CPU time (requests, replies, interpolation, garbage collection) over that
// of the same loop without the binding.
/* global sc, binding, THREE */
import { openBareTab } from "./support/bare-tab.js";
import { serveApplication } from "./support/browser.js";
import { Server, waitUntil } from "./support/server.js";

const BODIES = 1000;
const FRAMES = 600;
const FRAME_MS = 1000 / 60;
const BUDGET_MS = 1.6;

/** In the page. Every body drifts and spins for ever, so none is cheap for being asleep. */
async function setUp([address, count]) {
  const room = await sc.connect(address).session("bench", { gravity: [0, 0, 0] });
  const geometry = new THREE.BoxGeometry(0.2, 0.2, 0.2);
  const meshes = Array.from({ length: count }, (_, i) =>
    new THREE.Mesh(geometry).translateX(i % 32).translateZ(i >> 5),
  );
  new THREE.Scene().add(new THREE.Group().add(...meshes).rotateY(1));
  const physics = new binding.Physics(room);
  await physics.addAll(meshes, {
    velocity: [0, 0.2, 0],
    angularVelocity: [1, 2, 3],
    canSleep: false,
  });

  let steps = 0;
  const step = room.step.bind(room);
  room.step = (...args) => (steps++, step(...args));
  globalThis.play = async (frames, withBinding) => {
    steps = 0;
    let updateMs = 0;
    for (let frame = 0; frame < frames; frame++) {
      await new Promise(requestAnimationFrame);
      const startMs = performance.now();
      if (withBinding) physics.update(1 / 60);
      updateMs += performance.now() - startMs;
    }
    return { steps, updateMs: updateMs / frames, height: meshes[0].position.y };
  };
}

const site = await serveApplication();
const server = await new Server(`--allowed_origins=${site.url}`).start();
const page = await openBareTab(site.url);
try {
  await waitUntil(() => page.evaluate(() => "binding" in globalThis).catch(() => false));
  await page.evaluate(setUp, [server.http, BODIES]);
  const measure = async (frames, withBinding) => {
    const startMs = await page.threadMs();
    const result = await page.evaluate((args) => globalThis.play(...args), [frames, withBinding]);
    return { ...result, frameMs: ((await page.threadMs()) - startMs) / frames };
  };

  const idle = await measure(FRAMES / 4, false);
  await measure(FRAMES / 4, true);
  const bound = await measure(FRAMES, true);
  if (!(bound.height > 1)) throw new Error("the meshes did not move");
  const costMs = bound.frameMs - idle.frameMs;
  console.log(
    `Three.js binding, ${BODIES} moving bodies, ${FRAMES} frames, ${bound.steps} step calls`,
  );
  console.log(
    `  main thread  ${costMs.toFixed(2)} ms a frame, ${((100 * costMs) / FRAME_MS).toFixed(1)}% of a 60 Hz frame (budget ${BUDGET_MS} ms)`,
  );
  console.log(`  in update()  ${bound.updateMs.toFixed(2)} ms a frame, by the wall clock`);
} finally {
  await Promise.all([page.close(), server.stop()]);
}
