// The viewer when something is in its way: tokens, bad names, restarts, other tabs and small screens.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { describe, it } from "node:test";

import { screenshot } from "./support/browser.js";
import { SCRATCH, sc, sessionWithFloor, waitUntil } from "./support/server.js";
import { MIDDLE, enterToken, notice, shows, useViewer } from "./support/viewer.js";

const VIEW = { eye: [0, 1.5, 2.5], target: [0, 0, 0] };

/** One large red splat at the origin, in the .splat format. */
function writeSplat(name) {
  const floats = new Uint8Array(new Float32Array([0, 0, 0, 0.5, 0.5, 0.5]).buffer);
  writeFileSync(`${SCRATCH}/${name}`, Uint8Array.of(...floats, 255, 0, 0, 255, 255, 128, 128, 128));
  return `--viewer_splats=${SCRATCH}/${name}`;
}

function writeTokens() {
  const lines = [
    "the-token-for-everything",
    "the-token-for-team-a prefix=a-",
    "the-token-for-team-b prefix=b-",
    "the-token-for-reading read-only",
  ];
  writeFileSync(`${SCRATCH}/tokens`, lines.join("\n"));
  return `--token_file=${SCRATCH}/tokens`;
}

const drawsSplat = (page, expected) =>
  waitUntil(async () => {
    const [[red, green]] = await screenshot(page, "viewer-one-splat", [MIDDLE]);
    return red > green + 120 === expected;
  }, 120);

describe("the viewer", () => {
  const { start, open } = useViewer();

  it("explains a token for another prefix, across a reload, and then takes the right one", async () => {
    const server = await start(
      writeTokens(),
      writeSplat("scene.splat"),
      "--viewer_splats_session=a-r ö+",
    );
    await sessionWithFloor(
      sc.connect(server.http, { token: "the-token-for-everything" }),
      "a-r ö+",
    );
    const page = await open({ session: "a-r ö+", ...VIEW });
    await enterToken(page, "the-token-for-team-b");
    await shows(page, "#token-refused", 'start with "b-"');
    await page.reload();
    await shows(page, "#token-refused", 'start with "b-"');
    await screenshot(page, "viewer-other-prefix");
    const headers = { authorization: "Bearer the-token-for-team-b" };
    assert.equal((await fetch(`${server.url}/splats`, { headers })).status, 403);

    await enterToken(page, "the-token-for-team-a");
    await shows(page, "#stat-frame", /^1$/);
    await drawsSplat(page, true);
  });

  it("shows why a read-only token cannot throw, and lets the user change it", async () => {
    const server = await start(writeTokens());
    await sessionWithFloor(sc.connect(server.http, { token: "the-token-for-everything" }), "room");
    const page = await open(VIEW);
    await enterToken(page, "the-token-for-reading");
    await shows(page, "#depth");
    await page.mouse.click(...MIDDLE);
    await shows(page, "#toast", "read-only");
    await page.click("#change-token");
    await enterToken(page, "the-token-for-everything");
    await shows(page, "#depth");
    await page.mouse.click(...MIDDLE);
    await shows(page, "#stat-bodies", /^1/);
  });

  it("says that a name is too long, and keeps its help when an empty session is clicked", async () => {
    const server = await start();
    const room = await server.client.session("room");
    const page = await open({ session: "x".repeat(300) });
    await shows(page, "#error-message", "128");
    await screenshot(page, "viewer-long-name");
    await page.selectOption("#sessions", "room");
    await notice(page, "no-frame");
    await page.mouse.click(20, 300);
    await shows(page, "#toast", "nothing to throw at");
    const { bodyCount, clockRunning } = await room.describe();
    assert.deepEqual([bodyCount, clockRunning], [0, false]);
    await notice(page, "no-frame");
  });

  it("keeps another tab's pause, and clears its own throws after a reload and a restart", async () => {
    const server = await start(`--state_dir=${SCRATCH}/state`);
    let room = await sessionWithFloor(server.client, "room");
    const foreign = await room.addBody(new sc.Sphere(0.1), { position: [1, 0.1, -1] });
    await room.runClock();
    const other = await open(VIEW);
    await shows(other, "#stat-tick", /[1-9]/);
    await other.click("#clock");
    await shows(other, "#clock", "Run");
    await other.close();

    const page = await open(VIEW);
    await shows(page, "#depth");
    await page.mouse.click(...MIDDLE);
    await shows(page, "#toast", "paused");
    assert.equal((await room.describe()).clockRunning, false);
    await page.click("#box");
    await page.mouse.click(...MIDDLE);
    await shows(page, "#stat-bodies", /^3/);
    await room.save();
    await server.stop();
    await notice(page, "offline");
    assert.equal(await page.locator("#tools button:enabled").count(), 0);
    await screenshot(page, "viewer-offline");

    await server.start();
    await page.reload();
    await shows(page, "#stat-bodies", /^3/);
    await page.click("#clear");
    await shows(page, "#stat-bodies", /^1/);
    room = await server.client.session("room");
    assert.deepEqual([...(await room.bodies()).ids], [foreign]);

    // A new session of that name uses the same ids for bodies that were not thrown.
    await room.close();
    room = await sessionWithFloor(server.client, "room");
    await room.addBodies(new sc.Sphere(0.1), [
      [0, 1, 0],
      [0, 2, 0],
      [0, 3, 0],
      [0, 4, 0],
    ]);
    await shows(page, "#stat-bodies", /^4/);
    await page.click("#clear");
    await shows(page, "#toast", "Nothing that you threw");
  });

  it("draws splats for their own session, and not after a restart without them", async () => {
    const server = await start(writeSplat("room.splat"));
    for (const name of ["other", "room"]) await sessionWithFloor(server.client, name);
    const page = await open({ session: "room", ...VIEW });
    await drawsSplat(page, true);
    await page.selectOption("#sessions", "other");
    await page.locator("[name=splats]:not(:checked)").waitFor();
    await drawsSplat(page, false);
    await page.selectOption("#sessions", "room");
    await drawsSplat(page, true);

    await server.stop();
    await notice(page, "offline");
    server.flags.pop();
    await sessionWithFloor((await server.start()).client, "room");
    await page.locator("[data-notice=offline]").waitFor({ state: "hidden" });
    await shows(page, "[name=surface]:checked");
    assert.equal(await page.isVisible("[name=splats]"), false);
    await drawsSplat(page, false);
  });

  it("says when the server hangs", async () => {
    const server = await start();
    await sessionWithFloor(server.client, "room");
    const page = await open();
    await shows(page, "#depth");
    server.child.kill("SIGSTOP");
    await shows(page, "#connection", "Not responding");
    assert.equal(await page.locator("#tools button:enabled").count(), 0);
    server.child.kill("SIGCONT");
    await shows(page, "#connection", "Connected");
    await shows(page, "#clock:enabled");
  });

  it("fits a small window and a phone", async () => {
    const server = await start();
    await sessionWithFloor(server.client, "room", { unitsPerMeter: 2 });
    const page = await open({}, { width: 900, height: 600 });
    await shows(page, "#depth figcaption", "Latest depth");
    await shows(page, "#depth-near", /^1\.5 m$/);
    const panel = await page.locator("#inspector").boundingBox();
    assert.ok(panel.y + panel.height < 200, `the panel reaches down to ${panel.y + panel.height}`);
    await screenshot(page, "viewer-900x600");

    const phone = await open({}, { width: 360, height: 640 });
    await shows(phone, "#clock");
    for (const control of await phone.locator("button:visible, select, summary").all()) {
      const { x, width, height } = await control.boundingBox();
      assert.ok(
        width >= 44 && height >= 44 && x >= 0 && x + width <= 360,
        `${x} ${width} ${height}`,
      );
    }
    await screenshot(phone, "viewer-phone");
  });
});
