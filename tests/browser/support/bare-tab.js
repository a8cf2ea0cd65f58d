// A tab to measure in. Playwright has DevTools record every request, on the page's main thread.
import { spawn } from "node:child_process";
import { once } from "node:events";

import { chromiumPath } from "./browser.js";
import { SCRATCH, waitUntil } from "./server.js";

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  `--user-data-dir=${SCRATCH}/profile`,
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

/** Opens `url` in a Chromium of its own, with only the performance counters attached. */
export async function openBareTab(url) {
  const child = spawn(chromiumPath(), [...FLAGS, url], {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const replies = new Map();
  let unread = "";
  child.stdio[4].on("data", (text) => {
    const messages = (unread + text).split("\0");
    unread = messages.pop();
    for (const message of messages.map((json) => JSON.parse(json)))
      replies.get(message.id)?.(message);
  });
  let sessionId = undefined;
  const send = async (method, params) => {
    const id = replies.size + 1;
    child.stdio[3].write(JSON.stringify({ id, sessionId, method, params }) + "\0");
    const { result, error } = await new Promise((resolve) => replies.set(id, resolve));
    if (error ?? result.exceptionDetails) throw new Error(JSON.stringify(error ?? result));
    return result;
  };

  const { targetId } = await waitUntil(async () =>
    (await send("Target.getTargets")).targetInfos.find((target) => target.url.startsWith(url)),
  );
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  return {
    /** Calls a function in the page. */
    async evaluate(body, argument) {
      const expression = `(${body})(${JSON.stringify(argument)})`;
      return (
        await send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })
      ).result.value;
    },
    /** The CPU time that the page's main thread has taken. */
    async threadMs() {
      await send("Performance.enable");
      const { metrics } = await send("Performance.getMetrics");
      return 1000 * metrics.find(({ name }) => name === "ThreadTime").value;
    },
    async close() {
      child.stdio[3].write(JSON.stringify({ id: 0, method: "Browser.close" }) + "\0");
      await once(child, "exit");
    },
  };
}
