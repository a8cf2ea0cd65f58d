// The Three.js binding with groups, instances, joints and other clients, against the real server.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";

import { loadAwkwardScene } from "./support/glb.js";
import {
  Server,
  THREE,
  assertNear,
  binding,
  sc,
  sessionWithFloor,
  waitUntil,
} from "./support/server.js";

const { Vector3 } = THREE;

function meshAt(geometry, ...position) {
  const mesh = new THREE.Mesh(geometry);
  mesh.position.set(...position);
  return mesh;
}

const cubeAt = (...position) => meshAt(new THREE.BoxGeometry(0.2, 0.2, 0.2), ...position);
const isNear = (object, ...place) => object.position.distanceTo(new Vector3(...place)) < 0.01;

describe("objects as bodies", () => {
  const server = new Server();
  const errors = [];
  const opened = [];
  before(() => server.start());
  after(() => server.stop());
  afterEach(() => {
    for (const physics of opened.splice(0)) physics.dispose();
    assert.deepEqual(errors.splice(0), []);
  });

  /** `play` runs frames of 100 ms until `isDone`. */
  function bind(room, options) {
    const physics = new binding.Physics(room, {
      onError: (error) => errors.push(error),
      ...options,
    });
    opened.push(physics);
    return { physics, play: (isDone) => waitUntil(() => (physics.update(0.1), isDone())) };
  }

  it("meet rays where Three.js draws a loaded GLB scene", async () => {
    const room = await server.client.session("glb");
    const scene = await loadAwkwardScene();
    const parent = new THREE.Group().add(scene.rotateZ(0.4)).translateY(1);
    parent.scale.set(-1, 1, 1.5);
    await bind(room).physics.add(scene, { kind: "static" });
    assert.deepEqual((await room.bodies({ includeProperties: true })).properties.name, ["yard"]);

    scene.traverse(({ material }) => material && (material.side = THREE.DoubleSide));
    const origins = Array.from(
      { length: 900 },
      (_, at) => new Vector3((at % 30) / 7.3 - 2, 9, Math.floor(at / 30) / 7.3 - 2),
    );
    const down = new Vector3(0, -1, 0);
    const drawn = origins.map(
      (origin) => new THREE.Raycaster(origin, down).intersectObject(scene)[0]?.distance ?? 99,
    );
    assert.ok(drawn.filter((distance) => distance < 99).length > 100);
    const { distance } = await room.raycast(origins, down, 20, { includeBodies: true });
    assertNear(
      distance.map((value) => Math.min(value, 99)),
      drawn,
      1e-3,
    );
  });

  it("rest a ball in a bowl, and stand a table of five meshes on its legs", async () => {
    const room = await sessionWithFloor(server.client, "furniture");
    const { physics, play } = bind(room);
    const bowl = meshAt(
      new THREE.SphereGeometry(0.5, 48, 24, 0, 2 * Math.PI, Math.PI / 2),
      1,
      0.6,
      0,
    );
    const ball = meshAt(new THREE.SphereGeometry(0.1), 1, 1, 0);
    const leg = new THREE.BoxGeometry(0.05, 0.4, 0.05);
    const legs = [0, 1, 2, 3].map((at) =>
      meshAt(leg, at & 1 ? 0.3 : -0.3, -0.2, at & 2 ? 0.3 : -0.3),
    );
    const table = new THREE.Group().add(
      meshAt(new THREE.BoxGeometry(0.8, 0.04, 0.8), 0, 0, 0),
      ...legs,
    );
    table.position.set(-1, 1, 0);
    table.scale.set(-1, 1.5, 1);
    const under = cubeAt(-1, 0.1, 0);
    await physics.add(bowl, { kind: "static" });
    await physics.addAll([ball, table, under]);
    await play(() => physics.latest?.time > 2);
    assertNear(
      [ball, table, under].flatMap(({ position }) => [...position]),
      [1, 0.2, 0, -1, 0.6, 0, -1, 0.1, 0],
      0.015,
    );
  });

  it("drop each instance, name it in events, and remove one", async () => {
    const room = await sessionWithFloor(server.client, "instances");
    const [landed, lost] = [new Set(), []];
    const onContact = ({ instance }) => landed.add(instance);
    const { physics, play } = bind(room, { onContact, onLost: (...what) => lost.push(what) });
    const mesh = new THREE.InstancedMesh(new THREE.SphereGeometry(0.05), undefined, 3);
    mesh.rotateY(1).translateY(1).scale.setScalar(2);
    for (const at of [0, 1, 2]) {
      mesh.setMatrixAt(
        at,
        new THREE.Matrix4().makeScale(1 + at, 1 + at, 1 + at).setPosition(0.35 * at, 0, 0),
      );
    }
    mesh.computeBoundingSphere();
    const ids = await physics.add(mesh);
    assert.deepEqual([physics.idOf(mesh, 2), physics.instanceOf(ids[1])], [ids[2], 1]);
    await play(() => physics.latest?.time > 2);
    assert.equal(landed.size, 3);
    mesh.updateMatrixWorld();
    const side = new Vector3(0.7, 0, 0).applyMatrix4(mesh.matrixWorld).setY(5);
    const [top] = new THREE.Raycaster(side, new Vector3(0, -1, 0)).intersectObject(mesh);
    assertNear([top.instanceId, top.point.y], [2, 0.6], 0.02);

    await physics.remove(mesh, 0);
    await room.removeBodies(ids[1]);
    await play(() => lost.length > 0);
    assert.deepEqual([lost, [...physics.latest.ids]], [[[mesh, 1]], [ids[2]]]);
  });

  it("swing a door on its hinge, and report the joint that breaks", async () => {
    const room = await sessionWithFloor(server.client, "door");
    const broken = [];
    const { physics, play } = bind(room, { onJointBroken: (joint) => broken.push(joint) });
    const door = meshAt(new THREE.BoxGeometry(1, 1, 0.05), 0.5, 0.7, 0);
    const lamp = cubeAt(-1, 1, 0);
    // Not awaited: a joint waits for its bodies.
    void physics.addAll([door, lamp], { mass: 5 });
    const motor = { limits: [0, Math.PI / 2], motorSpeed: 2, motorMax: 50 };
    await physics.addJoint("hinge", door, 0, { anchor: [0, 0.7, 0], axis: [0, 1, 0], ...motor });
    const rope = await physics.addJoint("distance", lamp, 0, {
      anchorB: [-1, 2, 0],
      breakForce: 20,
    });
    await play(() => isNear(door, 0, 0.7, -0.5) && isNear(lamp, -1, 0.1, 0));
    assert.deepEqual(
      broken.map(({ jointId, mesh }) => [jointId, mesh]),
      [[rope, lamp]],
    );
    await assert.rejects(physics.addJoint("ball", cubeAt(0, 0, 0)), /a Mesh has no body/);
  });

  for (const drive of ["step", "watch"]) {
    it(`keep their meshes through every change of kind, driven by ${drive}`, async () => {
      const room = await sessionWithFloor(server.client, `kinds-${drive}`);
      if (drive === "watch") await room.runClock();
      const { physics, play } = bind(room, { drive });
      const cube = cubeAt(0, 0.4, 0);
      const id = await physics.add(cube, { kind: "static" });
      const bodyIsAt = async (...place) =>
        new Vector3(...(await room.bodies()).positions).distanceTo(new Vector3(...place)) < 0.01;

      await physics.setKind(cube, "dynamic");
      await play(() => isNear(cube, 0, 0.1, 0));
      await physics.setKind(cube, "kinematic");
      cube.position.set(1, 0.4, 0);
      await play(() => bodyIsAt(1, 0.4, 0));
      assert.deepEqual([...cube.position], [1, 0.4, 0]);

      // The same through the session, as another client would.
      await room.updateBodies(id, { kind: "dynamic", position: [1, 0.4, 0], velocity: 0 });
      await play(() => isNear(cube, 1, 0.1, 0));
      await room.updateBodies(id, { kind: "kinematic" });
      await play(() => (cube.position.set(-1, 0.5, 0), bodyIsAt(-1, 0.5, 0)));
      await room.updateBodies(id, { kind: "static", position: [0, 2, 0] });
      await play(() => isNear(cube, 0, 2, 0));
      if (drive === "watch") await room.pauseClock();
    });

    it(`show a late joiner which body is which, driven by ${drive}`, async () => {
      const room = await sessionWithFloor(server.client, `late-${drive}`);
      await room.addBody(new sc.Box(0.1), {
        position: [1, 0.1, 0],
        name: "crate",
        userData: "red",
      });
      await room.step(1 / 60, { steps: 120 });
      if (drive === "watch") await room.runClock();
      const met = [];
      const onBody = (body) => met.at(met.push({ ...body, mesh: new THREE.Mesh() }) - 1).mesh;
      const { physics, play } = bind(room, { drive, onBody });
      const hero = new binding.Character(physics, new THREE.Object3D().translateZ(1), {
        name: "me",
      });
      await play(() => (hero.update(new Vector3(), 0.1), hero.id && met.length > 0));
      await physics.add(cubeAt(0, 0.1, 0));
      await room.addCharacter([-1, 0, 0], { name: "Ada" });
      await play(
        () => met.length > 1 && isNear(met[0].mesh, 1, 0.1, 0) && met[1].mesh.position.x < -0.9,
      );
      assert.deepEqual(
        met.map((body) => [body.name, new TextDecoder().decode(body.userData), body.isCharacter]),
        [
          ["crate", "red", false],
          ["Ada", "", true],
        ],
      );
      assert.equal(met[0].shape.kind, "box");
      if (drive === "watch") await room.pauseClock();
    });
  }

  it("trade a concave mesh's triangles for its hull while it is dynamic", async () => {
    const room = await server.client.session("refit");
    const warnings = [];
    const { physics } = bind(room, { onWarning: (message) => warnings.push(message) });
    const torus = meshAt(new THREE.TorusGeometry(0.3, 0.1, 6, 12), 0, 0, 0);
    const shapeNow = async () => (await room.bodies({ includeShapes: true })).shapes[0].kind;
    await physics.add(torus, { kind: "kinematic" });
    await physics.setKind(torus, "dynamic");
    assert.deepEqual([await shapeNow(), warnings.length], ["hull", 1]);
    await physics.setKind(torus, "static");
    assert.equal(await shapeNow(), "triangleMesh");
    await assert.rejects(physics.setKind(torus, "dynamic", { shape: "mesh" }), sc.InvalidArgument);
    await physics.setKind(torus, "dynamic");
    assert.equal(await shapeNow(), "hull");
  });
});
