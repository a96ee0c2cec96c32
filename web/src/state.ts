// Everything that the viewer shows is decided by the URL's fragment, so a link, a reload and the back button
// all lead to the same picture. docs/viewer.md lists the keys.
import type { Query, Range, Scope } from "./answers";

// prettier-ignore
type Key =
  | "from" | "to" | "follow" | "since" | "until" | "file"
  | "metric" | "label" | "focus" | "ignore" | "hide" | "no_parked" | "group" | "states"
  | "view" | "theme" | "search" | "function" | "rows" | "sort" | "zoom" | "invert" | "toggled" | "call"
  | "copy" | "line" | "address"
  | "base_since" | "base_until" | "base_file" | "sides" | "relative";

/** A key that is set to nothing, "" or false leaves the URL. */
export type Changes = Partial<Record<Key, string | number | boolean | string[] | undefined>>;

/** `replace` is for steps too small for the back button, such as typing. */
export type Go = (changes: Changes, how?: "replace") => void;

export const NO_SELECTION: Changes = { since: "", until: "" };
export const NO_FILTERS: Changes = { label: [], focus: "", ignore: "", hide: "", no_parked: false };

export class State {
  private readonly values: URLSearchParams;

  constructor(fragment: string) {
    this.values = new URLSearchParams(fragment.replace(/^#/, ""));
  }

  text(key: Key): string {
    return this.values.get(key) ?? "";
  }

  all(key: Key): string[] {
    return this.values.getAll(key);
  }

  has(key: Key): boolean {
    return this.text(key) !== "";
  }

  /** A whole number that is not negative. */
  number(key: Key): number | undefined {
    return /^\d{1,15}$/.test(this.text(key)) ? Number(this.text(key)) : undefined;
  }

  range(since: Key, until: Key): Range | undefined {
    const [first, last] = [this.number(since), this.number(until)];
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
      focus: this.text("focus"),
      ignore: this.text("ignore"),
      hide: this.text("hide"),
      noParked: this.has("no_parked"),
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

export function chooseFunction(name: string): Changes {
  return { function: name, copy: "", line: "", address: "" };
}

/** `list` with `item` added, or taken out if it was there. */
export function toggled(list: string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}
