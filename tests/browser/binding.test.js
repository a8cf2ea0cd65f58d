// The Three.js binding: in Chromium on another origin, and in Node.js where nothing is drawn.
/* global sc, binding, THREE */
import assert from "node:assert/strict";
import { afterEach, describe, it } from "node:test";

import { bundle, screenshot, serveApplication, useApplication } from "./support/browser.js";
import { example } from "./support/docs.js";
import * as support from "./support/server.js";

const { PYTHON, assertNear, run, sessionWithFloor, waitUntil } = support;

/** In the page: drops a ball in full view onto scenery whose depth the page pushes. */
async function dropInView(address) {
  const renderer = new THREE.WebGLRenderer();
  renderer.setSize(innerWidth, innerHeight);
  document.body.append(renderer.domElement);
  const scene = new THREE.Scene();
  scene.background = new THREE.Color("white");
  const camera = new THREE.PerspectiveCamera(50, innerWidth / innerHeight, 0.1, 50);
  camera.position.set(0.5, 2, 3);
  camera.lookAt(0, 0.3, 0);

  const add = (geometry, position, isScenery) => {
    const mesh = new THREE.Mesh(geometry, new THREE.MeshNormalMaterial());
    mesh.position.set(...position);
    if (isScenery) mesh.layers.enable(1);
    scene.add(mesh);
    return mesh;
  };
  add(new THREE.BoxGeometry(4, 0.2, 4), [0, -0.1, 0], true);
  add(new THREE.BoxGeometry(0.6, 0.4, 0.6), [-1, 0.2, 0.5], true);
  add(new THREE.BoxGeometry(0.4, 0.4, 0.4), [1, 0.5, 0], false);
  // The ball is on the scenery's layer, and must stay out of the depth all the same.
  const ball = add(new THREE.SphereGeometry(0.25), [0, 1, 0], true);

  const errors = [];
  const onError = (error) => errors.push(error.message);
  const room = await sc.connect(address).session("browser");
  const physics = new binding.Physics(room, { onError });
  const depth = new binding.DepthPusher(room, renderer, { layers: [1], size: 200, onError });
  await physics.add(ball);
  await depth.push(scene, camera);
  let info;
  do {
    depth.update(scene, camera);
    physics.update(1 / 30);
    info = await room.describe();
  } while (errors.length === 0 && (info.time < 2 || info.frameId < 4));
  renderer.render(scene, camera);
  const untouched = ball.visible && camera.layers.mask === 1 && renderer.getRenderTarget() === null;
  return { errors, untouched, position: ball.position.toArray() };
}

describe("the Three.js binding", () => {
  const app = useApplication();

  it("lands the mesh of docs/clients.md on a floor streamed from Python", async () => {
    await run(PYTHON, ["-c", example("One example in every language", "python", app.server)]);
    const content = await bundle(
      `${example("Three.js", "ts", app.server)}; Object.assign(globalThis, { ball });`,
    );
    const page = await app.open();
    await page.addScriptTag({ type: "module", content });
    const room = await app.server.client.session("room");
    await waitUntil(async () => (await room.bodies()).asleep[0]);
    await page.waitForFunction(() => Math.abs(globalThis.ball.position.y - 0.2) < 0.005);
    await screenshot(page, "binding-floor");
    assert.deepEqual(page.problems, []);
    await page.close();
  });

  it("pushes depth in which a visible ball lands and leaves no trace", async () => {
    const page = await app.open();
    const { errors, untouched, position } = await page.evaluate(dropInView, app.server.http);
    await screenshot(page, "binding-depth");
    assert.deepEqual([errors, page.problems, untouched], [[], [], true]);
    await page.close();
    assertNear(position, [0, 0.25, 0], 0.02);

    const room = await app.server.client.session("browser");
    const drops = await room.raycast(
      [
        [-1, 1.5, 0.5],
        [0, 1.5, 0],
        [1, 1.5, 0],
      ],
      [0, -1, 0],
    );
    assertNear(drops.distance, [1.1, 1.5, 1.5], 0.02);
    const { vertices } = await room.exportMesh();
    assert.ok(vertices.length > 3000);
    for (let at = 0; at < vertices.length; at += 3) {
      assert.ok(
        vertices[at] < -0.6 || vertices[at + 1] < 0.04,
        `surface at ${vertices.slice(at, at + 3)}`,
      );
    }
  });

  it("forks a session from a page", async () => {
    await sessionWithFloor(app.server.client, "level");
    const page = await app.open();
    const distance = await page.evaluate(async (address) => {
      const copy = await (await sc.connect(address).session("level")).fork("mine");
      return (await copy.raycast([0, 1, 0], [0, -1, 0])).distance[0];
    }, app.server.http);
    await page.close();
    assertNear(distance, 1, 0.003);
  });

  it("is refused on an origin that the server was not given", async () => {
    const page = await app.open((await serveApplication()).url);
    const message = await page.evaluate(
      (address) => sc.connect(address).session("foreign").catch(String),
      app.server.http,
    );
    await page.close();
    assert.match(message, /Unavailable.*--allowed_origins/);
    await assert.rejects(
      app.server.client.session("foreign", { create: false }),
      support.sc.NotFound,
    );
  });

  describe("with nothing drawn", () => {
    const { THREE, binding, sc } = support;
    // A call that is still under way when the server stops must not count.
    const errors = [];
    const onError = (error) => errors.push(error);
    afterEach(() => assert.deepEqual(errors, []));

    /** Runs frames of 50 ms until `isDone`. */
    const play = (frame, isDone) => waitUntil(() => (frame(0.05), isDone()));

    function meshAt(geometry, ...position) {
      const mesh = new THREE.Mesh(geometry);
      mesh.position.set(...position);
      return mesh;
    }

    it("rests each kind of mesh on the floor, under a scaled and moved parent", async () => {
      const room = await sessionWithFloor(app.server.client, "parents");
      const meshes = [
        meshAt(new THREE.SphereGeometry(0.1).translate(0, 0.2, 0), -0.6, 0, 0),
        meshAt(new THREE.BoxGeometry(0.2, 0.1, 0.3), -0.2, 0, 0),
        meshAt(new THREE.CapsuleGeometry(0.05, 0.2).rotateX(Math.PI / 2), 0.2, 0, 0),
        meshAt(new THREE.ConeGeometry(0.1, 0.2, 6), 0.6, 0, 0),
      ];
      const parent = new THREE.Group()
        .add(...meshes)
        .rotateY(1)
        .translateY(0.5);
      parent.scale.setScalar(2);
      const touched = new Set();
      const onContact = ({ kind, mesh, normal }) =>
        kind === "begin" && normal.y > 0.9 && touched.add(mesh);
      const physics = new binding.Physics(room, { onError, onContact });
      await physics.addAll(meshes);
      await play(
        (seconds) => physics.update(seconds),
        async () => (await room.describe()).time > 2,
      );
      physics.dispose();
      assertNear(
        meshes.map((mesh) => new THREE.Box3().setFromObject(mesh, true).min.y),
        [0, 0, 0, 0],
        0.015,
      );
      assert.equal(touched.size, 4);
    });

    it("pushes with a kinematic mesh, and reports a mesh that is lost", async () => {
      const room = await sessionWithFloor(app.server.client, "kinematic");
      const lost = [];
      const physics = new binding.Physics(room, { onError, onLost: (mesh) => lost.push(mesh) });
      const blade = meshAt(new THREE.BoxGeometry(0.2, 0.4, 2), -0.5, 0.25, 0);
      const [crate, stray] = [0, 20].map((x) =>
        meshAt(new THREE.BoxGeometry(0.3, 0.3, 0.3), x, 0.16, 0),
      );
      await physics.add(blade, { kind: "kinematic" });
      await physics.add(crate);
      await physics.add(stray, { velocity: [0, -100, 0] });
      const frame = (seconds) => {
        blade.position.x = Math.min(blade.position.x + seconds, 0.5);
        physics.update(seconds);
      };
      await play(frame, () => crate.position.x > 0.7 && lost.length > 0);
      assert.deepEqual([lost, physics.idOf(stray)], [[stray], undefined]);
      physics.dispose();
    });

    it("follows a world that the server's clock steps", async () => {
      const room = await sessionWithFloor(app.server.client, "shared");
      const physics = new binding.Physics(room, { drive: "watch", onError });
      const mesh = new THREE.Mesh();
      physics.bind(mesh, await room.addBody(new sc.Sphere(0.1), { position: [1, 0.5, -1] }));
      await room.runClock();
      await play(
        (seconds) => physics.update(seconds),
        () => mesh.position.distanceTo({ x: 1, y: 0.1, z: -1 }) < 0.005,
      );
      physics.dispose();
      await room.close();
    });

    it("walks a character that lands, jumps, and stops where the ground is unknown", async () => {
      const room = await sessionWithFloor(app.server.client, "walk");
      const avatar = new THREE.Object3D().translateY(0.5);
      const character = new binding.Character(room, avatar, { onError });
      const walk = (x, isDone) =>
        play((seconds) => character.update({ x, y: 0, z: 0 }, seconds), isDone);
      await walk(0, () => character.grounded);
      character.jump(4);
      await walk(0, () => avatar.position.y > 0.5);
      let frames = 0;
      await walk(2, () => character.unknownAhead && character.grounded && ++frames > 40);
      // The floor ends at 2.25 m, and supports for up to 1 m more.
      assertNear(avatar.position.x, 2.75, 0.55);
      assertNear(avatar.position.y, 0, 0.15);
      character.dispose();
    });
  });
});
