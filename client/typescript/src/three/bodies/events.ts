/** A step's events, told in terms of the bound objects. */
import { type Mesh, type Object3D, Vector3 } from "three";

import { EventKind, type Events } from "../../bodies.js";
import type { Binding } from "./binding.js";
import type { Bindings } from "./bindings.js";

/** Something happened between a bound mesh and another body or the scene. */
export interface PairEvent<Bound extends Object3D = Mesh> {
  mesh: Bound;
  /** Which instance, if the mesh is an `InstancedMesh`. */
  instance: number | undefined;
  /** Undefined for the scene, and for a body that is not bound here. */
  other: Bound | undefined;
  otherInstance: number | undefined;
  /** 0 for the scene. */
  otherId: number;
  point: Vector3;
}

/** A bound mesh began or stopped touching something. */
export interface Contact<Bound extends Object3D = Mesh> extends PairEvent<Bound> {
  kind: "begin" | "end";
  /** From the other towards `mesh`. */
  normal: Vector3;
  impulse: number;
}

export interface BrokenJoint<Bound extends Object3D = Mesh> extends PairEvent<Bound> {
  jointId: number;
}

export interface EventHandlers<Bound extends Object3D> {
  onContact?: (contact: Contact<Bound>) => void;
  onJointBroken?: (joint: BrokenJoint<Bound>) => void;
  /** The mesh came to rest where no surface was seen, on a plane carried on from seen ground. */
  onAssumedGround?: (mesh: Bound, instance: number | undefined) => void;
}

export function announce<Bound extends Object3D>(
  events: Events,
  bindings: Bindings,
  handlers: EventHandlers<Bound>,
  lose: (binding: Binding) => void,
): void {
  for (let row = 0; row < events.kinds.length; row++) {
    const kind: EventKind = events.kinds[row];
    const ids = [events.bodyIds[row], events.otherIds[row]];
    const isFirst = bindings.get(ids[0]) !== undefined;
    const [id, otherId] = isFirst ? ids : ids.reverse();
    const binding = bindings.get(id);
    if (!binding) continue;
    const pair = (): PairEvent<Bound> => ({
      mesh: binding.object as Bound,
      instance: binding.instance,
      other: bindings.get(otherId)?.object as Bound | undefined,
      otherInstance: bindings.get(otherId)?.instance,
      otherId,
      point: new Vector3().fromArray(events.points, 3 * row),
    });
    switch (kind) {
      case EventKind.BEGIN:
      case EventKind.END:
        handlers.onContact?.({
          ...pair(),
          kind: kind === EventKind.BEGIN ? "begin" : "end",
          normal: new Vector3().fromArray(events.normals, 3 * row).multiplyScalar(isFirst ? 1 : -1),
          impulse: events.impulses[row],
        });
        break;
      case EventKind.JOINT_BROKE:
        handlers.onJointBroken?.({ ...pair(), jointId: events.jointIds[row] });
        break;
      case EventKind.ASSUMED_GROUND:
        handlers.onAssumedGround?.(binding.object as Bound, binding.instance);
        break;
      case EventKind.LOST:
        lose(binding);
    }
  }
}
