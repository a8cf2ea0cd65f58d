// The TypeScript client in Node.js, against the real server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { after, before, describe, it } from "node:test";

import {
  FLOOR,
  PYTHON,
  SCRATCH,
  Server,
  THREE,
  assertNear,
  run,
  sc,
  sessionWithFloor,
} from "./support/server.js";

describe("the TypeScript client", () => {
  const server = new Server(`--state_dir=${SCRATCH}/state`);
  const floor = (name, settings) => sessionWithFloor(server.client, name, settings);
  before(() => server.start());
  after(() => server.stop());

  it("opens, configures, lists and closes sessions", async () => {
    const name = "Küche / (1) 100%";
    const worldBounds = { min: [-1, -2, -3], max: [1, 2, 3] };
    const room = await server.client.session(name, { gravity: [0, 0, -4], worldBounds });
    assert.deepEqual(room.settings.worldBounds, worldBounds);
    await room.configure({ tolerance: 0.25, worldBounds: null });
    const { settings } = (await server.client.listSessions()).find((info) => info.name === name);
    assert.deepEqual(
      [settings.gravity, settings.tolerance, settings.worldBounds],
      [[0, 0, -4], 0.25, undefined],
    );

    await room.close();
    await assert.rejects(server.client.session(name, { create: false }), sc.NotFound);
    await server.client.session(name);
    await assert.rejects(room.step(1 / 60), sc.Aborted);
  });

  it("takes batches, backgrounds and excluded bodies", async () => {
    const [depth, camera, size] = FLOOR;
    const room = await server.client.session("cameras");
    const alpha = new Uint8Array(depth.length);
    const transparentShare = async (background) =>
      (await room.pushDepth(depth, camera, { ...size, alpha, background })).transparentShare;
    assert.deepEqual([await transparentShare("empty"), await transparentShare("unknown")], [1, 0]);

    const excludeBodies = await room.addBody(new sc.Box(0.5), { position: [0, -0.5, 0] });
    const frame = { depth, camera, ...size, excludeBodies };
    await room.pushBatch([frame, { ...frame, source: "second" }]);
    const rays = await room.raycast([0, 1, 0, 1, 1, 0], [0, -1, 0]);
    assert.deepEqual([...rays.hit], [0, 1]);
    await assert.rejects(room.pushBatch([frame, { ...frame, source: "0" }]), /row 1: source/);

    assert.equal((await room.describe()).frameId, 3);
    await room.clearMemory({ latestFrames: true });
    assert.equal((await room.raycast([1, 1, 0], [0, -1, 0])).hit[0], 0);
  });

  it("queries, casts and sweeps", async () => {
    const room = await floor("queries");
    const points = await room.queryPoints([
      [0, 1, 0],
      [0, 0.005, 0],
      [0, -1, 0],
      [0, 4, 0],
    ]);
    assert.deepEqual(
      [...points.state].map((state) => sc.State[state]),
      ["CLEAR", "CONTACT", "HIDDEN", "UNKNOWN"],
    );
    assert.deepEqual(
      [points.frameId, ...points.collision, ...points.bodyId],
      [1, 0, 1, 1, 0, 0, 0, 0, 0],
    );

    const at = [0.3, 0.08, 0.2];
    const [cube] = await room.registerShapes([new sc.Box(0.1)]);
    const results = [
      await room.querySpheres(at, 0.1),
      await room.queryBoxes(at, 0.1),
      await room.queryCapsules(at, [0.3, 1, 0.2], 0.1),
      await room.queryShapes(cube, at),
    ];
    for (const { distance, normal } of results)
      assertNear([...distance, ...normal], [-0.02, 0, 1, 0], 0.003);
    await room.releaseShapes(cube);
    await assert.rejects(room.queryShapes(cube, at), sc.SplatcollideError);

    const rays = await room.raycast(
      [0.5, 2, 0],
      [
        [0, -1, 0],
        [0, 1, 0],
      ],
    );
    assertNear(
      [...rays.hit, rays.distance[0], ...rays.point],
      [1, 0, 2, 0.5, 0, 0, 0, 0, 0],
      0.003,
    );
    assertNear(
      (await room.sweep({ centers: [0, 1.1, 0], radii: 0.1 }, [0, -2, 0])).time,
      [0.5],
      0.003,
    );
    assert.equal((await room.queryPoints([])).state.length, 0);
    await assert.rejects(room.querySpheres(at, [0.1, -1]), {
      name: "InvalidArgument",
      message: /radii/,
    });
  });

  it("tests pairs with no session", async () => {
    const cubeAt = (x) => [1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];
    assert.deepEqual(
      [...(await server.client.overlapBoxes(cubeAt(0), [cubeAt(1.9), cubeAt(2.1)]))],
      [1, 0],
    );
    const pair = await server.client.collide(
      { centers: [0, 0, 0], radii: 1 },
      { centers: [1.5, 0, 0], radii: 1 },
    );
    assertNear([...pair.depth, ...pair.normal, ...pair.pointCount], [0.5, 1, 0, 0, 1]);
    const ball = { add: { centers: [0, 0, 0], radii: 1 }, velocity: [2, 0, 0] };
    const flight = await server.client.simulate([ball], 0.1, { steps: 10, gravity: [0, 0, 0] });
    assertNear(flight.positions, [2, 0, 0], 1e-3);
  });

  it("takes each camera and pixel type", async () => {
    const K = [
      [80, 0, 60],
      [0, 80, 60],
      [0, 0, 1],
    ];
    const view = new THREE.PerspectiveCamera(THREE.MathUtils.radToDeg(2 * Math.atan(0.75)), 1);
    view.rotateX(-Math.PI / 2).position.set(0, 3, 0);
    view.updateMatrixWorld();
    const worldToOpenCv = new THREE.Matrix4()
      .makeRotationX(Math.PI)
      .multiply(view.matrixWorldInverse);
    const rows = (matrix) => matrix.clone().transpose().elements;
    const filled = (Type, value) => new Type(120 * 120).fill(value);
    const frames = [
      [filled(Uint16Array, 3000), sc.Camera.opencv(K, rows(worldToOpenCv)), { scale: 0.001 }],
      [
        { float16: filled(Uint16Array, 0x4200) },
        sc.Camera.nerfstudio(K, rows(view.matrixWorld)),
        {},
      ],
      [
        filled(Float64Array, 1 / 3),
        sc.Camera.inria(worldToOpenCv.elements, 1.287, 1.287),
        { encoding: "inverse" },
      ],
      [
        filled(Array, 2.4),
        sc.Camera.threejs(view.projectionMatrix, view.matrixWorld),
        { alpha: filled(Uint8Array, 204), premultiplied: true },
      ],
    ];
    const room = await server.client.session("cameras", { memory: false });
    for (const [depth, camera, options] of frames) {
      const report = await room.pushDepth(depth, camera, {
        ...FLOOR[2],
        ...options,
        producerFrameId: 77,
      });
      assertNear(
        [report.producerFrameId, report.worldBounds.min[1], report.worldBounds.max[0]],
        [77, 0, 2.25],
        0.1,
      );
      assertNear((await room.raycast([1, 1, -1], [0, -1, 0])).distance, [1], 0.003);
    }
    const frame = await room.getFrame({ maxSize: 40 });
    assertNear([frame.width, frame.depth.length, frame.depth[820]], [40, 1600, 3], 0.003);
  });

  it("edits and steps bodies, once for each request id", async () => {
    const room = await floor("bodies");
    const ball = await room.addBody(new sc.Sphere(0.1), { position: [0, 1, 0], mass: 2 });
    const parts = [
      { shape: new sc.Capsule(0.25, 0.5), position: [0, 1, 0], rotation: [0, 0, 0, 1] },
    ];
    const [post] = await room.addBodies(new sc.Compound(parts), [1, 0, 1], { kind: "static" });
    const rest = await room.step(1 / 60, { steps: 180, requestId: "once" });
    assert.deepEqual(await room.step(1 / 60, { steps: 180, requestId: "once" }), rest);
    assertNear(
      [rest.tick, ...rest.ids, ...rest.asleep, rest.positions[1]],
      [180, ball, post, 1, 1, 0.1],
      0.01,
    );
    assert.deepEqual(
      [rest.events.kinds[0], rest.events.bodyIds[0], rest.events.otherIds[0]],
      [sc.EventKind.BEGIN, ball, 0],
    );

    await room.updateBodies(ball, { position: [0, 2, 0], gravityScale: 0 });
    await room.applyImpulse(ball, [4, 0, 0]);
    await room.applyForce(ball, [0, 0, 20]);
    assertNear((await room.step(0.1)).velocities.subarray(0, 3), [2, 0, 1], 0.01);
    await room.removeBodies(ball);
    const { shapes, kinds } = await room.bodies({ includeShapes: true });
    assert.deepEqual([shapes, ...kinds], [[new sc.Compound(parts)], sc.BodyKind.STATIC]);

    const move = await room.moveCharacter([0, 0.05, 0], [0.5, -0.2, 0]);
    assertNear([...move.position, Number(move.grounded)], [0.5, 0, 0, 1], 0.03);
    assert.deepEqual([move.stuck, move.groundVelocity], [false, [0, 0, 0]]);
  });

  it("watches the server's clock", async () => {
    const room = await floor("clock");
    await room.addBody(new sc.Sphere(0.1), { position: [0, 0.2, 0] });
    await room.runClock();
    await assert.rejects(room.step(1 / 60), sc.FailedPrecondition);
    const updates = [];
    for await (const update of room.watch({ includeShapes: true, includeContacts: true })) {
      updates.push(update);
      if (update.contacts.points.length > 0) break;
    }
    assertNear(updates[0].shapes[0].radius, 0.1);
    assertNear(updates.at(-1).contacts.normals.subarray(0, 3), [0, 1, 0], 0.01);
    const paused = await room.pauseClock();
    assert.deepEqual(await room.stepClock(), { ...paused, tick: paused.tick + 1 });
  });

  it("opens a watch again when its connection dies in silence", async () => {
    const room = await floor("silence");
    const sockets = [];
    const relay = createServer((near) => {
      const far = createConnection(Number(server.http.split(":")[1]), "127.0.0.1");
      sockets.push(near, far);
      for (const socket of [near, far]) socket.on("error", () => undefined);
      near.pipe(far).pipe(near);
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    try {
      const updates = (
        await sc.connect(`127.0.0.1:${relay.address().port}`).session("silence")
      ).watch();
      assert.equal((await updates.next()).value.tick, 0);
      for (const socket of sockets) socket.unpipe();
      await room.step(1 / 60);
      assert.equal((await updates.next()).value.tick, 1);
      await updates.return();
    } finally {
      relay.close();
      for (const socket of sockets) socket.destroy();
    }
  });

  it("exports, snapshots and clears the surface", async () => {
    const room = await floor("memory");
    const { vertices, triangles } = await room.exportMesh();
    assert.ok(triangles.length > 1000 && triangles.every((index) => index < vertices.length / 3));
    assert.ok(vertices.every((value, index) => index % 3 !== 1 || Math.abs(value) < 0.02));
    assertNear((await room.estimateGround()).up, [0, 1, 0], 0.02);
    const changes = await room.surfaceChanges();
    assert.ok(changes.blocks.size > 0);
    assert.equal((await room.surfaceChanges(changes.revision)).blocks.size, 0);

    const file = `${SCRATCH}/copy.snapshot`;
    writeFileSync(file, await room.snapshot());
    await run(PYTHON, ["-m", "splatcollide", "restore", `--grpc=${server.grpc}`, "copy", file]);
    const copy = await server.client.session("copy", { create: false });
    assert.deepEqual((await copy.exportMesh()).vertices, vertices);
    assert.ok((await room.save()) > 0);
    await room.clearMemory();
    assert.equal((await room.describe()).memory.surfaceSamples, 0);
  });

  it("names a missing token, a cancelled call and a server that is away", async () => {
    writeFileSync(`${SCRATCH}/tokens`, "a-token-for-the-tests\n");
    const locked = await new Server(`--token_file=${SCRATCH}/tokens`).start();
    try {
      await assert.rejects(locked.client.listSessions(), sc.Unauthenticated);
      const room = await sc
        .connect(locked.http, { token: "a-token-for-the-tests" })
        .session("room");
      await assert.rejects(room.describe({ signal: AbortSignal.abort() }), sc.Cancelled);
      const updates = room.watch();
      await updates.next();
      await locked.stop();
      await assert.rejects(updates.next(), sc.Unavailable);
      await assert.rejects(room.describe(), { name: "Unavailable", message: /cannot reach/ });
    } finally {
      await locked.stop();
    }
  });
});
