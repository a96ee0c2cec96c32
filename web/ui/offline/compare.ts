// What changed between two selections, as analysis/reports/diff.cpp has it.
import { type Change, type Comparing, type Comparison, Failure, type TreeColumns } from "../answers";
import { comparedNames } from "./compared_names";
import { recordedTime } from "./history";
import { type Estimate, hasChanged, type Judge, quotient, samplingVariances } from "./noise";
import type { Part } from "./part";
import type { Selection } from "./selection";
import { NO_STACK } from "./stacks";
import { TreeBuilder } from "./tree";

const RANK_OF_A_LOSS = 0.8;

type Pair = [base: Estimate, now: Estimate];

const nothing = (): Pair => [
  { amount: 0, variance: 0 },
  { amount: 0, variance: 0 },
];

function cpuShare({ parts }: Selection): number {
  const [running, runnable] = ["cpu", "runqueue"].map((name) =>
    parts.reduce((sum, part) => sum + part.sum(name), 0),
  );
  return running! > 0 && runnable! > 0 ? running! / (running! + runnable!) : 1;
}

type Scaling = Pick<Comparison, "scaled_by" | "scale_reason" | "scale" | "contention">;

function scaled(scaled_by: string, scale_reason: string, scale = 1, contention = 1): Scaling {
  return { scaled_by, scale_reason, scale, contention };
}

function byRate(base: Selection, now: Selection, reason: string): Scaling {
  const [before, after] = [recordedTime(base.parts), recordedTime(now.parts)];
  if (before <= 0 || after <= 0) return scaled("none", "no_duration");
  const change = quotient(now.header.total, base.header.total) / (after / before);
  const contention = Math.min(
    Math.max(cpuShare(now) / cpuShare(base), Math.min(1, change)),
    Math.max(1, change),
  );
  return scaled("duration", reason, after / before, now.metric.is_wait ? 1 : contention);
}

function runsOf({ parts }: Selection): number {
  return parts.some(({ runs }) => runs === 0) ? 0 : parts.reduce((sum, { runs }) => sum + (runs ?? 1), 0);
}

/** As choose_scaling() in analysis/reports/diff.cpp. */
function scaling(base: Selection, now: Selection, { isRelative, scale }: Comparing): Scaling {
  if (isRelative) return scaled("total", "asked", quotient(now.header.total, base.header.total));
  if (now.header.level) return scaled("none", "level");
  if (scale === "none") return scaled("none", "asked");
  if (scale === "time") return byRate(base, now, "asked");
  const [before, after] = [runsOf(base), runsOf(now)];
  const hasRun = [base, now].some((side) => runsOf(side) > 0 && side.parts.some(({ runs }) => runs !== null));
  if (before === 0 || after === 0) return byRate(base, now, hasRun ? "mixed" : "stretches");
  if (!hasRun) return byRate(base, now, "unknown");
  return scaled(before === after ? "none" : "runs", "runs", after / before);
}

function evidenceFor({ scaled_by, scale_reason }: Scaling): Judge["evidence"] {
  if (scaled_by === "total") return "share";
  if (scale_reason === "level") return "level";
  return scaled_by === "duration" ? "rate" : "amount";
}

function changedNodes({ up, selves }: TreeColumns, variances: Float64Array[], judge: Judge): number[] {
  const totals = selves.map((values) => Float64Array.from(values));
  for (const values of [...totals, ...variances]) {
    for (let node = up.length - 1; node > 0; --node) values[node - up[node]!]! += values[node]!;
  }
  const allRows = totals.reduce((all, side) => side.reduce((sum, total) => sum + total, all), 0);
  const at = (side: number, node: number): Estimate => ({
    amount: totals[side]![node]!,
    variance: variances[side]![node]!,
  });
  return [...totals[0]!.keys()].filter((node) => hasChanged({ ...judge, allRows }, at(0, node), at(1, node)));
}

export function compare(base: Selection, now: Selection, comparing: Comparing): Comparison {
  for (const [name, side] of Object.entries({ new: now, baseline: base })) {
    if (side.parts.length === 0)
      throw new Failure(`${name}: there is no profile in this range`, "choose another range");
  }
  const comparedName = comparedNames(base, now);
  const tree = new TreeBuilder([base, now], comparing.group, comparing.isInverted, comparedName);
  const columns = tree.columns();
  const sums = nothing();
  const rows = new Map<string, Pair>();
  const variancesByNode = [base, now].map((selection, side) => {
    const variances = new Map(selection.parts.map((part) => [part, samplingVariances(part)]));
    const varianceOf = (part: Part, at: number): number => variances.get(part)![at]!;
    selection.forEach((part, sample, weight, at) => {
      const name = comparedName(
        selection.stacks.placesOf(selection.stacks.of(part, sample))[0]?.calls[0]?.name ?? NO_STACK,
      );
      if (!rows.has(name)) rows.set(name, nothing());
      for (const pair of [sums, rows.get(name)!]) {
        pair[side]!.amount += weight;
        pair[side]!.variance += varianceOf(part, at);
      }
    });
    return tree.sum(side, varianceOf);
  });

  const chosen = scaling(base, now, comparing);
  const { scale, contention } = chosen;
  const judge = {
    sums,
    expected: scale * contention,
    evidence: evidenceFor(chosen),
    allRows: sums[0].amount + sums[1].amount,
  };
  const change = (name: string, [before, after]: Pair): Change => {
    const expected = Math.round(before.amount * scale);
    return {
      name,
      base: expected,
      new: after.amount,
      delta: after.amount - expected,
      significant: hasChanged(judge, before, after),
    };
  };
  const rank = (row: Change): number => {
    const gain = row.new - row.base * contention;
    return gain > 0 ? gain : -gain * RANK_OF_A_LOSS;
  };
  return {
    unit: now.header.unit,
    base: base.header,
    new: now.header,
    ...chosen,
    sum: change("", sums),
    rows: Array.from(rows, ([name, pair]) => change(name, pair)).sort(
      (a, b) => +b.significant - +a.significant || rank(b) - rank(a),
    ),
    tree: columns,
    changed: changedNodes(columns, variancesByNode, judge),
  };
}
