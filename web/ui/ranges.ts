// The times that the timeline can span.
import type { Range } from "./answers";

/** In the year 2255. Little more fits into a profile's nanoseconds. */
export const LAST_SECOND = 9e9;

/** Moved, and if need be shortened, to lie between 1970 and `latest`. It is at least a second long. */
export function confined({ since, until }: Range, latest = LAST_SECOND): Range {
  const length = Math.min(Math.max(1, until - since), latest);
  const end = Math.max(length, Math.min(until, latest));
  return { since: end - length, until: end };
}
