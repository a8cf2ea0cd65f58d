import { type ChangeOptions, rpc } from "../channel.js";
import {
  type CharacterMove,
  type CharacterMoves,
  type MoveOptions,
  decodeMoves,
  encodeMoves,
  firstMove,
} from "../characters.js";
import { type Column, type Ids, type Row, oneRow } from "../columns.js";
import { DRIVE, type Drive, NEW_CHARACTER, type NewCharacter } from "../edits.js";
import { splitChange } from "./base.js";
import { JointCalls } from "./joint-calls.js";

/** Characters that are bodies, and those that the caller owns. */
export class CharacterCalls extends JointCalls {
  /** Adds an upright capsule that walks, falls and rides with each step. Resolves to its body's id. */
  async addCharacter(feet: Row, options?: NewCharacter & ChangeOptions): Promise<number> {
    return (await this.addCharacters(oneRow("feet", feet, 3), options))[0];
  }

  async addCharacters(
    feet: Column,
    options: NewCharacter & ChangeOptions = {},
  ): Promise<Float64Array> {
    const [character, change] = splitChange(options, NEW_CHARACTER);
    return this.edit([{ ...character, addCharacters: feet }], change);
  }

  /** Sets walking velocities, which hold until they are changed. */
  async driveCharacters(
    ids: Ids,
    velocity: Column,
    options: Drive & ChangeOptions = {},
  ): Promise<void> {
    const [drive, change] = splitChange(options, DRIVE);
    await this.edit([{ ...drive, drive: ids, velocity }], change);
  }

  /** Walks an upright capsule that the caller owns. `displacement` includes any fall or jump. */
  async moveCharacter(feet: Row, displacement: Row, options?: MoveOptions): Promise<CharacterMove> {
    const moves = await this.moveCharacters(
      oneRow("feet", feet, 3),
      oneRow("displacement", displacement, 3),
      options,
    );
    return firstMove(moves);
  }

  async moveCharacters(
    feet: Column,
    displacements: Column,
    options: MoveOptions<Column> = {},
  ): Promise<CharacterMoves> {
    const request = encodeMoves(this.name, feet, displacements, options);
    return decodeMoves(await this.channel.call(rpc.moveCharacters, request, options));
  }
}
