import { Raycaster, Vector2 } from "three";

import type { Session } from "../src/index.js";
import { element, isViewerKey, toast } from "./dom.js";
import { type Missile, throwAlong } from "./throwing.js";
import { removeThrown } from "./thrown.js";
import type { World } from "./world.js";

/** A press that moves further than this is a drag. */
const CLICK_SLOP_PIXELS = 5;
/** A session whose tick has stood still for this long has no client stepping it. */
const UNSTEPPED_MS = 1500;
const WALK_KEYS = new Set(["KeyW", "KeyA", "KeyS", "KeyD"]);

type Action = (session: Session) => unknown;

/** The toolbar, its keys, and clicks in the scene. */
export class Tools {
  private missile: Missile = "ball";

  constructor(private readonly world: World) {
    const { navigation } = world;
    const tools: [button: string, key: string | undefined, Action][] = [
      ["ball", "Digit1", () => this.choose("ball")],
      ["box", "Digit2", () => this.choose("box")],
      ["clear", "KeyX", (session) => this.clear(session)],
      ["clock", "KeyP", (session) => this.toggleClock(session)],
      ["step", "KeyN", (session) => session.stepClock()],
      [
        "walk",
        undefined,
        (session) => (navigation.isWalking ? navigation.stopWalking() : world.walk(session)),
      ],
      ["fit", "KeyF", () => navigation.overview()],
      ["look", "KeyC", () => world.lookFromFrame()],
    ];
    for (const [id, , action] of tools) {
      element(id).addEventListener("click", (event) => {
        // After a click with the mouse, Space is for jumping and must not press the button again.
        if (event.detail > 0) element(id).blur();
        this.run(action);
      });
    }
    addEventListener("keydown", (event) => {
      if (!isViewerKey(event) || (event.repeat && event.code !== "KeyN")) return;
      if (event.code === "Escape") navigation.stopWalking();
      if (event.code === "Space" && navigation.isWalking) event.preventDefault();
      if (WALK_KEYS.has(event.code) && !navigation.isWalking)
        this.run((session) => world.walk(session));
      for (const [, key, action] of tools) if (key === event.code) this.run(action);
    });
    this.listenForClicks(world.stage.canvas);
  }

  private listenForClicks(canvas: HTMLCanvasElement): void {
    let pressedAt: Vector2 | undefined;
    const at = (event: PointerEvent): Vector2 => new Vector2(event.clientX, event.clientY);
    canvas.addEventListener("pointerdown", (event) => {
      pressedAt = event.button === 0 && event.isPrimary ? at(event) : undefined;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (pressedAt && pressedAt.distanceTo(at(event)) > CLICK_SLOP_PIXELS) pressedAt = undefined;
    });
    canvas.addEventListener("pointerup", ({ clientX, clientY }) => {
      if (!pressedAt) return;
      pressedAt = undefined;
      const point = new Vector2(
        (2 * clientX) / canvas.clientWidth - 1,
        1 - (2 * clientY) / canvas.clientHeight,
      );
      this.run((session) => this.throwAt(point, session));
    });
  }

  private run(action: Action): void {
    const { session } = this.world;
    if (session) Promise.resolve(session).then(action).catch(toast);
  }

  private choose(missile: Missile): void {
    this.missile = missile;
    for (const id of ["ball", "box"])
      element(id).setAttribute("aria-pressed", String(id === missile));
  }

  private async throwAt(point: Vector2, session: Session): Promise<void> {
    const { world } = this;
    if (world.isEmpty) throw new Error("There is nothing to throw at yet.");
    const raycaster = new Raycaster();
    world.stage.camera.updateMatrixWorld();
    raycaster.setFromCamera(point, world.stage.camera);
    await throwAlong(raycaster.ray, this.missile, world.stage, session);

    const { clockRunning, tick } = await session.describe();
    if (clockRunning || performance.now() - world.steppedAtMs < UNSTEPPED_MS) return;
    // Once a session has been stepped, someone else may have paused it.
    if (tick > 0) {
      toast("The session is paused. Run sets it going.");
      return;
    }
    await session.runClock();
    toast("Nothing was stepping this session, so the server's clock now runs it.");
  }

  private async clear(session: Session): Promise<void> {
    if ((await removeThrown(session)) === 0) toast("Nothing that you threw is left.");
  }

  private toggleClock(session: Session): Promise<unknown> {
    return this.world.latest?.clockRunning ? session.pauseClock() : session.runClock();
  }
}
