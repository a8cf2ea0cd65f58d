/** Where bodies touch, and what they touch there. */
import { unpackBytes, unpackFloats, unpackIds } from "./columns.js";
import type * as pb from "./proto.js";

export enum ContactSource {
  /** The remembered surface. */
  MEMORY = 1,
  /** The surface in a latest frame. */
  FRAME = 2,
  /** A support plane, carried into space that was never seen. */
  ASSUMED = 3,
  BODY = 4,
  /** The world bounds. */
  BOUNDS = 5,
}

/** One row a point. Vectors are three numbers a row. */
export interface Contacts {
  bodyId: Float64Array;
  /** 0 is the scene or the world bounds. */
  otherId: Float64Array;
  point: Float32Array;
  /** From the other towards the body. */
  normal: Float32Array;
  /** Of penetration; minus the gap when they are just apart. */
  depth: Float32Array;
  /** Along the normal, over the body's last 1/60 s awake. */
  impulse: Float32Array;
  /** Values of `ContactSource`. */
  source: Uint8Array;
}

export function decodeContacts(contacts: pb.Contacts | undefined): Contacts {
  return {
    bodyId: unpackIds(contacts?.bodyIds),
    otherId: unpackIds(contacts?.otherIds),
    point: unpackFloats(contacts?.points),
    normal: unpackFloats(contacts?.normals),
    depth: unpackFloats(contacts?.depths),
    impulse: unpackFloats(contacts?.impulses),
    source: unpackBytes(contacts?.sources),
  };
}
