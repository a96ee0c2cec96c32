// The snapshot's stacks after a query's focus, ignore, hide and frames.
import { Failure, type Query } from "../answers";
import { nameOf } from "../calls";
import { compilePattern } from "../pattern";
import type { Part } from "./part";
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

export function framesOf(snapshot: Snapshot, query: Query): string {
  const frames = query.frames || snapshot.frames;
  if (frames !== "all" && !Object.hasOwn(snapshot.folded, frames))
    throw new Failure(`"${frames}" is not a choice of frames`, "give all, script or app");
  return frames;
}

export class Stacks {
  readonly isSelected: (stack: number) => boolean;
  /** By location. Undefined where it is hidden. */
  readonly places: (Place | undefined)[];
  /** By stack. 0 where it stays as it is. */
  private readonly folded: Uint32Array;

  constructor(
    private readonly snapshot: Snapshot,
    query: Query,
  ) {
    const pairs = snapshot.folded[framesOf(snapshot, query)] ?? [];
    this.folded = new Uint32Array(snapshot.stacks.up.length);
    for (let i = 0; i < pairs.length; i += 2) this.folded[pairs[i]!] = pairs[i + 1]!;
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

  /** The stack that is shown for an entry of a profile. */
  of({ profile }: Part, sample: number): number {
    const whole = profile.stacks[sample]!;
    const folded = this.folded[whole]!;
    return folded === 0 ? whole : folded;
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
