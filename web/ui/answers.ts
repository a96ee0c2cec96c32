// What the viewer asks, and the answers. Their fields are those of the command line's --json.
import type { Chain, Findings, ProcessEvent, Stack } from "./incidents";

/** In Unix seconds, up to and not including `until`. */
export interface Range {
  since: number;
  until: number;
}

/** Which profiles, and when. */
export interface Scope {
  since?: number | undefined;
  until?: number | undefined;
  file?: number | undefined;
}

export interface Query extends Scope {
  metric: string;
  /** KEY=GLOB, or KEY!=GLOB. */
  labels: string[];
  focus: string;
  ignore: string;
  hide: string;
  noParked: boolean;
  /** As for --frames. Empty is what the source opens with. */
  frames: string;
}

export const USUAL_FRAMES = "script";

export interface Episode {
  kind: string;
  start_ns: number;
  duration_ns: number;
  text: string;
}

export interface Header {
  metric: string;
  unit: string;
  total: number;
  whole: number;
  samples: number;
  records: number;
  profiles: number;
  start_ns: number;
  duration_ns: number;
  lost: Record<string, number>;
  episodes: Episode[];
  /** Whether the metric is a level, such as memory in use. Then the total is of the latest snapshot. */
  level?: boolean;
  earlier_snapshots?: boolean;
  skipped?: number;
  parked?: number;
  parked_left_out?: number;
  waits_estimated_below_ns?: number;
  /** The part of the total that is known only to a second which the range cuts. */
  spread?: number;
  warnings?: string[];
  /** Where a saved report cannot answer quite what was asked. */
  caveats?: string[];
}

export interface About {
  /** None for the daemon. */
  files: string[];
  /** Only of the daemon. */
  oldest_ns?: number;
  now_ns?: number;
  /** Those that a report was cut by. */
  filters?: string;
  /** Its author's conclusion. */
  note?: string;
  /** Those that a report opens with. */
  frames?: string;
}

export interface Row {
  name: string;
  self: number;
  total: number;
  /** Of the stalls in `total`, if it has any. A saved report does not count them. */
  stalls?: { count: number; p99_ns: number; longest_ns: number };
}

export interface Top extends Header {
  rows: Row[];
}

/** As in web/server/tree_json.h, with a value for each node in every column. */
export interface TreeColumns {
  names: string[];
  frames: number[];
  up: ArrayLike<number>;
  selves: ArrayLike<number>[];
}

export interface Lack {
  name: string;
  processes: string[];
  effect: string;
  fix: string;
}

export interface Profile extends Top {
  tree: TreeColumns;
  uncertainty: number;
  /** A preview, which has no rows, and less of the tree. */
  rough?: boolean;
  /** Whether the query's `frames` have changed any stack. */
  folded?: boolean;
  groups: Row[];
  columns: string[];
  labels: string[];
  hosts: string[];
  jit_lacks: Lack[];
}

export interface Occupancy {
  value: number;
  running_ns: number;
  runnable_ns: number;
  blocked_ns: number;
}

export interface Timeline extends Header {
  step_ns: number;
  undated: number;
  rows: (Occupancy & { start_ns: number; spread: boolean })[];
  lanes: { name: string; rows: { value: number }[] }[];
  events: ProcessEvent[];
  all_events?: number;
}

export interface Change {
  name: string;
  base: number;
  new: number;
  delta: number;
  significant: boolean;
}

export interface Comparison {
  unit: string;
  base: Header;
  new: Header;
  scaled_by: string;
  scale_reason: string;
  scale: number;
  contention: number;
  sum: Omit<Change, "name">;
  rows: Change[];
  /** Its sides are the baseline, not scaled, and the new. */
  tree: TreeColumns;
  /** The nodes that changed by more than noise. */
  changed: number[];
}

export interface Comparing {
  base: Scope;
  group: string;
  isRelative: boolean;
  /** As --scale, or empty. */
  scale: string;
  isInverted: boolean;
}

export interface Weight {
  self: number;
  total: number;
}

export interface InSource {
  file: string;
  version: number;
  line: number;
}

export interface SourceFile {
  file: string;
  version: number;
  why_not?: "missing" | "withheld" | "changed";
  builds: { module: string; build_id: string; script_line: number }[];
}

export interface SourceLine extends Weight, InSource {
  text: string | null;
}

export interface Instruction extends Weight, InSource {
  copy: number;
  address: number;
  text: string;
  block: number;
  branch_target: number | null;
  jump_table?: number[];
  callee?: string;
  depends_on: number[];
  stall_cycles: number;
  inlined: { function: string; file: string; line: number }[];
}

export interface Block {
  copy: number;
  loop: number | null;
}

export interface Loop extends Weight {
  copy: number;
  header: number;
  depth: number;
  blocks: number[];
  cycles_per_iteration: number | null;
  bottleneck: string | null;
  chain?: number[];
}

interface Advice extends InSource {
  copy: number;
  address: number;
  text: string;
}

export interface Copy extends Weight {
  module: string;
  build_id: string;
  inlined_into: string;
  offsets: { offset: number }[];
  missing?: string;
  cpu?: string;
}

export interface Annotation {
  unit: string;
  function: Weight & { name: string };
  copies: Copy[];
  sources: SourceFile[];
  lines: SourceLine[];
  instructions: Instruction[];
  blocks: Block[];
  loops: Loop[];
  advice: Advice[];
  warnings: string[];
}

export interface HeatMap extends Header {
  first_ns: number;
  row_ns: number;
  /** One a second. `cells` is empty if all are 0, and `spread` is what has no time within the second. */
  columns: { cells: number[]; spread: number }[];
}

export const THREAD_STATES = ["running", "runnable", "blocked", "parked"] as const;
export type ThreadState = (typeof THREAD_STATES)[number];

export interface Thread {
  host?: string;
  pid: number;
  /** 0 for the rows of a process that name no thread. */
  tid: number;
  comm: string;
  thread: string;
}

export interface Lane extends Thread {
  stalled_ns: number;
  whole_since_ns?: number;
  /** Nanoseconds in each step, of rows with and without a time within the second. */
  fine: Partial<Record<ThreadState, number[]>>;
  spread: Partial<Record<ThreadState, number[]>>;
}

export interface Lanes extends Header {
  first_ns: number;
  step_ns: number;
  steps: number;
  lanes: Lane[];
  all_lanes: number;
}

export interface Stall extends Thread, Stack {
  start_ns: number;
  duration_ns: number;
  kind: string;
  ended: boolean;
  ongoing: boolean;
  parked: boolean;
  /** These are empty, or 0, where they are not known. */
  pause: string;
  wait: string;
  file: string;
  peer: string;
  preempted_by: string;
  waker: { pid: number; tid: number; comm: string };
}

export interface Stalls extends Header {
  /** The longest, in the order of time. */
  stalls: Stall[];
  all_stalls: number;
  parked_stalls_left_out: number;
  stall_ns: number;
  notes: string[];
}

export interface StallChoice {
  /** Empty for all. */
  kind: string;
  leastMs: number;
  hasParked: boolean;
}

/** A server, or the samples that a report carries. */
export interface Source {
  /** The present by the daemon's clock, in Unix seconds and rounded up. Of files, nothing. */
  now(): number | undefined;
  about(asking: Asking): Promise<About>;
  timeline(query: Query, group: string, asking: Asking): Promise<Timeline>;
  profile(query: Query, group: string, asking: Asking): Promise<Profile>;
  top(query: Query, by: string, asking: Asking): Promise<Top>;
  compare(query: Query, comparing: Comparing, asking: Asking): Promise<Comparison>;
  annotate(query: Query, name: string, asking: Asking): Promise<Annotation>;
  heatMap(query: Query, asking: Asking): Promise<HeatMap>;
  lanes(query: Query, asking: Asking): Promise<Lanes>;
  stalls(query: Query, choice: StallChoice, asking: Asking): Promise<Stalls>;
  findings(query: Query, asking: Asking): Promise<Findings>;
  /** Null if it is not known. */
  chain(stall: Stall, query: Query, asking: Asking): Promise<Chain | null>;
}

export interface Asking {
  /** Set while the pane has nothing to show. It takes an answer that will do until the real one comes. */
  preview?: (answer: unknown) => void;
  /** A pane's query replaces its last. */
  pane: string;
  signal: AbortSignal;
  /** Set by the source if the answer, or the failure, may be another in a moment. */
  isProvisional?: boolean;
}

export class Failure extends Error {
  constructor(
    message: string,
    readonly fix = "",
  ) {
    super(message);
  }
}
