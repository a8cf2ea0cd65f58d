// The TypeScript client's joints, meshes, worlds, forks and watches, against the real server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { after, before, describe, it } from "node:test";

import {
  SCRATCH,
  Server,
  assertNear,
  createConnectTransport,
  sc,
  sessionWithFloor,
} from "./support/server.js";

const DT = 1 / 60;
const DOWN = [0, -1, 0];
const ALL = { includeShapes: true, includeProperties: true };

/** A linear congruential generator: whole numbers under `limit`. */
function seeded(state) {
  return (limit) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % limit;
}

describe("the TypeScript client", () => {
  const server = new Server();
  const floor = (name, settings) => sessionWithFloor(server.client, name, settings);
  before(() => server.start());
  after(() => server.stop());

  it("reads back every property that it sets", async () => {
    const room = await server.client.session("properties");
    const rows = {
      restitution: [0.25, 0.5],
      friction: [0.75, 1],
      rollingResistance: [0.125, 0],
      mass: [2, 3],
      centerOfMass: [0, 0.125, 0, 0.25, 0, 0],
      linearDamping: [1, 2],
      angularDamping: [3, 4],
      gravityScale: [5, 6],
      lockedAxes: [1, 8],
      layer: [2, 4],
      mask: [7, 2 ** 32 - 1],
      world: [3, 65535],
      sensor: [1, 0],
      continuous: [0, 1],
      canSleep: [0, 0],
      name: ["Küche <b>", ""],
      userData: [Uint8Array.of(0, 255), new Uint8Array()],
    };
    const choices = { response: "slide", restitutionRule: "minimum", frictionRule: "product" };
    const ids = await room.addBodies(new sc.Box(0.5), [0, 0, 0, 5, 0, 0], { ...rows, ...choices });
    const { properties } = await room.bodies(ALL);
    const expected = { ...rows, kind: ["dynamic", "dynamic"], density: [0, 0], editable: [1, 1] };
    for (const [name, value] of Object.entries(choices)) expected[name] = [value, value];
    assert.deepEqual(
      Object.fromEntries(Object.entries(properties).map(([name, column]) => [name, [...column]])),
      expected,
    );

    await room.updateBodies(ids[1], { kind: "static", world: -1, name: "post" });
    const { kind, world, name } = (await room.bodies({ ...ALL, ids: ids[1] })).properties;
    assert.deepEqual([...kind, ...world, ...name], ["static", -1, "post"]);
    await assert.rejects(room.updateBodies(ids, { name: 7 }), /name is of type number/);
    await assert.rejects(
      room.updateBodies(ids, { userData: { a: 1 } }),
      /userData is of type object/,
    );
    await assert.rejects(room.updateBodies(ids, { world: 0.5 }), /world row 0 is 0.5/);
  });

  it("makes a body of a triangle mesh, and counts the triangles with no area", async () => {
    const room = await server.client.session("ramp");
    const corners = [
      [0, 0, 0],
      [2, 1, 0],
      [2, 1, 2],
      [0, 0, 2],
    ];
    const ramp = new sc.TriangleMesh(corners, [0, 1, 2, 0, 2, 3, 1, 1, 2]);
    const id = await room.addBody(ramp, { kind: "static" });
    const hits = await room.raycast([1, 3, 0.5], DOWN, 9, { includeBodies: true });
    assertNear([hits.distance[0], hits.bodyId[0], room.skippedTriangles], [2.5, id, 1]);
    assert.equal((await room.bodies(ALL)).shapes[0].triangles.length, 6);
    await assert.rejects(room.addBody(ramp), sc.InvalidArgument);
    await assert.rejects(
      room.addBody(new sc.TriangleMesh(corners, [0, 1, 4]), { kind: "static" }),
      sc.InvalidArgument,
    );
    assert.throws(() => new sc.TriangleMesh(corners, [0, 1, -2]), /triangles row 2 is -2/);
  });

  it("hangs a weight, drives a hinge, and keeps a lasting force", async () => {
    const room = await server.client.session("joints", { gravity: [0, -10, 0] });
    const [weight, wheel, sled] = await room.addBodies(
      new sc.Sphere(0.1),
      [0, 0, 0, 3, 0, 0, 6, 0, 0],
      { mass: 2, gravityScale: [1, 1, 0] },
    );
    const rope = await room.addJoint("distance", weight, 0, { anchorB: [0, 1.5, 0] });
    const axle = await room.addJoint("hinge", wheel, 0, { axis: [0, 0, 1], motorSpeed: 1 });
    await room.updateJoints(axle, { motorSpeed: 2 });
    await room.applyForce(sled, [4, 0, 0], { lasting: true });
    await room.step(DT, { steps: 30 });
    const { joints, velocities } = await room.step(DT, { steps: 30, includeJoints: true });
    assert.deepEqual(await room.joints(), joints);
    assert.deepEqual(
      [...joints.ids, ...joints.a, ...joints.kind],
      [rope, axle, weight, wheel, sc.JointKind.DISTANCE, sc.JointKind.HINGE],
    );
    assertNear([...joints.position, joints.speed[1], velocities[6]], [1.5, 2, 2, 2], 0.02);
    assertNear((await room.joints(rope)).force, [0, 20, 0], 0.2);

    await room.updateJoints(rope, { breakForce: 10 });
    const { events } = await room.step(DT, { steps: 10 });
    assert.deepEqual([...events.kinds, ...events.jointIds], [sc.EventKind.JOINT_BROKE, rope]);
    await room.removeJoints(axle);
    assert.equal((await room.describe()).jointCount, 0);
    await assert.rejects(room.addJoint("hinge", wheel, { axis: [0, 1, 0] }), /b is of type object/);
    await assert.rejects(room.addJoint("rope", wheel), /kind is "rope"; expected one of fixed/);
  });

  it("says what each contact touches, and which ground is assumed", async () => {
    const room = await floor("contacts");
    const [seen, beyond] = await room.addBodies(new sc.Sphere(0.1), [0, 0.1, 0, 2, 0.1, 0], {
      mass: 3,
    });
    await room.step(DT, { steps: 5 });
    // The seen floor ends at 2.25 m.
    await room.updateBodies(beyond, { velocity: [2, 0, 0], linearDamping: 2 });
    const { onAssumedGround, events } = await room.step(DT, { steps: 300 });
    assert.deepEqual([...onAssumedGround], [0, 1]);
    assert.equal(events.bodyIds[events.kinds.indexOf(sc.EventKind.ASSUMED_GROUND)], beyond);
    const { source, bodyId, normal, impulse } = await room.contacts(seen);
    assert.ok([sc.ContactSource.MEMORY, sc.ContactSource.FRAME].includes(source[0]));
    assertNear(
      [bodyId[0], normal[1], impulse.reduce((a, b) => a + b)],
      [seen, 1, 3 * 9.81 * DT],
      0.03,
    );
    assert.equal((await room.contacts(beyond)).source[0], sc.ContactSource.ASSUMED);
  });

  it("treats unknown space as solid on request, and says where a ray ended", async () => {
    const room = await floor("unknown");
    const solid = { unknown: "solid" };
    // The camera's view is 1.5 m to each side at this height.
    const centers = [0, 1, 0, 1.3, 1, 0];
    assert.deepEqual([...(await room.querySpheres(centers, 0.4)).collision], [0, 0]);
    assert.deepEqual([...(await room.querySpheres(centers, 0.4, solid)).collision], [0, 1]);
    const rays = await room.raycast([0, 1, 0], [DOWN, [1, 0, 0], [1, 0, 0]], [5, 1, 5]);
    assert.deepEqual([...rays.state], [sc.State.CONTACT, sc.State.CLEAR, sc.State.UNKNOWN]);
    assertNear((await room.raycast([0, 1, 0], [1, 0, 0], 5, solid)).distance, [1.4], 0.15);
    const ball = { centers: [0, 1, 0], radii: 0.2 };
    assertNear((await room.sweep(ball, [5, 0, 0], solid)).distance, [1.1], 0.2);
    await assert.rejects(room.queryPoints([0, 1, 0], { unknown: true }), /unknown is "true"/);
  });

  it("edits, steps and asks in one call, with a world for each row", async () => {
    const room = await floor("worlds");
    const search = { includeBodies: true, world: [0, 1, 2] };
    const thrice = (y) => Array(3).fill([0, y, 0]);
    const reply = await room.step(DT, {
      steps: 60,
      edits: [
        {
          add: { centers: [0, 0.5, 0], halfExtents: [0.2, 0.2, 0.2, 0.4, 0.4, 0.4] },
          world: [1, 2],
        },
      ],
      queries: [{ shapes: { points: thrice(0.6) }, ...search }],
      raycasts: [{ origins: thrice(2), directions: DOWN, ...search }],
      sweeps: [
        { shapes: { centers: thrice(2), radii: 0.5 }, displacements: [0, -2, 0], ...search },
      ],
    });
    assert.deepEqual([...reply.raycasts[0].bodyId], [0, ...reply.addedIds]);
    assert.deepEqual([...reply.queries[0].collision], [0, 0, 1]);
    assertNear(
      [...reply.raycasts[0].distance, ...reply.sweeps[0].distance],
      [2, 1.6, 1.2, 1.5, 1.1, 0.7],
      0.02,
    );
    const moves = await room.moveCharacters([-1, 0, 0], [1, -0.1, 0], { world: [0, 2], mass: 0 });
    assertNear([moves.position[0], moves.position[3]], [0, -0.7], 0.05);

    const failing = {
      edits: [{ remove: reply.addedIds }],
      raycasts: [{ origins: NaN, directions: DOWN }],
    };
    await assert.rejects(room.step(DT, failing), sc.InvalidArgument);
    const { tick, bodyCount } = await room.describe();
    assert.deepEqual([tick, bodyCount], [60, 2]);
  });

  it("forks a session, also where a proxy sends the copy to another server", async () => {
    const other = await new Server().start();
    const proxy = createServer((incoming, outgoing) => {
      const { url } = incoming.headers["x-splatcollide-session"] === "far" ? other : server;
      const { method, headers } = incoming;
      const relay = (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
      incoming.pipe(request(url + incoming.url, { method, headers }, relay));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    try {
      const room = await sessionWithFloor(sc.connect(`127.0.0.1:${proxy.address().port}`), "level");
      await room.addBody(new sc.Sphere(0.1), { position: [0, 1, 0] });
      for (const name of ["near", "far"]) {
        const copy = await room.fork(name);
        assertNear((await copy.step(DT, { steps: 120 })).positions, [0, 0.1, 0], 0.01);
        await assert.rejects(room.fork(name), sc.AlreadyExists);
        assert.equal((await (await room.fork(name, { replace: true })).describe()).tick, 0);
      }
      assert.deepEqual(
        (await other.client.listSessions()).map(({ name }) => name),
        ["far"],
      );
      assert.deepEqual([...(await room.bodies()).positions], [0, 1, 0]);
      await room.close();
      await assert.rejects(room.fork("orphan"), sc.NotFound);
    } finally {
      proxy.closeAllConnections();
      proxy.close();
      await other.stop();
    }
  });

  it("keeps the true state from a watch of changes, through 80 edits and broken connections", async () => {
    const room = await floor("changes");
    // A stream that `cut` interrupts goes on as a new one, as it does after a silence.
    const real = createConnectTransport({ baseUrl: server.url, useBinaryFormat: true });
    let [cut, partials] = [false, 0];
    async function* reconnecting(method, signal, timeoutMs, headers, requests) {
      const { value } = await requests.next();
      for (;;) {
        const attempt = new AbortController();
        const input = (async function* () {
          yield value;
        })();
        const { message } = await real.stream(
          method,
          AbortSignal.any([signal, attempt.signal]),
          timeoutMs,
          headers,
          input,
        );
        for await (const reply of message) {
          if (cut) break;
          partials += reply.partial;
          yield reply;
        }
        cut = false;
        attempt.abort();
      }
    }
    const transport = { ...real, stream: async (...args) => ({ message: reconnecting(...args) }) };
    const options = {
      ...ALL,
      includeJoints: true,
      includeContacts: true,
      changesOnly: true,
      maxRateHz: 1000,
    };
    const updates = (await sc.connect(server.http, { transport }).session("changes")).watch(
      options,
    );
    let known = (await updates.next()).value;
    assert.deepEqual([known.shapes, known.properties.name], [[], []]);

    const random = seeded(17);
    const listed = new Set();
    for (let round = 1; round <= 80; round++) {
      const pick = (ids) => ids[random(ids.length)];
      const id = pick(known.ids.filter((id) => !known.characters.ids.includes(id)));
      const place = [random(30) / 10 - 1.5, 0.3, random(30) / 10 - 1.5];
      const edit = pick(
        [
          { add: { centers: place, halfExtents: 0.1 + random(5) / 100 }, name: `box ${round}` },
          { add: { centers: place, radii: 0.1 }, kind: "static", userData: `${round}` },
          { addCharacters: place },
          id && { remove: pick(known.ids) },
          id && { update: id, shape: new sc.Sphere(0.1), kind: pick(["static", "dynamic"]) },
          id && { update: id, name: `renamed ${round}` },
          id &&
            known.properties.kind[known.ids.indexOf(id)] === "dynamic" && {
              addJoints: "ball",
              a: id,
            },
          known.joints.ids.length > 0 && { removeJoints: pick(known.joints.ids) },
          known.characters.ids.length > 0 && {
            drive: pick(known.characters.ids),
            velocity: 0,
            sequence: round,
          },
        ].filter(Boolean),
      );
      cut = round % 10 === 0;
      const { tick } = await room.step(DT, { edits: [edit], steps: 1 + random(40) });
      while (known.tick < tick) {
        const update = (await updates.next()).value;
        for (const id of update.addedIds) listed.add(id);
        for (const id of update.removedIds) listed.delete(id);
        known = { ...known, ...structuredClone(update), shapes: update.shapes ?? known.shapes };
        update.positions.fill(NaN);
      }
      const {
        characters: { drivenSeconds, ...characters },
        ...truth
      } = await room.bodies(ALL);
      for (const name of Object.keys(truth))
        assert.deepEqual(known[name], truth[name], `${name} in round ${round}`);
      for (const name of Object.keys(characters))
        assert.deepEqual(known.characters[name], characters[name], name);
      assertNear(known.characters.drivenSeconds, drivenSeconds, 0.01);
      assert.deepEqual([known.joints, [...listed]], [await room.joints(), [...truth.ids]]);
      assert.deepEqual(known.contacts.point, (await room.contacts()).point);
    }
    await updates.return();
    assert.ok(partials > 50);
  });

  it("tells a play token which bodies are its own", async () => {
    writeFileSync(`${SCRATCH}/tokens`, "the-token-for-hosting\nthe-token-for-playing play\n");
    const locked = await new Server(`--token_file=${SCRATCH}/tokens`).start();
    try {
      const join = (token) => sc.connect(locked.http, { token }).session("room");
      const hosts = await (await join("the-token-for-hosting")).addBody(new sc.Sphere(1));
      const room = await join("the-token-for-playing");
      const own = await room.addBody(new sc.Sphere(1));
      assert.deepEqual([...(await room.bodies(ALL)).properties.editable], [0, 1]);
      await assert.rejects(room.removeBodies(hosts), sc.PermissionDenied);
      await room.removeBodies(own);
    } finally {
      await locked.stop();
    }
  });
});
