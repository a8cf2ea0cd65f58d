import type { Session } from "../src/index.js";
import { storedToken } from "../viewer/dom.js";
import { Splats } from "../viewer/splats.js";
import type { Stage } from "../viewer/stage.js";
import { SurfaceView } from "../viewer/surface-view.js";

/** Draws the server's splats if they are this session's, and the collision surface until then. */
export async function showScenery(stage: Stage, session: Session): Promise<void> {
  const surface = new SurfaceView(stage);
  const splats: Splats = new Splats(stage, () => {
    splats.visible = splats.belongTo(session.name) === true;
    surface.setLook(!splats.visible, splats.visible, true);
  });
  stage.scene.add(splats, surface);
  await splats.refresh(storedToken(), new AbortController().signal);
  splats.guessSession([await session.describe()]);
  surface.apply(await session.surfaceChanges(0, { timeoutMs: 0 }));
}
