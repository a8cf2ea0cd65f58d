// Two slow networks between a page and the real server. Each has the page's `client`, and after
// `run(room)` keeps that session stepping, while `frame()` resolves to each frame's seconds.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setImmediate, setTimeout } from "node:timers/promises";

import { createConnectTransport, sc } from "./server.js";

export const DT = 1 / 60;
const ONE_WAY_SECONDS = 0.04;
const JITTER_SECONDS = 0.01;

/** Seeded times for one way, evenly spread within the jitter (Park and Miller's generator). */
function delays(seed) {
  return () => {
    seed = (seed * 48271) % 2147483647;
    return ONE_WAY_SECONDS + JITTER_SECONDS * (2 * (seed / 2147483647) - 1);
  };
}

/** A TCP proxy on loopback, with the server's own clock and frames in real time. */
export class ProxiedNetwork {
  async open(server, seed = 1) {
    const delay = delays(seed);
    const relay = (from, to) => {
      let sent = Promise.resolve();
      from.on("data", (bytes) => {
        sent = Promise.all([sent, setTimeout(1000 * delay())]).then(() => to.write(bytes));
      });
      from.on("close", () => sent.then(() => to.end()));
      from.on("error", () => to.destroy());
      from.setNoDelay().unref();
    };
    this.proxy = createServer((page) => {
      const upstream = connect(Number(new URL(server.url).port), "127.0.0.1");
      relay(page, upstream);
      relay(upstream, page);
    });
    await once(this.proxy.listen(0, "127.0.0.1"), "listening");
    this.client = sc.connect(`127.0.0.1:${this.proxy.address().port}`);
    return this;
  }

  async run(room) {
    await room.runClock({ dt: DT });
    this.drawnMs = performance.now();
  }

  async frame() {
    const lastMs = this.drawnMs;
    await setTimeout(1000 * DT - (performance.now() % (1000 * DT)) + 1);
    this.drawnMs = performance.now();
    return (this.drawnMs - lastMs) / 1000;
  }

  close() {
    this.proxy.close();
  }
}

/**
 * The same delays on a clock of its own, which stands still while the server or the page works.
 * So a run is the same on any machine, however busy.
 */
export class LockstepNetwork {
  now = 0;
  /** What is to happen, as `{ time, act }`. */
  agenda = [];
  /** Each takes the world after a step. */
  watches = new Set();

  async open(server, seed = 1) {
    this.delay = delays(seed);
    this.wire = createConnectTransport({ baseUrl: server.url, useBinaryFormat: true });
    const transport = {
      unary: (...call) => (this.room ? this.call(call) : this.wire.unary(...call)),
      stream: (...call) => this.watch(...call),
    };
    this.client = sc.connect(undefined, { transport });
    return this;
  }

  async run(room) {
    this.room = room;
    const step = async () => {
      const { tick } = await room.step(DT);
      for (const watch of this.watches) await watch(tick);
      this.after(DT, step);
    };
    this.after(DT / 2, step);
  }

  async frame() {
    const end = this.now + DT;
    for (;;) {
      await setImmediate(); // The page makes its calls, and takes in its replies.
      this.agenda.sort((a, b) => a.time - b.time);
      if (this.agenda[0].time > end) break;
      const { time, act } = this.agenda.shift();
      this.now = time;
      await act();
    }
    this.now = end;
    return DT;
  }

  close() {}

  after(seconds, act) {
    this.agenda.push({ time: this.now + seconds, act });
  }

  call(call) {
    return new Promise((resolve) =>
      this.after(this.delay(), async () => {
        const reply = this.wire.unary(...call);
        await reply.catch(() => undefined);
        this.after(this.delay(), () => resolve(reply));
      }),
    );
  }

  /**
   * The server would keep to the rate by the wall clock, so it sends all, and ticks are skipped here.
   * Only whole states can be skipped, not changes.
   */
  async watch(method, signal, timeoutMs, headers, requests) {
    const { value: request } = await requests.next();
    const ticksPerState = Math.round(1 / (request.maxRateHz * DT));
    const unlimited = async function* () {
      yield { ...request, maxRateHz: 1e6, changesOnly: false };
    };
    let states;
    let page;
    const message = new ReadableStream({ start: (controller) => (page = controller) });
    const forward = async (tick) => {
      if (signal.aborted || tick % ticksPerState !== 0) return;
      states ??= (await this.wire.stream(method, signal, timeoutMs, headers, unlimited())).message[
        Symbol.asyncIterator
      ]();
      let state;
      do state = (await states.next()).value;
      while (state.tick < tick);
      this.after(this.delay(), () => page.enqueue(state));
    };
    this.watches.add(forward);
    signal.addEventListener("abort", () => page.error(signal.reason));
    return { message };
  }
}
