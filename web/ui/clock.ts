// Times as a clock shows them in the browser's zone, where one hour of the year can come twice.

const DAY = 86400;

/** In seconds east of UTC. */
const offsetAt = (second: number): number => -60 * new Date(second * 1000).getTimezoneOffset();

/** "+02:00". */
export function offsetName(second: number): string {
  const offset = offsetAt(second);
  return (offset < 0 ? "-" : "+") + new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
}

/** When the clock read `shown`, given as if it were UTC: never if that was skipped, twice if it was set back. */
function secondsShowing(shown: number): number[] {
  const offsets = new Set([offsetAt(shown - DAY), offsetAt(shown + DAY)]);
  return [...offsets].map((offset) => shown - offset).filter((second) => second + offsetAt(second) === shown);
}

/** The other second at which the clock showed the same, if there is one. */
export function twinOf(second: number): number | undefined {
  return secondsShowing(second + offsetAt(second)).find((other) => other !== second);
}

/** Whether the clock alone would mislead about either end, or about the time between them. */
export function needsOffsets(since: number, until: number): boolean {
  return offsetAt(since) !== offsetAt(until) || (twinOf(since) ?? twinOf(until)) !== undefined;
}

/** The seconds at which the clock shows a multiple of `step`. */
export function roundTimes(since: number, until: number, step: number): number[] {
  const first = Math.floor((since + offsetAt(since)) / step);
  // With the steps that a change of the clocks can bring into the range.
  const spare = offsetAt(since) === offsetAt(until) ? 1 : Math.ceil(7200 / step);
  const length = Math.ceil((until - since) / step) + 2 * spare + 1;
  return Array.from({ length }, (_, i) => secondsShowing((first - spare + i) * step))
    .flat()
    .filter((second) => second >= since && second < until)
    .sort((a, b) => a - b);
}
