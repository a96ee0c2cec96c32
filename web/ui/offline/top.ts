// The heaviest functions, lines, modules or label values.
import type { Row } from "../answers";
import { baseName } from "../format";
import { NO_LABEL, rowNames } from "./labels";
import type { Selection } from "./selection";
import { NO_STACK, type Place } from "./stacks";

const NAMES = new Map<string, (place: Place) => string[]>([
  ["function", ({ calls }): string[] => calls.map(({ name }) => name)],
  [
    "line",
    ({ calls }): string[] => calls.map(({ name, file, line }) => (file ? `${name} ${file}:${line}` : name)),
  ],
  ["module", ({ module }): string[] => [baseName(module) || "[unknown]"]],
]);

const STATE_ROWS = [
  ["cpu", "[running]"],
  ["runqueue", "[runqueue]"],
] as const;

type CountedRow = Row & { lastStack: number };

class Tally {
  readonly rows = new Map<string, CountedRow>();

  row(name: string): CountedRow {
    let row = this.rows.get(name);
    if (!row) this.rows.set(name, (row = { name, self: 0, total: 0, lastStack: 0 }));
    return row;
  }

  credit(name: string, weight: number): void {
    const row = this.row(name);
    row.self += weight;
    row.total += weight;
  }
}

export function weightsByStack(selection: Selection): Map<number, number> {
  const sums = new Map<number, number>();
  selection.forEach((part, sample, weight) => {
    const stack = selection.stacks.of(part, sample);
    sums.set(stack, (sums.get(stack) ?? 0) + weight);
  });
  return sums;
}

function creditFrames(selection: Selection, namesOf: (place: Place) => string[], tally: Tally): void {
  const { up, locations } = selection.snapshot.stacks;
  const rowsAt = selection.stacks.places.map((place) =>
    (place ? namesOf(place) : []).map((name) => tally.row(name)),
  );
  for (const [stack, weight] of weightsByStack(selection)) {
    let leaf: Row | undefined;
    for (let rest = stack; rest !== 0; rest -= up[rest]!) {
      for (const row of rowsAt[locations[rest]!]!) {
        leaf ??= row;
        if (row.lastStack !== stack) row.total += weight;
        row.lastStack = stack;
      }
    }
    if (leaf) leaf.self += weight;
    else tally.credit(NO_STACK, weight);
  }
}

function creditLabels(selection: Selection, by: string, tally: Tally): void {
  const names = rowNames(selection.snapshot, by);
  // Time that is no wait cannot have a wait's label, and gets rows of its own.
  const isOfWait = selection.snapshot.labels.some(({ name, is_of_wait }) => name === by && is_of_wait);
  const states = STATE_ROWS.filter(([column]) => isOfWait && selection.metric.parts.includes(column));
  selection.forEach((part, sample, weight, at) => {
    const name = names[part.profile.label_sets[sample]!]!;
    for (const [column, row] of name === NO_LABEL ? states : []) {
      const value = part.value(part.column(column), at);
      tally.credit(row, value);
      weight -= value;
    }
    tally.credit(name, weight);
  });
}

export function top(selection: Selection, by: string): Row[] {
  const tally = new Tally();
  const namesOf = NAMES.get(by);
  if (namesOf) creditFrames(selection, namesOf, tally);
  else creditLabels(selection, by.replace(/^label:/, ""), tally);
  return Array.from(tally.rows.values(), ({ name, self, total }) => ({ name, self, total }))
    .filter(({ self, total }) => self !== 0 || total !== 0)
    .sort((a, b) => b.self - a.self || b.total - a.total || (a.name < b.name ? -1 : 1));
}
