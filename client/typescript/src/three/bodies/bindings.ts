import { type Object3D, Quaternion, Vector3 } from "three";

import { InvalidArgument } from "../../errors.js";
import type { KindName } from "../../properties.js";
import { isInstanced, titleOf } from "../fitting/pieces.js";
import { InstancePlacement } from "../instance-placement.js";
import { ParentFrame, Placement, boundObjects } from "../placement.js";
import type { Poses } from "../timeline.js";
import { Binding } from "./binding.js";

function depthOf(object: Object3D): number {
  return object.parent ? 1 + depthOf(object.parent) : 0;
}

/** A bound object inside another must be placed after it. */
function parentsFirst(bindings: Binding[]): Binding[] {
  if (bindings.every(({ object }) => object.children.length === 0)) return bindings;
  return bindings.sort((a, b) => depthOf(a.object) - depthOf(b.object));
}

/** Which objects show which bodies. */
export class Bindings {
  /** By instance; an object that has none is under undefined. */
  private readonly byObject = new Map<Object3D, Map<number | undefined, Binding>>();
  private readonly byId = new Map<number, Binding>();

  /** Those that have a body. */
  [Symbol.iterator](): IterableIterator<Binding> {
    return this.byId.values();
  }

  get(id: number): Binding | undefined {
    return this.byId.get(id);
  }

  find(object: Object3D, instance: number | undefined): Binding | undefined {
    return this.byObject.get(object)?.get(instance);
  }

  /** The object's one binding, or those of all its instances, or of one. */
  of(object: Object3D, instance?: number): Binding[] {
    if (instance === undefined) return [...(this.byObject.get(object)?.values() ?? [])];
    const binding = this.find(object, instance);
    return binding ? [binding] : [];
  }

  /** Binds each object, or each of its instances, to a body that is yet to be assigned. */
  reserve(objects: readonly Object3D[]): Binding[] {
    for (const object of objects as unknown[]) {
      if ((object as Partial<Object3D> | null | undefined)?.isObject3D) continue;
      throw new InvalidArgument(
        "the object is no Object3D; expected a Mesh or a Group, such as a loaded file's .scene",
      );
    }
    if (new Set(objects).size < objects.length || objects.some((one) => boundObjects.has(one))) {
      throw new InvalidArgument("a mesh is bound already; remove it before adding it again");
    }
    return objects.flatMap((object) =>
      isInstanced(object)
        ? Array.from({ length: object.count }, (_, instance) => this.reserveOne(object, instance))
        : this.reserveOne(object, undefined),
    );
  }

  /** For a body that exists. */
  bind(object: Object3D, id: number, instance: number | undefined): Binding {
    if (this.byId.has(id)) throw new InvalidArgument(`body ${id} is bound to a mesh already`);
    const count = isInstanced(object) ? object.instanceMatrix.count : 0;
    if (instance === undefined ? count > 0 : !(instance === instance >>> 0 && instance < count)) {
      throw new InvalidArgument(
        `instance is ${instance ?? "missing"}, and ${titleOf(object)} has ${count} instances`,
      );
    }
    const isTaken = this.find(object, instance ?? -1) !== undefined;
    if (isTaken) throw new InvalidArgument("the instance is bound already; remove it first");
    const binding =
      instance === undefined ? this.reserve([object])[0] : this.reserveOne(object, instance);
    this.assign(binding, id);
    return binding;
  }

  /** False if the binding was removed meanwhile. */
  assign(binding: Binding, id: number): boolean {
    if (!this.has(binding)) return false;
    binding.id = id;
    this.byId.set(id, binding);
    return true;
  }

  has(binding: Binding): boolean {
    return this.find(binding.object, binding.instance) === binding;
  }

  unbind(binding: Binding): void {
    if (!this.has(binding)) return;
    const { object, instance } = binding;
    const siblings = this.byObject.get(object);
    siblings?.delete(instance);
    this.byId.delete(binding.id);
    binding.placement.release();
    if (siblings?.size) return;
    this.byObject.delete(object);
    boundObjects.delete(object);
  }

  clear(): void {
    for (const object of this.byObject.keys()) {
      for (const binding of this.of(object)) this.unbind(binding);
    }
  }

  /** Those whose bodies an earlier state had, and one with these `ids` lacks. */
  missingFrom(ids: Float64Array): Binding[] {
    let listed = 0;
    for (const id of ids) {
      const binding = this.byId.get(id);
      if (!binding) continue;
      binding.seen = true;
      listed++;
    }
    if (listed === this.byId.size) return [];
    const present = new Set(ids);
    return [...this].filter(({ seen, id }) => seen && !present.has(id));
  }

  /** Only a change counts, since a report may be older than this page's own last change. */
  noteKinds(ids: Float64Array, kinds: readonly KindName[]): void {
    ids.forEach((id, row) => {
      const binding = this.byId.get(id);
      if (!binding || binding.reportedKind === kinds[row]) return;
      const isNews = binding.reportedKind !== undefined && binding.kind !== kinds[row];
      binding.reportedKind = kinds[row];
      if (!isNews || binding.kind === undefined) return;
      binding.adoptKind(kinds[row]);
      binding.staleUntil = -Infinity;
    });
  }

  place({ time, ids, positions, rotations }: Poses): void {
    const pose = { position: new Vector3(), rotation: new Quaternion() };
    const listed: Binding[] = [];
    for (let row = 0; row < ids.length; row++) {
      const binding = this.byId.get(ids[row]);
      if (!binding) continue;
      binding.row = row;
      listed.push(binding);
    }
    const frames = new Map<Object3D | null, ParentFrame>();
    for (const binding of parentsFirst(listed)) {
      pose.position.fromArray(positions, 3 * binding.row);
      pose.rotation.fromArray(rotations, 4 * binding.row);
      if (!binding.wants(pose, time)) continue;
      const { parent } = binding.placement;
      let frame = frames.get(parent);
      if (!frame) frames.set(parent, (frame = new ParentFrame(parent)));
      binding.show(pose, frame);
    }
  }

  private reserveOne(object: Object3D, instance: number | undefined): Binding {
    const placement =
      isInstanced(object) && instance !== undefined
        ? new InstancePlacement(object, instance)
        : new Placement(object);
    const binding = new Binding(object, instance, placement);
    const siblings = this.byObject.get(object) ?? new Map<number | undefined, Binding>();
    this.byObject.set(object, siblings.set(instance, binding));
    boundObjects.add(object);
    return binding;
  }
}
