// The metric and the states of threads over time, as analysis/reports/timeline.cpp has it.
//
// Across profiles, times are Unix milliseconds: a number holds those exactly, and every step is made of them.
import type { Occupancy, Timeline } from "../answers";
import { SECOND } from "../format";
import { rowNames } from "./labels";
import { latestOf, type Placed } from "./levels";
import type { Part } from "./part";
import { ceilTo, common, fitInto, floorTo, isEmpty, shareOf, type Span } from "./range_cut";
import type { Selection } from "./selection";
import type { SavedReading } from "./snapshot";

// web/server/queries.cpp has the same.
const WIDTH = 400;
const LANES = 8;

const MS = 1e6;
const ROUND_SECONDS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600];
const ROUND_STEPS = [20, 100, ...ROUND_SECONDS.map((seconds) => 1000 * seconds)];
const FIELDS = ["value", "running_ns", "runnable_ns", "blocked_ns"] as const;
const NO_SPAN: Span = [Infinity, -Infinity];

const nothing = (): Occupancy => ({ value: 0, running_ns: 0, runnable_ns: 0, blocked_ns: 0 });
const joined = (a: Span, b: Span): Span => [Math.min(a[0], b[0]), Math.max(a[1], b[1])];

/** Rows of one lane with the same times. Its amounts are by FIELDS. */
interface Sum {
  lane: string;
  span: Span;
  isFine: boolean;
  amounts: number[];
}

/** Those of one profile. */
class Rows {
  readonly sums: Sum[] = [];
  /** A row without a fine time lies in the part of each second that is within these. */
  readonly bounds: Span;
  readonly undated: number = 0;
  /** How well running time is known where it has no fine time, in milliseconds. */
  readonly runningDetail: number = 0;
  private readonly byLaneAndStart = new Map<string, Map<number, Sum[]>>();

  constructor(
    readonly part: Part,
    names: string[],
  ) {
    const { profile, covered } = part;
    const hasLength = profile.start !== 0 && !isEmpty(covered);
    this.bounds = hasLength ? covered : part.range;
    const whole: Span = [floorTo(covered[0]), Math.max(floorTo(covered[0]) + SECOND, ceilTo(covered[1]))];
    const states = ["cpu", "runqueue", "blocked"]
      .map((name) => part.column(name))
      .map((column) => (column?.unit === "nanoseconds" ? column : undefined));
    for (let at = 0; at < part.samples.length; ++at) {
      let span = part.spans[at];
      if (!span && profile.start === 0) {
        this.undated += part.weights[at]!;
        continue;
      }
      const isFine = part.isFine(at);
      if (span && !isFine && hasLength) {
        const first = Math.min(Math.max(span[0], whole[0]), whole[1] - SECOND);
        span = [first, Math.min(Math.max(span[1], first + SECOND), whole[1])];
      }
      span ??= whole;
      if (!isFine && (!part.spans[at] || part.value(states[0], at) !== 0))
        this.runningDetail = Math.max(this.runningDetail, (span[1] - span[0]) / MS);
      const { amounts } = this.sumOf(names[profile.label_sets[part.samples[at]!]!]!, span, isFine);
      if (!part.isLevel) amounts[0]! += part.weights[at]!;
      for (let i = 0; i < states.length; ++i) amounts[i + 1]! += part.value(states[i], at);
    }
  }

  private sumOf(lane: string, span: Span, isFine: boolean): Sum {
    let byStart = this.byLaneAndStart.get(lane);
    if (!byStart) this.byLaneAndStart.set(lane, (byStart = new Map<number, Sum[]>()));
    let known = byStart.get(span[0]);
    if (!known) byStart.set(span[0], (known = []));
    for (const sum of known) if (sum.span[1] === span[1] && sum.isFine === isFine) return sum;
    const sum = { lane, span, isFine, amounts: FIELDS.map(() => 0) };
    known.push(sum);
    this.sums.push(sum);
    return sum;
  }

  /** The milliseconds that a span touches. */
  unix([first, last]: Span): Span {
    const origin = 1000 * this.part.profile.origin;
    return [origin + Math.floor(first / MS), origin + Math.ceil(last / MS)];
  }

  /** All that it covers, and where the metric has no fine times. */
  coverage(): [all: Span, spread: Span] {
    const { profile, covered, samples } = this.part;
    const isDated = profile.start !== 0;
    let [all, spread] = [isDated && !isEmpty(covered) ? covered : NO_SPAN, NO_SPAN];
    if (isDated && samples.length === 0) all = joined(all, [covered[0], covered[0] + 1]);
    for (const { span, isFine, amounts } of this.sums) {
      const part = isFine
        ? common(span, [isDated ? covered[0] : -Infinity, Infinity])
        : fitInto(this.bounds, span);
      if (!isEmpty(part)) all = joined(all, part);
      if (!isFine && amounts[0] !== 0) spread = joined(spread, part);
    }
    return [this.unix(all), this.unix(spread)];
  }

  /** A stall that began earlier still is shown only from here. */
  recordedSince(all: Rows[]): number {
    const { profile, covered } = this.part;
    if (profile.start === 0) return -Infinity;
    return all.reduce((since, { part }) => {
      const shift = (part.profile.origin - profile.origin) * SECOND;
      const reaches = part.profile.start !== 0 && part.covered[1] + shift >= covered[0];
      return reaches ? Math.min(since, part.covered[0] + shift) : since;
    }, covered[0]);
  }
}

function chooseStep(all: Rows[], [first, last]: Span): number {
  const hasFineTimes = all.some(({ sums }) => sums.some(({ isFine, amounts }) => isFine && amounts[0]));
  let finest = hasFineTimes ? 0 : 1000;
  for (const { runningDetail, part } of all) {
    finest = Math.max(finest, Math.min(runningDetail, ROUND_STEPS.at(-1)!));
    for (const [, frequency] of part.rates)
      finest = Math.max(finest, frequency && Math.min(1900 / frequency, 1000));
  }
  let step = ROUND_STEPS[0]!;
  while (Math.floor((last - 1) / step) - Math.floor(first / step) >= WIDTH || step < finest)
    step = ROUND_STEPS.find((round) => round > step) ?? 2 * step;
  return step;
}

/** The readings that are the latest in their step. */
function latestInSteps({ readings }: Selection, stepAt: (time: number) => number): Set<SavedReading> {
  const steps = new Map<number, Placed[]>();
  for (const placed of readings.filter(([{ second }]) => second !== 0)) {
    const at = stepAt(1000 * placed[0].second);
    if (!steps.has(at)) steps.set(at, []);
    steps.get(at)!.push(placed);
  }
  return new Set([...steps.values()].flatMap(latestOf));
}

class Steps {
  readonly rows: Timeline["rows"];
  readonly lanes = new Map<string, { sum: number; values: number[] }>();

  constructor(
    readonly span: Span,
    readonly step: number,
  ) {
    this.rows = Array.from({ length: isEmpty(span) ? 0 : this.at(span[1] - 1) + 1 }, (_, i) => ({
      start_ns: (floorTo(span[0], step) + i * step) * MS,
      spread: false,
      ...nothing(),
    }));
  }

  at(time: number): number {
    return Math.floor(time / this.step) - Math.floor(this.span[0] / this.step);
  }

  lane(name: string): { sum: number; values: number[] } {
    if (!this.lanes.has(name)) this.lanes.set(name, { sum: 0, values: [] });
    return this.lanes.get(name)!;
  }

  credit(name: string, at: number, amounts: number[]): void {
    amounts.forEach((amount, i) => (this.rows[at]![FIELDS[i]!] += amount));
    const { values } = this.lane(name);
    values[at] = (values[at] ?? 0) + amounts[0]!;
  }

  /** Adds the share that lies in `part`. */
  spread(rows: Rows, { lane, span, amounts }: Sum, part: Span): void {
    const [first, last] = rows.unix(part);
    const origin = 1000 * rows.part.profile.origin;
    for (let from = floorTo(first, this.step); from < last && !isEmpty(part); from += this.step) {
      const step = common(part, [(from - origin) * MS, (from + this.step - origin) * MS]);
      const shares = amounts.map((amount) => amount && shareOf(amount, span, step));
      this.credit(lane, this.at(from), shares);
      this.lane(lane).sum += shares[0]!;
    }
  }

  /** Only its first and its last second can be covered in part. */
  spreadBySecond(rows: Rows, sum: Sum): void {
    const [first, last] = sum.span;
    const middle: Span = [first + SECOND, Math.max(first + SECOND, last - SECOND)];
    this.spread(rows, sum, middle);
    for (const second of [
      [first, middle[0]],
      [middle[1], last],
    ] satisfies Span[]) {
      const span = fitInto(rows.bounds, second);
      this.spread(
        rows,
        { ...sum, span, amounts: sum.amounts.map((amount) => shareOf(amount, sum.span, second)) },
        span,
      );
    }
  }

  markSpread(span: Span, detail: number): void {
    if (isEmpty(span) || detail === 0 || detail <= this.step) return;
    for (let at = this.at(span[0]); at <= this.at(span[1] - 1); ++at) this.rows[at]!.spread = true;
  }
}

function addLevels(selection: Selection, names: string[], steps: Steps): void {
  const latest = latestInSteps(selection, (time) => steps.at(time));
  for (const part of selection.parts.filter(({ isLevel }) => isLevel)) {
    const metric = part.column(selection.header.metric);
    const takenAt = new Map(
      part.readings.flatMap((one) =>
        latest.has(one) ? one.samples.map((sample) => [sample, 1000 * one.second] as const) : [],
      ),
    );
    part.samples.forEach((sample, at) => {
      const [name, time] = [names[part.profile.label_sets[sample]!]!, takenAt.get(sample)];
      if (part.spans[at] || part.profile.start !== 0) steps.lane(name).sum += part.weights[at]!;
      if (time === undefined) return;
      const within = Math.min(Math.max(time, steps.span[0]), steps.span[1] - 1);
      steps.credit(name, steps.at(within), [part.value(metric, at)]);
    });
  }
}

export function timeline(selection: Selection, group: string): Omit<Timeline, "events"> {
  const names = rowNames(selection.snapshot, group);
  const all = selection.parts.map((part) => new Rows(part, names));
  const coverage = all.map((rows) => rows.coverage());
  const span = coverage.reduce((sum, [covered]) => joined(sum, covered), NO_SPAN);
  const steps = new Steps(span, chooseStep(all, span));
  const coarse = nothing();
  all.forEach((rows, i) => {
    steps.markSpread(coverage[i]![0], rows.runningDetail);
    steps.markSpread(coverage[i]![1], 1000);
    const recorded: Span = [rows.recordedSince(all), Infinity];
    for (const sum of rows.sums) {
      if (sum.isFine) {
        steps.spread(rows, sum, common(sum.span, recorded));
      } else {
        steps.spreadBySecond(rows, sum);
        FIELDS.forEach((field, at) => (coarse[field] += sum.amounts[at]!));
      }
    }
  });
  addLevels(selection, names, steps);
  const { rows, lanes, step } = steps;
  const hasWaits = selection.parts.some((part) => part.column("blocked") ?? part.column("runqueue"));
  return {
    ...selection.header,
    ...(hasWaits && selection.estimatedWaits()),
    ...(step < 1000 && Object.values(coarse).some(Boolean) && { spread_over_steps: coarse }),
    step_ns: step * MS,
    undated: all.reduce((sum, { undated }) => sum + undated, 0),
    rows,
    lanes: [...lanes]
      .sort(([a, { sum }], [b, other]) => other.sum - sum || (a < b ? -1 : 1))
      .slice(0, LANES)
      .map(([name, { values }]) => ({ name, rows: rows.map((_, i) => ({ value: values[i] ?? 0 })) })),
  };
}
