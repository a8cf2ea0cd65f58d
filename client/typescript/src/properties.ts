/** Bodies' properties, as they are set and as they are read. One table drives both. */
import { type MessageInitShape, create } from "@bufbuild/protobuf";

import {
  type Column,
  type Flags,
  type Packed,
  bytesOf,
  packBits,
  packFlags,
  packFloats,
  packInts,
  unpackBytes,
  unpackFloats,
  unpackInts,
  unpackUints,
} from "./columns.js";
import { InvalidArgument, choose } from "./errors.js";
import * as pb from "./proto.js";

const KINDS = {
  dynamic: pb.BodyKind.DYNAMIC,
  kinematic: pb.BodyKind.KINEMATIC,
  static: pb.BodyKind.STATIC,
};
const RESPONSES = {
  bounce: pb.ContactResponse.BOUNCE,
  slide: pb.ContactResponse.SLIDE,
  stop: pb.ContactResponse.STOP,
};
const RULES = {
  average: pb.CombineRule.AVERAGE,
  minimum: pb.CombineRule.MINIMUM,
  product: pb.CombineRule.PRODUCT,
  maximum: pb.CombineRule.MAXIMUM,
};

export type KindName = keyof typeof KINDS;

/** Bytes, or text that is kept as UTF-8. */
export type UserData = Uint8Array | string;

export const MAX_NAME_BYTES = 256;

/** Unset properties take their default in a new body, and stay in an update. */
export interface BodyProperties {
  /** Default "dynamic". */
  kind?: KindName;
  /** Default "bounce". */
  response?: keyof typeof RESPONSES;
  velocity?: Column;
  /** About the world axes, in radians per second. */
  angularVelocity?: Column;
  /** 0 to 1; default 0. */
  restitution?: Column;
  /** Default 0.5. */
  friction?: Column;
  /** Resisting torque / (normal force x radius); default 0.02. */
  rollingResistance?: Column;
  /** In kilograms per cubic metre; default 1000. Not with `mass`. */
  density?: Column;
  /** In kilograms. */
  mass?: Column;
  /** In the shape's frame; default its centroid. */
  centerOfMass?: Column;
  /** Per second. */
  linearDamping?: Column;
  angularDamping?: Column;
  gravityScale?: Column;
  /** Bits 0 to 2 lock movement along world x, y, z, and bits 3 to 5 rotation about them. */
  lockedAxes?: number | ArrayLike<number>;
  /** Two bodies meet if each has a layer bit in the other's mask. */
  layer?: number | ArrayLike<number>;
  mask?: number | ArrayLike<number>;
  /** Bodies of different worlds never meet; default 0. Every world meets those of -1. */
  world?: number | ArrayLike<number>;
  /** Reports contacts with bodies, and neither pushes nor is pushed. */
  sensor?: Flags;
  /** Continuous collision; default true. */
  continuous?: Flags;
  canSleep?: Flags;
  restitutionRule?: keyof typeof RULES;
  frictionRule?: keyof typeof RULES;
  /** Up to 256 bytes, which the server only keeps. */
  name?: string | readonly string[];
  /** Up to 4096 bytes, which the server only keeps. */
  userData?: UserData | readonly UserData[];
}

type Message = MessageInitShape<typeof pb.BodyPropertiesSchema>;
type FieldsOf<Type, Value> = {
  [Field in keyof Type]-?: NonNullable<Type[Field]> extends Value ? Field : never;
}[keyof Type];
type ColumnField = FieldsOf<pb.BodyProperties, Packed>;

interface Codec<Given, Read> {
  encode(option: string, value: Given): Message;
  decode(reply: pb.BodyDescriptions): Read;
}

function column<Given, Read>(
  field: ColumnField,
  pack: (option: string, value: Given) => Packed | undefined,
  unpack: (packed: Packed | undefined) => Read,
): Codec<Given, Read> {
  return {
    encode: (option, value) => ({ [field]: pack(option, value) }),
    decode: ({ properties }) => unpack(properties?.[field]),
  };
}

function floats(field: ColumnField, width = 1): Codec<Column, Float32Array> {
  return column(field, (option, value) => packFloats(option, value, width), unpackFloats);
}

function flags(field: ColumnField): Codec<Flags, Uint8Array> {
  return column(field, (_, value) => packFlags(value), unpackBytes);
}

/** One value is set for a whole batch, and each body's is read from a column. */
function choice<Name extends string>(
  field: FieldsOf<pb.BodyProperties, number>,
  columnField: Exclude<FieldsOf<pb.BodyDescriptions, Packed>, undefined>,
  table: Record<Name, number>,
): Codec<Name, Name[]> {
  const names = Object.keys(table) as Name[];
  const byNumber = Object.fromEntries(names.map((name) => [table[name], name]));
  return {
    encode: (option, name) => ({ [field]: choose(option, name, table) }),
    decode: (reply) => Array.from(unpackUints(reply[columnField]), (number) => byNumber[number]),
  };
}

function toName(value: unknown): string {
  if (typeof value === "string") return value;
  throw new InvalidArgument(`name is of type ${typeof value}; expected a string, or one a row`);
}

function toUserBytes(value: unknown): Uint8Array {
  if (typeof value === "string") return new TextEncoder().encode(value);
  if (ArrayBuffer.isView(value)) return bytesOf(value).slice();
  throw new InvalidArgument(
    `userData is of type ${typeof value}; expected a Uint8Array or a string, or one a row`,
  );
}

const names: Codec<string | readonly string[], string[]> = {
  encode: (_, value) => ({ names: [value].flat().map(toName) }),
  decode: ({ properties }) => properties?.names ?? [],
};

const userData: Codec<UserData | readonly UserData[], Uint8Array[]> = {
  encode: (_, value) => ({ userData: [value].flat().map(toUserBytes) }),
  // Copied, since each is a view of the whole reply.
  decode: ({ properties }) => properties?.userData.map((bytes) => bytes.slice()) ?? [],
};

const READABLE = {
  kind: choice("kind", "kinds", KINDS),
  response: choice("response", "responses", RESPONSES),
  restitution: floats("restitutions"),
  friction: floats("frictions"),
  rollingResistance: floats("rollingResistances"),
  density: floats("densities"),
  mass: floats("masses"),
  centerOfMass: floats("centersOfMass", 3),
  linearDamping: floats("linearDampings"),
  angularDamping: floats("angularDampings"),
  gravityScale: floats("gravityScales"),
  lockedAxes: column("lockedAxes", packBits, unpackUints),
  layer: column("layers", packBits, unpackUints),
  mask: column("masks", packBits, unpackUints),
  world: column("worlds", packInts, unpackInts),
  sensor: flags("sensors"),
  continuous: flags("continuous"),
  canSleep: flags("canSleep"),
  restitutionRule: choice("restitutionRule", "restitutionRules", RULES),
  frictionRule: choice("frictionRule", "frictionRules", RULES),
  name: names,
  userData,
};

/** Velocities are read with the bodies' states. */
const CODECS: Record<keyof BodyProperties, Codec<unknown, unknown>> = {
  ...READABLE,
  velocity: floats("velocities", 3),
  angularVelocity: floats("angularVelocities", 3),
};

export const PROPERTIES = Object.keys(CODECS) as readonly (keyof BodyProperties)[];

/** A column for each of `BodyProperties` but the velocities. A density is 0 if the mass was given. */
export type PropertyColumns = {
  [Name in keyof typeof READABLE]: ReturnType<(typeof READABLE)[Name]["decode"]>;
} & {
  /** 1 if this client's token may edit the body. */
  editable: Uint8Array;
};

export function encodeProperties(body: BodyProperties): Message {
  const message: Message = {};
  for (const name of PROPERTIES) {
    if (body[name] !== undefined) Object.assign(message, CODECS[name].encode(name, body[name]));
  }
  return message;
}

export function decodeProperties(reply = create(pb.BodyDescriptionsSchema)): PropertyColumns {
  const columns = Object.entries(READABLE).map(([name, codec]) => [name, codec.decode(reply)]);
  return {
    ...Object.fromEntries(columns),
    editable: unpackBytes(reply.editable),
  } as PropertyColumns;
}
