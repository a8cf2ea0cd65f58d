// The HTTP port as clients that are not ours see it.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";

import {
  Code,
  CollisionService,
  Server,
  assertNear,
  createClient,
  createConnectTransport,
  createGrpcWebTransport,
  run,
  sessionWithFloor,
  waitUntil,
} from "./support/server.js";

describe("the HTTP port", () => {
  const server = new Server("--max_streams=1");
  before(async () => sessionWithFloor((await server.start()).client, "room"));
  after(() => server.stop());

  const transports = [
    ["Connect in binary", createConnectTransport, true],
    ["Connect in JSON", createConnectTransport, false],
    ["gRPC-Web in binary", createGrpcWebTransport, true],
    ["gRPC-Web in JSON", createGrpcWebTransport, false],
  ];
  for (const [name, createTransport, useBinaryFormat] of transports) {
    describe(`with the stock client of ${name}`, () => {
      const stock = () =>
        createClient(CollisionService, createTransport({ baseUrl: server.url, useBinaryFormat }));

      /** The server has room for one stream, so this waits until the last one is really gone. */
      const watch = (options) =>
        waitUntil(async () => {
          const updates = stock().watch({ session: "room" }, options)[Symbol.asyncIterator]();
          return updates.next().then(
            () => updates,
            (error) => assert.equal(error.code, Code.ResourceExhausted),
          );
        });

      it("answers a unary call", async () => {
        const points = { positions: { values: [0, 0.005, 0, 0, 1, 0] } };
        const reply = await stock().query({
          session: "room",
          shapes: [{ kind: { case: "points", value: points } }],
        });
        assert.deepEqual(reply.collisions.values, [true, false]);
        assert.equal(reply.distances.values[1], Infinity);
      });

      it("carries errors' codes and messages", async () => {
        await assert.rejects(stock().step({ session: "room", dt: -1 }), {
          code: Code.InvalidArgument,
          message: /dt/,
        });
        await assert.rejects(stock().describeSession({ session: "nö" }), { code: Code.NotFound });
      });

      it("streams, and frees the stream when it is cancelled", async () => {
        for (let round = 0; round < 2; round++) {
          const controller = new AbortController();
          const updates = await watch({ signal: controller.signal });
          const { tick } = await stock().step({ session: "room", dt: 0.01 });
          assert.equal((await updates.next()).value.tick, tick);
          controller.abort();
          await assert.rejects(updates.next(), { code: Code.Canceled });
        }
      });

      it("ends a stream at its deadline, or with its error", async () => {
        await assert.rejects((await watch({ timeoutMs: 1000 })).next(), {
          code: Code.DeadlineExceeded,
        });
        const updates = await watch();
        await stock().closeSession({ session: "room" });
        await assert.rejects(updates.next(), { code: Code.NotFound });
        await sessionWithFloor(server.client, "room");
      });
    });
  }

  it("is plain JSON for curl", async () => {
    const post = async (method, body) =>
      JSON.parse(
        await run("curl", [
          "-sS",
          "--json",
          body,
          `${server.url}/${CollisionService.typeName}/${method}`,
        ]),
      );
    assert.equal((await post("OpenSession", '{"session": "typed"}')).created, true);
    assert.deepEqual(
      (await post("ListSessions", "{}")).sessions.map(({ name }) => name),
      ["room", "typed"],
    );
    const spheres = { centers: { values: [0, 0.08, 0] }, radii: { values: [0.1] } };
    const reply = await post("Query", JSON.stringify({ session: "room", shapes: [{ spheres }] }));
    assert.deepEqual(reply.states, { values: ["STATE_CONTACT"] });
    assertNear(reply.distances.values, [-0.02], 0.003);
    assert.doesNotMatch(JSON.stringify(reply), /packed/);
    assert.equal((await post("Query", '{"session": "none"}')).code, "not_found");
  });
});
