// A GLB file with what exporters and compressors put in theirs.
import { GLTFLoader, THREE } from "./server.js";

const [SHORT, UNSIGNED_SHORT, FLOAT] = [5122, 5123, 5126];

function pack(json, binary) {
  const padded = (bytes, fill) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3, fill)]);
  const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const chunk = (type, bytes) => Buffer.concat([words(bytes.length), Buffer.from(type), bytes]);
  const chunks = Buffer.concat([
    chunk("JSON", padded(Buffer.from(JSON.stringify(json)), " ")),
    chunk("BIN\0", padded(binary, 0)),
  ]);
  const file = Buffer.concat([Buffer.from("glTF"), words(2, 12 + chunks.length), chunks]);
  return new Uint8Array(file).buffer;
}

/**
 * Resolves to its scene: a knot whose vertices are quantised, interleaved and shared by two
 * materials, and a cone with no index, under mirrored and stretched nodes, one of them empty.
 */
export async function loadAwkwardScene() {
  const knot = new THREE.TorusKnotGeometry(0.5, 0.15, 32, 6);
  const cone = new THREE.ConeGeometry(0.5, 1, 9).toNonIndexed().attributes.position;
  const { position } = knot.attributes;
  const interleaved = new Int16Array(6 * position.count).fill(12345);
  position.array.forEach((value, at) => (interleaved[at + 3 * Math.floor(at / 3)] = 32767 * value));
  const arrays = [cone.array, interleaved, Uint16Array.from(knot.index.array)];
  let byteOffset = 0;
  const bufferViews = arrays.map(({ byteLength }) => ({
    buffer: 0,
    byteLength,
    byteOffset: (byteOffset += byteLength) - byteLength,
  }));
  bufferViews[1].byteStride = 12;
  const half = knot.index.count / 2;
  const points = (bufferView, componentType, count, reach) => ({
    ...{ bufferView, componentType, count, type: "VEC3", normalized: componentType === SHORT },
    ...{ min: Array(3).fill(-reach), max: Array(3).fill(reach) },
  });
  const indices = { bufferView: 2, componentType: UNSIGNED_SHORT, count: half, type: "SCALAR" };
  const turn = (...angles) =>
    new THREE.Quaternion().setFromEuler(new THREE.Euler(...angles)).toArray();
  const json = {
    asset: { version: "2.0" },
    extensionsUsed: ["KHR_mesh_quantization"],
    buffers: [{ byteLength: byteOffset }],
    bufferViews,
    accessors: [
      points(0, FLOAT, cone.count, 0.5),
      points(1, SHORT, position.count, 32767),
      indices,
      { ...indices, byteOffset: 2 * half },
    ],
    materials: [{}, {}],
    meshes: [
      { primitives: [{ attributes: { POSITION: 0 } }] },
      {
        primitives: [0, 1].map((material) => ({
          attributes: { POSITION: 1 },
          indices: 2 + material,
          material,
        })),
      },
    ],
    nodes: [
      { scale: [1, 2, -1], rotation: turn(0.3, 0.5, 0), children: [1, 2, 3] },
      { mesh: 1, translation: [0.8, 0, 0], rotation: turn(0, 0.4, 0.7), scale: [1.5, 1, 1] },
      { mesh: 0, translation: [-1, 0.2, 0], rotation: turn(1, 0, 0.2), scale: [-1, 1, 2] },
      { translation: [9, 9, 9] },
    ],
    scenes: [{ name: "yard", nodes: [0] }],
  };
  const binary = Buffer.concat(arrays.map(({ buffer }) => Buffer.from(buffer)));
  return (await new GLTFLoader().parseAsync(pack(json, binary), "")).scene;
}
