// The findings, chains and events that web/server/saved_incidents.cpp worked out. This only selects among them.
import type { Query, Stall } from "../answers";
import { SECOND } from "../format";
import type { Chain, Findings, ProcessEvent } from "../incidents";

export interface SavedIncidents {
  findings: Findings;
  chains: Chain[];
  events: ProcessEvent[];
}

const touches =
  ({ since = 0, until = Infinity }: Query) =>
  ({ start_ns, duration_ns }: { start_ns: number; duration_ns: number }): boolean =>
    start_ns < until * SECOND && start_ns + duration_ns >= since * SECOND;

export function findings(saved: SavedIncidents, query: Query): Findings {
  const chosen = saved.findings.findings.filter(touches(query));
  const isPart = query.since !== undefined || query.labels.length > 0 || query.focus + query.ignore !== "";
  const caveats = isPart ? ["These are the whole report's findings that touch the range."] : [];
  return { ...saved.findings, findings: chosen, all_findings: chosen.length, caveats };
}

export const events = (saved: SavedIncidents, query: Query): ProcessEvent[] =>
  saved.events.filter(touches(query));

export function chain(saved: SavedIncidents, { tid, start_ns }: Stall): Chain | null {
  const all = [...saved.chains, ...saved.findings.findings.map((finding) => finding.chain)];
  return all.find((one) => one?.hops[0]?.tid === tid && one.start_ns === start_ns) ?? null;
}
