import type { Camera } from "../camera.js";
import { CALL, type CallOptions, rpc } from "../channel.js";
import { type Region, type Row, toBigIds, toBounds, toVector, unpackFloats } from "../columns.js";
import { FrameStream } from "../frame-stream.js";
import {
  type BatchFrame,
  FRAME,
  type Frame,
  type FrameFields,
  type FrameOptions,
  type FrameReport,
  type Pixels,
  decodeFrame,
  decodeReport,
  encodeBatch,
  encodeFrame,
} from "../frames.js";
import { checkOptions } from "../options.js";
import type { TriangleMesh } from "../shapes.js";
import {
  type Ground,
  type SurfaceChanges,
  collectChanges,
  collectMesh,
  decodeGround,
} from "../surface.js";
import { SessionBase, form } from "./base.js";

/** Depth frames going in, and the surface that they make coming out. */
export class SceneCalls extends SessionBase {
  /** Resolves once the frame is in effect. */
  async pushDepth(
    depth: Pixels,
    camera: Camera,
    options: FrameOptions & CallOptions,
  ): Promise<FrameReport> {
    checkOptions(options, FRAME, CALL);
    return this.pushFrame(encodeFrame(depth, camera, options), options);
  }

  /** Frames of several cameras, which take effect together under one frame id. */
  async pushBatch(frames: readonly BatchFrame[], options: CallOptions = {}): Promise<FrameReport> {
    checkOptions(options, CALL);
    return this.pushFrame(encodeBatch(frames), options);
  }

  /** For a render loop, which must not wait for the server. */
  stream(): FrameStream {
    return new FrameStream((frame) => this.pushFrame(frame, {}));
  }

  /** The latest frame, decoded and cleaned, and thinned to `maxSize` pixels a side. */
  async getFrame(options: { maxSize?: number } & CallOptions = {}): Promise<Frame | undefined> {
    checkOptions(options, "maxSize", CALL);
    const request = { session: this.name, maxSize: options.maxSize, form };
    return decodeFrame(await this.channel.call(rpc.getFrame, request, options));
  }

  /** Forgets the scene, or a region of it. The latest frames stay, unless `latestFrames` is set. */
  async clearMemory(
    options: { region?: Region; latestFrames?: boolean } & CallOptions = {},
  ): Promise<void> {
    checkOptions(options, "region", "latestFrames", CALL);
    const request = {
      session: this.name,
      region: toBounds("region", options.region),
      latestFrames: options.latestFrames,
    };
    await this.channel.call(rpc.clearMemory, request, options);
  }

  /**
   * The surface as one mesh: scene memory, or the latest frame with memory off. Triangles are
   * counter-clockwise from the empty side, and merged where that moves the surface by no more than
   * about `maxError`.
   */
  async exportMesh(
    options: { region?: Region; maxError?: number } & CallOptions = {},
  ): Promise<TriangleMesh> {
    checkOptions(options, "region", "maxError", CALL);
    const region = toBounds("region", options.region);
    const request = { session: this.name, form, region, maxError: options.maxError };
    return collectMesh(this.channel.stream(rpc.exportMesh, request, options));
  }

  /** The blocks of remembered surface that changed since a revision; 0 asks for all. */
  async surfaceChanges(sinceRevision = 0, options: CallOptions = {}): Promise<SurfaceChanges> {
    checkOptions(options, CALL);
    const request = {
      session: this.name,
      sinceRevision: toBigIds("sinceRevision", sinceRevision)[0],
      form,
    };
    const replies = this.channel.stream(rpc.getSurfaceChanges, request, options);
    return collectChanges(replies, sinceRevision);
  }

  /** The likeliest ground plane, judging by the surface. It changes nothing. */
  async estimateGround(options: CallOptions = {}): Promise<Ground> {
    checkOptions(options, CALL);
    const reply = await this.channel.call(rpc.estimateGround, { session: this.name }, options);
    return decodeGround(reply);
  }

  /**
   * Up to `count` feet positions on known ground with headroom, three numbers each. The nearest to
   * `near` come first, or else the most open.
   */
  async findStandingPoints(
    count = 1,
    options: { near?: Row; radius?: number; height?: number } & CallOptions = {},
  ): Promise<Float32Array> {
    checkOptions(options, "near", "radius", "height", CALL);
    const { radius, height } = options;
    const near = toVector("near", options.near);
    const request = { session: this.name, count, near, radius, height, form };
    return unpackFloats((await this.channel.call(rpc.findStandingPoints, request, options)).points);
  }

  private async pushFrame(frame: FrameFields, options: CallOptions): Promise<FrameReport> {
    return decodeReport(
      await this.channel.call(rpc.pushFrame, { session: this.name, ...frame }, options),
    );
  }
}
