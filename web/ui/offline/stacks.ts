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

export class Stacks {
  readonly isSelected: boolean[];
  private readonly places: (Place | undefined)[];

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
    const having = (text: string): ((stack: number[]) => boolean) => {
      const matches = compile(text);
      const found = places.map((place) => without(place, matches)?.calls.length !== place.calls.length);
      return (stack) => stack.some((at) => found[at]);
    };
    const isFocused = query.focus ? having(query.focus) : (): boolean => true;
    const isIgnored = query.ignore ? having(query.ignore) : (): boolean => false;
    const hides = compile(query.hide);
    this.places = query.hide ? places.map((place) => without(place, hides)) : places;
    this.isSelected = snapshot.stacks.map(
      (stack) =>
        isFocused(stack) && !isIgnored(stack) && (stack.length === 0 || stack.some((at) => this.places[at])),
    );
  }

  /** The leaf first. */
  placesOf(stack: number): Place[] {
    const places: Place[] = [];
    for (const at of this.snapshot.stacks[stack]!) if (this.places[at]) places.push(this.places[at]);
    return places;
  }
}
