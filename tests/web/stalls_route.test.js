// /api/stalls answers as `wick stalls` does.
import assert from "node:assert/strict";
import { it } from "node:test";

import { writeProfile } from "../support/pprof.js";
import { scratch, serve, wickJson } from "../support/programs.js";

const stall = (name, kind, second, ms, parked = "no") => ({
  stack: ["main", name],
  [kind]: ms * 1e6,
  labels: {
    stall: kind,
    tid: 8,
    parked,
    time: 1_700_000_000 + second,
    time_us: 250_000,
    length_us: ms * 1000,
  },
});
const samples = [
  stall("save", "blocked", 1, 80),
  stall("idle", "blocked", 2, 500, "yes"),
  stall("parse", "runqueue", 3, 200),
];
const columns = { blocked: "nanoseconds", runqueue: "nanoseconds" };
const file = writeProfile(scratch("stalls.pb.gz"), samples, { columns });
const { get } = await serve(["web", file]);
const ask = async (path, parameters) => (await get(path, parameters)).json();

it("lists the stalls of `wick stalls`", async () => {
  assert.deepEqual((await ask("/api/stalls")).stalls, wickJson("stalls", file).stalls);
  for (const [parameters, expected] of [
    [{}, ["save", "parse"]],
    [{ all: "1" }, ["save", "idle", "parse"]],
    [{ min: "100ms" }, ["parse"]],
    [{ kind: "blocked", metric: "cpu" }, ["save"]],
    [{ limit: "1", all: "1" }, ["idle"]],
  ]) {
    const { stalls } = await ask("/api/stalls", parameters);
    assert.deepEqual(
      stalls.map(({ frames }) => frames[0]),
      expected,
    );
  }
});

it("refuses wrong parameters", async () => {
  for (const parameters of [
    { min: "5" },
    { kind: "slow" },
    { limit: "x" },
    { limit: "-1" },
    { limit: "20001" },
  ])
    assert.equal((await get("/api/stalls", parameters)).status, 400);
});

it("gives /api/top their figures", async () => {
  const { rows } = await ask("/api/top", { metric: "off_cpu" });
  assert.deepEqual(rows.find(({ name }) => name === "main").stalls, {
    count: 3,
    p99_ns: 5e8,
    longest_ns: 5e8,
  });
});
