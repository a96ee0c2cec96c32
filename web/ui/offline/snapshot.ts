// The samples that a report carries, as web/server/snapshot.cpp writes them. This folder answers the viewer's queries
// from them as analysis/ would, and tests/web/offline.test.js holds it to that.
import type { Annotation, Episode, Lack } from "../answers";
import type { SavedIncidents } from "./incidents";
import type { SavedStalls } from "./stalls";

export interface SavedColumn {
  name: string;
  unit: string;
  is_level: boolean;
  values: number[];
}

/** From profile/schema.h, for each column and sum. */
export interface Metric {
  name: string;
  is_wait: boolean;
  is_heap: boolean;
  counted_by: string;
  /** The columns that a sum adds up. */
  parts: string[];
}

/** Likewise, for each of Wick's own labels. */
export interface Label {
  name: string;
  is_task_name: boolean;
  /** Whether it describes one sample, and not the thread or process that was sampled. */
  is_of_sample: boolean;
  is_of_wait: boolean;
}

/** What a process held at one moment. See analysis/query/snapshots.h. */
export interface SavedReading {
  host: number;
  process: number;
  began_ns: number;
  taken_ns: number;
  /** Of `taken_ns`, which a number holds only to 256 ns. */
  second: number;
  /** Entries of its profile. */
  samples: number[];
}

/** How well the time of a row is known. */
export const Timing = { None: 0, Seconds: 1, Slot: 2, Stall: 3 } as const;

/** Rows that differ only in their start, as most CPU samples do, share an entry. */
export interface SavedProfile {
  file: number;
  host: string;
  /** A Unix second, which is `offset_ns` before the start. Both are 0 if the profile has no time. */
  start: number;
  /** The second that times count from: `start`, or else that of a row. */
  origin: number;
  offset_ns: number;
  duration_ns: number;
  is_wicks: boolean;
  is_window: boolean;
  /** How many whole runs of a command it is. Null for a recording that does not say. */
  runs: number | null;
  readings: SavedReading[];
  /** Each rate's start after `origin`, frequency, and the length under which waits were estimates. */
  rates: [time_ns: number, frequency: number, estimated_below_ns: number][];
  default_column: string;
  period_type: string;
  period: number;
  lost: Record<string, number>;
  episodes: Episode[];
  /** By row: its entry plus 1, or 0 for the next that no row has had. */
  rows: number[];
  /** By row: its start, in microseconds after that of the row before. */
  times: number[];
  /** This and the rest are by entry. */
  stacks: number[];
  label_sets: number[];
  timings: number[];
  /** In microseconds. */
  lengths: number[];
  parked: number[];
  columns: SavedColumn[];
}

export interface SavedCode extends Annotation {
  name: string;
  sampled_at: { copy: number; offset: string; is_leaf: boolean; address: number }[];
}

export interface Snapshot {
  files: string[];
  filters: string;
  /** Empty unless one was chosen. */
  metric: string;
  /** Those that it opens with. */
  frames: string;
  skipped: number;
  /** The range that the report was asked for, as far as it had passed. */
  due: { since?: number; until?: number };
  /** The seconds that this range has only a part of. */
  cut_seconds?: number[];
  stalls: SavedStalls;
  incidents: SavedIncidents;
  note: string;
  jit_lacks: Lack[];
  metrics: Metric[];
  labels: Label[];
  names: string[];
  /** Its module, offset, whether it has lines, and build id; then each call's frame, file, line and start line. */
  locations: number[][];
  /** A tree, in which stack i is a location called from stack i - up[i]. Stack 0 is empty. */
  stacks: { up: number[]; locations: number[] };
  /** For `script` and `app`, in turn: a stack that it changes, and the stack that it makes of that. */
  folded: Record<string, number[]>;
  /** Keys and values in turn. */
  label_sets: number[][];
  profiles: SavedProfile[];
  code: (SavedCode | { name: string; error: string })[];
}

export async function unpack(base64: string): Promise<Snapshot> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; ++i) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return (await new Response(stream).json()) as Snapshot;
}
