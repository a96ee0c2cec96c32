// The samples that a query selects, and their header.
import { Failure, type Header, type Query } from "../answers";
import { between, endOf, gapsAround, gapsBetween, join } from "./history";
import { selectLabelSets, valuesOf } from "./labels";
import { latestOf, type Placed } from "./levels";
import { Part } from "./part";
import type { Metric, Snapshot } from "./snapshot";
import { Stacks } from "./stacks";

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

  estimatedWaits(): { waits_estimated_below_ns?: number } {
    const below = this.parts.reduce((most, part) => Math.max(most, part.estimatedBelow), 0);
    return below > 0 ? { waits_estimated_below_ns: below } : {};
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
    for (const [cause, count] of parts.flatMap((part) =>
      part.overlaps ? Object.entries(part.profile.lost) : [],
    )) {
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
    const spread = parts.reduce(
      (sum, part) => sum + (part.isLevel ? 0 : part.spread(snapshot.cut_seconds ?? [])),
      0,
    );
    if (spread !== 0) Object.assign(header, { spread });
    if (this.metric.is_wait && metric !== "overrun") Object.assign(header, this.estimatedWaits());
    if ([metric, ...this.metric.parts].includes("blocked")) {
      const parked = parts.reduce((sum, part) => sum + part.parked, 0);
      [header.parked, header.parked_left_out] = noParked ? [0, parked] : [parked, 0];
    }
    return header;
  }
}
