// The heat maps, lanes and stalls that web/server/saved_stalls.cpp worked out. This only selects among them.
import type { Header, HeatMap, Lanes, Query, Stall, StallChoice, Stalls } from "../answers";
import { count, SECOND, seconds } from "../format";
import type { Stack } from "../incidents";
import { stallRange } from "../stalls";

interface SavedList extends Stalls {
  /** Each has its stack for `script` and `app`, where they change it. */
  stalls: (Stall & { folded?: Record<string, Stack> })[];
}

export interface SavedStalls {
  /** Only those that have a cell. */
  heat_maps: (HeatMap & { no_parked: boolean })[];
  lanes: Lanes;
  stalls: SavedList;
  with_parked: SavedList;
}

export function withoutFilters(query: Query): Query {
  return { ...query, file: undefined, labels: [], focus: "", ignore: "", hide: "" };
}

function filterCaveats({ file, labels, focus, ignore, hide }: Query): string[] {
  const isFiltered = file !== undefined || labels.length > 0 || focus + ignore + hide !== "";
  return isFiltered
    ? ["In a saved report this view follows the time range, but not the filters or the choice of a file."]
    : [];
}

/** `header` is that of the query without its filters. */
export function heatMap({ heat_maps }: SavedStalls, query: Query, header: Header): HeatMap {
  const noParked = query.noParked && (header.parked !== undefined || header.metric === "overrun");
  const map = heat_maps.find((one) => one.metric === header.metric && one.no_parked === noParked);
  const caveats = filterCaveats(query);
  if (!map) return { ...header, first_ns: 0, row_ns: SECOND, columns: [], caveats };
  const first = Math.round(map.first_ns / SECOND);
  const from = Math.max(0, (query.since ?? 0) - first);
  const columns = map.columns.slice(from, Math.max(0, (query.until ?? Infinity) - first));
  if (header.start_ns < map.first_ns - SECOND)
    caveats.push(`This report has a heat map only of its last ${seconds(map.columns.length)}.`);
  return { ...header, first_ns: (first + from) * SECOND, row_ns: map.row_ns, columns, caveats };
}

export function lanes(saved: SavedStalls, query: Query): Lanes {
  return { ...saved.lanes, caveats: filterCaveats(query) };
}

export function stalls(saved: SavedStalls, query: Query, { kind, leastMs, hasParked }: StallChoice): Stalls {
  const parked = saved.with_parked.stalls.filter((stall) => stall.parked);
  const inRange = [...saved.stalls.stalls, ...parked].filter((stall) => {
    const { since, until } = stallRange(stall);
    const isChosen = stall.kind === (kind || stall.kind) && stall.duration_ns >= leastMs * 1e6;
    return isChosen && since < (query.until ?? Infinity) && until > (query.since ?? 0);
  });
  const chosen = inRange
    .filter((stall) => hasParked || !stall.parked)
    .map(({ folded, ...stall }) => ({ ...stall, ...folded?.[query.frames] }))
    .sort((a, b) => a.start_ns - b.start_ns);
  const cut = (kept: number, all: number, what: string): string[] =>
    kept < all ? [`This report keeps the longest ${count(kept)} of its ${count(all)} ${what}.`] : [];
  const allParked = saved.stalls.parked_stalls_left_out;
  return {
    ...saved.stalls,
    stalls: chosen,
    all_stalls: chosen.length,
    // Of a part of them, a count would mislead.
    parked_stalls_left_out: parked.length < allParked ? 0 : inRange.length - chosen.length,
    caveats: [
      ...filterCaveats(query),
      ...cut(saved.stalls.stalls.length, saved.stalls.all_stalls, "stalls"),
      ...(hasParked ? cut(parked.length, allParked, "parked waits") : []),
    ],
  };
}
