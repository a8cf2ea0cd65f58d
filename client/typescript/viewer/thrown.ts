/** What this browser has thrown into each session. It outlasts reloads and the server's restarts. */
import type { Session, Shape } from "../src/index.js";

const MAX_REMEMBERED = 10_000;

/** A later session of the same name uses the ids again, so a body is known by its size too. */
function markOf(id: number, shape: Shape): string {
  let size = 0;
  if (shape.kind === "sphere") size = shape.radius;
  if (shape.kind === "box") size = ([shape.halfExtents].flat() as number[])[0];
  return `${id}:${shape.kind}:${Math.fround(size)}`;
}

function keyOf(session: Session): string {
  return `splatcollide-thrown:${session.name}`;
}

function marksIn(session: Session): string[] {
  return localStorage.getItem(keyOf(session))?.split(" ") ?? [];
}

export function rememberThrow(session: Session, id: number, shape: Shape): void {
  const marks = [...marksIn(session), markOf(id, shape)].slice(-MAX_REMEMBERED);
  localStorage.setItem(keyOf(session), marks.join(" "));
}

/** Resolves to the number of bodies that it removed. */
export async function removeThrown(session: Session): Promise<number> {
  const marks = new Set(marksIn(session));
  const { ids, shapes = [] } = await session.bodies({ includeShapes: true });
  const thrown = ids.filter((id, row) => marks.has(markOf(id, shapes[row])));
  if (thrown.length > 0) await session.removeBodies(thrown);
  return thrown.length;
}
