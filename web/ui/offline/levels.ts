// Which readings of a level are the latest, by the rule of analysis/query/snapshots.cpp.
import type { SavedReading } from "./snapshot";

/** With its profile's place in the report, which is 0 for any window. */
export type Placed = readonly [reading: SavedReading, place: number];

export function latestOf(readings: Placed[]): SavedReading[] {
  const starts = new Map<number, number>();
  const lasts = new Map<string, Placed>();
  const keyOf = ({ host, process }: SavedReading): string => `${host} ${process}`;
  const isAfter = ([a, placeOfA]: Placed, [b, placeOfB]: Placed): boolean =>
    (a.taken_ns - b.taken_ns || placeOfA - placeOfB) > 0;
  for (const placed of readings) {
    const [reading] = placed;
    starts.set(reading.host, Math.max(starts.get(reading.host) ?? 0, reading.began_ns));
    const last = lasts.get(keyOf(reading));
    if (!last || isAfter(placed, last)) lasts.set(keyOf(reading), placed);
  }
  return readings
    .filter((placed) => {
      const [{ host, began_ns, taken_ns }] = placed;
      const start = starts.get(host)!;
      return (began_ns === start || taken_ns > start) && !isAfter(lasts.get(keyOf(placed[0]))!, placed);
    })
    .map(([reading]) => reading);
}
