import {
  BufferAttribute,
  BufferGeometry,
  Color,
  Group,
  LineBasicMaterial,
  LineSegments,
  Matrix4,
  Points,
  PointsMaterial,
  Ray,
  Vector3,
} from "three";

import type { Frame } from "../src/index.js";
import { element, setText } from "./dom.js";

/** From near to far. */
const DEPTH_COLORS = ["#ffe9a8", "#ff9a56", "#e0557e", "#7d4fc0", "#2c3f8f"];
const RAMP = Array.from({ length: 256 }, (_, index) => {
  const at = (index / 256) * (DEPTH_COLORS.length - 1);
  const stop = Math.floor(at);
  return new Color(DEPTH_COLORS[stop]).lerp(new Color(DEPTH_COLORS[stop + 1]), at - stop);
});
/** The points come this share of their depth nearer, so that the fused surface does not hide them. */
const LIFT = 0.004;
/** Few enough that the surface shows between them. */
const POINTS_PER_SIDE = 96;

/** The point at `depth` under image position (u, v), in the camera's frame. */
function unproject(
  { intrinsics, width, height }: Frame,
  u: number,
  v: number,
  depth: number,
): Vector3 {
  if (!intrinsics) {
    const longitude = (u / width - 0.5) * 2 * Math.PI;
    const latitude = (v / height - 0.5) * Math.PI;
    const level = Math.cos(latitude);
    return new Vector3(
      level * Math.sin(longitude),
      Math.sin(latitude),
      level * Math.cos(longitude),
    ).multiplyScalar(depth);
  }
  const [fx, skew, cx, , fy, cy] = intrinsics;
  const y = (v - cy) / fy;
  return new Vector3((u - cx - skew * y) / fx, y, 1).multiplyScalar(depth);
}

/** A pyramid with a tick on its top edge, or a diamond for a panorama, as pairs of points. */
function cameraOutline(frame: Frame): Vector3[] {
  const { width, height } = frame;
  const at = ([u, v]: number[]): Vector3 =>
    unproject(frame, u * width, v * height, frame.intrinsics ? 1 : 0.5);
  const ring = frame.intrinsics
    ? [
        [0, 0],
        [1, 0],
        [1, 1],
        [0, 1],
      ].map(at)
    : [0, 0.25, 0.5, 0.75].map((u) => at([u, 0.5]));
  const tips = frame.intrinsics ? [new Vector3()] : [at([0, 0]), at([0, 1])];
  const edges = ring.flatMap((corner, index) => [
    corner,
    ring[(index + 1) % 4],
    ...tips.flatMap((tip) => [tip, corner]),
  ]);
  return frame.intrinsics
    ? [
        ...edges,
        ...[
          [0.35, 0],
          [0.5, -0.18],
          [0.5, -0.18],
          [0.65, 0],
        ].map(at),
      ]
    : edges;
}

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function inMeters(depth: number | undefined, unitsPerMeter: number): string {
  return depth === undefined ? "" : `${threeDigits.format(depth / unitsPerMeter)} m`;
}

function replaceGeometry(object: Points | LineSegments, geometry: BufferGeometry): void {
  object.geometry.dispose();
  object.geometry = geometry;
}

/** The latest frame: as a picture, as points in the world, and its camera. */
export class FrameView extends Group {
  readonly points = new Points(
    new BufferGeometry(),
    new PointsMaterial({ size: 1.5, sizeAttenuation: false, vertexColors: true }),
  );
  readonly frustum = new LineSegments(undefined, new LineBasicMaterial({ color: 0xffe9a8 }));
  /** The frame's surface, x, y, z in the world. */
  cloud = new Float32Array();
  /** From the camera to the middle of what it sees, `distance` away. */
  gaze: { ray: Ray; distance: number } | undefined;

  private readonly cameraToWorld = new Matrix4();
  private readonly picture = element("depth-image", HTMLCanvasElement);

  constructor() {
    super();
    this.frustum.matrixAutoUpdate = false;
    this.add(this.points, this.frustum);
    element("depth-ramp").style.background = `linear-gradient(to right, ${DEPTH_COLORS.join()})`;
  }

  setFrustumLength(length: number): void {
    this.frustum.matrix.copy(this.cameraToWorld).scale(new Vector3().setScalar(length));
    this.frustum.matrixWorldNeedsUpdate = true;
  }

  show(frame: Frame | undefined, unitsPerMeter = 1): void {
    element("depth").hidden = !frame;
    element("warnings").hidden = !frame?.warnings.length;
    this.visible = frame !== undefined;
    this.cloud = new Float32Array();
    this.gaze = undefined;
    if (!frame) return;

    setText("warnings", frame.warnings.join("\n"));
    const rows = [...frame.worldToCamera.slice(0, 12), 0, 0, 0, 1];
    this.cameraToWorld.fromArray(rows).transpose().invert();
    replaceGeometry(this.frustum, new BufferGeometry().setFromPoints(cameraOutline(frame)));

    const depths = frame.depth.filter((depth) => depth > 0 && depth < Infinity).sort();
    const [near, median, far] = [0.01, 0.5, 0.99].map((share) => depths.at(share * depths.length));
    setText("depth-near", inMeters(near, unitsPerMeter));
    setText("depth-far", inMeters(far, unitsPerMeter));
    this.paint(frame, near ?? 1, far ?? 1);
    const ray = new Ray(new Vector3(), new Vector3(0, 0, 1)).applyMatrix4(this.cameraToWorld);
    this.gaze = { ray, distance: median ?? 1 };
  }

  private paint(frame: Frame, near: number, far: number): void {
    const { width, height } = frame;
    const image = new ImageData(width, height);
    const pixels = new DataView(image.data.buffer);
    const points: number[] = [];
    const colors: number[] = [];
    const stride = Math.ceil(Math.max(width, height) / POINTS_PER_SIDE);
    const logRange = Math.max(Math.log(far / near), 1e-3);
    frame.depth.forEach((depth, pixel) => {
      if (!(depth > 0 && depth < Infinity)) return;
      const share = Math.min(Math.max(Math.log(depth / near) / logRange, 0), 1);
      const color = RAMP[Math.round(share * (RAMP.length - 1))];
      pixels.setUint32(4 * pixel, color.getHex() * 256 + 255);
      const [u, v] = [pixel % width, Math.floor(pixel / width)];
      if (u % stride !== 0 || v % stride !== 0) return;
      colors.push(...color);
      points.push(
        ...unproject(frame, u + 0.5, v + 0.5, depth * (1 - LIFT)).applyMatrix4(this.cameraToWorld),
      );
    });
    this.cloud = new Float32Array(points);
    Object.assign(this.picture, { width, height }).getContext("2d")?.putImageData(image, 0, 0);
    replaceGeometry(
      this.points,
      new BufferGeometry()
        .setAttribute("position", new BufferAttribute(this.cloud, 3))
        .setAttribute("color", new BufferAttribute(new Float32Array(colors), 3)),
    );
  }
}
