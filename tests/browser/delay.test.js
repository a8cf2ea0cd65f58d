// A predicted character and its camera, with 80 ms of round trip and 10 ms of jitter each way.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import { LockstepNetwork } from "./support/delay.js";
import { Server, THREE, assertNear, binding } from "./support/server.js";
import { WALLS, Walk, rideALift, walkInTheOpen, walkIntoWalls } from "./support/walks.js";

describe("over a slow network", () => {
  let server;
  before(async () => (server = await new Server().start()));
  after(() => server?.stop());
  const network = () => new LockstepNetwork().open(server);

  for (const isBody of [true, false]) {
    describe(`a character that ${isBody ? "is a body" : "the page owns"}`, () => {
      it("starts in the same frame and keeps an even speed", async () => {
        const figures = await walkInTheOpen(server, await network(), isBody);
        assert.equal(figures.framesToStart, 1);
        assertNear(figures.slow, 3, 0.3);
        assertNear(figures.speedSpread, 0, 0.1);
        assertNear(figures.gap, 0, 0.005);
      });

      it("is not drawn inside walls", async () => {
        const { wallDepth, gap } = await walkIntoWalls(server, await network(), isBody);
        assertNear(wallDepth, 0, 0.05);
        assertNear(gap, 0, 0.005);
      });

      it("is drawn on a lift's deck", async () => {
        const { underDeck, overDeck, gap } = await rideALift(server, await network(), isBody);
        assertNear([underDeck, overDeck], [0, 0], 0.05);
        assertNear(gap, 0, 0.005);
      });

      it("jumps at once, and as high as its speed takes it", async () => {
        const walk = await new Walk().start(server, await network(), { isBody, feet: [0, 0, -2] });
        walk.hero.jump(4);
        const heights = await walk.play(1, [0, -2], () => walk.avatar.position.y);
        assert.ok(heights[0] > 0.05);
        assertNear([Math.min(...heights), Math.max(...heights)], [0, 4 ** 2 / (2 * 9.81)], 0.05);
        assertNear(await walk.finish(), 0, 0.005);
      });
    });
  }

  it("a character whose body is removed says so, and a teleport brings it back", async () => {
    let losses = 0;
    const options = { isBody: true, feet: [0, 0, -2], onLost: () => losses++ };
    const walk = await new Walk().start(server, await network(), options);
    await walk.room.removeBodies(walk.hero.id);
    await walk.play(0.2);
    assert.deepEqual([losses, walk.hero.id], [1, undefined]);
    for (const x of [1, -1]) {
      walk.hero.teleport({ x, y: 0, z: -3 });
      const xs = await walk.play(0.5, [0, 0], () => walk.avatar.position.x);
      assertNear([Math.min(...xs), Math.max(...xs)], [x, x], 0.005);
      assertNear((await walk.room.bodies()).positions.slice(-3), [x, 0, -3], 0.02);
    }
    await walk.finish();
  });

  it("the follow camera swings past walls without entering them", async () => {
    const walk = await new Walk().start(server, await network(), {
      isBody: true,
      feet: [1, 0, -6],
    });
    const { session, hero, onError } = walk;
    const camera = new THREE.Object3D();
    const follow = new binding.FollowCamera(session, camera, hero, { onError });
    const swing = (radiansPerSecond) => (seconds) => {
      follow.yaw += radiansPerSecond * seconds;
      follow.update(seconds);
      return Math.min(WALLS.x - camera.position.x, camera.position.z - WALLS.z, camera.position.y);
    };
    const gaps = await walk.play(2, [0.3, -1.7], swing(7));
    assertNear(Math.min(...gaps), 0.2, 0.07);
    follow.yaw = 0;
    await walk.play(1.5, [0, 0], swing(0));
    const pivot = walk.avatar.position.clone().setY(1.5);
    assertNear(camera.position.distanceTo(pivot), 3, 0.05);
    await walk.finish();
  });
});
