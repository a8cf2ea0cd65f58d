import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { Code, ConnectError } from "@connectrpc/connect";
import * as sc from "splatcollide";
import { Character, DepthPusher, FollowCamera, Physics } from "splatcollide/three";
import { Box3, Mesh, Quaternion, Vector3 } from "three";

import { fakeSession, gate } from "./support.js";

const floats = (column) => [...new Float32Array(new Uint8Array(column.packed).buffer)];
const camera = sc.Camera.opencv([1, 0, 0, 0, 1, 0, 0, 0, 1], [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]);

describe("arguments", () => {
  it("takes rows in any form", async () => {
    let boxes;
    const room = await fakeSession({ query: ({ shapes }) => ((boxes = shapes[0].kind.value), {}) });
    const forms = [
      [1, 2, 3, 4, 5, 6],
      [
        [1, 2, 3],
        [4, 5, 6],
      ],
      [new Vector3(1, 2, 3), { x: 4, y: 5, z: 6 }],
      new Float64Array([1, 2, 3, 4, 5, 6]),
      new Float32Array([0, 1, 2, 3, 4, 5, 6, 7]).subarray(1, 7),
    ];
    for (const centers of forms) {
      await room.queryBoxes(centers, 0.5, new Quaternion(0, 1, 0, 0));
      assert.deepEqual(floats(boxes.centers), [1, 2, 3, 4, 5, 6]);
      assert.deepEqual(floats(boxes.halfExtents), [0.5, 0.5, 0.5]);
      assert.deepEqual(floats(boxes.rotations), [0, 1, 0, 0]);
    }
  });

  it("carries ids up to 2^53 - 1 exactly", async () => {
    const room = await fakeSession({
      editBodies: ({ edits }) => ({ addedIds: edits[0].kind.value }),
    });
    const ids = [1, 2 ** 32, 2 ** 32 + 1, Number.MAX_SAFE_INTEGER];
    assert.deepEqual([...(await room.edit([{ remove: ids }]))], ids);
  });

  it("refuses a misspelt option in every call", async () => {
    const room = await fakeSession({});
    const client = sc.connect("127.0.0.1:1", { transport: {} });
    const [ball, at, typo] = [new sc.Sphere(1), [0, 0, 0], { tpyo: 1 }];
    const batch = { points: at };
    const frame = { width: 1, height: 1, ...typo };
    // The arguments that come before the options.
    const leading = {
      pushBatch: [[]],
      query: [batch],
      queryPoints: [at],
      querySpheres: [at, 1],
      queryBoxes: [at, 1, undefined],
      queryCapsules: [at, at, 1],
      queryShapes: [ball, at, undefined],
      raycast: [at, at, 1],
      sweep: [batch, at],
      collide: [batch, batch],
      registerShapes: [[]],
      releaseShapes: [1],
      edit: [[]],
      addBody: [ball],
      addBodies: [ball, at],
      updateBodies: [1],
      applyImpulse: [1, at],
      applyForce: [1, at],
      removeBodies: [1],
      step: [1],
      simulate: [[], 1],
      addCharacter: [at],
      addCharacters: [at],
      driveCharacters: [1, at],
      moveCharacter: [at, at],
      moveCharacters: [at, at],
      surfaceChanges: [0],
      findStandingPoints: [1],
      pushDepth: [[1], camera],
      session: ["a"],
      overlapBoxes: [[], []],
      fork: ["b"],
      contacts: [1],
      addJoint: ["ball", 1, 0],
      addJoints: ["ball", 1, 0],
      updateJoints: [1],
      removeJoints: [1],
      joints: [1],
    };
    const optionless = ["constructor", "stream", "remember", "pushFrame", "controlClock"];
    const methodsOf = (prototype) =>
      prototype === Object.prototype
        ? []
        : [
            ...Object.getOwnPropertyNames(prototype),
            ...methodsOf(Object.getPrototypeOf(prototype)),
          ];
    const calls = [room, client].flatMap((target) =>
      methodsOf(Object.getPrototypeOf(target))
        .filter((name) => !optionless.includes(name))
        .map((name) => () => target[name](...(leading[name] ?? []), typo)),
    );
    calls.push(
      () => sc.connect(undefined, typo),
      () => room.stream().send([1], camera, frame),
      () => room.pushBatch([{ depth: [1], camera, ...frame }]),
      () => room.query({ centers: at, halfExtents: 1, ...typo }),
      () => room.addBody(new sc.Compound([{ shape: ball, ...typo }])),
      () => new Physics(room, typo),
      () => new Physics(room).add(new Mesh(), typo),
      () => new Physics(room).setKind(new Mesh(), "static", typo),
      () => room.step(1, { queries: [{ shapes: batch, ...typo }] }),
      () => room.step(1, { raycasts: [{ origins: at, directions: at, ...typo }] }),
      () => room.step(1, { sweeps: [{ shapes: batch, displacements: at, ...typo }] }),
      () => new Character(room, new Mesh(), typo),
      () => new FollowCamera(room, new Mesh(), new Mesh(), typo),
      () => new DepthPusher(room, {}, { layers: [1], ...typo }),
      ...[{ add: batch }, { update: 1 }, { impulse: 1 }, { force: 1 }, { remove: 1 }].map(
        (edit) => () => room.edit([{ ...edit, ...typo }]),
      ),
    );
    for (const call of calls) {
      const run = async () => {
        const result = await call();
        await result?.next?.();
      };
      await assert.rejects(run, { name: "InvalidArgument", message: /no option "tpyo"/ });
    }
    await assert.rejects(room.step(1 / 60, 120), /options is 120; expected an object with.*steps/);
  });

  it("takes a region as a pair of corners or by their names", async () => {
    const sent = [];
    const keep = ({ min, max }) => (sent.push([min.x, min.y, min.z, max.x, max.y, max.z]), {});
    const room = await fakeSession({
      clearMemory: ({ region }) => keep(region),
      configureSession: ({ settings }) => keep(settings.worldBounds),
      simulate: ({ worldBounds }) => keep(worldBounds),
    });
    const [min, max] = [[1, 2, 3], new Vector3(4, 5, 6)];
    for (const region of [[min, max], { min, max }, new Box3(new Vector3(...min), max)]) {
      await room.clearMemory({ region });
      await room.configure({ worldBounds: region });
      await room.simulate([], 1, { worldBounds: region });
    }
    assert.deepEqual(sent, Array(9).fill([1, 2, 3, 4, 5, 6]));
    for (const region of [[min], [min, max, max], { min }, { low: min, high: max }, "all"]) {
      await assert.rejects(room.clearMemory({ region }), /region is not two corners/);
    }
    await assert.rejects(room.clearMemory([min, max]), /options is a list/);
  });

  it("refuses bad ones by name, before any call", async () => {
    const room = await fakeSession({});
    const ball = new sc.Sphere(1);
    const cases = [
      [() => room.queryPoints([1, 2]), /points has 2 numbers/],
      [
        () =>
          room.queryPoints([
            [1, 2],
            [3, 4],
            [5, 6],
          ]),
        /points row 0 has 2 numbers/,
      ],
      [() => room.removeBodies([1, 2.5]), /ids row 1 is 2.5/],
      [() => room.removeBodies(-1), /ids row 0 is -1/],
      [
        () => room.addBody(ball, { kind: "toString" }),
        /kind is "toString"; expected one of dynamic/,
      ],
      [() => room.addBody(ball, { position: [1, 2, 3, 4, 5, 6] }), /position has 6 numbers/],
      [() => room.addBody({ radius: 1 }), /shape is not a Sphere/],
      [() => room.edit([{}]), /an edit needs one of/],
      [() => room.step(0.01, { steps: 1.5 }), /steps is 1.5/],
      [() => room.pushDepth([1, 2, 3], camera, { width: 2, height: 2 }), /depth has 3 values/],
      [async () => sc.connect("unix:///run/socket"), /address is/],
      [async () => sc.connect(undefined, { token: "two\nlines" }), /token has/],
      [() => sc.connect().session("\ud800"), /lone surrogate/],
    ];
    for (const [call, message] of cases)
      await assert.rejects(call, { name: "InvalidArgument", message });
  });
});

describe("calls", () => {
  it("send the token, the route and the instance", async () => {
    let headers;
    const query = (_, context) => ((headers = context.requestHeader), {});
    const room = await fakeSession({ query }, { name: "é (a/b)!", token: "secret" });
    await room.queryPoints([0, 0, 0]);
    assert.equal(headers.get("authorization"), "Bearer secret");
    assert.equal(headers.get("x-splatcollide-session"), "%C3%A9%20%28a%2Fb%29%21");
    assert.equal(headers.get("x-splatcollide-instance"), "first");
  });

  it("retry an outage under one request id, and give the next call another", async () => {
    const ids = [];
    const step = ({ requestId }) => {
      if (ids.push(requestId) < 3) throw new ConnectError("away", Code.Unavailable);
      return { tick: 7n };
    };
    const room = await fakeSession({ step });
    assert.equal((await room.step(0.01)).tick, 7);
    await room.step(0.01);
    assert.deepEqual(
      ids.map((id) => id === ids[0]),
      [true, true, true, false],
    );
  });

  it("retry for as long as reconnectTimeoutMs allows", async () => {
    for (const [reconnectTimeoutMs, expected] of [
      [0, 1],
      [250, 3],
      [1850, 5],
    ]) {
      let calls = 0;
      const step = () => {
        ++calls;
        throw new ConnectError("away", Code.Unavailable);
      };
      const room = await fakeSession({ step }, { reconnectTimeoutMs });
      await assert.rejects(room.step(0.01), sc.Unavailable);
      assert.equal(calls, expected);
    }
  });

  it("do not retry a refusal, or what is unsafe to repeat", async () => {
    let calls = 0;
    const fail = (code) => () => {
      calls++;
      throw new ConnectError("no", code);
    };
    const room = await fakeSession({
      step: fail(Code.NotFound),
      closeSession: fail(Code.Unavailable),
    });
    await assert.rejects(
      room.step(0.01),
      (error) => error instanceof sc.NotFound && error instanceof sc.SplatcollideError,
    );
    await assert.rejects(room.close(), sc.Unavailable);
    assert.equal(calls, 2);
  });
});

describe("a frame stream", () => {
  const size = { width: 1, height: 1 };

  it("copies, never waits, and keeps only the newest", async () => {
    const received = [];
    const server = gate();
    const pushFrame = async ({ frame }) => (
      await server,
      received.push(...floats(frame.depth)),
      {}
    );
    const stream = (await fakeSession({ pushFrame })).stream();
    const depth = new Float32Array(1);
    for (depth[0] = 1; depth[0] <= 5; depth[0]++) stream.send(depth, camera, size);
    server.open();
    await stream.close();
    assert.deepEqual(received, [1, 5]);
    assert.equal(stream.dropped, 3);
    assert.throws(() => stream.send(depth, camera, size), sc.FailedPrecondition);
  });

  it("keeps the newest of each source, and a batch until all its sources are overtaken", async () => {
    const received = [];
    const pushFrame = ({ frame, frames }) => {
      received.push((frame ? [frame] : frames).map(({ depth }) => floats(depth)[0]).join("+"));
      return {};
    };
    const stream = (await fakeSession({ pushFrame })).stream();
    const batch = (...depths) => depths.map((depth) => ({ depth: [depth], camera, ...size }));
    for (const [depth, source] of ["a", "a", "b", "a", "1"].entries()) {
      stream.send([depth], camera, { ...size, source });
    }
    stream.sendBatch(batch(5, 6));
    stream.send([7], camera, { ...size, source: "0" });
    await stream.close();
    assert.deepEqual(received, ["0", "2", "3", "5+6", "7"]);
    assert.equal(stream.dropped, 2);
  });

  it("reports a refused frame once, and rides out an outage", async () => {
    const codes = [Code.InvalidArgument, Code.Unavailable];
    const pushFrame = () => {
      if (codes.length > 0) throw new ConnectError("no", codes.shift());
      return { frame: { frameId: 1n } };
    };
    const stream = (await fakeSession({ pushFrame })).stream();
    stream.send([1], camera, size);
    await assert.rejects(stream.flush(), sc.InvalidArgument);
    stream.send([2], camera, size);
    stream.send([3], camera, size);
    await stream.flush();
    assert.equal(stream.latest.frameId, 1);
  });
});
