// The samples that a query selects, and their header.
import { type Episode, Failure, type Header, type Query } from "../answers";
import { SECOND } from "../format";
import { between, cut, endOf, gapsAround, gapsBetween, join, shareOf } from "./history";
import { selectLabelSets, valuesOf } from "./labels";
import { latestOf, type Placed } from "./levels";
import type { Metric, SavedColumn, SavedProfile, SavedReading, Snapshot } from "./snapshot";
import { Stacks } from "./stacks";

const TIME_ERROR_NS = 1000;

/** The parts of a sum win over a column of its name, unless they are running time alone. */
function columnsOf(profile: SavedProfile, metric: Metric): SavedColumn[] {
  const named = profile.columns.filter(({ name }) => name === metric.name);
  const parts = profile.columns.filter(({ name }) => metric.parts.includes(name));
  return parts.some(({ name }) => name !== "cpu") || named.length === 0 ? parts : named;
}

/** What is selected of one profile. */
export class Part {
  readonly span: Episode;
  readonly episodes: Episode[];
  readonly isInRange: boolean;
  /** As `profile.runs`, unless the range cuts it. */
  readonly runs: number | null;
  readonly isLevel: boolean;
  /** Those that the range and the labels select. */
  readonly readings: SavedReading[];
  /** When the selected processes were last seen to allocate. */
  readonly lastAllocation: number;
  /** Indexes into the profile's arrays. */
  readonly samples: number[] = [];
  readonly weights: number[];
  readonly unit: string | undefined;
  readonly parked: number;
  private readonly since: number;
  private readonly until: number;

  constructor(
    readonly profile: SavedProfile,
    readonly metric: Metric,
    private readonly query: Query,
    selectedLabelSets: boolean[],
    selectedStacks: boolean[],
  ) {
    [this.since, this.until] = [query.since ?? -Infinity, query.until ?? Infinity];
    const start = profile.start * SECOND + profile.offset_ns;
    const whole = { ...between(start, start), duration_ns: profile.duration_ns };
    const isBounded = query.since !== undefined || query.until !== undefined;
    const [within] =
      start === 0
        ? []
        : cut([whole], between(Math.max(0, this.since) * SECOND, Math.min(1e10, this.until) * SECOND));
    const overlaps = !isBounded || within !== undefined;
    const passes = (sample: number): boolean => {
      const [first, last] = this.secondsOf(sample);
      const hasLabels = selectedLabelSets[profile.label_sets[sample]!]!;
      return hasLabels && (profile.times[sample] === null ? overlaps : first < last);
    };
    for (const sample of profile.times.keys()) {
      if (selectedStacks[profile.stacks[sample]!] && passes(sample)) this.samples.push(sample);
    }
    this.isInRange = overlaps || this.samples.length > 0;
    // Samples without a time count in full, so their profile keeps its whole length too.
    const isDivisible = profile.times.length === 0 || profile.times.some((time) => time !== null);
    this.span = isBounded && within && isDivisible ? within : whole;
    this.episodes = this.span === whole ? profile.episodes : cut(profile.episodes, this.span);
    const isWhole = this.span.duration_ns > whole.duration_ns - TIME_ERROR_NS;
    this.runs = isWhole ? profile.runs : 0;
    this.readings = profile.readings.filter(({ samples, second }) => {
      if (samples.length > 0) return samples.some(passes);
      if (profile.is_window) return this.since <= second && second < this.until;
      return isWhole && (profile.times.length === 0 || profile.times.some((_, sample) => passes(sample)));
    });
    this.lastAllocation = (this.column("alloc_space")?.values ?? []).reduce(
      (last, bytes, sample) =>
        bytes !== 0 && passes(sample) ? Math.max(last, (this.secondsOf(sample)[1] - 1) * SECOND) : last,
      0,
    );

    const columns = columnsOf(profile, metric);
    this.isLevel = columns[0]?.is_level ?? false;
    this.unit = columns[0]?.unit;
    this.weights = this.samples.map((sample) =>
      columns.reduce((sum, column) => sum + this.value(column, sample), 0),
    );
    const blocked = this.column("blocked");
    this.parked = this.samples.reduce(
      (sum, sample) => sum + (profile.parked[sample] ? this.share(blocked!, sample) : 0),
      0,
    );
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

  value(column: SavedColumn | undefined, sample: number): number {
    if (!column || (this.query.noParked && column.name === "blocked" && this.profile.parked[sample]))
      return 0;
    return this.share(column, sample);
  }

  sum(name: string): number {
    const column = this.column(name);
    return this.samples.reduce((sum, sample) => sum + this.value(column, sample), 0);
  }

  /** Of a sample with a time: its first second in the range, and the one after its last. */
  secondsOf(sample: number): [number, number] {
    const time = this.profile.start + (this.profile.times[sample] ?? 0);
    return [
      Math.max(time, this.since),
      Math.min(time + Math.max(1, this.profile.lengths[sample]!), this.until),
    ];
  }

  /** A wait that lies partly in the range keeps its share. */
  private share(column: SavedColumn, sample: number): number {
    const value = column.values[sample]!;
    const length = this.profile.lengths[sample]!;
    const after = this.profile.times[sample];
    if (value === 0 || length <= 1 || after === null) return value;
    const time = this.profile.start + after!;
    return shareOf(value, [time, time + length], this.secondsOf(sample));
  }
}

export class Selection {
  readonly stacks: Stacks;
  readonly metric: Metric;
  readonly parts: Part[];
  readonly header: Header;
  /** Every one, if the metric is a level. Only the latest have weight in `parts`. */
  readonly readings: Placed[];

  constructor(
    readonly snapshot: Snapshot,
    given: Query,
  ) {
    const profiles = snapshot.profiles.filter(({ file }) => file === (given.file ?? file));
    const query = {
      ...given,
      metric: given.metric || snapshot.metric || (profiles[0]?.default_column ?? ""),
    };
    const name = query.metric;
    const unknown = { name, is_wait: false, is_heap: false, counted_by: "samples", parts: [] };
    this.metric = snapshot.metrics.find((one) => one.name === name) ?? unknown;
    const labelSets = selectLabelSets(snapshot, query.labels);
    this.stacks = new Stacks(snapshot, query);
    this.parts = profiles
      .map((one) => new Part(one, this.metric, query, labelSets, this.stacks.isSelected))
      .filter((part) => part.isInRange);
    const level = this.parts.some((part) => part.isLevel);
    const allocations = new Map<string, number>();
    this.readings = (level ? this.parts : []).flatMap(({ readings, profile, lastAllocation }, i) => {
      if (!profile.is_window) return readings.map((reading): Placed => [reading, i + 1]);
      // A trace that left nothing in use says nothing of processes that were not seen to allocate in it.
      const last = Math.max(allocations.get(profile.host) ?? 0, lastAllocation);
      allocations.set(profile.host, last);
      return readings
        .filter(({ samples, began_ns }) => samples.length > 0 || query.labels.length === 0 || last > began_ns)
        .map((reading): Placed => [reading, 0]);
    });
    const latest = new Set(latestOf(this.readings));
    const earlier_snapshots = level && this.parts.map((part) => part.keepOnly(latest)).includes(true);
    this.header = { ...this.summarise(query), ...(level && { level, earlier_snapshots }) };
  }

  /** With each sample that has the metric. `at` is its place in the part's arrays. */
  forEach(visit: (part: Part, sample: number, weight: number, at: number) => void): void {
    for (const part of this.parts) {
      part.weights.forEach((weight, at) => {
        if (weight !== 0) visit(part, part.samples[at]!, weight, at);
      });
    }
  }

  private summarise({ metric, noParked, since, until }: Query): Header {
    const { parts, snapshot } = this;
    const unit = parts.find((part) => part.unit !== undefined)?.unit;
    if (unit === undefined && parts.length > 0)
      throw new Failure(`no profile has the metric "${metric}"`, "choose another");
    const dated = parts.map((part) => part.span).filter((span) => span.start_ns !== 0);
    const start = dated.reduce((least, span) => Math.min(least, span.start_ns), dated[0]?.start_ns ?? 0);
    const spans = parts.filter((part) => part.profile.is_wicks).map((part) => part.span);
    const end = dated.reduce((most, span) => Math.max(most, endOf(span)), start);
    const due = { since: since ?? snapshot.due.since, until: until ?? snapshot.due.until };
    const edges = start !== 0 && spans.length > 0 ? gapsAround(between(start, end), due) : [];
    const lost = new Map<string, number>();
    for (const [cause, count] of parts.flatMap((part) => Object.entries(part.profile.lost))) {
      if (count !== 0) lost.set(cause, (lost.get(cause) ?? 0) + count);
    }
    const header: Header = {
      metric,
      unit: unit ?? "",
      total: 0,
      whole: 0,
      records: 0,
      samples: parts.reduce((sum, part) => sum + part.sum("samples"), 0),
      profiles: parts.length,
      start_ns: start,
      duration_ns: end - start,
      lost: Object.fromEntries(lost),
      episodes: join([...edges, ...gapsBetween(spans), ...parts.flatMap((part) => part.episodes)]),
      skipped: snapshot.skipped,
    };
    const isBroken = snapshot.label_sets.map((_, set) => valuesOf(snapshot, set, "unwind").length > 0);
    this.forEach((part, sample, weight) => {
      header.records += 1;
      header.total += weight;
      if (!isBroken[part.profile.label_sets[sample]!]) header.whole += weight;
    });
    if ([metric, ...this.metric.parts].includes("blocked")) {
      const parked = parts.reduce((sum, part) => sum + part.parked, 0);
      [header.parked, header.parked_left_out] = noParked ? [0, parked] : [parked, 0];
    }
    return header;
  }
}
