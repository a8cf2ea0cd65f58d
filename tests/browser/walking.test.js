// The example game and the viewer's walker in Chromium. What they did is read from the server.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, it } from "node:test";

import { screenshot } from "./support/browser.js";
import { SCRATCH, assertNear, sc, sessionWithFloor, waitUntil } from "./support/server.js";
import { enterToken, feetIn, shows, useViewer } from "./support/viewer.js";

const SMALL = { width: 480, height: 320 };

/** A small window hides the depth panel, so its attribute tells. */
const hasFrame = (page) => page.locator("#depth:not([hidden])").waitFor({ state: "attached" });

function placeOf({ ids, positions }, id) {
  return [...positions.subarray(3 * ids.indexOf(id)).subarray(0, 3)];
}

/** Resolves to the first state of the world of which `holds` is true. */
function worldWhere(room, holds) {
  return waitUntil(async () => {
    const world = await room.bodies();
    return holds(world) && world;
  });
}

describe("on foot", () => {
  const { start, open } = useViewer();

  it("a player of the game walks, throws the crate, rides the lift and meets another", async () => {
    const room = await sessionWithFloor((await start()).client, "demo");
    const page = await open({}, SMALL, { file: "game.html" });
    const begun = await worldWhere(room, ({ characters }) => characters.grounded[0]);
    const [, deck, crate, hero] = begun.ids;
    const moved = (from, id, least) => (world) =>
      Math.hypot(...[0, 2].map((axis) => placeOf(world, id)[axis] - placeOf(from, id)[axis])) >
      least;
    await page.keyboard.down("KeyS");
    await worldWhere(room, moved(begun, hero, 0.3));
    await page.keyboard.up("KeyS");
    await worldWhere(room, (world) => world.asleep[world.ids.indexOf(hero)]);

    await room.configure({
      worldBounds: [
        [-4, 0, -4],
        [4, 9, 4],
      ],
    });
    // From here a throw has room whichever way the player faces.
    await room.edit([
      { update: hero, position: [-2, 0, -2] },
      { update: crate, position: [-1.4, 0.22, -2], velocity: [0, 0, 0] },
    ]);
    await waitUntil(async () => {
      await page.locator("#toast").evaluate((toast) => (toast.hidden = true));
      await page.keyboard.press("KeyE");
      return page.isHidden("#toast"); // It is out of reach until the page has heard of the move.
    });
    const held = await worldWhere(room, (world) => placeOf(world, crate)[1] > 0.8);
    await page.keyboard.press("KeyE");
    await worldWhere(room, moved(held, crate, 1));

    const [liftX, liftY, liftZ] = placeOf(await room.bodies(), deck);
    await room.edit([
      { update: deck, position: [liftX, liftY, liftZ] },
      { update: hero, position: [liftX, liftY + 0.06, liftZ] },
    ]);
    await worldWhere(room, ({ characters }) => characters.groundVelocity[1] > 0.4);

    const second = await open({}, SMALL, { file: "game.html" });
    for (const tab of [page, second]) await shows(tab, "#players", "2 players");
    await screenshot(second, "game");
    assert.equal((await room.describe()).bodyCount, 5);
  });

  it("a play token joins the game once the host runs the clock, with a crate of its own", async () => {
    writeFileSync(`${SCRATCH}/tokens`, "the-token-for-hosting\nthe-token-for-playing play\n");
    const server = await start(`--token_file=${SCRATCH}/tokens`);
    const room = await sessionWithFloor(
      sc.connect(server.http, { token: "the-token-for-hosting" }),
      "demo",
    );
    await room.addBody(new sc.Box(0.21), { position: [-2, 0.21, -2], name: "crate" });
    const page = await open({}, SMALL, { file: "game.html", hash: "#token=the-token-for-playing" });
    await shows(page, "#hint", "may not start it");
    assert.ok(!page.url().includes("token"));
    await room.runClock();
    await page.reload();
    await worldWhere(
      room,
      ({ characters, velocities }) => characters.grounded[0] && velocities[7] > 0.4,
    );
    const { name } = (await room.bodies({ includeProperties: true })).properties;
    assert.deepEqual(name, ["crate", "pad", "deck", "crate", "player"]);
    assert.ok(await page.isHidden("#toast"));
  });

  it("the viewer's walker is a body, and goes on from the platform where it stopped", async () => {
    const room = await sessionWithFloor((await start()).client, "room");
    await room.addBody(new sc.Box([1, 0.1, 1]), { kind: "static", position: [0, 2.4, 0] });
    await room.runClock();
    const page = await open({ eye: [0, 1.5, 2], target: [0, 0, 0] }, SMALL);
    await hasFrame(page);
    await page.keyboard.press("KeyW");
    const stands = ({ characters }) => characters.grounded[0];
    const [walker] = (await worldWhere(room, stands)).characters.ids;
    const probed = page.waitForResponse(
      (reply) => reply.url().endsWith("MoveCharacters") && feetIn(reply.request()).y > 2,
    );
    await room.updateBodies(walker, { position: [0, 2.5, 0] });
    await probed;
    await page.waitForResponse("**/MoveCharacters");
    await page.keyboard.press("Escape");
    await worldWhere(room, ({ characters }) => characters.ids.length === 0);
    await page.keyboard.press("KeyW");
    const resumed = await worldWhere(room, stands);
    assertNear(placeOf(resumed, resumed.characters.ids[0]), [0, 2.5, 0], 0.5);
  });

  it("a read-only visitor walks by touch, and is told where the seen ground ends", async () => {
    writeFileSync(`${SCRATCH}/tokens`, "the-token-for-writing\nthe-token-for-reading read-only\n");
    const server = await start(`--token_file=${SCRATCH}/tokens`);
    const client = sc.connect(server.http, { token: "the-token-for-writing" });
    const room = await sessionWithFloor(client, "room");
    await room.runClock();
    const page = await open({}, { width: 360, height: 560 }, { hasTouch: true });
    await enterToken(page, "the-token-for-reading");
    await hasFrame(page);
    await page.tap("#walk");
    await shows(page, "#stick");
    const { x, y, width } = await page.locator("#stick").boundingBox();
    const devTools = await page.context().newCDPSession(page);
    const touchPoints = [{ x: x + width / 2, y: y + 4 }];
    await devTools.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints });
    await shows(page, "#hindrance", "never seen");
    await screenshot(page, "viewer-touch");
    assert.ok(await page.isHidden("#toast"));
    assert.equal((await room.describe()).bodyCount, 0);
  });
});
