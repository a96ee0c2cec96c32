// Amounts and times as people read them.
import { needsOffsets, offsetName } from "./clock";
import { compilePattern } from "./pattern";
import { hasFraction } from "./ranges";

export const SECOND = 1e9;

const SCALES: Record<string, [number, string][]> = {
  nanoseconds: [
    [3600e9, " h"],
    [60e9, " min"],
    [1e9, " s"],
    [1e6, " ms"],
    [1e3, " µs"],
    [1, " ns"],
  ],
  bytes: [
    [2 ** 40, " TiB"],
    [2 ** 30, " GiB"],
    [2 ** 20, " MiB"],
    [2 ** 10, " KiB"],
    [1, " B"],
  ],
};
const COUNTS: [number, string][] = [
  [1e12, "T"],
  [1e9, "G"],
  [1e6, "M"],
];

const METRICS: Record<string, string> = {
  cpu: "CPU",
  blocked: "Blocked",
  runqueue: "Run queue",
  wall: "Wall",
  wakeup: "Wake-up",
  off_cpu: "Off CPU",
  overrun: "Running stalls",
  rss: "Resident memory",
  rss_growth: "Memory growth",
  cgroup_memory: "Memory of cgroups",
};

const EPISODES: Record<string, string> = {
  pause: "paused",
  boost: "boosted",
  gap: "not recorded",
  suspend: "suspended",
  clock_step: "clock step",
  off_cpu_gap: "waits estimated",
  averaged: "estimated from a merged file that covers a longer time",
};

function lookUp<Value>(table: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

const GROUPS = {
  comm: "process name",
  container: "container id",
  container_name: "container name",
  pod: "pod id",
  pod_name: "pod name",
};

export const metricName = (metric: string): string => lookUp(METRICS, metric) ?? metric;
export const episodeName = (kind: string): string => lookUp(EPISODES, kind) ?? kind;

export function groupName(key: string): string {
  return lookUp(GROUPS, key) ?? key;
}

export function count(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function amount(value: number, unit: string): string {
  if (value === 0) return "0";
  const scale = (lookUp(SCALES, unit) ?? COUNTS).find(([size]) => Math.abs(value) >= size);
  if (!scale) return count(value);
  const scaled = value / scale[0];
  return (Math.abs(scaled) >= 100 || scale[0] === 1 ? scaled.toFixed(0) : scaled.toPrecision(3)) + scale[1];
}

export function signed(value: number, unit: string): string {
  return (value > 0 ? "+" : "") + amount(value, unit);
}

export function percent(part: number, whole: number): string {
  return whole === 0 ? "" : `${((100 * part) / whole).toFixed(1)}%`;
}

export function seconds(length: number): string {
  return length < 120 && length !== 60 && Number.isInteger(length)
    ? `${length} s`
    : amount(length * SECOND, "nanoseconds").replace(/\.0+ /, " ");
}

/** "2026-01-02T15:04:05", in the browser's zone. */
export function localTime(second: number): string {
  const time = new Date(Math.max(0, Math.min(second, 1e11)) * 1000);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export const clock = (second: number): string => localTime(second).slice(11);
/** "15:04:05.120". */
export function fineClock(second: number): string {
  const ms = Math.floor(Math.round(second * 1e6) / 1000);
  return `${clock(Math.floor(ms / 1000))}.${String(ms % 1000).padStart(3, "0")}`;
}
export const day = (second: number): string => localTime(second).slice(5, 10);

/** With the dates, unless both ends are on the day of `today`, and with offsets around a change of the clocks. */
export function stretch(since: number, until: number, today = since): string {
  const offset = needsOffsets(since, until) ? offsetName : (): string => "";
  const time = hasFraction({ since, until }) ? fineClock : clock;
  const end = (second: number, dayOf: number): string =>
    (day(second) === day(dayOf) ? "" : `${day(second)} `) + time(second) + offset(second);
  return `${end(since, today)}–${end(until, since)}`;
}

/** Those that there are, on one line. */
export const dotted = (...facts: (string | false | undefined)[]): string => facts.filter(Boolean).join(" · ");

export function baseName(path: string): string {
  return path.replace(/\/+$/, "").replace(/.*\//s, "");
}

type Matcher = (name: string) => boolean;

function newMatcher(text: string): Matcher {
  const lower = text.toLowerCase();
  try {
    const matches = compilePattern(text, true);
    return (name) => name.toLowerCase().includes(lower) || matches(name);
  } catch {
    return (name) => name.toLowerCase().includes(lower);
  }
}

/** Every view searches for the same text, and again at each refresh. */
let lastSearch: { text: string; matches: Matcher } | undefined;

/** Finds a name that holds `text`, or matches it as a regular expression, in any letter case. */
export function matcher(text: string): Matcher {
  if (lastSearch?.text !== text) lastSearch = { text, matches: newMatcher(text) };
  return lastSearch.matches;
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
