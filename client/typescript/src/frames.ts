/** Depth frames on their way to the server, and what comes back. */
import type { MessageInitShape } from "@bufbuild/protobuf";

import type { Camera } from "./camera.js";
import { type Bounds, type Ids, bytesOf, fromBounds, toBigIds, unpackFloats } from "./columns.js";
import { InvalidArgument, choose } from "./errors.js";
import { checkOptions, namesOf } from "./options.js";
import * as pb from "./proto.js";

const ENCODINGS = {
  z: pb.DepthEncoding.Z,
  ray: pb.DepthEncoding.RAY,
  inverse: pb.DepthEncoding.INVERSE,
  gl: pb.DepthEncoding.GL,
  gl_reversed: pb.DepthEncoding.GL_REVERSED,
  gl_log: pb.DepthEncoding.GL_LOG,
  log8: pb.DepthEncoding.LOG8,
};

const ROW_ORDERS = { top_first: pb.RowOrder.TOP_FIRST, bottom_first: pb.RowOrder.BOTTOM_FIRST };

const BACKGROUNDS = { empty: pb.Background.EMPTY, unknown: pb.Background.UNKNOWN };

/** A session keeps the latest frames of this many sources. */
export const MAX_SOURCES = 16;

/** One value a pixel, row after row. Half floats come as their bits: `{ float16: bits }`. */
export type Pixels = ArrayLike<number> | { float16: Uint16Array };

export interface FrameOptions {
  width: number;
  height: number;
  /** Opacity. A pixel below one half is transparent. */
  alpha?: Pixels;
  /** What the depth values mean; default "z". */
  encoding?: keyof typeof ENCODINGS;
  /** Multiplies stored z, ray and inverse values. */
  scale?: number;
  /** The stored values are multiplied by alpha. */
  premultiplied?: boolean;
  /** The clip planes, for the gl and log8 encodings. */
  near?: number;
  far?: number;
  /** Default: bottom first for a Three.js camera, top first for the others. */
  rowOrder?: keyof typeof ROW_ORDERS;
  /** Apply a 3x3 median before cleaning. */
  medianFilter?: boolean;
  /** Your own number and time for the frame, echoed in answers. */
  producerFrameId?: number;
  producerTimestamp?: number;
  /** Names the camera; default "". Each source has its own latest frame. */
  source?: string;
  /** Whether a transparent pixel is a ray seen to be "empty" (the default), or says nothing. */
  background?: keyof typeof BACKGROUNDS;
  /** Pixels that show these bodies say nothing. */
  excludeBodies?: Ids;
}

export const FRAME = namesOf<FrameOptions>({
  width: 0,
  height: 0,
  alpha: 0,
  encoding: 0,
  scale: 0,
  premultiplied: 0,
  near: 0,
  far: 0,
  rowOrder: 0,
  medianFilter: 0,
  producerFrameId: 0,
  producerTimestamp: 0,
  source: 0,
  background: 0,
  excludeBodies: 0,
});

/** One frame of a batch. Its source is its place, "0", "1" and so on, unless it is named. */
export interface BatchFrame extends FrameOptions {
  depth: Pixels;
  camera: Camera;
}

/** Names the frame that an answer used. */
export interface FrameStamp {
  /** Counts the session's frames from 1; 0 is none. */
  frameId: number;
  producerFrameId: number;
  producerTimestamp: number;
}

/** What the server made of a frame. */
export interface FrameReport extends FrameStamp {
  /** The shares of pixels that make surface, and that are seen to be empty. */
  validShare: number;
  transparentShare: number;
  minDepth: number;
  maxDepth: number;
  worldBounds: Bounds | undefined;
  /** Likely mistakes, in plain words. */
  warnings: string[];
  fused: boolean;
}

/** The latest frame as the server understood it. */
export interface Frame extends FrameReport {
  width: number;
  height: number;
  /** z-depth (ray distance in a panorama), top row first; 0 is a hole, Infinity is transparent. */
  depth: Float32Array;
  /** The row-major 3x3 K with pixel centres at +0.5; undefined for a panorama. */
  intrinsics: number[] | undefined;
  /** Row-major, into a camera with x right, y down and z forward. */
  worldToCamera: number[];
}

type FrameMessage = MessageInitShape<typeof pb.DepthFrameSchema>;

/** The part of a request that holds one frame or one batch. */
export type FrameFields = { frame: FrameMessage } | { frames: FrameMessage[] };

function storedForm(pixels: Pixels): [pb.PixelType, Float32Array | Uint16Array | Uint8Array] {
  if ("float16" in pixels) return [pb.PixelType.FLOAT16, new Uint16Array(pixels.float16)];
  if (pixels instanceof Uint16Array) return [pb.PixelType.UINT16, new Uint16Array(pixels)];
  if (pixels instanceof Uint8Array || pixels instanceof Uint8ClampedArray) {
    return [pb.PixelType.UINT8, new Uint8Array(pixels)];
  }
  return [pb.PixelType.FLOAT32, new Float32Array(pixels)];
}

function encodeImage(
  field: string,
  pixels: Pixels,
  { width, height }: FrameOptions,
): MessageInitShape<typeof pb.ImageSchema> {
  const [type, values] = storedForm(pixels);
  if (values.length !== width * height) {
    throw new InvalidArgument(
      `${field} has ${values.length} values; expected width x height = ${width} x ${height}`,
    );
  }
  return { type, packed: bytesOf(values) };
}

/** Copies the pixels, so the caller may reuse its buffers at once. */
function toMessage(depth: Pixels, camera: Camera, options: FrameOptions): FrameMessage {
  return {
    width: options.width,
    height: options.height,
    depth: encodeImage("depth", depth, options),
    alpha: options.alpha && encodeImage("alpha", options.alpha, options),
    camera: camera.message,
    encoding: choose("encoding", options.encoding ?? "z", ENCODINGS),
    scale: options.scale,
    premultiplied: options.premultiplied,
    near: options.near,
    far: options.far,
    rowOrder: options.rowOrder && choose("rowOrder", options.rowOrder, ROW_ORDERS),
    medianFilter: options.medianFilter,
    producerFrameId: toBigIds("producerFrameId", options.producerFrameId ?? 0)[0],
    producerTimestamp: options.producerTimestamp,
    source: options.source,
    background: options.background && choose("background", options.background, BACKGROUNDS),
    excludeBodies: toBigIds("excludeBodies", options.excludeBodies ?? []),
  };
}

export function encodeFrame(depth: Pixels, camera: Camera, options: FrameOptions): FrameFields {
  return { frame: toMessage(depth, camera, options) };
}

export function encodeBatch(frames: readonly BatchFrame[]): FrameFields {
  if (frames.length < 1 || frames.length > MAX_SOURCES) {
    throw new InvalidArgument(`frames has ${frames.length} frames; expected 1 to ${MAX_SOURCES}`);
  }
  for (const frame of frames) checkOptions(frame, "depth", "camera", FRAME);
  return { frames: frames.map((frame) => toMessage(frame.depth, frame.camera, frame)) };
}

export function sourcesOf(fields: FrameFields): string[] {
  if ("frame" in fields) return [fields.frame.source ?? ""];
  return fields.frames.map(({ source = "" }, place) => (source === "" ? String(place) : source));
}

export function decodeStamp(stamp: pb.FrameStamp | undefined): FrameStamp {
  return {
    frameId: Number(stamp?.frameId ?? 0),
    producerFrameId: Number(stamp?.producerFrameId ?? 0),
    producerTimestamp: stamp?.producerTimestamp ?? 0,
  };
}

export function decodeReport({
  frame,
  diagnostics,
}: pb.PushFrameResponse | pb.GetFrameResponse): FrameReport {
  return {
    ...decodeStamp(frame),
    validShare: diagnostics?.validShare ?? 0,
    transparentShare: diagnostics?.transparentShare ?? 0,
    minDepth: diagnostics?.minDepth ?? 0,
    maxDepth: diagnostics?.maxDepth ?? 0,
    worldBounds: fromBounds(diagnostics?.worldBounds),
    warnings: diagnostics?.warnings ?? [],
    fused: diagnostics?.fused ?? false,
  };
}

export function decodeFrame(reply: pb.GetFrameResponse): Frame | undefined {
  const model = reply.camera?.model;
  if (reply.width === 0 || (model?.case !== "gsplat" && model?.case !== "panorama"))
    return undefined;
  return {
    ...decodeReport(reply),
    width: reply.width,
    height: reply.height,
    depth: unpackFloats(reply.depth),
    intrinsics: model.case === "gsplat" ? model.value.intrinsics : undefined,
    worldToCamera: model.value.worldToCamera,
  };
}
