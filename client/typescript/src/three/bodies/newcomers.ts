import type { KindName } from "../../properties.js";
import type { Bodies } from "../../session/body-calls.js";
import type { Shape } from "../../shapes.js";

/** A body that this page did not add through the binding. */
export interface BodyInfo {
  id: number;
  name: string;
  userData: Uint8Array;
  shape: Shape;
  kind: KindName;
  world: number;
  isCharacter: boolean;
  /** Whether this page's token may edit it. */
  editable: boolean;
}

/** Tells other clients' new bodies from the page's own, which a state may list before their add returns. */
export class Newcomers {
  /** Ids only grow, so every body up to this one has been dealt with. */
  private highestId = 0;
  private readonly ownIds = new Set<number>();
  private readonly adding = new Set<Promise<unknown>>();

  /** The bodies that `ids` resolves to are the page's own. */
  claim(ids: Promise<Iterable<number>>): void {
    const noted = ids
      .then((added) => Array.from(added, (id) => this.ownIds.add(id)))
      .catch(() => undefined)
      .finally(() => this.adding.delete(noted));
    this.adding.add(noted);
  }

  /** Whether `take` would find any among these. */
  async areAmong(ids: Float64Array): Promise<boolean> {
    await Promise.all(this.adding);
    const fresh = ids.filter((id) => id > this.highestId);
    if (fresh.some((id) => !this.ownIds.has(id))) return true;
    for (const id of fresh) this.ownIds.delete(id);
    this.highestId = fresh.at(-1) ?? this.highestId;
    return false;
  }

  /** Gives each newcomer once, from a listing that has shapes and properties. */
  async take({ ids, shapes, properties, characters }: Bodies): Promise<BodyInfo[]> {
    if (!shapes || !properties) return [];
    const rows = [...ids.keys()].filter((row) => ids[row] > this.highestId);
    this.highestId = Math.max(this.highestId, ids.at(-1) ?? 0);
    await Promise.all(this.adding);
    const characterIds = new Set(characters.ids);
    return rows
      .filter((row) => !this.ownIds.delete(ids[row]))
      .map((row) => ({
        id: ids[row],
        name: properties.name[row],
        userData: properties.userData[row],
        shape: shapes[row],
        kind: properties.kind[row],
        world: properties.world[row],
        isCharacter: characterIds.has(ids[row]),
        editable: properties.editable[row] === 1,
      }));
  }
}
