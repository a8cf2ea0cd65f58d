// The viewer in Chromium, served by the real server. Its pictures land in build/screenshots.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { screenshot } from "./support/browser.js";
import {
  BIN_DIR,
  PYTHON,
  ROOT,
  SCRATCH,
  THREE,
  assertNear,
  run,
  sc,
  sessionWithFloor,
  waitUntil,
} from "./support/server.js";
import { MIDDLE, SIZE, enterToken, feetIn, notice, shows, useViewer } from "./support/viewer.js";

/** Where `point` appears from `eye`, with y up. */
function pixelOf(point, { eye, target }) {
  const camera = new THREE.PerspectiveCamera(53, SIZE.width / SIZE.height);
  camera.position.set(...eye);
  camera.lookAt(...target);
  camera.updateMatrixWorld();
  const { x, y } = new THREE.Vector3(...point).project(camera);
  return [Math.round(MIDDLE[0] * (1 + x)), Math.round(MIDDLE[1] * (1 - y))];
}

const difference = (a, b) => Math.max(...a.map((channel, index) => Math.abs(channel - b[index])));
// The colour of a session's first body.
const isYellow = ([red, green, blue]) => red > blue + 80 && green > blue + 50;

describe("the viewer", () => {
  const { start, open } = useViewer();

  it("says what to do, shows HTML in a name as text, and reconnects", async () => {
    const server = await start();
    const page = await open();
    await notice(page, "no-session");
    await screenshot(page, "viewer-no-session");

    const name = '<img src=x onerror="throw 1"><b>room</b>';
    await server.client.session(name);
    await notice(page, "no-frame");
    assert.equal(await page.locator("#sessions option").textContent(), name);
    await screenshot(page, "viewer-no-frame");

    await server.stop();
    await notice(page, "offline");
    await server.start();
    await notice(page, "missing-session");
    assert.equal(await page.textContent("#missing-name"), name);
    assert.equal(await page.locator("img[src=x], #notices b b").count(), 0);
    await sessionWithFloor(server.client, name);
    await shows(page, "#stat-frame", /^1$/);
    assert.equal(await page.locator("[data-notice]:visible").count(), 0);
  });

  it("asks for a token", async () => {
    writeFileSync(`${SCRATCH}/tokens`, "a-token-for-the-tests\n");
    const server = await start(`--token_file=${SCRATCH}/tokens`);
    await sessionWithFloor(sc.connect(server.http, { token: "a-token-for-the-tests" }), "room");
    const page = await open();
    await enterToken(page, "wrong");
    await shows(page, "#token-refused");
    await screenshot(page, "viewer-token");
    await enterToken(page, "a-token-for-the-tests");
    await shows(page, "#stat-frame", /^1$/);
  });

  it("throws a ball on a click, and a second tab sees the same world", async () => {
    const server = await start();
    await server.client.session("another");
    const room = await sessionWithFloor(server.client, "room");
    const view = { eye: [0, 1.5, 2.5], target: [0, 0, 0] };
    const page = await open(view);
    await shows(page, "#depth");
    await page.click("#step");
    await page.mouse.click(...MIDDLE);
    await shows(page, "#stat-bodies", /^1$/);
    const { events } = await room.step(1 / 60, { steps: 60 });
    assertNear(events.points.subarray(0, 3), [0, 0, 0], 0.2);

    await room.updateBodies(1, { position: [0.3, 0.1, 1], velocity: 0, angularVelocity: 0 });
    const { tick, positions } = await room.step(1 / 60, { steps: 120 });
    const second = await open({ ...view, session: "room" });
    for (const tab of [page, second]) {
      await shows(tab, "#stat-bodies", "1, 1 asleep");
      await shows(tab, "#stat-tick", String(tick));
      for (const layer of ["sleep", "contacts"]) await tab.uncheck(`[name=${layer}]`);
      await waitUntil(async () =>
        isYellow((await screenshot(tab, "viewer-ball", [pixelOf(positions, view)]))[0]),
      );
    }

    await page.click("#clock");
    await shows(second, "#clock", "Pause");
    await second.click("#step");
    await shows(page, "#clock", "Run");
    await second.close();
    await page.click("#box");
    await page.mouse.click(...MIDDLE);
    await shows(page, "#stat-bodies", /^2/);
    assert.equal((await room.bodies({ includeShapes: true })).shapes[1].kind, "box");
    await page.click("#clear");
    await shows(page, "#stat-bodies", /^0$/);
    await page.selectOption("#sessions", "another");
    await notice(page, "no-frame");
  });

  it("draws meshes and joints, marks assumed ground, and shows bodies' names as text", async () => {
    const room = await sessionWithFloor((await start()).client, "room");
    const name = '<img src=x onerror="throw 1">';
    const { attributes, index } = new THREE.SphereGeometry(
      0.5,
      24,
      12,
      0,
      2 * Math.PI,
      Math.PI / 2,
    );
    const bowl = new sc.TriangleMesh(attributes.position.array, index.array);
    const door = await room.addBody(new sc.Box([0.4, 0.5, 0.03]), {
      position: [-1.2, 0.6, 0],
      name,
    });
    await room.addJoint("hinge", door, 0, { anchor: [-1.6, 0.6, 0], axis: [0, 1, 0] });
    await room.addBody(bowl, { kind: "static", position: [0, 0.6, 0], name: "bowl" });
    const lamp = await room.addBody(new sc.Sphere(0.12), { position: [1, 0.8, 0] });
    const rope = await room.addJoint("distance", lamp, 0, { anchorB: [1, 1.6, 0] });
    const stray = await room.addBody(new sc.Sphere(0.1), {
      position: [2, 0.1, 0],
      velocity: [2, 0, 0],
      linearDamping: 2,
    });
    await room.step(1 / 60, { steps: 300 });

    const view = { eye: [0.4, 2.6, 4.6], target: [0.4, 0.9, 0] };
    const page = await open(view);
    await shows(page, "#stat-joints", /^2$/);
    await shows(page, "#stat-assumed", /^1$/);
    await shows(page, "#labels .assumed");
    await shows(page, "#labels span", name);
    assert.equal(await page.locator("img[src=x]").count(), 0);
    await page.click("#inspector summary");
    const points = [
      [1, 1.6, 0],
      [0, 0.6, 0],
      [0, 0.6, -0.75],
    ].map((point) => pixelOf(point, view));
    const until = (picture, holds) =>
      waitUntil(async () => holds(...(await screenshot(page, picture, points))));
    const isJoint = ([red, green, blue]) => red < 100 && green > 200 && blue > 200;
    await until(
      "viewer-joints",
      (anchor, inside, beside) => isJoint(anchor) && difference(inside, beside) > 20,
    );

    await room.edit([{ removeJoints: rope }, { remove: stray }, { update: door, name: "door" }]);
    await shows(page, "#labels span", "door");
    await until("viewer-joints-removed", (anchor) => !isJoint(anchor));
    assert.equal(await page.locator("#labels .assumed, #stat-assumed:not([hidden])").count(), 0);
  });

  it("frames, throws and walks with z up and centimetres as the unit", async () => {
    const server = await start();
    const room = await server.client.session("room", { unitsPerMeter: 100, gravity: [0, 0, -981] });
    const camera = sc.Camera.gsplat(
      [60, 0, 60, 0, 60, 60, 0, 0, 1],
      [1, 0, 0, -9000, 0, -1, 0, 0, 0, 0, -1, 300],
    );
    await room.pushDepth(new Float32Array(120 * 120).fill(300), camera, {
      width: 120,
      height: 120,
    });
    const page = await open();
    await shows(page, "#depth");
    await page.mouse.click(...MIDDLE);
    const landed = await waitUntil(async () => {
      const { positions } = await room.bodies();
      return positions[2] < 15 && positions;
    });
    assertNear(landed, [9000, 0, 10], 300);
    await screenshot(page, "viewer-z-up");
    await page.click("#clear");

    await page.click("#walk");
    await shows(page, "#walk[aria-pressed=true]");
    const feet = [];
    page.on(
      "request",
      (request) => request.url().endsWith("MoveCharacters") && feet.push(feetIn(request)),
    );
    await page.keyboard.down("KeyW");
    await waitUntil(() => feet.length > 1 && feet.at(-1).distanceTo(feet[0]) > 100);
    assertNear(feet.at(-1).z, 0, 5);
    await page.keyboard.press("Escape");
    await shows(page, "#walk[aria-pressed=false]");
  });

  it("draws balls among the splats of a scanned room, and hides those behind them", async () => {
    const file = path.join(SCRATCH, "room.ply");
    await run(PYTHON, [path.join(ROOT, "client/python/examples/splat_room.py"), file]);
    const server = await start(`--viewer_splats=${file}`);
    await run(path.join(BIN_DIR, "splatcollide-scan"), [
      file,
      `--grpc=${server.grpc}`,
      "--session=room",
      "--up=y",
    ]);
    const room = await server.client.session("room");
    const [onRug, behindWall] = [
      [0, 0.2, 0.6],
      [-1, 1.6, -3.6],
    ];
    await room.addBody(new sc.Sphere(0.2), { position: [0, 1, 0.6] });
    await room.addBodies(new sc.Sphere(0.12), [
      [2.1, 0.92, -1.3],
      [-2.7, 1.2, -2.2],
      [0.2, 0.5, -2],
    ]);
    const { asleep, positions } = await room.step(1 / 60, { steps: 240 });
    assert.deepEqual([...asleep], [1, 1, 1, 1]);
    assertNear(
      positions.filter((_, index) => index % 3 === 1),
      [0.21, 0.88, 0.72, 0.12],
      0.03,
    );

    const view = { eye: [2.1, 1.75, 2.7], target: [-0.7, 0.55, -1.2] };
    const page = await open(view);
    await shows(page, "[name=splats]");
    await page.click("#inspector summary");
    const points = [onRug, behindWall, [-1.7, 0, 0.2]].map((point) => pixelOf(point, view));
    const until = (name, holds) =>
      waitUntil(async () => {
        const colors = await screenshot(page, name, points);
        return holds(...colors) && colors;
      }, 120);
    const isLit = (color) => Math.max(...color) > 120;
    const [, wall, floor] = await until(
      "viewer-splats",
      (ball, wall) => isYellow(ball) && isLit(wall),
    );

    await room.edit([
      { add: { centers: behindWall, radii: 0.4 }, kind: "static" },
      { update: 1, position: [0, 0.2, 2] },
    ]);
    const [, covered] = await until("viewer-splats-hidden", (ball) => !isYellow(ball));
    assert.ok(difference(covered, wall) < 12, `${covered} shows through ${wall}`);
    await page.check("[name=surface]");
    await until("viewer-splats-surface", (_, __, color) => difference(color, floor) > 20);
    await page.uncheck("[name=splats]");
    await page.uncheck("[name=surface]");
    const [, bare] = await until("viewer-splats-off", (_, __, color) => Math.max(...color) < 90);
    assert.ok(
      Math.max(...bare) > 80 && difference(bare, wall) > 20,
      `${bare} is not the hidden body`,
    );
  });
});
