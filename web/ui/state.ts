// Everything that the viewer shows is decided by the URL's fragment, so a link, a reload and the back button
// all lead to the same picture. docs/reference/viewer.md lists the keys.
import type { Query, Range, Scope } from "./answers";
import { LAST_SECOND, toMicrosecond } from "./ranges";

// prettier-ignore
type Key =
  | "from" | "to" | "follow" | "since" | "until" | "file"
  | "metric" | "label" | "focus" | "ignore" | "hide" | "no_parked" | "frames" | "group" | "states"
  | "view" | "theme" | "search" | "function" | "rows" | "sort" | "zoom" | "invert" | "toggled" | "call"
  | "copy" | "line" | "address" | "stall" | "kind" | "min" | "parked" | "order"
  | "base_since" | "base_until" | "base_file" | "sides" | "relative" | "scale";

/** A key that is set to nothing, "" or false leaves the URL. */
export type Changes = Partial<Record<Key, string | number | boolean | string[] | undefined>>;

/** `replace` is for steps too small for the back button, such as typing. */
export type Go = (changes: Changes, how?: "replace") => void;

const SWITCHES: Key[] = ["no_parked", "parked", "states", "invert", "sides", "relative"];
const RANGES = [
  ["from", "to"],
  ["since", "until"],
  ["base_since", "base_until"],
] as const;

export const NO_SELECTION: Changes = { since: "", until: "" };
export const NO_FILTERS: Changes = { label: [], focus: "", ignore: "", hide: "", no_parked: false };

/** One regular expression for several. A leading (?i) stays with its own. */
function anyOf(patterns: string[]): string {
  if (patterns.length < 2) return patterns[0] ?? "";
  return patterns.map((one) => (one.startsWith("(?i)") ? `(?i:${one.slice(4)})` : `(?:${one})`)).join("|");
}

export class State {
  private readonly values: URLSearchParams;

  constructor(fragment: string) {
    this.values = new URLSearchParams(fragment.replace(/^#/, ""));
  }

  text(key: Key): string {
    return this.values.get(key) ?? "";
  }

  all(key: Key): string[] {
    return this.values.getAll(key).filter((value) => value !== "");
  }

  has(key: Key): boolean {
    if (key === "follow") return Boolean(this.second(key));
    return !(SWITCHES.includes(key) ? /^(0|false|no|off|)$/i : /^$/).test(this.text(key));
  }

  /** A whole number that is not negative. */
  number(key: Key): number | undefined {
    return /^\d{1,15}$/.test(this.text(key)) ? Number(this.text(key)) : undefined;
  }

  /** A time or a length. A selection keeps its fraction, and the timeline is widened to whole seconds. */
  second(key: Key): number | undefined {
    const value = /^\d+(\.\d*)?$/.test(this.text(key)) ? Number(this.text(key)) : Infinity;
    if (value > LAST_SECOND) return undefined;
    if (/(since|until)$/.test(key)) return toMicrosecond(value);
    return key === "from" ? Math.floor(value) : Math.ceil(value);
  }

  /** What is wrong with the times, if anything is, and the changes that leave them out. */
  get mistake(): { text: string; without: Changes } | undefined {
    const unread = [...RANGES.flat(), "follow" as const].find(
      (key) => this.text(key) !== "" && this.second(key) === undefined,
    );
    if (unread)
      return { text: `${unread}=${this.text(unread)} is not in seconds`, without: { [unread]: "" } };
    const [since, until] =
      RANGES.find(([first, last]) => (this.second(first) ?? 0) >= (this.second(last) ?? Infinity)) ?? [];
    return since && { text: `${since} is not before ${until}`, without: { [since]: "", [until]: "" } };
  }

  range(since: Key, until: Key): Range | undefined {
    const [first, last] = [this.second(since), this.second(until)];
    return first !== undefined && last !== undefined && first < last
      ? { since: first, until: last }
      : undefined;
  }

  get group(): string {
    return this.text("group") || "comm";
  }

  query(scope: Scope): Query {
    return {
      since: scope.since,
      until: scope.until,
      file: this.number("file"),
      metric: this.text("metric"),
      labels: this.all("label"),
      focus: anyOf(this.all("focus")),
      ignore: anyOf(this.all("ignore")),
      hide: anyOf(this.all("hide")),
      noParked: this.has("no_parked"),
      frames: this.text("frames"),
    };
  }

  /** The fragment after these changes. */
  with(changes: Changes): string {
    const values = new URLSearchParams(this.values);
    for (const [key, value] of Object.entries<Changes[Key]>(changes)) {
      values.delete(key);
      for (const one of [value].flat()) {
        if (one !== undefined && one !== false && one !== "")
          values.append(key, one === true ? "1" : String(one));
      }
    }
    values.sort();
    return `#${values.toString()}`;
  }
}

/** Places in a tree mean nothing in the next one. */
export function chooseFrames(frames: string): Changes {
  return { frames, zoom: "", toggled: [], call: "" };
}

export function chooseFunction(name: string): Changes {
  return { function: name, copy: "", line: "", address: "" };
}

/** `list` with `item` added, or taken out if it was there. */
export function toggled(list: string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}
