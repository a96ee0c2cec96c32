// What a query selects of one profile.
import type { Episode, Query } from "../answers";
import { SECOND } from "../format";
import { between, cut } from "./history";
import { common, floorTo, isEmpty, RangeCut, type Span } from "./range_cut";
import { type Metric, type SavedColumn, type SavedProfile, type SavedReading, Timing } from "./snapshot";

/** The parts of a sum win over a column of its name, unless they are running time alone. */
function columnsOf(profile: SavedProfile, metric: Metric): SavedColumn[] {
  const named = profile.columns.filter(({ name }) => name === metric.name);
  const parts = profile.columns.filter(({ name }) => metric.parts.includes(name));
  return parts.some(({ name }) => name !== "cpu") || named.length === 0 ? parts : named;
}

export class Part {
  readonly span: Episode;
  readonly episodes: Episode[];
  readonly isInRange: boolean;
  /** Otherwise only some of its rows reach into the range. */
  readonly overlaps: boolean;
  /** As `profile.runs`, unless the range cuts it. */
  readonly runs: number | null;
  readonly isLevel: boolean;
  /** Those that the range and the labels select. */
  readonly readings: SavedReading[];
  /** When the selected processes were last seen to allocate. */
  readonly lastAllocation: number;
  /** For each row, or each part of one that the range cuts: its entry in the profile. */
  readonly samples: number[] = [];
  /** Beside those: where it lies, after the profile's origin. */
  readonly spans: (Span | undefined)[] = [];
  readonly weights: number[];
  readonly unit: string | undefined;
  readonly parked: number;
  /** The range and `span`, after the profile's origin. */
  readonly range: Span;
  readonly covered: Span;
  /** Those that were in force. */
  readonly rates: SavedProfile["rates"];
  /** The values of the rows that were cut. */
  private readonly shares = new Map<number, number[]>();

  constructor(
    readonly profile: SavedProfile,
    readonly metric: Metric,
    private readonly query: Query,
    selectedLabelSets: boolean[],
    isSelectedStack: (stack: number) => boolean,
  ) {
    const rangeCut = new RangeCut(profile, query);
    const [range, whole] = [rangeCut.range, rangeCut.covered];
    const isBounded = query.since !== undefined || query.until !== undefined;
    const isDated = profile.start !== 0;
    const overlaps =
      !isBounded || (isDated && whole[0] < range[1] && (whole[0] >= range[0] || whole[1] > range[0]));
    const passed = new Set<number>();
    const allocated = this.column("alloc_space");
    let lastAllocation = 0;
    rangeCut.forEachPart(
      (entry) => selectedLabelSets[profile.label_sets[entry]!]!,
      (entry, span, values) => {
        if (!span && !overlaps) return;
        if (profile.readings.length > 0) passed.add(entry);
        if (span && allocated?.values[entry])
          lastAllocation = Math.max(lastAllocation, (profile.origin - 1) * SECOND + span[1]);
        if (!isSelectedStack(profile.stacks[entry]!)) return;
        if (values) this.shares.set(this.samples.length, values);
        this.samples.push(entry);
        this.spans.push(span);
      },
    );
    this.lastAllocation = lastAllocation;
    this.isInRange = overlaps || this.samples.length > 0;
    this.overlaps = overlaps;
    // Samples without a time count in full, so their profile keeps its whole length too.
    const isDivisible = profile.rows.length === 0 || profile.timings.some((timing) => timing !== Timing.None);
    const clamp = (time: number): number => Math.min(Math.max(time, range[0]), range[1]);
    this.range = range;
    this.covered = isDated && isDivisible ? [clamp(whole[0]), clamp(whole[1])] : whole;
    const [first, last] = this.covered;
    this.span = { ...between(isDated ? profile.origin * SECOND + first : 0, 0), duration_ns: last - first };
    const isWhole = last - first === profile.duration_ns;
    this.episodes = isWhole ? profile.episodes : overlaps ? cut(profile.episodes, this.span) : [];
    const [since, until] = overlaps ? this.covered : [whole[0], whole[0]];
    this.rates = profile.rates.filter(
      ([time], i, all) => !isBounded || (time <= until && (all[i + 1]?.[0] ?? Infinity) > since),
    );
    this.runs = isWhole ? profile.runs : 0;
    this.readings = profile.readings.filter(({ samples, second }) => {
      if (samples.length > 0) return samples.some((entry) => passed.has(entry));
      const time = (second - profile.origin) * SECOND;
      if (profile.is_window) return !isEmpty(common(range, [time, time + SECOND]));
      return isWhole && (profile.rows.length === 0 || passed.size > 0);
    });

    const columns = columnsOf(profile, metric);
    this.isLevel = columns[0]?.is_level ?? false;
    this.unit = columns[0]?.unit;
    this.weights = this.samples.map((_, at) =>
      columns.reduce((sum, column) => sum + this.value(column, at), 0),
    );
    const blocked = this.column("blocked");
    this.parked = this.samples.reduce(
      (sum, sample, at) => sum + (blocked && profile.parked[sample] ? this.share(blocked, at) : 0),
      0,
    );
  }

  /** The length under which its waits are estimates. */
  get estimatedBelow(): number {
    return this.rates.reduce((most, rate) => Math.max(most, rate[2]), 0);
  }

  /** The weight of the rows that have no time within a second that the range cuts. */
  spread(alreadyCut: number[]): number {
    const seconds = this.range.filter((end) => end % SECOND).map((end) => floorTo(end));
    seconds.push(...alreadyCut.map((second) => (second - this.profile.origin) * SECOND));
    const isSpread = (at: number): boolean =>
      this.profile.timings[this.samples[at]!] === Timing.Seconds && seconds.includes(this.spans[at]![0]);
    return seconds.length === 0
      ? 0
      : this.weights.reduce((sum, weight, at) => sum + (isSpread(at) ? weight : 0), 0);
  }

  /** Takes the weight off all other readings. Returns whether they had any. */
  keepOnly(latest: Set<SavedReading>): boolean {
    const replaced = new Set(this.readings.flatMap((one) => (latest.has(one) ? [] : one.samples)));
    this.samples.forEach((sample, at) => {
      if (replaced.has(sample)) this.weights[at] = 0;
    });
    return this.samples.some((sample) => replaced.has(sample));
  }

  column(name: string): SavedColumn | undefined {
    return this.profile.columns.find((column) => column.name === name);
  }

  /** `at` is a place in `samples`. */
  value(column: SavedColumn | undefined, at: number): number {
    const mayBeParked = column?.name === "blocked" || column?.name === "overrun";
    const isLeftOut = this.query.noParked && mayBeParked && this.profile.parked[this.samples[at]!];
    return !column || isLeftOut ? 0 : this.share(column, at);
  }

  /** Whether it has a time within the second. */
  isFine(at: number): boolean {
    return this.profile.timings[this.samples[at]!]! > Timing.Seconds;
  }

  sum(name: string): number {
    const column = this.column(name);
    return this.samples.reduce((sum, _, at) => sum + this.value(column, at), 0);
  }

  private share(column: SavedColumn, at: number): number {
    return this.shares.get(at)?.[this.profile.columns.indexOf(column)] ?? column.values[this.samples[at]!]!;
  }
}
