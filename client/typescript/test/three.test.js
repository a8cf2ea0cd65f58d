import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setImmediate } from "node:timers/promises";

import { Physics } from "splatcollide/three";
import * as THREE from "three";

import { fitShape } from "../dist/lib/three/fit-shape.js";
import { ParentFrame, Placement } from "../dist/lib/three/placement.js";
import { Timeline } from "../dist/lib/three/timeline.js";
import { assertNear, fakeSession, gate } from "./support.js";

function meshUnder(geometry, scale = [1, 1, 1], parentScale = [1, 1, 1], turn = 0) {
  const mesh = new THREE.Mesh(geometry);
  const parent = new THREE.Group().add(mesh);
  parent.position.set(1, 2, 3);
  parent.rotation.set(0.3, 0.2, 0.1);
  parent.scale.set(...parentScale);
  mesh.position.set(0.5, 0, 0);
  mesh.rotation.z = turn;
  mesh.scale.set(...scale);
  return mesh;
}

const fit = (mesh, kind = "auto") =>
  fitShape(mesh.geometry, new Placement(mesh).objectToBody, kind);

describe("the shape of a mesh", () => {
  it("is a primitive where the mesh is one, with every scale applied", () => {
    const twice = [2, 2, 2];
    assertNear(fit(meshUnder(new THREE.SphereGeometry(0.5, 7, 5), twice, [3, 3, 3], 1)).radius, 3);
    assertNear(fit(meshUnder(new THREE.IcosahedronGeometry(0.5, 2), [1, -1, 1])).radius, 0.5);
    assertNear(
      fit(meshUnder(new THREE.BoxGeometry(1, 2, 3), [1, -2, 3], twice, 1)).halfExtents,
      [1, 4, 9],
    );
    const capsule = fit(meshUnder(new THREE.CapsuleGeometry(0.25, 1), twice));
    assertNear([capsule.radius, capsule.halfLength], [0.5, 1]);
  });

  it("follows a geometry that was moved or turned", () => {
    const [ball] = fit(
      meshUnder(new THREE.SphereGeometry(1).scale(2, 2, 2).translate(0, 5, 0)),
    ).parts;
    assertNear([ball.shape.radius, ...ball.position], [2, 0, 5, 0]);
    const [rod] = fit(meshUnder(new THREE.CapsuleGeometry(0.1, 1).rotateX(Math.PI / 2))).parts;
    assertNear(
      new THREE.Vector3(0, rod.shape.halfLength, 0).applyQuaternion(rod.rotation),
      [0, 0, 0.5],
    );
  });

  it("is a hull where a primitive would be wrong", () => {
    const meshes = [
      meshUnder(new THREE.SphereGeometry(), [1, 2, 1]),
      meshUnder(new THREE.SphereGeometry(1, 8, 8, 0, Math.PI)),
      meshUnder(new THREE.SphereGeometry(1, 8, 8, 0, 2 * Math.PI, 0, Math.PI / 2)),
      meshUnder(new THREE.CapsuleGeometry(), [1, 2, 1]),
      meshUnder(new THREE.BoxGeometry(), [1, 1, 1], [1, 3, 1], 0.5),
      meshUnder(new THREE.IcosahedronGeometry()),
      meshUnder(new THREE.CylinderGeometry()),
    ];
    assert.deepEqual(
      meshes.map((mesh) => fit(mesh).kind),
      meshes.map(() => "hull"),
    );
  });

  it("can be chosen; a sphere then takes the largest scale", () => {
    assertNear(fit(meshUnder(new THREE.SphereGeometry(), [1, 3, 2]), "sphere").radius, 3);
    assertNear(fit(meshUnder(new THREE.CylinderGeometry(1, 1, 4)), "box").halfExtents, [1, 2, 1]);
    assertNear(fit(meshUnder(new THREE.CylinderGeometry(1, 1, 4)), "capsule").halfLength, 1);
  });

  it("has some thickness if the mesh is flat, and is refused if it is empty", () => {
    assertNear(fit(meshUnder(new THREE.PlaneGeometry(3, 4))).halfExtents, [1.5, 2, 0.005]);
    const disc = fit(meshUnder(new THREE.CircleGeometry()));
    assertNear([disc.points[2], disc.points[5]].map(Math.abs), [0.003, 0.003], 0.001);
    assert.throws(() => fit(meshUnder(new THREE.BufferGeometry())), /0 vertices/);
    assert.throws(() => fit(meshUnder(new THREE.BoxGeometry(), [0, 0, 0])), /diagonal/);
  });
});

describe("moving a mesh", () => {
  it("is rigid in the world under any parent and scale", () => {
    const scales = [
      [1, 1, 1],
      [2, 2, 2],
      [1, 3, 0.5],
      [1, -1, 1],
      [-2, -2, -2],
    ];
    const turn = new THREE.Quaternion().setFromEuler(new THREE.Euler(1, 2, 3));
    const position = new THREE.Vector3(-4, 5, 6);
    for (const [scale, parentScale] of scales.flatMap((a) => scales.map((b) => [a, b]))) {
      const mesh = meshUnder(new THREE.BoxGeometry(), scale, parentScale, 0.7);
      const placement = new Placement(mesh);
      const corner = () => mesh.localToWorld(new THREE.Vector3(0.5, -0.5, 0.5));
      const expected = corner().sub(placement.start.position).applyQuaternion(turn).add(position);
      const rotation = turn.clone().multiply(placement.start.rotation);
      placement.moveTo({ position, rotation }, new ParentFrame(mesh.parent));
      assertNear(corner(), expected);
    }
  });
});

describe("the timeline", () => {
  const state = (time, ids, xs, rotation = [0, 0, 0, 1]) => ({
    time,
    ids: Float64Array.from(ids),
    positions: Float32Array.from(xs.flatMap((x) => [x, 0, 0])),
    rotations: Float32Array.from(ids.flatMap(() => rotation)),
  });

  it("plays uneven arrivals at an even pace, and ends on the last state", () => {
    const timeline = new Timeline();
    const xs = [];
    let sent = 0;
    for (let frame = 0; frame < 400; frame++) {
      // States of a body at 1 m/s come 30 times a second, each up to 12 ms late.
      while (sent <= 60 && sent / 30 + 0.004 * ((sent * 7) % 4) <= frame / 144) {
        timeline.push(state(sent / 30, [1], [sent++ / 30]));
      }
      xs.push(timeline.advance(1 / 144)?.positions[0]);
    }
    for (let frame = 144; frame < 280; frame++)
      assertNear((xs[frame + 1] - xs[frame]) * 144, 1, 0.15);
    assert.equal(
      xs.findLast((x) => x !== undefined),
      2,
    );
    assert.equal(xs.at(-1), undefined);
  });

  it("skips a rest, so that what moves after it is shown at once", () => {
    const timeline = new Timeline();
    timeline.push(state(0, [1], [0]));
    for (const time of [0.2, 0.4, 0.6]) timeline.push(state(time, [1], [0]), time);
    timeline.push(state(0.8 + 1 / 60, [1], [1]), 0.8);
    assertNear(timeline.advance(1 / 120).positions[0], 0.5, 0.1);
  });

  it("matches bodies by id, and turns them the short way", () => {
    const timeline = new Timeline();
    timeline.push(state(0, [1, 3], [10, 30]));
    timeline.push(state(0.1, [2, 3], [20, 40], [0, -Math.sin(0.1), 0, -Math.cos(0.1)]));
    const { time, positions, rotations } = timeline.advance(0.03);
    assertNear([positions[0], positions[3]], [20, 30 + 100 * time]);
    assertNear(
      new THREE.Quaternion().fromArray(rotations, 4).angleTo(new THREE.Quaternion()),
      2 * time,
      1e-3,
    );
  });
});

describe("the binding", () => {
  const idColumn = (id) => ({ packed: new Uint8Array(new BigUint64Array([BigInt(id)]).buffer) });

  it("keeps one step under way while the server stalls, then asks for a bounded backlog", async () => {
    const steps = [];
    const server = gate();
    const physics = new Physics(
      await fakeSession({ step: async (request) => (steps.push(request.steps), await server, {}) }),
    );
    for (let frame = 0; frame < 200; frame++) {
      if (frame === 100) {
        assert.deepEqual(steps, [2]);
        server.open();
      }
      physics.update(1 / 60);
      await setImmediate();
    }
    assert.equal(steps[1], 15);
  });

  it("removes the body of a mesh that was removed while being added", async () => {
    const edits = [];
    const editBodies = (request) => (
      edits.push(request.edits[0].kind.case),
      { addedIds: idColumn(5) }
    );
    const physics = new Physics(await fakeSession({ editBodies }));
    const mesh = new THREE.Mesh(new THREE.BoxGeometry());
    const adding = physics.add(mesh);
    await assert.rejects(physics.add(mesh), /bound already/);
    await physics.remove(mesh);
    await adding;
    assert.deepEqual(edits, ["add", "remove"]);
    assert.equal(physics.idOf(mesh), undefined);
  });
});
