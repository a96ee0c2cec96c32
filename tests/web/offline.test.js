// A saved report and the server agree on real recordings.
import assert from "node:assert/strict";
import { it } from "node:test";

import { built, needsRoot, recordPhases, scratch, wick, wickJson } from "../support/programs.js";
import { ALL, assertAgree, assertAgreeOn, assertAgreeOnComparing, openBoth, pick } from "./agreement.js";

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
await openBoth(file, shell, ...heaps);

const QUERIES = [
  {},
  late,
  { since: shellBegan + 1, until: shellBegan + 3, metric: "wall" },
  { since: shellBegan + 1.25, until: shellBegan + 2.875, metric: "wall" },
  { since: late.since + 0.125, until: late.since + 0.75 },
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

for (const query of QUERIES) it(`agrees on ${JSON.stringify(query)}`, () => assertAgreeOn(query));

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
    const { changed } = await assertAgreeOnComparing(query, how);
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
