// The shapes that the Three.js binding sends for meshes, groups and instances.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { Physics } from "splatcollide/three";
import * as THREE from "three";

import { decodeShape } from "../dist/lib/shapes.js";
import { assertNear, fakeSession } from "./support.js";

const { BoxGeometry, Group, Mesh, SphereGeometry } = THREE;

/** Adds the object, and resolves to the shape of each edit that was sent, and to the warnings. */
async function fit(object, options) {
  const [shapes, warnings] = [[], []];
  const editBodies = ({ edits }) => {
    shapes.push(...edits.map(({ kind }) => decodeShape(kind.value.shapes.kind.value.source.value)));
    return {};
  };
  const onWarning = (message) => warnings.push(message);
  await new Physics(await fakeSession({ editBodies }), { onWarning }).add(object, options);
  return { shape: shapes[0], shapes, warnings };
}

const STATIC = { kind: "static" };
const boxAt = (x) => new Mesh(new BoxGeometry()).translateX(x);

function dented(geometry, depth) {
  const { position } = geometry.attributes;
  for (let at = 0; at < position.count; at++) {
    const distance = Math.hypot(position.getX(at), position.getZ(at));
    if (position.getY(at) === 0.5) position.setY(at, 0.5 - depth * Math.max(0, 1 - 5 * distance));
  }
  return geometry;
}

describe("a mesh's shape", () => {
  const concave = {
    bowl: () => new SphereGeometry(1, 16, 8, 0, 2 * Math.PI, Math.PI / 2),
    torus: () => new THREE.TorusGeometry(),
    tube: () => new THREE.CylinderGeometry(1, 1, 1, 16, 1, true),
    ring: () => new THREE.RingGeometry(),
    "box with a dent": () => dented(new BoxGeometry(1, 1, 1, 40, 1, 40), 0.1),
    "room with its faces turned in": () => new BoxGeometry().scale(-1, 1, 1),
    "box with no lid": () => {
      const box = new BoxGeometry().toNonIndexed();
      box.setDrawRange(6, 30);
      return box;
    },
  };
  for (const [name, make] of Object.entries(concave)) {
    it(`is its triangles for a ${name}, unless it is dynamic, which is said once`, async () => {
      const geometry = make();
      for (const kind of ["static", "kinematic"]) {
        const { shape, warnings } = await fit(new Mesh(geometry), { kind });
        assert.deepEqual([shape.kind, warnings], ["triangleMesh", []]);
      }
      assert.deepEqual((await fit(new Mesh(geometry), { shape: "hull" })).warnings, []);
      const { shape, warnings } = await fit(Object.assign(new Mesh(geometry), { name }));
      assert.notEqual(shape.kind, "triangleMesh");
      assert.match(warnings.join(), new RegExp(`"${name}" is concave.*hull`));
      assert.deepEqual((await fit(new Mesh(geometry))).warnings, []);
    });
  }

  it("stays solid and raises no warning if it is convex, also when mirrored", async () => {
    const geometries = [
      new BoxGeometry(1, 2, 3, 20, 20, 20).rotateX(1),
      new SphereGeometry(1, 64, 32),
      new THREE.CapsuleGeometry(),
      new THREE.ConeGeometry(),
      new THREE.CylinderGeometry().translate(30, 0, 0),
      new THREE.DodecahedronGeometry(),
      new THREE.CircleGeometry().rotateY(1),
      new THREE.PlaneGeometry(2, 3, 4, 4),
    ];
    for (const geometry of geometries) {
      for (const kind of ["static", "dynamic"]) {
        const mesh = new Mesh(geometry);
        mesh.scale.set(1, -2, 1);
        const { shape, warnings } = await fit(mesh, { kind });
        assert.ok(shape.kind !== "triangleMesh" && warnings.length === 0, geometry.type);
      }
    }
  });

  it("is hollow if it is drawn from inside, or if that is asked for", async () => {
    const room = new Mesh(new BoxGeometry(), new THREE.MeshBasicMaterial({ side: THREE.BackSide }));
    assert.equal((await fit(room, STATIC)).shape.triangles.length, 36);
    assert.equal((await fit(boxAt(0), { ...STATIC, shape: "mesh" })).shape.triangles.length, 36);
  });

  it("leaves out vertices that are not drawn, and applies morph targets", async () => {
    const geometry = new BoxGeometry();
    const points = [...geometry.attributes.position.array, 9, 9, 9];
    geometry.setAttribute("position", new THREE.Float32BufferAttribute(points, 3));
    assertNear((await fit(new Mesh(geometry))).shape.halfExtents, [0.5, 0.5, 0.5]);
    const grown = points.map((value) => 3 * value);
    geometry.morphAttributes.position = [new THREE.Float32BufferAttribute(grown, 3)];
    const mesh = new Mesh(geometry);
    mesh.morphTargetInfluences[0] = 0.5;
    assertNear((await fit(mesh)).shape.halfExtents, [1, 1, 1]);
  });
});

describe("a group's shape", () => {
  it("has a part for each mesh, and none for what is empty, hidden by scale or no mesh", async () => {
    const hidden = boxAt(5);
    hidden.scale.setScalar(0);
    const others = [new Group(), new Mesh(), new THREE.Points(new BoxGeometry()), hidden];
    const group = new Group().add(boxAt(1).rotateZ(0.5), new Group().add(boxAt(-1)), ...others);
    group.scale.setScalar(2);
    for (const kind of ["static", "dynamic"]) {
      const { parts } = (await fit(group.clone(), { kind })).shape;
      assertNear(
        parts.flatMap(({ shape, position }) => [...shape.halfExtents, ...position]),
        [1, 1, 1, 2, 0, 0, 1, 1, 1, -2, 0, 0],
      );
    }
  });

  it("takes a mesh's children only when asked", async () => {
    assert.equal((await fit(boxAt(0).add(boxAt(2)))).shape.kind, "box");
    const { shape } = await fit(boxAt(0).add(boxAt(2)), { includeChildren: true });
    assert.equal(shape.parts.length, 2);
  });

  it("is one solid where a loader split a convex mesh by material", async () => {
    const sides = [0, 1, 2, 3, 4, 5].map((side) => {
      const geometry = new BoxGeometry(2, 4, 6);
      geometry.setDrawRange(6 * side, 6);
      return new Mesh(geometry);
    });
    const { shape, warnings } = await fit(new Group().add(...sides));
    assert.deepEqual([shape.halfExtents, warnings], [[1, 2, 3], []]);
  });

  it("is a hull with a warning, or triangles, past a compound's 256 parts", async () => {
    const row = () => new Group().add(...Array.from({ length: 257 }, (_, x) => boxAt(2 * x)));
    const { shape, warnings } = await fit(row());
    assert.match(`${shape.kind} ${warnings}`, /^hull .*257 meshes/);
    assert.equal((await fit(row(), STATIC)).shape.triangles.length, 257 * 36);
  });

  it("is refused with a reason, and the group can then be added again", async () => {
    const group = Object.assign(new Group().add(new Group()), { name: "props" });
    await assert.rejects(fit(group), /the Group "props" holds no triangles/);
    await assert.rejects(fit({ scene: group }), /no Object3D; expected .*\.scene/);
    await assert.rejects(fit(group, { shape: "cone" }), /shape is "cone"; expected one of auto/);
    const broken = new Mesh(new BoxGeometry().setIndex([0, 1, 24]));
    await assert.rejects(fit(broken), /index 2 is 24/);
    assert.equal((await fit(group.add(boxAt(0)))).shape.kind, "box");
  });
});

describe("an InstancedMesh", () => {
  it("sends a shape once for all neighbours of one scale", async () => {
    const mesh = new THREE.InstancedMesh(new BoxGeometry(), undefined, 100);
    for (let instance = 0; instance < 100; instance++) {
      const matrix = new THREE.Matrix4().makeRotationY(instance);
      mesh.setMatrixAt(instance, matrix.scale(new THREE.Vector3(1, instance < 60 ? 1 : 4, 1)));
    }
    const { shapes } = await fit(mesh);
    assertNear(
      shapes.flatMap(({ halfExtents }) => halfExtents),
      [0.5, 0.5, 0.5, 0.5, 2, 0.5],
    );
  });
});
