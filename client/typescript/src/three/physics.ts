import { type Mesh, type Object3D, Quaternion, Vector3 } from "three";

import { EventKind, type Events, type StepResult } from "../bodies.js";
import { type BodyProperties, type Edit, PROPERTIES } from "../edits.js";
import { InvalidArgument, choose } from "../errors.js";
import { checkOptions, namesOf } from "../options.js";
import type { Session } from "../session.js";
import type { Shape } from "../shapes.js";
import { Background, type ErrorHandling, FrameClock } from "./background.js";
import { type DrawnWorld, drawnWorlds } from "./drawn-world.js";
import { type ShapeKind, fitShape } from "./fit-shape.js";
import { KinematicFollower } from "./kinematic.js";
import { ParentFrame, Placement, type Pose, boundObjects, worldPose } from "./placement.js";
import { type Poses, Timeline } from "./timeline.js";

/** A bound mesh began or stopped touching something. */
export interface Contact {
  kind: "begin" | "end";
  mesh: Mesh;
  /** Undefined for the scene, and for a body that is not bound here. */
  other: Mesh | undefined;
  /** 0 for the scene. */
  otherId: number;
  point: Vector3;
  /** From the other towards `mesh`. */
  normal: Vector3;
  impulse: number;
}

export interface PhysicsOptions extends ErrorHandling {
  /**
   * "step", the default, steps the session from `update`. "watch" follows a session that the
   * server's clock, or another client, steps.
   */
  drive?: "step" | "watch";
  /** The length of a step in seconds; default 1/60. */
  dt?: number;
  /** The most states to ask the server for a second; default 30. More lag less, and cost more. */
  maxRateHz?: number;
  onContact?: (contact: Contact) => void;
  /** The mesh's body fell out of the world or was removed by someone else, and is now unbound. */
  onLost?: (mesh: Mesh) => void;
}

const OPTIONS = namesOf<PhysicsOptions>({
  drive: 0,
  dt: 0,
  maxRateHz: 0,
  onContact: 0,
  onLost: 0,
  onError: 0,
});

export interface MeshOptions extends BodyProperties {
  /** How to fit a shape to the mesh, or a shape in world units; default "auto". */
  shape?: ShapeKind | Shape;
}

interface Binding {
  mesh: Mesh;
  placement: Placement;
  /** 0 until the server has answered. */
  id: number;
  followsBody: boolean;
  follower: KinematicFollower | undefined;
  /** Whether a state has listed the body: one that was made before the add does not. */
  seen: boolean;
  /** In the poses being placed. */
  row: number;
}

/** When the server cannot keep up, time slows rather than each call growing longer. */
const MAX_BACKLOG_SECONDS = 0.25;
/** Keeps a count of steps that is whole on paper from rounding the wrong way. */
const ROUNDING = 1e-6;

/** Keeps meshes and a session's bodies together. Call `update` once a frame. */
export class Physics implements DrawnWorld {
  /** The newest state that the server has sent. */
  latest: StepResult | undefined;

  private readonly byMesh = new Map<Mesh, Binding>();
  private readonly byId = new Map<number, Binding>();
  private readonly followers = new Set<Binding>();
  private readonly timeline = new Timeline();
  private readonly clock = new FrameClock();
  private readonly syncing: Background;
  private readonly watching: Background;
  private readonly lifetime = new AbortController();
  private readonly dt: number;
  private readonly stepsPerCall: number;
  private backlogSeconds = 0;

  constructor(
    readonly session: Session,
    private readonly options: PhysicsOptions = {},
  ) {
    checkOptions(options, OPTIONS);
    choose("drive", options.drive ?? "step", { step: 0, watch: 0 });
    this.dt = options.dt ?? 1 / 60;
    if (!(this.dt > 0 && this.dt <= MAX_BACKLOG_SECONDS)) {
      throw new InvalidArgument(
        `dt is ${this.dt}; expected seconds above 0, up to ${MAX_BACKLOG_SECONDS}`,
      );
    }
    const { maxRateHz = 30 } = options;
    if (!(maxRateHz >= 10))
      throw new InvalidArgument(`maxRateHz is ${maxRateHz}; expected 10 or more`);
    this.stepsPerCall = Math.max(1, Math.ceil(1 / (maxRateHz * this.dt) - ROUNDING));
    this.syncing = new Background(options);
    this.watching = new Background(options);
    drawnWorlds.set(session, this);
  }

  /**
   * Makes a body of the mesh as it now stands in the world, and resolves to its id. A dynamic body
   * then moves the mesh, and a kinematic one follows it.
   */
  async add(mesh: Mesh, options?: MeshOptions): Promise<number> {
    return (await this.addAll([mesh], options))[0];
  }

  /** As `add` for each mesh with the same options, in one call: all are added, or none. */
  async addAll(meshes: readonly Mesh[], options: MeshOptions = {}): Promise<Float64Array> {
    checkOptions(options, "shape", PROPERTIES);
    const { shape = "auto", ...properties } = options;
    const bindings = this.reserve(meshes, properties);
    try {
      const edits = bindings.map(({ mesh, placement: { start, objectToBody } }) => ({
        ...properties,
        add: {
          shape: typeof shape === "string" ? fitShape(mesh.geometry, objectToBody, shape) : shape,
          positions: start.position,
          rotations: start.rotation,
        },
      }));
      const ids = await this.session.edit(edits);
      // A mesh may have been removed while the call was under way.
      const orphans = ids.filter((id, index) => !this.assign(bindings[index], id));
      if (orphans.length > 0) await this.session.removeBodies(orphans);
      return ids;
    } catch (error) {
      for (const binding of bindings) this.unbind(binding);
      throw error;
    }
  }

  /** Makes a mesh show a body that exists already, such as one that another client added. */
  bind(mesh: Mesh, id: number): void {
    if (this.byId.has(id)) throw new InvalidArgument(`body ${id} is bound to a mesh already`);
    this.assign(this.reserve([mesh], {})[0], id);
  }

  /** The mesh's body, for calls such as `session.applyImpulse`; undefined if it has none yet. */
  idOf(mesh: Mesh): number | undefined {
    return this.byMesh.get(mesh)?.id || undefined;
  }

  meshOf(id: number): Mesh | undefined {
    return this.byId.get(id)?.mesh;
  }

  /** Where a body's mesh is drawn now; undefined if it has none. */
  drawnPose(id: number): Pose | undefined {
    const mesh = this.meshOf(id);
    return mesh && worldPose(mesh);
  }

  /** Removes the meshes' bodies. The meshes stay where they are. */
  async remove(meshes: Mesh | readonly Mesh[]): Promise<void> {
    const ids = [];
    for (const mesh of [meshes].flat()) {
      const binding = this.byMesh.get(mesh);
      if (!binding) continue;
      this.unbind(binding);
      if (binding.id !== 0) ids.push(binding.id);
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
    this.backlogSeconds = Math.min(this.backlogSeconds + elapsed, MAX_BACKLOG_SECONDS);
    const steps = Math.floor(this.backlogSeconds / this.dt + ROUNDING);
    if (steps >= this.stepsPerCall && this.syncing.idle) {
      this.backlogSeconds -= steps * this.dt;
      this.syncing.start(() => this.sync(steps));
    }
    if (this.options.drive === "watch" && this.watching.idle)
      this.watching.start(() => this.watch());
    const poses = this.timeline.advance(elapsed);
    if (poses) this.place(poses);
  }

  /** Stops, and unbinds every mesh. The bodies stay in the session unless removed first. */
  dispose(): void {
    this.lifetime.abort();
    if (drawnWorlds.get(this.session) === this) drawnWorlds.delete(this.session);
    for (const binding of this.byMesh.values()) this.unbind(binding);
  }

  private reserve(meshes: readonly Mesh[], { kind = "dynamic" }: BodyProperties): Binding[] {
    if (new Set(meshes).size < meshes.length || meshes.some((mesh) => boundObjects.has(mesh))) {
      throw new InvalidArgument("a mesh is bound already; remove it before adding it again");
    }
    if (meshes.some((mesh) => "isInstancedMesh" in mesh || "isBatchedMesh" in mesh)) {
      throw new InvalidArgument(
        "an instanced or batched mesh is not one body; use session.addBodies",
      );
    }
    return meshes.map((mesh) => {
      const placement = new Placement(mesh);
      const follower =
        kind === "kinematic" ? new KinematicFollower(mesh, placement.start) : undefined;
      const binding = {
        mesh,
        placement,
        id: 0,
        followsBody: kind === "dynamic",
        follower,
        seen: false,
        row: 0,
      };
      this.byMesh.set(mesh, binding);
      boundObjects.add(mesh);
      return binding;
    });
  }

  private assign(binding: Binding, id: number): boolean {
    if (this.byMesh.get(binding.mesh) !== binding) return false;
    binding.id = id;
    this.byId.set(id, binding);
    if (binding.follower) this.followers.add(binding);
    return true;
  }

  private unbind(binding: Binding): void {
    if (this.byMesh.get(binding.mesh) !== binding) return;
    this.byMesh.delete(binding.mesh);
    this.byId.delete(binding.id);
    this.followers.delete(binding);
    boundObjects.delete(binding.mesh);
    binding.placement.release();
  }

  private async sync(steps: number): Promise<void> {
    const edits: Edit[] = [];
    for (const { follower, id } of this.followers) {
      const edit = follower?.follow(id, steps * this.dt);
      if (edit) edits.push(edit);
    }
    try {
      if (edits.length > 0) await this.session.edit(edits);
    } finally {
      // An edit fails if someone else removed its body, and it takes a step to find that out.
      if (this.options.drive !== "watch") this.receive(await this.session.step(this.dt, { steps }));
    }
  }

  private async watch(): Promise<void> {
    const { signal } = this.lifetime;
    try {
      for await (const state of this.session.watch({
        signal,
        maxRateHz: 1 / (this.stepsPerCall * this.dt),
      }))
        this.receive(state);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  private receive(state: StepResult): void {
    this.latest = state;
    this.timeline.push(state);
    this.announce(state.events);
    let listed = 0;
    for (const id of state.ids) {
      const binding = this.byId.get(id);
      if (!binding) continue;
      binding.seen = true;
      listed++;
    }
    if (listed === this.byId.size) return;
    const ids = new Set(state.ids);
    for (const binding of this.byId.values()) {
      if (binding.seen && !ids.has(binding.id)) this.lose(binding);
    }
  }

  private lose(binding: Binding): void {
    this.unbind(binding);
    this.options.onLost?.(binding.mesh);
  }

  private announce(events: Events): void {
    const { onContact } = this.options;
    for (let row = 0; row < events.kinds.length; row++) {
      const kind: EventKind = events.kinds[row];
      const ids = [events.bodyIds[row], events.otherIds[row]];
      const isFirst = this.byId.has(ids[0]);
      const [id, otherId] = isFirst ? ids : ids.reverse();
      const binding = this.byId.get(id);
      if (!binding) continue;
      if (kind === EventKind.LOST) {
        this.lose(binding);
        continue;
      }
      onContact?.({
        kind: kind === EventKind.BEGIN ? "begin" : "end",
        mesh: binding.mesh,
        other: this.meshOf(otherId),
        otherId,
        point: new Vector3().fromArray(events.points, 3 * row),
        normal: new Vector3().fromArray(events.normals, 3 * row).multiplyScalar(isFirst ? 1 : -1),
        impulse: events.impulses[row],
      });
    }
  }

  private place({ ids, positions, rotations }: Poses): void {
    const pose = { position: new Vector3(), rotation: new Quaternion() };
    const moved: Binding[] = [];
    for (let row = 0; row < ids.length; row++) {
      const binding = this.byId.get(ids[row]);
      if (!binding?.followsBody) continue;
      binding.row = row;
      moved.push(binding);
    }
    const frames = new Map<Object3D | null, ParentFrame>();
    for (const { mesh, placement, row } of parentsFirst(moved)) {
      let frame = frames.get(mesh.parent);
      if (!frame) frames.set(mesh.parent, (frame = new ParentFrame(mesh.parent)));
      pose.position.fromArray(positions, 3 * row);
      pose.rotation.fromArray(rotations, 4 * row);
      placement.moveTo(pose, frame);
    }
  }
}

function depthOf(object: Object3D): number {
  return object.parent ? 1 + depthOf(object.parent) : 0;
}

/** A bound mesh inside another must be placed after it. */
function parentsFirst(bindings: Binding[]): Binding[] {
  if (bindings.every(({ mesh }) => mesh.children.length === 0)) return bindings;
  return bindings.sort((a, b) => depthOf(a.mesh) - depthOf(b.mesh));
}
