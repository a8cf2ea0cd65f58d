import { Vector3 } from "three";

import { sleep } from "../src/channel.js";
import type { Session, SessionInfo, WatchUpdate } from "../src/index.js";
import { BodiesView } from "./bodies-view.js";
import { ContactsView } from "./contacts-view.js";
import { element, showNotice } from "./dom.js";
import { bulkOf } from "./extent.js";
import { FrameView } from "./frame-view.js";
import { Layers } from "./layers.js";
import { Navigation } from "./navigation.js";
import { Splats } from "./splats.js";
import type { Stage } from "./stage.js";
import { showInfo, showWorld } from "./stats.js";
import { SurfaceView } from "./surface-view.js";

const FRAME_POLL_MS = 125;
const SURFACE_POLL_MS = 300;
const FRAME_SIZE_PIXELS = 192;
/** The view and the lights adapt once the scene has grown or moved by this share of its radius. */
const EXTENT_SLACK = 0.15;
/** Of a session with nothing to measure, in metres. */
const DEFAULT_RADIUS = 3;

export interface View {
  eye: Vector3;
  target: Vector3;
}

/** Everything that the viewer shows of one session, kept up to date. */
export class World {
  readonly navigation: Navigation;
  readonly splats: Splats;
  /** The session being followed; undefined while there is none or the server is away. */
  session: Session | undefined;
  latest: WatchUpdate | undefined;
  /** When the tick last advanced, by `performance.now()`. */
  steppedAtMs = -Infinity;

  private readonly layers = new Layers(() => this.applyLook());
  private readonly frame = new FrameView();
  private readonly contacts = new ContactsView();
  private readonly surface: SurfaceView;
  private readonly bodies: BodiesView;
  private shown: Session | undefined;
  private info: SessionInfo | undefined;
  private isMeasured = false;

  /** `firstView` replaces the viewer's own choice of view, for the first session. */
  constructor(
    readonly stage: Stage,
    private firstView: View | undefined,
  ) {
    this.navigation = new Navigation(stage);
    this.surface = new SurfaceView(stage);
    this.bodies = new BodiesView(stage);
    this.splats = new Splats(stage, () => {
      this.applyLook();
      this.chooseView();
    });
    stage.scene.add(this.splats, this.surface, this.frame, this.bodies, this.contacts);
    stage.onFrame = (seconds) => {
      this.bodies.hiddenId = this.navigation.bodyId ?? this.bodies.hiddenId;
      this.bodies.advance(seconds);
      this.navigation.advance(seconds);
    };
  }

  /** The session has no frame, surface or body. */
  get isEmpty(): boolean {
    const { info } = this;
    return info?.frameId === 0 && info.bodyCount === 0 && info.memory.surfaceSamples === 0;
  }

  /** Shows `session` until `signal` aborts or a call fails. */
  async follow(session: Session, signal: AbortSignal): Promise<void> {
    if (session.instanceId !== this.shown?.instanceId) this.begin(session);
    this.session = session;
    element("hud").hidden = false;
    try {
      await Promise.all([
        this.watchBodies(session, signal),
        this.pollFrames(session, signal),
        this.pollSurface(session, signal),
      ]);
    } finally {
      if (this.session === session) this.session = undefined;
      this.navigation.stopWalking();
    }
  }

  /** Shows nothing. */
  reset(): void {
    this.latest = undefined;
    this.info = undefined;
    this.steppedAtMs = -Infinity;
    this.isMeasured = false;
    this.shown = undefined;
    this.frame.show(undefined);
    this.surface.reset();
    this.bodies.reset();
    element("hud").hidden = true;
    this.applyLook();
  }

  async walk(session: Session): Promise<void> {
    const latest = (): WatchUpdate | undefined => this.latest;
    await this.navigation.walk({
      session,
      get latest() {
        return latest();
      },
      drawnPose: (id) => this.bodies.drawnPose(id),
    });
  }

  lookFromFrame(): void {
    if (!this.frame.gaze) throw new Error("This session has no frame yet.");
    const { ray, distance } = this.frame.gaze;
    this.navigation.lookAt(ray.origin, ray.at(distance, new Vector3()));
  }

  private begin(session: Session): void {
    // The same name after a restart is probably the same place, so the view stays.
    if (session.name !== this.shown?.name) this.navigation.isChosen = false;
    this.reset();
    this.shown = session;
    this.adoptGravity(session);
    this.stage.extent.set(new Vector3(), DEFAULT_RADIUS * session.settings.unitsPerMeter);
    if (this.firstView) {
      this.navigation.lookAt(this.firstView.eye, this.firstView.target);
      this.navigation.isChosen = true;
      this.firstView = undefined;
    }
    this.applyLook();
    this.chooseView();
  }

  private async watchBodies(session: Session, signal: AbortSignal): Promise<void> {
    for await (const update of session.watch({
      signal,
      changesOnly: true,
      includeShapes: true,
      includeProperties: true,
      includeJoints: true,
      includeContacts: true,
    })) {
      const before = this.latest;
      if (before && update.tick !== before.tick) this.steppedAtMs = performance.now();
      this.latest = update;
      this.bodies.receive(update);
      showWorld(update);
      this.showContacts();
      if (!update.shapes) continue;
      if (this.info?.frameId === 0 && !this.navigation.isChosen) this.measure();
      if ((update.ids.length === 0) !== (before?.ids.length === 0)) this.applyLook();
    }
    throw new Error("the server ended the stream of bodies");
  }

  private async pollFrames(session: Session, signal: AbortSignal): Promise<void> {
    for (let pauseMs = 0; !signal.aborted; pauseMs = FRAME_POLL_MS) {
      await sleep(pauseMs, signal);
      const before = this.info;
      const info = await session.describe({ signal });
      const isNew = info.frameId !== before?.frameId;
      if (isNew) {
        const frame = await session.getFrame({ maxSize: FRAME_SIZE_PIXELS, signal });
        this.frame.show(frame, info.settings.unitsPerMeter);
      }
      this.info = info;
      showInfo(info);
      showNotice(this.isEmpty ? "no-frame" : undefined);
      this.adoptGravity(session);
      if (!isNew) continue;
      if (info.memory.surfaceSamples === 0 || !this.isMeasured) this.measure();
      this.applyLook();
    }
  }

  private async pollSurface(session: Session, signal: AbortSignal): Promise<void> {
    let revision = 0;
    let pauseMs = 0;
    while (!signal.aborted) {
      await sleep(pauseMs, signal);
      pauseMs = FRAME_POLL_MS;
      if (!this.info || this.info.memory.revision === revision) continue;
      const startMs = performance.now();
      const changes = await session.surfaceChanges(revision, { signal, timeoutMs: 0 });
      this.surface.apply({ ...changes, reset: changes.reset || revision === 0 });
      revision = changes.revision;
      this.measure();
      this.stage.redraw();
      // Meshing costs the server time, so a viewer never keeps it busy for more than a quarter.
      pauseMs = Math.max(SURFACE_POLL_MS, 3 * (performance.now() - startMs));
    }
  }

  private adoptGravity(session: Session): void {
    if (!this.stage.setGravity(new Vector3(...session.settings.gravity))) return;
    this.navigation.adoptUp();
    this.chooseView();
  }

  /** Sizes the stage by the surface, or else by the latest frame, or else by the bodies. */
  private measure(): void {
    const { extent } = this.stage;
    let bulk = bulkOf(this.surface.clouds) ?? bulkOf([this.frame.cloud]);
    if (!bulk?.radius) {
      bulk = bulkOf(this.latest ? [this.latest.positions] : []);
      if (!bulk) return;
      bulk.radius = Math.max(
        bulk.radius,
        DEFAULT_RADIUS * (this.shown?.settings.unitsPerMeter ?? 1),
      );
    }
    const change = bulk.center.distanceTo(extent.center) + Math.abs(bulk.radius - extent.radius);
    if (this.isMeasured && change < EXTENT_SLACK * extent.radius) return;
    this.isMeasured = true;
    extent.copy(bulk);
    this.chooseView();
    this.applyLook();
  }

  private chooseView(): void {
    const { navigation, session, stage } = this;
    if (navigation.isChosen) return;
    navigation.overview(this.frame.gaze?.ray.direction ?? new Vector3());
    if (!this.splats.visible || !session) return;
    // The surface can be seen into from above, but the splats of a ceiling would hide the room.
    const { center } = stage.extent;
    session.raycast(center, stage.up, stage.extent.radius).then(
      ({ hit }) => hit[0] && !navigation.isChosen && this.frame.gaze && this.lookFromFrame(),
      () => undefined,
    );
  }

  private showContacts(): void {
    const contacts = this.layers.shows("contacts") ? this.latest?.contacts : undefined;
    this.contacts.show(contacts, this.stage.extent.radius / 20);
  }

  private applyLook(): void {
    const { layers, splats } = this;
    layers.offerSplats(this.shown && splats.belongTo(this.shown.name));
    splats.visible = layers.shows("splats");
    this.surface.setLook(layers.shows("surface"), splats.visible, Boolean(this.latest?.ids.length));
    this.frame.points.visible = layers.shows("depth");
    this.frame.frustum.visible = layers.shows("camera");
    this.frame.setFrustumLength(this.stage.extent.radius / 7);
    this.bodies.setLook({
      greySleepers: layers.shows("sleep"),
      joints: layers.shows("joints"),
      names: layers.shows("names"),
    });
    this.showContacts();
    this.stage.redraw();
  }
}
