// What the list and the lanes say of a stall, and where it leads.
import type { Range, Stall, Thread } from "./answers";
import { amount, dotted, SECOND } from "./format";
import { toMicrosecond } from "./ranges";
import { type Changes, NO_FILTERS } from "./state";

export const STALL_KINDS = new Map([
  ["blocked", "Blocked"],
  ["runqueue", "Run queue"],
  ["running", "Running"],
]);

const PAUSES = new Map([
  ["gc", "garbage collection"],
  ["safepoint", "safepoint"],
]);

export const pauseName = ({ pause }: Stall): string => PAUSES.get(pause) ?? "";

/** In the URL. */
export const stallKey = ({ tid, kind, start_ns }: Stall): string =>
  `${tid}.${kind}.${Math.round(start_ns / 1000)}`;

export function stallRange({ start_ns, duration_ns }: Stall): Range {
  const since = toMicrosecond(start_ns / SECOND);
  return { since, until: toMicrosecond(since + duration_ns / SECOND) };
}

export const kindName = ({ kind, parked }: Stall): string =>
  parked ? "Parked" : (STALL_KINDS.get(kind) ?? kind);

/** The name of a colour in the theme. */
export const stallColour = ({ kind, parked, pause }: Stall): string =>
  parked ? "faint" : `${pause ? "pause" : kind}-stall`;

export const lengthText = ({ duration_ns, ended }: Stall): string =>
  (ended ? "" : "≥ ") + amount(duration_ns, "nanoseconds");

export const ownFunction = ({ frames, own_frame }: Stall): string => frames[own_frame] ?? "[no stack]";

export const taskName = (name: string, id: number): string => (id ? `${name} (${id})`.trimStart() : name);

export const threadName = ({ thread, comm, tid }: Thread): string => taskName(thread || comm, tid);

export function causeText(stall: Stall): string {
  const { pause, wait, file, peer, preempted_by } = stall;
  // Runtimes stop their threads with futexes, and "lock" would send the reader looking for one.
  const reason = pause && wait === "lock" ? "" : wait;
  return dotted(pauseName(stall), reason, file, peer, preempted_by && `behind ${preempted_by}`);
}

/** Select its thread. */
export function stallLabels({ host, tid }: Stall): string[] {
  return [...(host ? [`host=${host.replace(/[\\*?[]/g, "\\$&")}`] : []), `tid=${tid}`];
}

/** Selects this stall alone. A running one has only its typical stack, so its CPU samples are taken instead. */
export function onlyStall(stall: Stall): Changes {
  const isRunning = stall.kind === "running";
  return {
    ...NO_FILTERS,
    ...stallRange(stall),
    metric: isRunning ? "cpu" : stall.kind,
    label: [...stallLabels(stall), ...(isRunning ? [] : [`stall=${stall.kind}`])],
    zoom: "",
  };
}
