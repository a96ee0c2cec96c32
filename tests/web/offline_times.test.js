// A saved report and the server agree on ranges with fractions, over made-up windows with every kind of time.
import assert from "node:assert/strict";
import { it } from "node:test";

import { writeProfile } from "../support/pprof.js";
import { scratch } from "../support/programs.js";
import { ALL, assertAgreeOn, assertAgreeOnComparing, openBoth } from "./agreement.js";
import { seeded } from "./random.js";

const START = 1_700_000_000;
const MS = 1e6;
const { fraction, pick } = seeded(7);
const within = (first, last) => first + Math.floor(fraction() * (last - first));

/** Times are in milliseconds after START. */
function during(first, last) {
  const [time, until] = [Math.floor(first / 1000), Math.ceil(last / 1000)];
  return {
    time: START + time,
    ...(until > time + 1 && { until: START + until }),
    time_us: 1000 * (first % 1000),
    length_us: 1000 * (last - first),
  };
}

function writeWindow(first, last, isOld = false) {
  const samples = [];
  const add = (leaf, values, labels) =>
    samples.push({
      stack: ["main", leaf],
      ...values,
      labels: { comm: pick(["api", "db"]), pid: 7, tid: within(7, 10), ...labels },
    });
  const secondOf = (time) => START + Math.floor(time / 1000);
  for (let slot = first - (first % 10); slot < last; slot += 10) {
    const when = isOld ? { time: secondOf(slot) } : during(slot, slot + 10);
    add(pick(["parse", "render"]), { cpu: 10_101_010, samples: 1 }, when);
    if (slot % 50 === 0) add("read", { blocked: within(1, 40 * MS) }, { time: secondOf(slot), wait: "disk" });
  }
  add("poll", { blocked: 1234 * MS }, { time: secondOf(first), until: secondOf(last) + 1, wait: "poll" });
  for (let i = 0; i < 20 && !isOld; ++i) {
    const start = i < 4 ? first - within(1, 50) : within(first, last - 50);
    const end = within(start + 50, last);
    add("lock", { blocked: (end - start) * MS }, { stall: "blocked", wait: "lock", ...during(start, end) });
  }
  const began = BigInt(START) * 1_000_000_000n + BigInt(first * MS);
  return writeProfile(scratch(`${first}.pb.gz`), samples, {
    start: secondOf(first),
    offsetNs: (first % 1000) * MS,
    seconds: (last - first) / 1000,
    comments: ["wick.format=1", `#wick.rate=99 ${began} ${isOld ? 200 * MS : `${MS} ${50 * MS}`}`],
    columns: { cpu: "nanoseconds", samples: "count", blocked: "nanoseconds" },
  });
}

await openBoth(writeWindow(437, 4013), writeWindow(4013, 9215), writeWindow(9215, 12_000, true));

const between = (since, until) => ({ since: START + since, until: START + until });

for (const [range, step] of [
  [{}, 1000 * MS],
  [{ file: 1 }, 20 * MS],
  [between(1, 4), 20 * MS],
  [between(0.1, 0.777), 20 * MS],
  [between(1.234, 1.249), 20 * MS],
  [between(2.505, 4.001), 20 * MS],
  [between(0.005, 9.1), 100 * MS],
  [between(7.9, 10.333), 1000 * MS],
]) {
  for (const metric of ["samples", "wall"]) {
    it(`agrees on ${JSON.stringify({ ...range, metric })}`, async () => {
      assert.equal((await assertAgreeOn({ ...ALL, ...range, metric })).step_ns, step);
    });
  }
}

it("agrees on comparing two ranges with fractions", async () => {
  for (const metric of ["cpu", "blocked"])
    await assertAgreeOnComparing({ ...between(4.25, 9.5), metric }, { base: between(0.75, 4.005) });
});
