// The snapshot's stacks after a query's focus, ignore and hide.
import { Failure, type Query } from "../answers";
import { nameOf } from "../calls";
import { compilePattern } from "../pattern";
import type { Snapshot } from "./snapshot";

export const NO_STACK = "[no stack]";

export interface Place {
  module: string;
  buildId: string;
  /** In hexadecimal. */
  offset: string;
  /** The innermost first, and never none. */
  calls: { frame: number; name: string; file: string; line: number; startLine: number }[];
}

function compile(text: string): (name: string) => boolean {
  try {
    const matches = compilePattern(text.replace(/^\(\?i\)/, ""), text.startsWith("(?i)"));
    return (name) => name !== "" && matches(name);
  } catch (error) {
    throw new Failure(
      `"${text}" is not a regular expression: ${(error as Error).message.replace(/.*: /s, "")}`,
      "put a backslash before each of ( ) [ ] + * ? that is part of a name",
    );
  }
}

/** What is left of a place without the frames that match. */
function without(place: Place, matches: (name: string) => boolean): Place | undefined {
  const calls = place.calls.filter(({ name, file }) => !matches(name) && !matches(file));
  const last = calls.pop();
  if (!last || matches(place.module)) return undefined;
  const outermost = { ...last, frame: (last.frame & ~7) | (place.calls.at(-1)!.frame & 7) };
  return { ...place, calls: [...calls, outermost] };
}

/** For each stack, whether it has one of the locations. */
function containing({ up, locations }: Snapshot["stacks"], isWanted: boolean[]): Uint8Array {
  const found = new Uint8Array(up.length);
  for (let stack = 1; stack < up.length; ++stack)
    found[stack] = isWanted[locations[stack]!] ? 1 : found[stack - up[stack]!]!;
  return found;
}

export class Stacks {
  readonly isSelected: (stack: number) => boolean;
  /** By location. Undefined where it is hidden. */
  readonly places: (Place | undefined)[];

  constructor(
    private readonly snapshot: Snapshot,
    query: Query,
  ) {
    const name = (id: number): string => snapshot.names[id]!;
    const places = snapshot.locations.map((row) => {
      const place: Place = {
        module: name(row[0]!),
        offset: name(row[1]!),
        buildId: name(row[3]!),
        calls: [],
      };
      for (let i = 4; i < row.length; i += 4)
        place.calls.push({
          frame: row[i]!,
          name: name(nameOf(row[i]!)),
          file: name(row[i + 1]!),
          line: row[i + 2]!,
          startLine: row[i + 3]!,
        });
      return place;
    });
    const having = (text: string): Uint8Array | undefined => {
      if (!text) return undefined;
      const matches = compile(text);
      const found = places.map((place) => without(place, matches)?.calls.length !== place.calls.length);
      return containing(snapshot.stacks, found);
    };
    const [focused, ignored] = [having(query.focus), having(query.ignore)];
    const hides = compile(query.hide);
    this.places = query.hide ? places.map((place) => without(place, hides)) : places;
    const shown = query.hide ? containing(snapshot.stacks, this.places.map(Boolean)) : undefined;
    this.isSelected = (stack): boolean =>
      focused?.[stack] !== 0 && ignored?.[stack] !== 1 && (stack === 0 || shown?.[stack] !== 0);
  }

  /** The leaf first. */
  placesOf(stack: number): Place[] {
    const { up, locations } = this.snapshot.stacks;
    const places: Place[] = [];
    for (; stack !== 0; stack -= up[stack]!) {
      const place = this.places[locations[stack]!];
      if (place) places.push(place);
    }
    return places;
  }
}
