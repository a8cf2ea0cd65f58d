// Every language gets the same answers, and the examples of docs/clients.md run as printed.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, it } from "node:test";

import { example } from "./support/docs.js";
import {
  BIN_DIR,
  PACKAGE,
  PYTHON,
  ROOT,
  SCRATCH,
  Server,
  THREE,
  assertNear,
  onPath,
  run,
  sc,
} from "./support/server.js";

const ROWS = 64;

/** Rolling ground, and shapes above, in, below and beside it. */
function makeCases() {
  THREE.MathUtils.seededRandom(7);
  const random = (low, high) => THREE.MathUtils.lerp(low, high, THREE.MathUtils.seededRandom());
  const rows = (row) => Float32Array.from(Array.from({ length: ROWS }, row).flat());
  const point = () => [random(-3, 3), random(-0.5, 0.7), random(-3, 3)];
  return {
    depth: Float32Array.from(
      { length: 120 * 120 },
      (_, i) => 3 + 0.2 * Math.sin((i % 120) / 15 + Math.floor(i / 120) / 25),
    ),
    K: Float32Array.of(80, 0, 60, 0, 80, 60, 0, 0, 1),
    viewmat: Float32Array.of(1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 3, 0, 0, 0, 1),
    a: rows(point),
    b: rows(point),
    radii: rows(() => random(0.02, 0.3)),
    turns: rows(() => new THREE.Quaternion(...point(), 1).normalize().toArray()),
  };
}

/** The columns that languages/answers.py and answers.cc print. */
async function answersInTypeScript(client, { depth, K, viewmat, a, b, radii, turns }) {
  const halfExtents = [0.125, 0.25, 0.0625];
  const room = await client.session("typescript");
  await room.pushDepth(depth, sc.Camera.gsplat(K, viewmat), { width: 120, height: 120 });
  const queries = [
    await room.queryPoints(a),
    await room.querySpheres(a, radii, { margin: 0.25 }),
    await room.queryBoxes(a, halfExtents, turns),
    await room.queryCapsules(a, b, radii),
  ];
  assert.equal(new Set(queries[1].state).size, 4, "the cases must reach all four states");
  const h = await room.raycast(a, b);
  await room.addBodies(new sc.Sphere(0.125), a, { restitution: 0.5 });
  await room.addBodies(new sc.Box(halfExtents), b, { rotation: turns });
  const s = await room.step(1 / 60, { steps: 30 });
  return [
    ...queries.flatMap((r) => [r.state, r.collision, r.distance, r.normal, r.point]),
    ...[h.hit, h.distance, h.normal, h.point],
    ...[s.ids, s.positions, s.rotations, s.velocities, s.asleep],
  ];
}

describe("the clients", () => {
  const server = new Server();
  before(() => server.start());
  after(() => server.stop());

  it("get answers that are identical to the bit in Python, TypeScript and C++", async () => {
    const cases = makeCases();
    for (const [name, numbers] of Object.entries(cases))
      writeFileSync(path.join(SCRATCH, name), numbers);
    const columns = await answersInTypeScript(server.client, cases);
    const expected = columns
      .map((column) => new Uint32Array(Float32Array.from(column).buffer).join(" ") + "\n")
      .join("");
    const args = [server.grpc, SCRATCH];
    assert.equal(
      await run(PYTHON, [path.join(ROOT, "tests/browser/languages/answers.py"), ...args]),
      expected,
    );
    assert.equal(await run(path.join(BIN_DIR, "test-answers"), args), expected);
  });

  it("can be generated for another language as docs/clients.md says", async () => {
    symlinkSync(path.join(ROOT, "proto"), path.join(SCRATCH, "proto"));
    await run("sh", ["-ec", example("Another language", "sh", server)], { cwd: SCRATCH });
    const stub = readFileSync(
      path.join(SCRATCH, "generated/splatcollide/v1/service_services_pb.rb"),
      "utf8",
    );
    assert.match(stub, /rpc :Query/);
  });

  describe("run the example of docs/clients.md", () => {
    /** Runs `program` on a new floor, checks the ball that it dropped, and returns its output. */
    async function onFloor(program) {
      await run(PYTHON, ["-c", example("One example in every language", "python", server)]);
      const room = await server.client.session("room", { create: false });
      try {
        const output = await program();
        const { tick, positions } = await room.bodies();
        assertNear([tick, ...positions], [120, 0, 0.1, 0], 0.005);
        return output;
      } finally {
        await room.close();
      }
    }

    const PRINTED = "CONTACT -0.02\nthe ball rests at y = 0.10\n";

    it("in Python", async () => {
      assert.equal(
        await onFloor(() => run(PYTHON, ["-c", example("Python", "python", server)])),
        PRINTED,
      );
    });

    it("in C++", async () => {
      assert.equal(
        await onFloor(() => run(path.join(BIN_DIR, "test-docs-example"), [server.grpc])),
        PRINTED,
      );
    });

    it("in TypeScript, type-checked, from the npm tarball outside the checkout", async () => {
      const cwd = path.join(SCRATCH, "application");
      mkdirSync(cwd);
      const [{ filename, files }] = JSON.parse(
        await run("npm", ["pack", "--json", "--ignore-scripts", PACKAGE], { cwd }),
      );
      assert.deepEqual(
        files.map((file) => file.path).filter((file) => !file.startsWith("dist/lib/")),
        ["README.md", "package.json"],
      );
      writeFileSync(path.join(cwd, "package.json"), '{ "type": "module" }');
      writeFileSync(path.join(cwd, "example.ts"), example("TypeScript", "ts", server));
      await run(
        "npm",
        ["install", "--prefer-offline", "--no-audit", "--no-fund", `./${filename}`],
        { cwd },
      );
      const tsc = path.join(PACKAGE, "node_modules/.bin/tsc");
      await run(
        tsc,
        ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "example.ts"],
        { cwd },
      );
      assert.equal(await onFloor(() => run(process.execPath, ["example.js"], { cwd })), PRINTED);
    });

    for (const tool of ["curl", "grpcurl"]) {
      const skip = tool === "grpcurl" && !onPath(tool) && "grpcurl is not on the PATH";
      it(`with ${tool}`, { skip }, async () => {
        const output = await onFloor(() => run("sh", ["-ec", example(tool, "sh", server)]));
        assert.match(output, /"STATE_CONTACT"/);
        assert.doesNotMatch(output, /packed|"code"/);
      });
    }
  });
});
