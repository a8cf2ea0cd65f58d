// Real servers on loopback, and the programs that talk to them.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { sc } from "../../../client/typescript/test/packages.js";

export { assertNear } from "../../../client/typescript/test/support.js";
export * from "../../../client/typescript/test/packages.js";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const PACKAGE = path.join(ROOT, "client/typescript");
export const BIN_DIR = process.env.SPLATCOLLIDE_BIN_DIR ?? path.join(ROOT, "build/release/bin");
// Debian's Python packages belong to its own interpreter, which pyenv or conda may shadow.
export const PYTHON = existsSync("/etc/debian_version") ? "/usr/bin/python3" : "python3";

const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("SPLATCOLLIDE_")),
  ),
  PYTHONPATH: path.join(ROOT, "client/python/src"),
};

/** A folder outside the checkout, gone when the tests end. */
export const SCRATCH = mkdtempSync(path.join(tmpdir(), "splatcollide-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(SCRATCH, { recursive: true, force: true });
});

export function onPath(program) {
  const folders = process.env.PATH.split(path.delimiter);
  return folders.map((folder) => path.join(folder, program)).find((file) => existsSync(file));
}

/** Runs a program to its end, and resolves to what it printed. */
export async function run(program, args, options = {}) {
  return (await promisify(execFile)(program, args, { env, maxBuffer: 1 << 26, ...options })).stdout;
}

/** Polls, and resolves to the first true value. */
export async function waitUntil(condition, seconds = 60) {
  for (const deadline = Date.now() + 1000 * seconds; ; await setTimeout(25)) {
    const value = await condition();
    if (value) return value;
    assert.ok(Date.now() < deadline, `not true within ${seconds} s: ${condition}`);
  }
}

/** A splatcollide-server on free ports. `grpc` and `http` are its addresses. */
export class Server {
  grpc = "127.0.0.1:0";
  http = "127.0.0.1:0";

  constructor(...flags) {
    this.flags = [`--viewer_dir=${PACKAGE}/dist/viewer`, ...flags];
  }

  /** After `stop`, it takes the same ports again. */
  async start() {
    const program = path.join(BIN_DIR, "splatcollide-server");
    assert.ok(existsSync(program), `${program} is missing; run ./dev build`);
    const args = [`--grpc=${this.grpc}`, `--http=${this.http}`, ...this.flags];
    const child = (this.child = spawn(program, args, { env, stdio: ["ignore", "ignore", "pipe"] }));
    children.add(child);
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const listening = (protocol) => {
      assert.equal(child.exitCode, null, `the server exited:\n${log}`);
      return log.match(`${protocol} listening on (\\S+)\\s`)?.[1];
    };
    this.grpc = await waitUntil(() => listening("gRPC"));
    this.http = await waitUntil(() => listening("HTTP"));
    this.url = `http://${this.http}`;
    this.client = sc.connect(this.http);
    return this;
  }

  async stop() {
    if (!children.delete(this.child) || this.child.exitCode !== null || this.child.signalCode)
      return;
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
  }
}

/** What a camera 3 m up sees, looking down on a floor at y = 0 that reaches 2.25 m each way. */
export const FLOOR = [
  new Float32Array(120 * 120).fill(3),
  sc.Camera.gsplat([80, 0, 60, 0, 80, 60, 0, 0, 1], [1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 3]),
  { width: 120, height: 120 },
];

export async function sessionWithFloor(client, name, settings) {
  const session = await client.session(name, settings);
  await session.pushDepth(...FLOOR);
  return session;
}
