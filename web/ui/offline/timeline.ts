// The metric and the states of threads over time.
import type { Occupancy, Timeline } from "../answers";
import { SECOND } from "../format";
import { LAST_SECOND } from "../ranges";
import { endOf, shareOf, type Span } from "./history";
import { rowNames } from "./labels";
import { latestOf, type Placed } from "./levels";
import type { Part, Selection } from "./selection";
import type { SavedReading } from "./snapshot";

// web/server/queries.cpp has the same.
const WIDTH = 400;
const LANES = 8;

const ROUND_STEPS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600];
const STATES = [
  ["running_ns", "cpu"],
  ["runnable_ns", "runqueue"],
  ["blocked_ns", "blocked"],
] as const;

function wholeSpan({ span }: Part): Span | undefined {
  const first = Math.floor(span.start_ns / SECOND);
  return span.start_ns === 0 ? undefined : [first, Math.max(first + 1, Math.ceil(endOf(span) / SECOND))];
}

function spanOf(part: Part, sample: number, whole: Span | undefined): Span | undefined {
  if (part.profile.times[sample] === null) return whole;
  const [since, until] = part.secondsOf(sample);
  const [earliest, latest] = whole ?? [0, LAST_SECOND];
  const first = Math.min(Math.max(since, earliest), latest - 1);
  return [first, Math.min(Math.max(until, first + 1), latest)];
}

/** The seconds that a profile covers, and to how many of them its running time is known. */
function coverage(part: Part): { span: Span; detail: number } | undefined {
  const whole = wholeSpan(part);
  const cpu = part.column("cpu");
  let [covered, detail] = [whole, 1];
  for (const sample of part.samples) {
    const span = spanOf(part, sample, whole);
    if (!span) continue;
    covered = [Math.min(span[0], covered?.[0] ?? Infinity), Math.max(span[1], covered?.[1] ?? 0)];
    if (part.profile.times[sample] === null || part.value(cpu, sample) !== 0)
      detail = Math.max(detail, span[1] - span[0]);
  }
  return covered && { span: covered, detail };
}

/** The readings that are the latest in their step. */
function latestInSteps({ readings }: Selection, stepAt: (second: number) => number): Set<SavedReading> {
  const steps = new Map<number, Placed[]>();
  for (const placed of readings.filter(([{ second }]) => second !== 0)) {
    const at = stepAt(placed[0].second);
    if (!steps.has(at)) steps.set(at, []);
    steps.get(at)!.push(placed);
  }
  return new Set([...steps.values()].flatMap(latestOf));
}

export function timeline(selection: Selection, group: string): Timeline {
  const covered = selection.parts.flatMap((part) => coverage(part) ?? []);
  const first = Math.min(...covered.map(({ span }) => span[0]));
  const last = Math.max(...covered.map(({ span }) => span[1]));
  const finest = Math.min(Math.max(...covered.map(({ detail }) => detail)), ROUND_STEPS.at(-1)!);
  let step = 1;
  const stepAt = (second: number): number => Math.floor(second / step) - Math.floor(first / step);
  while (stepAt(last - 1) >= WIDTH || step < finest)
    step = ROUND_STEPS.find((round) => round > step) ?? 2 * step;

  const rows = Array.from({ length: covered.length === 0 ? 0 : stepAt(last - 1) + 1 }, (_, i) => ({
    start_ns: (Math.floor(first / step) + i) * step * SECOND,
    spread: covered.some(
      ({ span, detail }) => detail > step && stepAt(span[0]) <= i && i <= stepAt(span[1] - 1),
    ),
    ...({ value: 0, running_ns: 0, runnable_ns: 0, blocked_ns: 0 } satisfies Occupancy),
  }));
  const spread = (span: Span, value: number, credit: (at: number, share: number) => void): void => {
    for (let from = span[0] - (span[0] % step); value !== 0 && from < span[1]; from += step)
      credit(stepAt(from), shareOf(value, span, [from, from + step]));
  };

  const names = rowNames(selection.snapshot, group);
  const lanes = new Map<string, { sum: number; values: number[] }>();
  const latest = latestInSteps(selection, stepAt);
  let undated = 0;
  for (const part of selection.parts) {
    const whole = wholeSpan(part);
    const states = STATES.map(([field, name]) => [field, part.column(name)] as const);
    const metric = part.column(selection.header.metric);
    const takenAt = new Map(
      part.readings.flatMap((one) =>
        latest.has(one) ? one.samples.map((sample) => [sample, one.second] as const) : [],
      ),
    );
    part.samples.forEach((sample, at) => {
      const span = spanOf(part, sample, whole);
      const weight = part.weights[at]!;
      const name = names[part.profile.label_sets[sample]!]!;
      if (!span) undated += weight;
      if (!span) return;
      for (const [field, column] of states) {
        if (column?.unit === "nanoseconds")
          spread(span, part.value(column, sample), (i, share) => (rows[i]![field] += share));
      }
      const lane = lanes.get(name) ?? { sum: 0, values: [] };
      lanes.set(name, lane);
      lane.sum += weight;
      const credit = (i: number, share: number): void => {
        rows[i]!.value += share;
        lane.values[i] = (lane.values[i] ?? 0) + share;
      };
      const second = takenAt.get(sample);
      if (!part.isLevel) spread(span, weight, credit);
      else if (second !== undefined)
        credit(stepAt(Math.min(Math.max(second, first), last - 1)), part.value(metric, sample));
    });
  }
  return {
    ...selection.header,
    step_ns: step * SECOND,
    undated,
    rows,
    lanes: [...lanes]
      .sort(([a, { sum }], [b, other]) => other.sum - sum || (a < b ? -1 : 1))
      .slice(0, LANES)
      .map(([name, { values }]) => ({ name, rows: rows.map((_, i) => ({ value: values[i] ?? 0 })) })),
  };
}
