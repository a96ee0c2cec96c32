// Names that mean the same on both sides of a comparison, as analysis/reports/compared_names.cpp has them.
import type { Selection } from "./selection";

const PLACE = /\{lambda at (\d{1,9})(?::(\d{1,9}))?\}/g;

const withoutAddress = (name: string): string =>
  name.replace(/^(\[(?:anon|jit|unknown)\])\+0x[0-9a-f]+/, "$1");

function namesIn(selection: Selection): Set<string> {
  const [stacks, names] = [new Set<number>(), new Set<string>()];
  selection.forEach((part, sample) => stacks.add(selection.stacks.of(part, sample)));
  for (const stack of stacks)
    for (const { calls } of selection.stacks.placesOf(stack)) for (const { name } of calls) names.add(name);
  return names;
}

/** The lambdas that `other` lacks, in the order of their lines, by what is left of their names without the places. */
function lambdasOnlyIn(side: Set<string>, other: Set<string>): Map<string, string[]> {
  const sortable = (name: string): string =>
    name.replace(PLACE, (_, line: string, column?: string) => line.padStart(9) + (column ?? "").padStart(9));
  const lambdas = new Map<string, string[]>();
  for (const name of side) {
    const bare = other.has(name) ? name : name.replace(PLACE, "{lambda}");
    if (bare !== name) lambdas.set(bare, [...(lambdas.get(bare) ?? []), name]);
  }
  for (const names of lambdas.values()) names.sort((a, b) => (sortable(a) < sortable(b) ? -1 : 1));
  return lambdas;
}

export function comparedNames(base: Selection, now: Selection): (name: string) => string {
  const [old, fresh] = [namesIn(base), namesIn(now)];
  const appeared = lambdasOnlyIn(fresh, old);
  const moved = new Map<string, string>();
  for (const [bare, before] of lambdasOnlyIn(old, fresh)) {
    const after = appeared.get(bare);
    if (before.length === after?.length) before.forEach((name, i) => moved.set(name, after[i]!));
  }
  return (name) => moved.get(name) ?? withoutAddress(name);
}
