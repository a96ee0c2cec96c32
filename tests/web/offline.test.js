// A report answers in TypeScript what `wick web` answers in C++. Here both get the same questions.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";

import { built, needsRoot, recordPhases, root, scratch, serve, wick, wickJson } from "../support/programs.js";

needsRoot();
const { file, early, late } = recordPhases(2);
const shell = scratch("shell.pb.gz");
const script = `${built("tests/programs/waits")} reasons; sleep 2.2; ${built("tests/programs/inlined")} 200`;
wick("record", "-o", shell, "--", "sh", "-c", script);
const shellBegan = Math.floor(wickJson("top", shell).start_ns / 1e9);
const heaps = ["1000", "2000"].map((rounds) => {
  const heap = scratch(`heap${rounds}.pb.gz`);
  wick("record", "--heap", "-o", heap, "--", built("tests/programs/allocations"), rounds);
  return heap;
});
wick("report", "-o", scratch("report.html"), file, shell, ...heaps);
const { url, token } = await serve(["web", file, shell, ...heaps]);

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

const { fetch } = globalThis;
globalThis.fetch = (path, options) => fetch(new URL(path, url), options);
globalThis.location = { search: `?token=${token}` };
const snapshot = /id="snapshot"[^>]*>([^<]*)/.exec(readFileSync(scratch("report.html"), "utf8"))[1];
const sources = [new Saved(unpack(snapshot)), new Served()];

const ALL = { metric: "", labels: [], focus: "", ignore: "", hide: "", noParked: false };
const QUERIES = [
  {},
  late,
  { since: shellBegan + 1, until: shellBegan + 3, metric: "wall" },
  { file: 1, metric: "blocked" },
  { metric: "blocked", noParked: true },
  { metric: "off_cpu", labels: ["comm!=ph*"] },
  { metric: "runqueue" },
  { metric: "wakeup", ...early },
  { metric: "samples", labels: ["comm=phases", "comm=in[a-l]ined"] },
  { focus: "^(early|late)$", ignore: "clock" },
  { focus: "phases\\.c", hide: "libc|^spin$" },
  { metric: "wall", hide: "libc|kernel" },
  { metric: "inuse_space" },
  { metric: "inuse_objects", focus: "leak" },
  { file: 2 },
].map((query) => ({ ...ALL, ...query }));

const pick = (object, names) => Object.fromEntries(names.split(" ").map((name) => [name, object[name]]));
const header = (answer) => [
  pick(
    answer,
    "metric unit total whole samples records profiles lost parked parked_left_out level earlier_snapshots",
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

async function assertAgree(route, parameters, essence) {
  const asking = { pane: route, signal: new AbortController().signal };
  const [saved, served] = await Promise.all(sources.map((source) => source[route](...parameters, asking)));
  assert.deepEqual(essence(saved), essence(served));
  return served;
}

for (const query of QUERIES) {
  it(`agrees on ${JSON.stringify(query)}`, async () => {
    const { total } = await assertAgree("profile", [query, "comm"], (answer) => [
      header(answer),
      rows(answer.rows),
      rows(answer.groups),
      paths(answer.tree),
    ]);
    assert.ok(total > 0);
    for (const by of ["line", "module", "process", "thread", "wait", "waker", "tid"])
      await assertAgree("top", [query, by], (answer) => rows(answer.rows));
    for (const group of ["comm", "wait"]) {
      await assertAgree("timeline", [query, group], (answer) => [
        answer.step_ns,
        answer.rows.map((row) => pick(row, "start_ns value running_ns runnable_ns blocked_ns spread")),
        answer.lanes
          .map((lane) => [lane.name, lane.rows.map(({ value }) => value)])
          .filter(([, values]) => values.some(Boolean)),
      ]);
    }
  });
}

for (const [query, how] of [
  [late, { base: early }],
  [late, { base: { since: early.since, until: early.since + 1 }, isInverted: true }],
  [{ file: 1 }, { base: { file: 0 }, isRelative: true }],
  [{ ...late, metric: "wall" }, { base: early }],
  [{ file: 1 }, { base: { file: 0 } }],
  [late, { base: { since: early.since, until: early.since + 1 }, scale: "none" }],
  [{ file: 3 }, { base: { file: 2 } }],
]) {
  it(`agrees on comparing ${JSON.stringify([query, how])}`, async () => {
    const { changed } = await assertAgree(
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
    assert.ok(changed.length > 0);
  });
}

it("agrees on the lines and instructions of a part of the range", async () => {
  for (const name of ["late", "spin"]) {
    const query = { ...ALL, since: late.since, until: late.since + 1 };
    const weights = (parts, key) =>
      parts.filter(({ total }) => total).map((part) => pick(part, `${key} self total`));
    await assertAgree("annotate", [query, name], (answer) => [
      pick(answer.function, "name self total"),
      weights(answer.lines, "file line"),
      weights(answer.instructions, "address text").sort((a, b) => a.address - b.address),
    ]);
  }
});
