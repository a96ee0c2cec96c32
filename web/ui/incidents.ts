// The answers about causes: findings, chains, and what happened to processes.
import type { Header } from "./answers";

/** The leaf first. */
export interface Stack {
  frames: string[];
  sources: ({ file: string; line: number } | null)[];
  /** The first frame of the program's own. */
  own_frame: number;
}

export interface Hop extends Stack {
  pid: number;
  tid: number;
  state: string;
  /** What it has to do with the hop before. */
  link: string;
  duration_ns: number;
  pause: string;
  /** Why it is a guess, or empty. */
  doubt: string;
  /** Further threads in the same queue. */
  alike: number;
  text: string;
}

export interface Chain {
  start_ns: number;
  duration_ns: number;
  /** In a deadlock, the hop that the last one waits for. */
  cycle: number | null;
  hops: Hop[];
}

interface Span {
  since_ns: number;
  until_ns: number;
}

export interface Finding extends Stack {
  kind: string;
  pid: number;
  start_ns: number;
  duration_ns: number;
  summary: string;
  chain: Chain | null;
  command: string;
  evidence: Span & { command: string; base: Span | null; options: Record<string, string> };
}

export interface Sizes {
  pid: number;
  comm: string;
  /** Of its cgroup, or 0. */
  limit: number;
  killed: boolean;
  /** Each size holds until the next. */
  points: [time_ns: number, bytes: number][];
}

export interface Findings extends Header {
  findings: Finding[];
  all_findings: number;
  past_ns: number;
  notes: string[];
  /** Of the processes that findings name, and the largest others. */
  sizes: Sizes[];
}

export interface ProcessEvent {
  kind: string;
  start_ns: number;
  duration_ns: number;
  text: string;
}
