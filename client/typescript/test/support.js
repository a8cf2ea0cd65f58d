import assert from "node:assert/strict";

import { createRouterTransport } from "@connectrpc/connect";
import { connect } from "splatcollide";
import { CollisionService } from "splatcollide/proto";

export function assertNear(actual, expected, tolerance = 1e-5) {
  const [a, b] = [actual, expected].map((value) =>
    typeof value === "number" ? [value] : [...value],
  );
  const agree = a.length === b.length && a.every((value, i) => Math.abs(value - b[i]) <= tolerance);
  assert.ok(agree, `[${a}] is not within ${tolerance} of [${b}]`);
}

/** A session of a service that runs in this process and answers with `handlers`. */
export function fakeSession(handlers, { name = "room", ...options } = {}) {
  const openSession = ({ session }) => ({ info: { name: session, instanceId: "first" } });
  const transport = createRouterTransport(({ service }) =>
    service(CollisionService, { openSession, ...handlers }),
  );
  return connect(undefined, { ...options, transport }).session(name);
}

/** A promise with its `resolve` attached. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
