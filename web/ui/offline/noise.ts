// Whether a change is more than sampling explains. profile/noise.cpp and analysis/reports/judge.cpp give the reasons.
import type { Part } from "./part";

const LEAST_DRAW_OF_A_WAIT_NS = 10e6;
const FALSE_ALARM_RATE = 0.01;
const MOST_DRIFT = 1.25;
const LEAST_CHANGE = 0.005;
const LEAST_SHIFT = 0.05;

export interface Estimate {
  amount: number;
  variance: number;
}

interface Draws {
  count: number;
  size: number;
}

const HEAP_INTERVAL = 4096;
const LIVE_BLOCKS_PER_DOUBLING = 16384;

export const quotient = (a: number, b: number): number => (a > 0 && b > 0 ? a / b : 1);

function drawCounter(part: Part): (at: number, weight: number) => number {
  const { period, period_type } = part.profile;
  const wait = Math.max(LEAST_DRAW_OF_A_WAIT_NS, part.estimatedBelow);
  const { name, is_heap, is_wait, counted_by } = part.metric;
  const interval = period_type === "cpu" ? (is_heap ? HEAP_INTERVAL : 1) : Math.max(1, period);
  const counts = part.column(counted_by);
  const bytes = part.column(part.isLevel ? "inuse_space" : "alloc_space");
  const liveBytes = part.isLevel
    ? part.samples.reduce((sum, _, at) => sum + (part.weights[at] ? Math.abs(part.value(bytes, at)) : 0), 0)
    : 0;
  const liveInterval = interval + (period_type === "cpu" ? liveBytes / LIVE_BLOCKS_PER_DOUBLING : 0);
  return (at, weight) => {
    if (part.isLevel && part.value(bytes, at) !== 0) return Math.abs(part.value(bytes, at)) / liveInterval;
    const count = Math.abs(part.value(counts, at));
    if (count > 0 && is_heap) return -count * Math.expm1(-Math.abs(part.value(bytes, at)) / count / interval);
    if (count > 0) return counted_by === "samples" ? count : count / interval / 2;
    if (is_wait) return weight / wait;
    return period_type === name && period > 0 ? weight / period : 1;
  };
}

function leastDraw(part: Part): number {
  const has = (wanted: string): boolean => part.episodes.some(({ kind }) => kind === wanted);
  if (part.metric.is_wait && has("off_cpu_gap")) return Infinity;
  if (!has("resampled")) return 0;
  const weights = part.weights.filter((weight, at) => weight !== 0 && !part.isFine(at));
  return (2 * weights.reduce((sum, weight) => sum + Math.abs(weight), 0)) / Math.max(1, weights.length);
}

/** As `part.weights`. */
export function samplingVariances(part: Part): number[] {
  const [draws, least] = [drawCounter(part), leastDraw(part)];
  return part.weights.map(Math.abs).map((weight, at) => {
    const size = weight / Math.max(1, draws(at, weight));
    return weight * Math.max(size, part.isFine(at) ? 0 : Math.min(weight, least));
  });
}

function deviations(before: Draws, after: Draws, factor: number): number {
  const all = before.count + after.count;
  const expected = (all * factor * before.size) / (factor * before.size + after.size);
  const excess = after.count - expected;
  if (!(expected > 0 && expected < all) || Math.abs(excess) <= 0.5) return 0;
  const seen = after.count - 0.5 * Math.sign(excess);
  const ratio = seen * Math.log(seen / expected) + (all - seen) * Math.log((all - seen) / (all - expected));
  return Math.sign(excess) * Math.sqrt(2 * Math.max(0, ratio));
}

/** Of so many standard deviations either way, by Laplace's continued fraction. It is exact to 9 digits from 2 on. */
function chanceOf(z: number): number {
  if (z < 2) return 1; // No row's share of the false alarms is as large.
  let tail = z;
  for (let k = 60; k > 0; --k) tail = z + k / tail;
  return (Math.sqrt(2 / Math.PI) * Math.exp((-z * z) / 2)) / tail;
}

export interface Judge {
  sums: [base: Estimate, now: Estimate];
  /** The factor by which a row that has not changed would differ. */
  expected: number;
  evidence: "rate" | "amount" | "level" | "share";
  allRows: number;
}

export function hasChanged(
  { sums, expected, evidence, allRows }: Judge,
  base: Estimate,
  now: Estimate,
): boolean {
  const draws = (row: Estimate, side: 0 | 1): Draws => {
    const known = [row, sums[side], sums[1 - side]!].find(
      ({ amount, variance }) => amount > 0 && variance > 0,
    );
    const size = known ? known.variance / known.amount : 1;
    return { count: Math.max(0, row.amount / size), size };
  };
  const [before, after] = [draws(base, 0), draws(now, 1)];
  const both = base.amount + now.amount;
  const share = both / (sums[0].amount + sums[1].amount);
  const overall = quotient(sums[1].amount, sums[0].amount);
  const sign = deviations(before, after, evidence === "share" ? overall : expected) < 0 ? -1 : 1;
  const larger = sign > 0 ? after : before;
  larger.count = Math.max(0, larger.count - (LEAST_CHANGE * sums[sign > 0 ? 1 : 0].amount) / larger.size);
  const exceeds = (factor: number, sharpening = 1): boolean =>
    chanceOf(sharpening * sign * deviations(before, after, factor)) < (FALSE_ALARM_RATE * both) / allRows;
  const shareChanged = share < 1 && exceeds(overall, 1 / Math.sqrt(1 - share));
  if (evidence === "share") return shareChanged;
  if (!exceeds(expected)) return false;
  if (evidence === "level") return true;
  const isOutweighed = evidence === "amount" && sign * (1 - overall / expected) > LEAST_SHIFT;
  return (shareChanged && !isOutweighed) || exceeds(expected * MOST_DRIFT ** sign);
}
