// What a time range leaves of each row, as analysis/query/range_cut.cpp has it.
//
// A number holds a Unix time only to 256 ns, so times here are nanoseconds after a profile's `origin`.
import type { Scope } from "../answers";
import { SECOND } from "../format";
import { type SavedProfile, Timing } from "./snapshot";

/** Up to and not including `last`. */
export type Span = [first: number, last: number];

export const floorTo = (time: number, step = SECOND): number => Math.floor(time / step) * step;
export const ceilTo = (time: number, step = SECOND): number => Math.ceil(time / step) * step;
export const isEmpty = ([first, last]: Span): boolean => first >= last;
export const common = (a: Span, b: Span): Span => [Math.max(a[0], b[0]), Math.min(a[1], b[1])];

/** The part of `span` within `bounds`, or all of it if there is none. */
export function fitInto(bounds: Span, span: Span): Span {
  const part = common(bounds, span);
  return isEmpty(part) ? span : part;
}

/** How much of a value that is spread over `whole` falls in `part`, as TimeSpan::share in profile/times.h. */
export function shareOf(value: number, [first, last]: Span, part: Span): number {
  const upTo = (time: number): number => {
    if (time <= first || time >= last) return time <= first ? 0 : value;
    if (value === last - first) return time - first;
    return Number.isSafeInteger(value * (time - first))
      ? Math.trunc((value * (time - first)) / (last - first))
      : Number((BigInt(value) * BigInt(time - first)) / BigInt(last - first));
  };
  return upTo(part[1]) - upTo(part[0]);
}

const PHASES = 1024;
const GOLDEN_STEP = 633;

function shareOfCount(count: number, span: Span, part: Span, row: number): number {
  if (count < 0 || count >= 2 ** 31) return shareOf(count, span, part);
  const upTo = (time: number): number =>
    Math.floor((shareOf(count * PHASES, span, [span[0], time]) + ((row * GOLDEN_STEP) % PHASES)) / PHASES);
  return upTo(part[1]) - upTo(part[0]);
}

/** By the digits that a server would be sent. */
export function afterOrigin(seconds: number, origin: number): number {
  const [, whole, fraction] = /^(\d+)\.(\d{1,9})/.exec(String(seconds)) ?? [];
  if (fraction === undefined) return Math.round((seconds - origin) * SECOND);
  return (Number(whole) - origin) * SECOND + Number(fraction.padEnd(9, "0"));
}

/** `values` are by column, and absent where they are the entry's own. */
export type TakePart = (entry: number, span: Span | undefined, values?: number[]) => void;

export class RangeCut {
  readonly range: Span;
  /** The time that the profile covers, before the cut. */
  readonly covered: Span;

  constructor(
    private readonly profile: SavedProfile,
    { since, until }: Scope,
  ) {
    const { origin, offset_ns, duration_ns } = profile;
    this.range = [afterOrigin(since ?? -Infinity, origin), afterOrigin(until ?? Infinity, origin)];
    this.covered = [offset_ns, offset_ns + duration_ns];
  }

  /** Of each row with a selected entry. One without a time stays whole, and has no span. */
  forEachPart(isSelected: (entry: number) => boolean, take: TakePart): void {
    const { rows, times, timings, lengths } = this.profile;
    let [entries, time] = [0, 0];
    rows.forEach((known, row) => {
      const entry = known === 0 ? entries++ : known - 1;
      time += 1000 * times[row]!;
      if (!isSelected(entry)) return;
      if (timings[entry] === Timing.None) {
        take(entry, undefined);
        return;
      }
      const stretch: Span = [time, time + 1000 * lengths[entry]!];
      const span = timings[entry] === Timing.Slot ? fitInto(this.covered, stretch) : stretch;
      const part = common(this.range, span);
      if (isEmpty(part)) return;
      if (part[0] === span[0] && part[1] === span[1]) take(entry, span);
      else if (timings[entry] === Timing.Seconds) this.cutSeconds(row, entry, span, take);
      else take(entry, part, this.shares(entry, span, part));
    });
  }

  private shares(entry: number, span: Span, part: Span): number[] {
    return this.profile.columns.map(({ values }) => shareOf(values[entry]!, span, part));
  }

  private cutSeconds(row: number, entry: number, span: Span, take: TakePart): void {
    const { columns } = this.profile;
    const [first, last] = common(this.range, span);
    const tail = Math.max(ceilTo(first), floorTo(last));
    const pieces: Span[] = [
      [floorTo(first), ceilTo(first)],
      [ceilTo(first), tail],
      [tail, ceilTo(last)],
    ];
    for (const seconds of pieces.filter((piece) => !isEmpty(piece))) {
      const values = this.shares(entry, span, seconds);
      if (seconds[0] < first || seconds[1] > last) {
        const within = fitInto(this.covered, seconds);
        const hasLevel = columns.some(({ is_level }, i) => is_level && values[i] !== 0);
        if (isEmpty(common(this.range, within)) && !hasLevel) continue;
        columns.forEach(({ is_level, unit }, i) => {
          const share = unit === "count" ? shareOfCount : shareOf;
          if (!is_level) values[i] = share(values[i]!, within, this.range, row);
        });
      }
      take(entry, seconds, values);
    }
  }
}
