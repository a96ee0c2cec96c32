// The times that the timeline can span.
import type { Range } from "./answers";

/** In the year 2255. Little more fits into a profile's nanoseconds. */
export const LAST_SECOND = 9e9;

/** The finest that a profile knows. It also rids a sum of fractions of its error. */
export const toMicrosecond = (second: number): number => Number(second.toFixed(6));

export const hasFraction = ({ since, until }: Range): boolean => since % 1 !== 0 || until % 1 !== 0;

export function wholeSeconds({ since, until }: Range): Range {
  return { since: Math.floor(since), until: Math.ceil(until) };
}

/** Moved, and if need be shortened, to lie between 1970 and `latest`. It is at least a second long. */
export function confined({ since, until }: Range, latest = LAST_SECOND): Range {
  const length = Math.min(Math.max(1, until - since), latest);
  const end = Math.max(length, Math.min(until, latest));
  return { since: end - length, until: end };
}
