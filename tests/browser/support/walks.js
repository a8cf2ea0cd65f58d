// Walks of a predicted character over a slow network, measured on what is drawn.
import assert from "node:assert/strict";

import { THREE, binding, sc } from "./server.js";

const RADIUS = 0.3;
const SPEED = 3;
/** The room's two walls, which depth shows, and a pillar that is a body. */
export const WALLS = { x: 2, z: -10 };
const PILLAR = new THREE.Box3(new THREE.Vector3(-1.2, 0, -8.2), new THREE.Vector3(-0.8, 3, -7.8));

/** It looks along -z, from where its pixels lie under 15 cm apart on both walls. */
const EYE = { x: -4, y: 5, z: 8 };
const [SIZE, FOCAL] = [800, 400];
const DEPTH = Float32Array.from({ length: SIZE * SIZE }, (_, pixel) => {
  const slope = (index) => Math.max((index + 0.5 - SIZE / 2) / FOCAL, 0);
  const [right, down] = [slope(pixel % SIZE), slope(Math.floor(pixel / SIZE))];
  return Math.min(EYE.z - WALLS.z, (WALLS.x - EYE.x) / right, EYE.y / down);
});

function pushRoom(room) {
  const camera = sc.Camera.gsplat(
    [FOCAL, 0, SIZE / 2, 0, FOCAL, SIZE / 2, 0, 0, 1],
    [1, 0, 0, -EYE.x, 0, -1, 0, EYE.y, 0, 0, -1, EYE.z],
  );
  return room.pushDepth(DEPTH, camera, { width: SIZE, height: SIZE });
}

/** A page with a character, which is a body or is the page's own, that has landed at `feet`. */
export class Walk {
  static count = 0;
  avatar = new THREE.Object3D();
  errors = [];
  onError = (error) => this.errors.push(error);

  async start(server, network, { isBody, feet, deck, onLost }) {
    const name = `walk-${Walk.count++}`;
    const { onError } = this;
    this.network = network;
    this.room = await server.client.session(name, { memory: false });
    await pushRoom(this.room);
    const pillar = new sc.Box(PILLAR.getSize(new THREE.Vector3()).divideScalar(2));
    const position = PILLAR.getCenter(new THREE.Vector3());
    await this.room.addBody(pillar, { kind: "static", position });

    this.session = await network.client.session(name);
    this.physics = new binding.Physics(this.session, { drive: "watch", onError });
    if (deck) {
      this.deck = new THREE.Mesh();
      this.deckId = await this.room.addBody(new sc.Box([2, 0.1, 2]), {
        kind: "kinematic",
        position: [feet[0], feet[1] - 0.1, feet[2]],
      });
      this.physics.bind(this.deck, this.deckId);
    }
    this.avatar.position.set(...feet);
    this.hero = new binding.Character(isBody ? this.physics : this.session, this.avatar, {
      onError,
      onLost,
    });
    await network.run(this.room);
    await this.play(0.6);
    assert.ok(this.hero.grounded);
    return this;
  }

  /** Holds a velocity for some seconds, and resolves to `measure(frame's seconds)` of each frame. */
  async play(seconds, [x, z] = [0, 0], measure = () => undefined) {
    const measures = [];
    for (let left = seconds; left > 1e-6;) {
      const elapsed = await this.network.frame();
      this.physics.update(elapsed);
      this.hero.update({ x, y: 0, z }, elapsed);
      measures.push(measure(elapsed));
      left -= elapsed;
    }
    assert.deepEqual(this.errors, []);
    return measures;
  }

  /** How far it is drawn from where the server has it, once it has rested. */
  async finish() {
    await this.play(0.6);
    const gap = this.avatar.position.distanceTo(this.hero.feet);
    this.hero.dispose();
    this.physics.dispose();
    this.network.close();
    return gap;
  }
}

const toward = (x, z) => new THREE.Vector2(x, z).setLength(SPEED).toArray();

export async function walkInTheOpen(server, network, isBody) {
  const walk = await new Walk().start(server, network, { isBody, feet: [0.5, 0, 0] });
  const last = walk.avatar.position.clone();
  const speed = (seconds) => {
    const moved = last.distanceTo(walk.avatar.position);
    last.copy(walk.avatar.position);
    return moved / seconds;
  };
  const speeds = [
    ...(await walk.play(2, toward(0, -1), speed)),
    ...(await walk.play(0.7, toward(-1, 0), speed)),
    ...(await walk.play(0.7, toward(1, 2), speed)),
  ];
  const framesToStart = speeds.findIndex((value) => value > SPEED / 2) + 1;
  speeds.sort((a, b) => a - b);
  const [slow, fast] = [0.05, 0.95].map((share) => speeds[Math.floor(share * speeds.length)]);
  return { framesToStart, speedSpread: fast / slow - 1, slow, gap: await walk.finish() };
}

/** Head-on into a wall, along it into the corner, and out past the pillar's edge. */
export async function walkIntoWalls(server, network, isBody) {
  const walk = await new Walk().start(server, network, { isBody, feet: [0, 0, -7] });
  const depth = () => {
    const { x, z } = walk.avatar.position;
    const toPillar = PILLAR.distanceToPoint(new THREE.Vector3(x, 1, z));
    return RADIUS - Math.min(WALLS.x - x, z - WALLS.z, toPillar);
  };
  const depths = [];
  for (const [seconds, x, z] of [
    [1, 1, 0],
    [1.4, 1, -2],
    [0.2, -1, 1],
    [0.4, 1, -1],
    [1.6, -2.6, 1.5],
    [0.8, 1, 0.4],
  ]) {
    depths.push(Math.max(...(await walk.play(seconds, toward(x, z), depth))));
  }
  return { wallDepth: Math.max(...depths), depths, gap: await walk.finish() };
}

/** The lift starts, turns back and stops without warning, while its rider stands and walks. */
export async function rideALift(server, network, isBody) {
  const walk = await new Walk().start(server, network, { isBody, feet: [-1, 1, -3], deck: true });
  const height = () => walk.avatar.position.y - walk.deck.position.y - 0.1;
  const heights = [];
  for (const [rise, x] of [
    [2, 0],
    [2, 1],
    [-2, -1],
    [2, 0],
    [-2, 0],
    [0, 0],
  ]) {
    await walk.room.updateBodies(walk.deckId, { velocity: [0, rise, 0] });
    heights.push(...(await walk.play(0.6, [x, 0], height)));
  }
  const [underDeck, overDeck] = [-Math.min(...heights), Math.max(...heights)];
  return { underDeck, overDeck, gap: await walk.finish() };
}
