// A made-up minute of a host, with stalls planted among noise. Times are in milliseconds after START.
import { writeFileSync } from "node:fs";

import { writeProfile } from "../support/pprof.js";
import { scratch } from "../support/programs.js";
import { START } from "./made_up.js";
import { seeded } from "./random.js";

export const SECONDS = 60;
const MS = 1e6;

const every = (first, period, length) =>
  Array.from({ length: Math.floor((1000 * SECONDS - first - length) / period) + 1 }, (_, i) => ({
    start: first + i * period,
    length,
  }));

/** The event loop waits for a file to be synced, and the flusher wakes it. */
export const SYNCS = every(2300, 5040, 180);
/** It stays on the CPU. */
export const BURSTS = every(4600, 10_000, 240);
/** In one of those it collects garbage. */
export const COLLECTION = BURSTS[2];
/** A worker waits for a CPU. */
export const QUEUED = [{ start: 20_850, length: 70 }];
/** Another waits for an answer. */
export const QUERIES = [{ start: 41_100, length: 95 }];
export const IDLE_THREADS = 45;

const LOOP = { comm: "api", pid: 100, thread: "event-loop", tid: 100 };
const worker = (i) => ({ comm: "api", pid: 100, thread: `worker-${i}`, tid: 101 + i });
const FLUSHER = { comm: "journal", pid: 200, thread: "flusher", tid: 201 };
const idler = (i) => ({ comm: "pool", pid: 300, thread: `idle-${i}`, tid: 301 + i });
const wokenBy = ({ comm, pid, tid }) => ({ waker: comm, waker_pid: pid, waker_tid: tid });

function during({ start, length }) {
  const [time, until] = [Math.floor(start / 1000), Math.ceil((start + length) / 1000)];
  return {
    time: START + time,
    ...(until > time + 1 && { until: START + until }),
    time_us: 1000 * (start % 1000),
    length_us: 1000 * length,
  };
}

function stall(kind, thread, when, stack, labels = {}) {
  const column = kind === "running" ? "overrun" : kind;
  return {
    stack,
    [column]: when.length * MS,
    labels: { ...thread, ...during(when), stall: kind, ...labels },
  };
}

const BURST_STACK = ["main", "run_loop", "on_timer", "rebuild_index"];
const WORK = ["parse_request", "render_page", "compress", "route"];

function cpuSamples() {
  const { fraction, pick } = seeded(1);
  const samples = [];
  for (let start = 0; start < 1000 * SECONDS; start += 10) {
    const isIn = (all) => all.some((one) => one.start <= start && start < one.start + one.length);
    const run = (thread, stack) =>
      samples.push({
        stack,
        cpu: 10 * MS,
        samples: 1,
        labels: { ...thread, ...during({ start, length: 10 }) },
      });
    if (isIn(BURSTS)) run(LOOP, BURST_STACK);
    else if (!isIn(SYNCS) && fraction() < 0.12) run(LOOP, ["main", "run_loop", "on_request", pick(WORK)]);
    if (isIn(SYNCS) && fraction() < 0.3) run(FLUSHER, ["main", "write_back"]);
    for (const i of [0, 1]) {
      if (!isIn([QUEUED, QUERIES][i]) && fraction() < 0.05)
        run(worker(i), ["start_thread", "work", pick(WORK)]);
    }
  }
  return samples;
}

/** Short waits, which are known to the second. */
function shortWaits() {
  return Array.from({ length: SECONDS }, (_, second) => START + second).flatMap((time) => [
    {
      stack: ["main", "run_loop", "epoll_wait"],
      blocked: 800 * MS,
      labels: { ...LOOP, wait: "poll", parked: "yes", time },
    },
    ...[0, 1].flatMap((i) => [
      {
        stack: ["start_thread", "work", "pthread_cond_wait"],
        blocked: 780 * MS,
        labels: { ...worker(i), wait: "lock", parked: "yes", time },
      },
      {
        stack: ["start_thread", "work", "pthread_mutex_lock"],
        blocked: (20 + 30 * (time % 4)) * MS,
        runqueue: 30 * MS,
        labels: { ...worker(i), wait: "lock", parked: "no", time },
      },
    ]),
  ]);
}

/** `named` may change the names of the thread, the function and the file of the syncs. */
export function writePlanted(name, named = (text) => text) {
  const source = scratch("api.c");
  writeFileSync(source, "int a_line_of_source;\n");
  const idle = { wait: "lock", parked: "yes" };
  const samples = [
    ...cpuSamples(),
    ...shortWaits(),
    ...SYNCS.map((when) =>
      stall("blocked", LOOP, when, ["main", "run_loop", "on_request", named("flush_log"), "fsync"], {
        wait: "disk",
        parked: "no",
        file: named("/var/log/api/access.log"),
        ...wokenBy(FLUSHER),
      }),
    ),
    ...BURSTS.map((when) =>
      stall("running", LOOP, when, BURST_STACK, {
        parked: "no",
        ...(when === COLLECTION && { pause: "gc" }),
      }),
    ),
    ...QUEUED.map((when) =>
      stall("runqueue", worker(0), when, ["start_thread", "work", "compress"], { preempted_by: "backup" }),
    ),
    ...QUERIES.map((when) =>
      stall("blocked", worker(1), when, ["start_thread", "work", "query_orders", "recv"], {
        wait: "network",
        parked: "no",
        peer: named("10.0.0.7:5432"),
      }),
    ),
    ...Array.from({ length: IDLE_THREADS }, (_, i) =>
      stall(
        "blocked",
        idler(i),
        { start: 0, length: 1000 * SECONDS },
        ["start_thread", "pthread_cond_wait"],
        idle,
      ),
    ),
  ];
  for (const { labels } of samples) {
    for (const key of ["comm", "thread", "waker"]) if (labels[key]) labels[key] = named(labels[key]);
  }
  const time = "nanoseconds";
  return writeProfile(scratch(name), samples, {
    start: START,
    seconds: SECONDS,
    comments: ["wick.format=1", `#wick.rate=99 ${START}000000000 ${MS} ${50 * MS}`],
    columns: { cpu: time, samples: "count", blocked: time, runqueue: time, overrun: time },
    source,
  });
}
