import { Raycaster, Vector2 } from "three";

import type { Session } from "../src/index.js";
import { element, isViewerKey, toast } from "./dom.js";
import { type Missile, throwAlong } from "./throwing.js";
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
  private readonly thrown = new Map<string, Set<number>>();
  /** The instance of the session that the user paused. A throw leaves that one paused. */
  private paused: string | undefined;

  constructor(private readonly world: World) {
    const { navigation } = world;
    const tools: [button: string, key: string | undefined, Action][] = [
      ["ball", "Digit1", () => this.choose("ball")],
      ["box", "Digit2", () => this.choose("box")],
      ["clear", "KeyX", (session) => this.clear(session)],
      ["clock", "KeyP", (session) => this.toggleClock(session)],
      ["step", "KeyN", (session) => this.step(session)],
      [
        "walk",
        undefined,
        (session) => (navigation.isWalking ? navigation.stopWalking() : navigation.walk(session)),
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
        this.run((session) => navigation.walk(session));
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
    const raycaster = new Raycaster();
    world.stage.camera.updateMatrixWorld();
    raycaster.setFromCamera(point, world.stage.camera);
    const id = await throwAlong(raycaster.ray, this.missile, world.stage, session);
    this.thrown.set(
      session.instanceId,
      (this.thrown.get(session.instanceId) ?? new Set<number>()).add(id),
    );

    const isStepped =
      world.latest?.clockRunning === true || performance.now() - world.steppedAtMs < UNSTEPPED_MS;
    if (isStepped || this.paused === session.instanceId) return;
    await session.runClock();
    toast("Nothing was stepping this session, so the server's clock now runs it.");
  }

  private async clear(session: Session): Promise<void> {
    const thrown = this.thrown.get(session.instanceId);
    const { ids } = await session.bodies();
    const remaining = ids.filter((id) => thrown?.has(id));
    if (remaining.length > 0) await session.removeBodies(remaining);
  }

  private async toggleClock(session: Session): Promise<void> {
    const clock = await (this.world.latest?.clockRunning
      ? session.pauseClock()
      : session.runClock());
    this.paused = clock.running ? undefined : session.instanceId;
  }

  private async step(session: Session): Promise<void> {
    await session.stepClock();
    this.paused = session.instanceId;
  }
}
