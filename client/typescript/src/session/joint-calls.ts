import { CALL, type CallOptions, type ChangeOptions, rpc } from "../channel.js";
import { type Ids, packIds } from "../columns.js";
import { InvalidArgument } from "../errors.js";
import {
  JOINT_PROPERTIES,
  type JointKindName,
  type JointProperties,
  type JointStates,
  NEW_JOINT,
  type NewJoint,
  decodeJoints,
} from "../joints.js";
import { checkOptions } from "../options.js";
import { form, splitChange } from "./base.js";
import { BodyCalls } from "./body-calls.js";

export type NewJointOptions = NewJoint & ChangeOptions;

/** Adding, changing and reading joints. */
export class JointCalls extends BodyCalls {
  /** Joins body `a` to body `b`, or to the scene if that is 0. Resolves to the joint's id. */
  async addJoint(
    kind: JointKindName,
    a: number,
    b = 0,
    options: NewJointOptions = {},
  ): Promise<number> {
    for (const [name, id] of Object.entries<unknown>({ a, b })) {
      if (typeof id === "number") continue;
      throw new InvalidArgument(
        `${name} is of type ${typeof id}; expected a body's id, or 0 as b for the scene`,
      );
    }
    return (await this.addJoints(kind, a, b, options))[0];
  }

  async addJoints(
    kind: JointKindName,
    a: Ids,
    b: Ids = 0,
    options: NewJointOptions = {},
  ): Promise<Float64Array> {
    const [joint, change] = splitChange(options, NEW_JOINT);
    return this.edit([{ ...joint, addJoints: kind, a, b }], change);
  }

  /** Changes joints, and wakes their bodies. */
  async updateJoints(ids: Ids, options: JointProperties & ChangeOptions): Promise<void> {
    const [properties, change] = splitChange(options, JOINT_PROPERTIES);
    await this.edit([{ ...properties, updateJoints: ids }], change);
  }

  async removeJoints(ids: Ids, options?: ChangeOptions): Promise<void> {
    await this.edit([{ removeJoints: ids }], options);
  }

  /** These joints, in this order; by default all, in order of id. */
  async joints(ids?: Ids, options: CallOptions = {}): Promise<JointStates> {
    checkOptions(options, CALL);
    const request = {
      session: this.name,
      ids: ids === undefined ? ids : packIds("ids", ids),
      form,
    };
    return decodeJoints((await this.channel.call(rpc.getJoints, request, options)).joints);
  }
}
