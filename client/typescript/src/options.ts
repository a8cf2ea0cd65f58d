/** In plain JavaScript nothing else would notice a misspelt option. */
import { InvalidArgument } from "./errors.js";

/** The names of a type's options. The compiler checks that none is missing. */
export function namesOf<Options>(names: Record<keyof Options, 0>): readonly string[] {
  return Object.keys(names);
}

export function checkObject(what: string, value: unknown): void {
  if (typeof value === "object" && value !== null) return;
  throw new InvalidArgument(`${what} is ${String(value)}; expected an object`);
}

/** Refuses anything but an object whose options are all among `known`. */
export function checkOptions(options: unknown, ...known: (readonly string[] | string)[]): void {
  const names = (): string => known.flat().join(", ");
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    const given = Array.isArray(options) ? "a list" : String(options);
    throw new InvalidArgument(`options is ${given}; expected an object with any of ${names()}`);
  }
  for (const [name, value] of Object.entries(options)) {
    const isKnown = known.some((list) =>
      typeof list === "string" ? list === name : list.includes(name),
    );
    if (isKnown || value === undefined) continue;
    throw new InvalidArgument(`there is no option "${name}"; expected any of ${names()}`);
  }
}
