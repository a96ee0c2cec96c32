// Selecting and naming samples by their labels.
import { Failure } from "../answers";
import { baseName, escapeRegex } from "../format";
import { compilePattern } from "../pattern";
import { cutName, cutNameGlob, mayBeCut } from "./cut_names";
import type { Snapshot } from "./snapshot";

export const NO_LABEL = "[none]";

const ANY_CHARACTER = String.raw`[\ud800-\udbff]?[^\ud800-\udbff]`;

export function valuesOf(snapshot: Snapshot, set: number, key: string): string[] {
  const labels = snapshot.label_sets[set]!;
  return labels.flatMap((name, i) =>
    i % 2 === 0 && snapshot.names[name] === key ? [snapshot.names[labels[i + 1]!]!] : [],
  );
}

/** For each label set, its row in a table by "process", "thread" or a label's key. */
export function rowNames(snapshot: Snapshot, by: string): string[] {
  const keys = by === "process" ? ["comm", "pid"] : by === "thread" ? ["thread", "tid"] : [by];
  return snapshot.label_sets.map((_, set) => {
    const [name, id] = keys.map((key) => valuesOf(snapshot, set, key)[0]);
    return name !== undefined && id !== undefined ? `${name} (${id})` : (name ?? id ?? NO_LABEL);
  });
}

function globMatcher(glob: string): (value: string) => boolean {
  const source = glob.replace(
    /\\(.)|\[([!^]?)(.[^\]]*)\]|./gsu,
    (all, escaped?: string, not?: string, set?: string) => {
      if (set !== undefined) return `[${not ? "^" : ""}${escapeRegex(set)}]`;
      return all === "*" ? "[^]*" : all === "?" ? ANY_CHARACTER : escapeRegex(escaped ?? all);
    },
  );
  try {
    const matches = compilePattern(`^${source}$`);
    return (value) => value === glob || matches(value);
  } catch {
    return (value) => value === glob; // A range that runs backwards matches nothing.
  }
}

/** Also for a name that Linux has cut. As in analysis/query/filter.cpp, the program tells such names apart. */
function labelMatcher(snapshot: Snapshot, key: string, glob: string): (set: number) => boolean {
  const matches = globMatcher(glob);
  const [matchesCut, matchesVersion] = [globMatcher(cutNameGlob(glob)), globMatcher(`${glob}[-._][0-9]*`)];
  const label = snapshot.labels.find(({ name }) => name === key);
  return (set) =>
    valuesOf(snapshot, set, key).some((value) => {
      if (matches(value)) return true;
      if (!label?.is_task_name || !mayBeCut(value)) return false;
      const programs = label.is_of_sample ? [] : valuesOf(snapshot, set, "exe").map(baseName);
      const program = programs.find((name) => cutName(name) === value);
      return program === undefined ? matchesCut(value) : matches(program) || matchesVersion(program);
    });
}

/** A set must meet one plain condition for each key that has any, and every negated one. */
export function selectLabelSets(snapshot: Snapshot, texts: string[]): boolean[] {
  const conditions = texts.map((text) => {
    const [, key, not, glob] = /^([^=]+?)(!?)=(.*)$/s.exec(text) ?? [];
    if (key === undefined) throw new Failure(`the filter "${text}" is not KEY=VALUE`);
    return {
      key,
      isNegated: not === "!",
      isMet: labelMatcher(snapshot, key, glob!),
    };
  });
  return snapshot.label_sets.map((_, set) =>
    conditions.every(({ key, isNegated, isMet }) =>
      isNegated
        ? !isMet(set)
        : conditions.some((other) => !other.isNegated && other.key === key && other.isMet(set)),
    ),
  );
}
