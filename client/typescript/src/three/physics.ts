import type { InstancedMesh, Mesh, Object3D } from "three";

import type { StepResult } from "../bodies.js";
import type { Edit } from "../edits.js";
import { InvalidArgument, choose } from "../errors.js";
import type { JointKindName } from "../joints.js";
import { checkOptions, namesOf } from "../options.js";
import { type KindName, PROPERTIES } from "../properties.js";
import type { Session } from "../session.js";
import type { Bodies } from "../session/body-calls.js";
import type { NewJointOptions } from "../session/joint-calls.js";
import { Background, FrameClock } from "./background.js";
import type { Binding } from "./bodies/binding.js";
import { Bindings } from "./bodies/bindings.js";
import { type DriveOptions, Driver, type Passenger } from "./bodies/driver.js";
import { type MeshOptions, addEdits, kindEdits } from "./bodies/edits.js";
import { type EventHandlers, announce } from "./bodies/events.js";
import { type BodyInfo, Newcomers } from "./bodies/newcomers.js";
import { type DrawnWorld, drawnWorlds } from "./drawn-world.js";
import { Fitter } from "./fitting/fitter.js";
import { isInstanced, titleOf } from "./fitting/pieces.js";
import type { Pose } from "./placement.js";
import { Timeline } from "./timeline.js";

export interface PhysicsOptions<Bound extends Object3D = Mesh>
  extends DriveOptions, EventHandlers<Bound> {
  /** The mesh's body fell out of the world or was removed by someone else, and is now unbound. */
  onLost?: (mesh: Bound, instance: number | undefined) => void;
  /** Gets, once, each body that has no mesh here. A mesh that it returns is bound to the body. */
  onBody?: (body: BodyInfo) => Bound | undefined;
  /** Told when a mesh collides as something coarser than it looks; by default the console is. */
  onWarning?: (message: string) => void;
}

const OPTIONS = namesOf<PhysicsOptions>({
  drive: 0,
  dt: 0,
  maxRateHz: 0,
  onContact: 0,
  onJointBroken: 0,
  onAssumedGround: 0,
  onLost: 0,
  onBody: 0,
  onWarning: 0,
  onError: 0,
});

const MESH = ["shape", "includeChildren", ...PROPERTIES];
/** When a call returns, this many states from before it may still be on their way. */
const STATES_IN_FLIGHT = 2;

/**
 * Keeps meshes and a session's bodies together. Call `update` once a frame. `Bound` is the type of
 * what comes back from it, so with groups use `Physics<Object3D>`.
 */
export class Physics<Bound extends Object3D = Mesh> implements DrawnWorld {
  /** The newest state that the server has sent. */
  latest: StepResult | undefined;

  private readonly bindings = new Bindings();
  private readonly newcomers = new Newcomers();
  private readonly timeline = new Timeline();
  private readonly clock = new FrameClock();
  private readonly lifetime = new AbortController();
  private readonly greeting: Background;
  private readonly driver: Driver;
  /** The edits under way that a joint or a change of kind must not overtake. */
  private readonly pending = new Set<Promise<unknown>>();

  constructor(
    readonly session: Session,
    private readonly options: PhysicsOptions<Bound> = {},
  ) {
    checkOptions(options, OPTIONS);
    const takesShapes = options.onBody !== undefined;
    const passenger: Passenger = {
      takesShapes,
      needsShapes: async (ids) => takesShapes && this.newcomers.areAmong(ids),
      lead: (seconds) => this.track(this.lead(seconds)),
      receive: (state, unchangedUntil) => this.receive(state, unchangedUntil),
      list: (bodies) => this.list(bodies),
    };
    this.driver = new Driver(session, options, passenger, this.lifetime.signal);
    this.greeting = new Background(options);
    drawnWorlds.set(session, this);
  }

  /** Makes a body of each instance, and resolves to their ids. */
  add(mesh: InstancedMesh, options?: MeshOptions): Promise<Float64Array>;
  /**
   * Makes one body of a mesh, or of all the meshes in a group, as it now stands in the world, and
   * resolves to its id. A dynamic body then moves the object, and a kinematic one follows it.
   */
  add(object: Object3D, options?: MeshOptions): Promise<number>;
  async add(object: Object3D, options?: MeshOptions): Promise<number | Float64Array> {
    const ids = await this.addAll([object], options);
    return isInstanced(object) ? ids : ids[0];
  }

  /** As `add` for each object with the same options, in one call: all are added, or none. */
  async addAll(objects: readonly Object3D[], options: MeshOptions = {}): Promise<Float64Array> {
    checkOptions(options, MESH);
    const adding = this.track(this.addBodies(this.bindings.reserve(objects), options));
    this.claim(adding);
    return adding;
  }

  /** Makes an object, or one instance, show a body that exists, such as one that another client added. */
  bind(object: Object3D, id: number, instance?: number): void {
    this.bindings.bind(object, id, instance).seen = this.latest?.ids.includes(id) ?? false;
    this.timeline.repeat();
  }

  /** Keeps bodies that the page is adding by other means from being passed to `onBody`. */
  claim(ids: Promise<Iterable<number>>): void {
    if (this.options.onBody) this.newcomers.claim(ids);
  }

  /** The object's body, for calls such as `session.applyImpulse`; undefined if it has none yet. */
  idOf(object: Object3D, instance?: number): number | undefined {
    return this.bindings.find(object, instance)?.id || undefined;
  }

  meshOf(id: number): Bound | undefined {
    return this.bindings.get(id)?.object as Bound | undefined;
  }

  /** Which instance of `meshOf(id)` shows the body, if that is an `InstancedMesh`. */
  instanceOf(id: number): number | undefined {
    return this.bindings.get(id)?.instance;
  }

  /** Where a body's mesh is drawn now; undefined if it has none. */
  drawnPose(id: number): Pose | undefined {
    return this.bindings.get(id)?.placement.pose();
  }

  /**
   * Changes the kind of the object's body where it is drawn, as when a player picks it up or lets
   * go. The options are those of `add`, and `instance` chooses one instance rather than all.
   */
  async setKind(
    object: Object3D,
    kind: KindName,
    options: Omit<MeshOptions, "kind"> & { instance?: number } = {},
  ): Promise<void> {
    checkOptions(
      options,
      "instance",
      MESH.filter((name) => name !== "kind"),
    );
    choose("kind", kind, { dynamic: 0, kinematic: 0, static: 0 });
    const { instance, ...rest } = options;
    const earlier = Promise.allSettled(this.pending);
    await this.track(
      earlier.then(() => this.changeKind(this.bodiesOf(object, instance), kind, rest)),
    );
  }

  /**
   * As `session.addJoint`, between bound objects or bodies' ids, with 0 as `b` for the scene. The
   * session changes, reads and removes the joint by the id that this resolves to.
   */
  async addJoint(
    kind: JointKindName,
    a: Object3D | number,
    b: Object3D | number = 0,
    options?: NewJointOptions,
  ): Promise<number> {
    await Promise.allSettled(this.pending);
    const [first, second] = [a, b].map((end) => {
      if (typeof end === "number") return end;
      const [{ id, instance }] = this.bodiesOf(end, undefined);
      if (instance === undefined) return id;
      throw new InvalidArgument("an InstancedMesh is many bodies; expected idOf(mesh, instance)");
    });
    return this.session.addJoint(kind, first, second, options);
  }

  /** Removes the objects' bodies, or one instance's, and their joints. The objects stay where they are. */
  async remove(objects: Object3D | readonly Object3D[], instance?: number): Promise<void> {
    const ids = [];
    for (const object of [objects].flat()) {
      for (const binding of this.bindings.of(object, instance)) {
        this.bindings.unbind(binding);
        if (binding.id !== 0) ids.push(binding.id);
      }
    }
    if (ids.length > 0) await this.session.removeBodies(ids);
  }

  /**
   * Moves the meshes on by `seconds`, by default the time since the last call. It never waits:
   * calls to the server run in the background, and meshes glide between the states that came back.
   */
  update(seconds?: number): void {
    if (this.lifetime.signal.aborted) return;
    const elapsed = this.clock.tick(seconds);
    this.driver.advance(elapsed);
    const poses = this.timeline.advance(elapsed);
    if (poses) this.bindings.place(poses);
  }

  /** Stops, and unbinds every mesh. The bodies stay in the session unless removed first. */
  dispose(): void {
    this.lifetime.abort();
    if (drawnWorlds.get(this.session) === this) drawnWorlds.delete(this.session);
    this.bindings.clear();
  }

  private track<Result>(edit: Promise<Result>): Promise<Result> {
    this.pending.add(edit);
    return edit.finally(() => this.pending.delete(edit));
  }

  private bodiesOf(object: Object3D, instance: number | undefined): Binding[] {
    const bindings = this.bindings.of(object, instance).filter(({ id }) => id !== 0);
    if (bindings.length > 0) return bindings;
    const what = (object as Partial<Object3D> | null)?.isObject3D
      ? titleOf(object)
      : "the argument";
    throw new InvalidArgument(`${what} has no body; expected an object that was added or bound`);
  }

  private fitterFor(kind: KindName): Fitter {
    const { onWarning = (message) => console.warn("splatcollide:", message) } = this.options;
    return new Fitter(kind, onWarning);
  }

  private async addBodies(bindings: Binding[], options: MeshOptions): Promise<Float64Array> {
    const { kind = "dynamic" } = options;
    try {
      const edits = addEdits(bindings, options, this.fitterFor(kind));
      for (const binding of bindings) binding.adoptKind((binding.reportedKind = kind));
      const ids = await this.session.edit(edits);
      // A mesh may have been removed while the call was under way.
      const orphans = ids.filter((id, index) => !this.bindings.assign(bindings[index], id));
      if (orphans.length > 0) await this.session.removeBodies(orphans);
      return ids;
    } catch (error) {
      for (const binding of bindings) this.bindings.unbind(binding);
      throw error;
    }
  }

  private async changeKind(
    bindings: Binding[],
    kind: KindName,
    options: MeshOptions,
  ): Promise<void> {
    const { edits, commit } = kindEdits(bindings, kind, options, this.fitterFor(kind));
    const before = bindings.map((binding) => binding.kind);
    for (const binding of bindings) binding.adoptKind(kind);
    try {
      await this.tell(bindings, edits, kind === "dynamic" ? 0 : STATES_IN_FLIGHT);
      commit();
    } catch (error) {
      bindings.forEach((binding, index) => binding.adoptKind(before[index]));
      throw error;
    }
  }

  /** Moves kinematic bodies after their objects. */
  private async lead(seconds: number): Promise<void> {
    const [moved, edits]: [Binding[], Edit[]] = [[], []];
    for (const binding of this.bindings) {
      // An edit that overtook a change of kind would be undone by it.
      const edit = binding.staleUntil < Infinity && binding.follower?.follow(binding.id, seconds);
      if (!edit) continue;
      moved.push(binding);
      edits.push(edit);
    }
    if (edits.length === 0) return;
    try {
      await this.tell(moved, edits, STATES_IN_FLIGHT);
    } catch (error) {
      for (const { follower } of moved) follower?.repeat();
      throw error;
    }
  }

  /** Sends edits, and keeps the states from before them off these objects. */
  private async tell(bindings: Binding[], edits: Edit[], statesToSkip: number): Promise<void> {
    for (const binding of bindings) binding.staleUntil = Infinity;
    try {
      await this.session.edit(edits);
    } finally {
      const time = (this.latest?.time ?? -Infinity) + statesToSkip * this.driver.intervalSeconds;
      for (const binding of bindings) binding.staleUntil = time;
    }
  }

  private receive(state: StepResult, unchangedUntil: number): void {
    this.latest = state;
    this.timeline.push(state, unchangedUntil);
    announce(state.events, this.bindings, this.options, (binding) => this.lose(binding));
    for (const binding of this.bindings.missingFrom(state.ids)) this.lose(binding);
  }

  private lose(binding: Binding): void {
    if (!this.bindings.has(binding)) return;
    this.bindings.unbind(binding);
    this.options.onLost?.(binding.object as Bound, binding.instance);
  }

  private list(bodies: Bodies): void {
    if (bodies.properties) this.bindings.noteKinds(bodies.ids, bodies.properties.kind);
    if (this.options.onBody) this.greeting.start(() => this.greet(bodies));
  }

  private async greet(bodies: Bodies): Promise<void> {
    const failures: unknown[] = [];
    for (const body of await this.newcomers.take(bodies)) {
      if (this.lifetime.signal.aborted || this.bindings.get(body.id)) continue;
      try {
        const object = this.options.onBody?.(body);
        if (!object) continue;
        // If the body has gone meanwhile, the next state loses it.
        this.bindings.bind(object, body.id, undefined).seen =
          bodies.time <= (this.latest?.time ?? 0);
        this.timeline.repeat();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}
