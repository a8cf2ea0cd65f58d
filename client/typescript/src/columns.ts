/** Packs arguments into the wire's little-endian columns, and unpacks replies. */
import { InvalidArgument } from "./errors.js";
import type * as pb from "./proto.js";

/** One vector or quaternion: its numbers, or an object such as Three.js's `Vector3`. */
export type Row = ArrayLike<number> | { x: number; y: number; z: number; w?: number };

/** Rows one after another in a flat array, or a list of rows. One row applies to a whole batch. */
export type Column = number | Row | readonly Row[];

/** One flag for a whole batch, or one for each row. */
export type Flags = boolean | ArrayLike<boolean | number>;

/** One id, or several. Ids stay below 2^53, so plain numbers hold them exactly. */
export type Ids = number | ArrayLike<number>;

export type Vec3 = [x: number, y: number, z: number];

/** A box along the world axes. */
export interface Bounds<Corner = Vec3> {
  min: Corner;
  max: Corner;
}

/** A box along the world axes, as an argument: its corners by name, as in `Box3`, or as a pair. */
export type Region = Bounds<Row> | readonly [min: Row, max: Row];

/** A column as it travels. */
export interface Packed {
  packed: Uint8Array;
}

const TWO_TO_32 = 2 ** 32;

function numbersOf(row: Row): ArrayLike<number> {
  // Not told apart by `length`, which Three.js's vectors have as a method.
  if (!("x" in row)) return row;
  return row.w === undefined ? [row.x, row.y, row.z] : [row.x, row.y, row.z, row.w];
}

function isListOfRows(column: Column): column is readonly Row[] {
  return Array.isArray(column) && typeof column[0] === "object";
}

/** The numbers of `column` in one flat array, checked to be whole rows of `width`. */
export function flatten(field: string, column: Column, width: number): ArrayLike<number> {
  if (typeof column === "number") return new Array<number>(width).fill(column);
  if (typeof column !== "object" || (column as Column | null) === null) {
    throw new InvalidArgument(`${field} is ${JSON.stringify(column)}; expected rows of ${width}`);
  }
  if (!isListOfRows(column)) {
    const numbers = numbersOf(column);
    if (numbers.length % width === 0) return numbers;
    throw new InvalidArgument(`${field} has ${numbers.length} numbers; expected rows of ${width}`);
  }
  const flat = new Float64Array(column.length * width);
  column.forEach((row, index) => {
    const numbers = numbersOf(row);
    if (numbers.length !== width) {
      throw new InvalidArgument(
        `${field} row ${index} has ${numbers.length} numbers; expected ${width}`,
      );
    }
    flat.set(numbers, index * width);
  });
  return flat;
}

/** The bytes of a typed array, not copied. Every platform that runs JavaScript is little-endian. */
export function bytesOf(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

function wholeNumbers(field: string, column: Ids, min: number, max: number): ArrayLike<number> {
  const numbers = typeof column === "number" ? [column] : column;
  if (typeof (numbers as Partial<number[]> | null)?.length !== "number") {
    throw new InvalidArgument(`${field} is of type ${typeof column}; expected one or more numbers`);
  }
  for (let row = 0; row < numbers.length; row++) {
    const value = numbers[row];
    if (!Number.isInteger(value) || value < min || value > max) {
      throw new InvalidArgument(
        `${field} row ${row} is ${value}; expected a whole number from ${min} to ${max}`,
      );
    }
  }
  return numbers;
}

// The packers copy, so that a retry sends the same numbers whatever the caller did meanwhile.

export function packFloats(
  field: string,
  column: Column | undefined,
  width = 1,
): Packed | undefined {
  if (column === undefined) return undefined;
  return { packed: bytesOf(new Float32Array(flatten(field, column, width))) };
}

/** Takes signed values too, because JavaScript's bit operators give them: ~1 is a valid mask. */
export function packBits(field: string, column: Ids | undefined): Packed | undefined {
  if (column === undefined) return undefined;
  const numbers = wholeNumbers(field, column, -TWO_TO_32 / 2, TWO_TO_32 - 1);
  return { packed: bytesOf(new Uint32Array(numbers)) };
}

export function packInts(field: string, column: Ids | undefined): Packed | undefined {
  if (column === undefined) return undefined;
  const numbers = wholeNumbers(field, column, -TWO_TO_32 / 2, TWO_TO_32 / 2 - 1);
  return { packed: bytesOf(new Int32Array(numbers)) };
}

/** Checked one by one, since a typed array would wrap or round a bad index without a word. */
export function toIndices(field: string, column: Column, width: number): Uint32Array {
  return new Uint32Array(wholeNumbers(field, flatten(field, column, width), 0, TWO_TO_32 - 1));
}

export function packFlags(flags: Flags | undefined): Packed | undefined {
  if (flags === undefined) return undefined;
  const rows = typeof flags === "boolean" ? [flags] : flags;
  return { packed: Uint8Array.from(rows, (flag) => (flag ? 1 : 0)) };
}

export function toBigIds(field: string, ids: Ids): bigint[] {
  return Array.from(wholeNumbers(field, ids, 0, Number.MAX_SAFE_INTEGER), (id) => BigInt(id));
}

export function packIds(field: string, ids: Ids): Packed {
  return { packed: bytesOf(new BigUint64Array(toBigIds(field, ids))) };
}

/** A copy of the column's bytes: inside a reply they are not aligned for a typed array. */
function alignedBuffer(column: Packed | undefined): ArrayBuffer {
  return new Uint8Array(column?.packed ?? []).buffer;
}

export function unpackFloats(column: Packed | undefined): Float32Array {
  return new Float32Array(alignedBuffer(column));
}

export function unpackUints(column: Packed | undefined): Uint32Array {
  return new Uint32Array(alignedBuffer(column));
}

export function unpackInts(column: Packed | undefined): Int32Array {
  return new Int32Array(alignedBuffer(column));
}

export function unpackBytes(column: Packed | undefined): Uint8Array {
  return new Uint8Array(alignedBuffer(column));
}

/** A column that the reply left out stands for `rowsIfUnset` zeros. */
export function unpackIds(column: Packed | undefined, rowsIfUnset = 0): Float64Array {
  const halves = unpackUints(column);
  if (halves.length === 0) return new Float64Array(rowsIfUnset);
  const ids = new Float64Array(halves.length / 2);
  for (let row = 0; row < ids.length; row++) {
    ids[row] = halves[2 * row] + halves[2 * row + 1] * TWO_TO_32;
  }
  return ids;
}

/** Joins the pieces of a streamed reply. */
export function concatenate(pieces: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/** Exactly one row of `width` numbers. */
export function oneRow(field: string, row: number | Row, width: number): number[] {
  const numbers = Array.from(flatten(field, row, width));
  if (numbers.length === width) return numbers;
  throw new InvalidArgument(`${field} has ${numbers.length} numbers; expected ${width}`);
}

type Xyz = Pick<pb.Vector3, "x" | "y" | "z">;

export function toVector(field: string, row: number | Row | undefined): Xyz | undefined {
  if (row === undefined) return undefined;
  const [x, y, z] = oneRow(field, row, 3);
  return { x, y, z };
}

export function fromVector(vector: Xyz | undefined): Vec3 {
  return vector ? [vector.x, vector.y, vector.z] : [0, 0, 0];
}

export function toBounds(
  field: string,
  region: Region | undefined,
): Bounds<Xyz | undefined> | undefined {
  if (!region) return undefined;
  const corners: readonly (Row | undefined)[] = Array.isArray(region)
    ? region
    : [(region as Bounds<Row>).min, (region as Bounds<Row>).max];
  const [min, max] = corners;
  if (min === undefined || max === undefined || corners.length > 2) {
    throw new InvalidArgument(`${field} is not two corners; expected { min, max } or [min, max]`);
  }
  return { min: toVector(`${field}.min`, min), max: toVector(`${field}.max`, max) };
}

export function fromBounds(bounds: pb.Bounds | undefined): Bounds | undefined {
  return bounds && { min: fromVector(bounds.min), max: fromVector(bounds.max) };
}
