import { Group, type Object3D } from "three";

import type { Stage } from "./stage.js";

/** The server's `--viewer_splats` file, drawn by Spark; undefined if it has none. */
export async function loadSplats(
  stage: Stage,
  token: string | undefined,
  onFound: () => void,
): Promise<Object3D | undefined> {
  const response = await fetch("splats", {
    headers: token ? { authorization: `Bearer ${token}` } : {},
  });
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  onFound();
  const [spark, fileBytes] = await Promise.all([
    import("@sparkjsdev/spark"),
    response.arrayBuffer(),
  ]);

  const splats = new spark.SplatMesh({
    fileBytes,
    fileName: `scene.${response.headers.get("x-splatcollide-format") ?? "ply"}`,
    // Spark's default half-float centres are too coarse far from the origin.
    extSplats: true,
  });
  await splats.initialized;
  // Splats are blended over the opaque bodies and tested against their depth, so each hides the other.
  const renderer = new spark.SparkRenderer({
    renderer: stage.renderer,
    onDirty: () => stage.redraw(),
    enableLod: false,
  });
  return new Group().add(renderer, splats);
}
