// A report answers in TypeScript what `wick web` answers in C++. This asks both the same questions.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { root, scratch, serve, wick } from "../support/programs.js";

const entries = ["offline/saved", "offline/snapshot", "served", "calls"];
execFileSync(
  "esbuild",
  ["--bundle", "--format=esm", `--outfile=${scratch("viewer.mjs")}`, "--log-level=error"],
  {
    cwd: join(root, "web/ui"),
    input: entries.map((entry) => `export * from "./${entry}";`).join(""),
  },
);
const { Saved, Served, unpack, CallTree } = await import(pathToFileURL(scratch("viewer.mjs")));

let sources;

/** The saved report and the server of these profiles, for the functions below. */
export async function openBoth(...paths) {
  wick("report", "-o", scratch("report.html"), ...paths);
  const { url, token } = await serve(["web", ...paths]);
  const { fetch } = globalThis;
  globalThis.fetch = (path, options) => fetch(new URL(path, url), options);
  globalThis.location = { search: `?token=${token}` };
  const snapshot = /id="snapshot"[^>]*>([^<]*)/.exec(readFileSync(scratch("report.html"), "utf8"))[1];
  sources = [new Saved(unpack(snapshot)), new Served()];
}

export const ALL = { metric: "", labels: [], focus: "", ignore: "", hide: "", noParked: false };

export const pick = (object, names) =>
  Object.fromEntries(names.split(" ").map((name) => [name, object[name]]));
const header = (answer) => [
  pick(
    answer,
    "metric unit total whole samples records profiles lost parked parked_left_out level earlier_snapshots spread waits_estimated_below_ns",
  ),
  // JavaScript holds a time only to 256 ns.
  answer.episodes.map(({ kind, start_ns, duration_ns }) => [
    kind,
    ...[start_ns, duration_ns].map((ns) => Math.round(ns / 1e8)),
  ]),
];
const rows = (list) => list.map((row) => pick(row, "name self total"));

/** Each path of calls, with its totals and whether it changed. */
function paths(tree, changed = []) {
  const lines = [];
  const walk = (call, path) => {
    lines.push(`${path} ${call.kind} ${call.totals} ${changed.includes(call.node)}`);
    for (const child of call.children) walk(child, `${path};${child.name}`);
  };
  walk(CallTree.of(tree).topDown, "");
  return lines.sort();
}

export async function assertAgree(route, parameters, essence) {
  const asking = { pane: route, signal: new AbortController().signal };
  const [saved, served] = await Promise.all(sources.map((source) => source[route](...parameters, asking)));
  assert.deepEqual(essence(saved), essence(served));
  return served;
}

/** Returns the server's timeline. */
export async function assertAgreeOn(query) {
  const { total } = await assertAgree("profile", [query, "comm"], (answer) => [
    header(answer),
    rows(answer.rows),
    rows(answer.groups),
    Boolean(answer.folded),
    paths(answer.tree),
  ]);
  assert.ok(total > 0);
  for (const by of ["line", "module", "process", "thread", "wait", "waker", "tid"])
    await assertAgree("top", [query, by], (answer) => rows(answer.rows));
  let timeline;
  for (const group of ["comm", "wait"]) {
    timeline = await assertAgree("timeline", [query, group], (answer) => [
      pick(answer, "step_ns spread_over_steps waits_estimated_below_ns"),
      answer.rows.map((row) => pick(row, "start_ns value running_ns runnable_ns blocked_ns spread")),
      answer.lanes
        .map((lane) => [lane.name, lane.rows.map(({ value }) => value)])
        .filter(([, values]) => values.some(Boolean)),
    ]);
  }
  return timeline;
}

export function assertAgreeOnComparing(query, how) {
  return assertAgree(
    "compare",
    [
      { ...ALL, ...query },
      { group: "comm", scale: "", ...how },
    ],
    (answer) => [
      [answer.base, answer.new].map(header),
      pick(answer.sum, "base new delta significant"),
      pick(answer, "scaled_by scale_reason"),
      answer.rows
        .filter((row) => row.base !== 0 || row.new !== 0)
        .map((row) => Object.values(pick(row, "name base new delta significant")).join(" "))
        .sort(),
      paths(answer.tree, answer.changed),
    ],
  );
}
