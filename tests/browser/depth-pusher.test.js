// DepthPusher in Chromium, with each renderer, depth buffer and camera.
/* global sc, binding, THREE, loadSpark, loadWebGpu */
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { useApplication } from "./support/browser.js";
import * as support from "./support/server.js";

const { assertNear, sessionWithFloor } = support;

/**
 * In the page: pushes a table top at y = 1.5, off the middle. Under it may lie a floor of faint
 * splats, 2 m wide at y = 0.5. Resolves to the last report's warnings.
 */
async function pushScene({ address, name, webgpu, splats, lens, frames = 1, rendering, pushing }) {
  const { WebGPURenderer, GaussianSplat, createGaussianSplatGeometry } = await loadWebGpu();
  const renderer = webgpu ? new WebGPURenderer(rendering) : new THREE.WebGLRenderer(rendering);
  const table = new THREE.Mesh(new THREE.BoxGeometry(0.5, 0.05, 0.4));
  table.position.set(0.4, 1.475, 0.3);
  const scene = new THREE.Scene().add(table);
  scene.background = new THREE.Color("white");
  let camera =
    lens === "orthographic"
      ? new THREE.OrthographicCamera(-2, 2.2, 1.3, -1.2, -20, 20)
      : new THREE.PerspectiveCamera(50, 1.7, 0.1, 50);
  camera.position.set(0.3, lens === "orthographic" ? 1 : 3.5, lens === "orthographic" ? 0.1 : 0.8);
  camera.lookAt(0.3, 0, 0);

  const centers = Array.from({ length: 2500 }, (_, i) => [
    (i % 50) / 25 - 1,
    0.5,
    Math.floor(i / 50) / 25 - 1,
  ]);
  if (splats === "three") {
    const each = (row) => centers.flatMap(() => row);
    const geometry = createGaussianSplatGeometry(
      new Float32Array(centers.flat()),
      new Float32Array(each([0.0016, 0, 0, 1e-6, 0, 0.0016])),
      new Uint8Array(each([0, 128, 128, 90])),
    );
    scene.add(new GaussianSplat(geometry));
  } else if (splats === "spark") {
    const { SparkRenderer, SplatMesh } = await loadSpark();
    const [scales, turn] = [new THREE.Vector3(0.04, 0.001, 0.04), new THREE.Quaternion()];
    const constructSplats = (packed) =>
      centers.forEach((at) =>
        packed.pushSplat(new THREE.Vector3(...at), scales, turn, 0.3, new THREE.Color("teal")),
      );
    const spark = new SparkRenderer({ renderer });
    scene.add(spark, await new SplatMesh({ constructSplats }).initialized);
    while (spark.activeSplats === 0) {
      renderer.render(scene, camera);
      await new Promise(requestAnimationFrame);
    }
  } else if (splats === "foreign") {
    // What GaussianSplats3D's SplatMesh shows of itself.
    const mesh = new THREE.Mesh(
      new THREE.InstancedBufferGeometry(),
      new THREE.ShaderMaterial({ depthWrite: false }),
    );
    scene.add(Object.assign(mesh, { name: "garden", getSplatCount: () => 1 }));
  }
  scene.traverse((object) => object.layers.enable(1));

  if (lens === "xr") {
    // As WebXRManager leaves them: placed by their world matrices, with their own projections.
    camera.updateMatrixWorld();
    const eye = new THREE.PerspectiveCamera();
    for (const key of ["projectionMatrix", "matrixWorld", "matrixWorldInverse"])
      eye[key].copy(camera[key]);
    eye.viewport = new THREE.Vector4(0, 0, 1000, 1000);
    camera = new THREE.ArrayCamera([eye, eye.clone()]);
  }
  const room = await sc.connect(address).session(name);
  const pusher = new binding.DepthPusher(room, renderer, { layers: [1], size: 250, ...pushing });
  let report;
  for (let frame = 0; frame < frames; frame++) report = await pusher.push(scene, camera);
  pusher.dispose();
  return { warnings: report.warnings, isNative: renderer.backend?.isWebGPUBackend === true };
}

describe("DepthPusher", () => {
  const app = useApplication();

  async function push(name, options) {
    const page = await app.open();
    const logged = [];
    page.on(
      "console",
      (line) => line.text().startsWith("splatcollide") && logged.push(line.text()),
    );
    const result = await page.evaluate(pushScene, { address: app.server.http, name, ...options });
    await page.close();
    assert.deepEqual(page.problems, []);
    return { ...result, logged, room: await app.server.client.session(name) };
  }

  const heights = async (room, ...spots) => {
    const origins = spots.map(([x, z]) => [x, 3, z]);
    return (await room.raycast(origins, [0, -1, 0])).distance.map((distance) => 3 - distance);
  };
  const ON_TABLE = [0.4, 0.3];
  const ON_FLOOR = [
    [-0.7, 0.6],
    [0.6, -0.7],
    [-0.4, -0.3],
  ];

  const logarithmicDepthBuffer = true;
  const cases = {
    "Spark's splats": { splats: "spark" },
    "Spark's splats with a logarithmic depth buffer": {
      splats: "spark",
      rendering: { logarithmicDepthBuffer },
    },
    "Spark's splats from an orthographic camera": { splats: "spark", lens: "orthographic" },
    "Spark's splats from one eye of an ArrayCamera": { splats: "spark", lens: "xr" },
    "Three.js's splats on WebGPU": { splats: "three", webgpu: true },
    "Three.js's splats on WebGPURenderer's WebGL, with a logarithmic depth buffer": {
      splats: "three",
      webgpu: true,
      rendering: { forceWebGL: true, logarithmicDepthBuffer },
    },
  };
  for (const [name, options] of Object.entries(cases)) {
    it(`pushes a mesh over ${name}`, async () => {
      const { room, warnings, isNative } = await push(name, options);
      assert.deepEqual([warnings, isNative], [[], name.endsWith("on WebGPU")]);
      assertNear(await heights(room, ON_TABLE, ...ON_FLOOR), [1.5, 0.5, 0.5, 0.5], 0.02);
      if (options.lens === "orthographic") return;
      assert.equal((await room.queryPoints([1.6, 0.3, 0])).state[0], support.sc.State.CLEAR);
    });
  }

  it("leaves a scanned floor alone when it pushes one prop, unless told otherwise", async () => {
    await sessionWithFloor(app.server.client, "prop");
    const { room, warnings } = await push("prop", { frames: 30 });
    assertNear(await heights(room, ON_TABLE, ...ON_FLOOR), [1.5, 0, 0, 0], 0.02);
    assert.deepEqual([warnings, (await room.getFrame()).transparentShare], [[], 0]);
    await push("prop", { pushing: { background: "empty" } });
    assert.ok((await room.getFrame()).transparentShare > 0.9);
  });

  it("warns once about splats that it cannot draw, and claims no empty space", async () => {
    const { room, warnings, logged } = await push("foreign", { splats: "foreign", frames: 2 });
    assert.match(warnings.join(), /"garden" are not in the depth/);
    assert.deepEqual([logged.length, (await room.getFrame()).transparentShare], [1, 0]);
  });
});
