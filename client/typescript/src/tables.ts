/** Tables whose columns are flat arrays, with a row for each of the ascending `ids`. */
export interface Table {
  ids: Float64Array;
}

interface AnyColumn {
  readonly length: number;
  [index: number]: unknown;
  slice(): AnyColumn;
}

function mapColumns<Columns extends object>(
  table: Columns,
  map: (column: AnyColumn, name: keyof Columns) => AnyColumn,
): Columns {
  const names = Object.keys(table) as (keyof Columns)[];
  const columns = names.map((name) => [name, map(table[name] as AnyColumn, name)]);
  return Object.fromEntries(columns) as Columns;
}

export function copyColumns<Columns extends object>(table: Columns): Columns {
  return mapColumns(table, (column) => column.slice());
}

/** The row of `id` among ascending `ids`, or -1. */
export function rowOf(ids: Float64Array, id: number): number {
  let [low, high] = [0, ids.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ids[middle] < id) low = middle + 1;
    else high = middle;
  }
  return ids[low] === id ? low : -1;
}

/** Those of `ids` that `others` lack. Both ascend. */
export function without(ids: Float64Array, others: Float64Array): Float64Array {
  let row = 0;
  return ids.filter((id) => {
    while (row < others.length && others[row] < id) row++;
    return others[row] !== id;
  });
}

/** `table` without the `removed` ids, and with the rows of `changes` added or put in its rows' place. */
export function mergeRows<Rows extends Table>(
  table: Rows | undefined,
  changes: Rows,
  removed: Float64Array,
): Rows {
  if (!table?.ids.length) return changes;
  if (changes.ids.length === 0 && removed.length === 0) return table;
  const gone = new Set(removed);
  // A row of `changes` is listed by its bitwise complement, which is negative.
  const sources: number[] = [];
  let next = 0;
  table.ids.forEach((id, row) => {
    while (changes.ids[next] < id) sources.push(~next++);
    if (changes.ids[next] !== id && !gone.has(id)) sources.push(row);
  });
  while (next < changes.ids.length) sources.push(~next++);

  return mapColumns(table, (column, name) => {
    const changed = changes[name] as AnyColumn;
    const width = column.length / table.ids.length;
    const merged = new (column.constructor as new (length: number) => AnyColumn)(
      width * sources.length,
    );
    sources.forEach((source, row) => {
      const from = source < 0 ? changed : column;
      const start = width * (source < 0 ? ~source : source);
      for (let at = 0; at < width; at++) merged[width * row + at] = from[start + at];
    });
    return merged;
  });
}
