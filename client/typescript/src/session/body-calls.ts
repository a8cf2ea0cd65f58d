import { type BodyShapes, type WorldState, decodeShapes, decodeWorld } from "../bodies.js";
import {
  CALL,
  CHANGE,
  type CallOptions,
  type ChangeOptions,
  requestIdOf,
  rpc,
} from "../channel.js";
import {
  type Column,
  type Ids,
  type Row,
  oneRow,
  packIds,
  toBigIds,
  unpackIds,
} from "../columns.js";
import { type Contacts, decodeContacts } from "../contacts.js";
import {
  type BodyUpdate,
  type Edit,
  FORCE,
  type Force,
  PUSH,
  type Push,
  UPDATE,
  encodeEdit,
} from "../edits.js";
import { checkOptions } from "../options.js";
import {
  type BodyProperties,
  PROPERTIES,
  type PropertyColumns,
  decodeProperties,
} from "../properties.js";
import { type Shape, encodeShape } from "../shapes.js";
import { form, splitChange } from "./base.js";
import { QueryCalls } from "./query-calls.js";

export interface NewBodyOptions extends BodyProperties, ChangeOptions {
  /** Quaternions x, y, z, w; default the identity. */
  rotation?: Column;
}

export interface BodiesOptions extends CallOptions {
  /** Only these bodies, in this order; by default all, in order of id. */
  ids?: Ids;
  includeShapes?: boolean;
  includeProperties?: boolean;
}

/** `shapes`, `kinds` and `properties` are there when asked for. */
export interface Bodies extends WorldState, Partial<BodyShapes> {
  properties?: PropertyColumns;
}

/** Adding, changing and reading bodies. */
export class BodyCalls extends QueryCalls {
  /** Stores shapes, so that hulls and meshes are built and sent once. The ids stand for them in batches. */
  async registerShapes(shapes: readonly Shape[], options: ChangeOptions = {}): Promise<number[]> {
    checkOptions(options, CHANGE);
    const request = {
      session: this.name,
      shapes: shapes.map(encodeShape),
      requestId: requestIdOf(options),
    };
    const reply = await this.channel.call(rpc.registerShapes, request, options);
    for (const count of reply.skippedTriangles) this.skippedTriangles += count;
    return reply.shapeIds.map(Number);
  }

  async releaseShapes(ids: Ids, options: ChangeOptions = {}): Promise<void> {
    checkOptions(options, CHANGE);
    const request = {
      session: this.name,
      shapeIds: toBigIds("ids", ids),
      requestId: requestIdOf(options),
    };
    await this.channel.call(rpc.releaseShapes, request, options);
  }

  /** Applies edits in order, all or none, and resolves to the ids of what they add. */
  async edit(edits: readonly Edit[], options: ChangeOptions = {}): Promise<Float64Array> {
    checkOptions(options, CHANGE);
    const request = {
      session: this.name,
      edits: edits.map(encodeEdit),
      requestId: requestIdOf(options),
      form,
    };
    const reply = await this.channel.call(rpc.editBodies, request, options);
    this.skippedTriangles += reply.skippedTriangles;
    return unpackIds(reply.addedIds);
  }

  /** Resolves to the body's id. `shape` may be an id from `registerShapes`. */
  async addBody(
    shape: Shape | number,
    options: { position?: Row } & NewBodyOptions = {},
  ): Promise<number> {
    checkOptions(options, "position", "rotation", PROPERTIES, CHANGE);
    const { position, ...rest } = options;
    return (await this.addBodies(shape, oneRow("position", position ?? 0, 3), rest))[0];
  }

  async addBodies(
    shape: Shape | Ids,
    positions: Column,
    options: NewBodyOptions = {},
  ): Promise<Float64Array> {
    const [{ rotation, ...properties }, change] = splitChange(options, ["rotation", ...PROPERTIES]);
    return this.edit([{ ...properties, add: { shape, positions, rotations: rotation } }], change);
  }

  /** Teleports bodies or changes them, and wakes them. */
  async updateBodies(ids: Ids, options: BodyUpdate & ChangeOptions): Promise<void> {
    const [update, change] = splitChange(options, UPDATE);
    await this.edit([{ ...update, update: ids }], change);
  }

  async applyImpulse(ids: Ids, linear: Column, options: Push & ChangeOptions = {}): Promise<void> {
    const [push, change] = splitChange(options, PUSH);
    await this.edit([{ ...push, impulse: ids, linear }], change);
  }

  /** The force acts throughout the next `step` call or the clock's next tick, unless it is lasting. */
  async applyForce(ids: Ids, linear: Column, options: Force & ChangeOptions = {}): Promise<void> {
    const [push, change] = splitChange(options, FORCE);
    await this.edit([{ ...push, force: ids, linear }], change);
  }

  /** Their joints go with them. */
  async removeBodies(ids: Ids, options?: ChangeOptions): Promise<void> {
    await this.edit([{ remove: ids }], options);
  }

  /** The bodies as they are. */
  async bodies(options: BodiesOptions = {}): Promise<Bodies> {
    checkOptions(options, "ids", "includeShapes", "includeProperties", CALL);
    const { includeShapes, includeProperties } = options;
    const ids = options.ids === undefined ? undefined : packIds("ids", options.ids);
    const request = { session: this.name, ids, includeShapes, includeProperties, form };
    const reply = await this.channel.call(rpc.getBodies, request, options);
    return {
      ...decodeWorld(reply),
      ...(includeShapes && decodeShapes(reply.shapes)),
      ...(includeProperties && { properties: decodeProperties(reply.descriptions) }),
    };
  }

  /** Where these bodies touch, as their last step left them. With no ids, every contact once. */
  async contacts(ids?: Ids, options: CallOptions = {}): Promise<Contacts> {
    checkOptions(options, CALL);
    const request = {
      session: this.name,
      ids: ids === undefined ? ids : packIds("ids", ids),
      form,
    };
    return decodeContacts((await this.channel.call(rpc.getContacts, request, options)).contacts);
  }
}
