import { Box3, Sphere, Vector3 } from "three";

const MAX_SAMPLES = 4000;
/** The share of points left out at each end of an axis: far background and floaters. */
const OUTLIER_SHARE = 0.04;

/** A sphere around the bulk of some points, x, y, z each; undefined with none. */
export function bulkOf(clouds: readonly Float32Array[]): Sphere | undefined {
  const total = clouds.reduce((count, cloud) => count + cloud.length / 3, 0);
  if (total === 0) return undefined;
  const stride = 3 * Math.ceil(total / MAX_SAMPLES);
  const axes: number[][] = [[], [], []];
  let at = 0;
  for (const cloud of clouds) {
    for (; at < cloud.length; at += stride)
      axes.forEach((axis, index) => axis.push(cloud[at + index]));
    at -= cloud.length;
  }
  for (const axis of axes) axis.sort((a, b) => a - b);
  const last = axes[0].length - 1;
  const skipped = Math.floor(last * OUTLIER_SHARE);
  const corner = (rank: number): Vector3 => new Vector3().fromArray(axes.map((axis) => axis[rank]));
  return new Box3(corner(skipped), corner(last - skipped)).getBoundingSphere(new Sphere());
}
