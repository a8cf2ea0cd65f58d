// How a predicted character is drawn through a real proxy, with 80 ms of round trip and jitter.
import { ProxiedNetwork } from "./support/delay.js";
import { Server } from "./support/server.js";
import { rideALift, walkInTheOpen, walkIntoWalls } from "./support/walks.js";

const server = await new Server().start();
try {
  for (const isBody of [true, false]) {
    const figures = {};
    for (const walk of [walkInTheOpen, walkIntoWalls, rideALift])
      Object.assign(figures, await walk(server, await new ProxiedNetwork().open(server), isBody));
    const percent = (share) => (100 * share).toFixed(1);
    console.log(`A character that ${isBody ? "is a body" : "the page owns"}`);
    console.log(`  moves in frame           ${figures.framesToStart}`);
    console.log(`  speed, 95th over 5th     +${percent(figures.speedSpread)}%`);
    console.log(`  deepest in a wall        ${percent(figures.wallDepth)} cm`);
    console.log(
      `  under, over a lift       ${percent(figures.underDeck)}, ${percent(figures.overDeck)} cm`,
    );
  }
} finally {
  await server.stop();
}
