/** Bodies that this browser threw carry its mark, so it knows them after reloads and restarts. */
import type { Session } from "../src/index.js";

const MARK_KEY = "splatcollide-thrower";

/** For a thrown body's `userData`. */
export function throwerMark(): string {
  const mark =
    localStorage.getItem(MARK_KEY) ??
    `viewer ${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  localStorage.setItem(MARK_KEY, mark);
  return mark;
}

/** Resolves to the number of bodies that it removed. */
export async function removeThrown(session: Session): Promise<number> {
  const [mark, decoder] = [throwerMark(), new TextDecoder()];
  const { ids, properties } = await session.bodies({ includeProperties: true });
  const thrown = ids.filter(
    (_, row) =>
      properties?.editable[row] === 1 && decoder.decode(properties.userData[row]) === mark,
  );
  if (thrown.length > 0) await session.removeBodies(thrown);
  return thrown.length;
}
