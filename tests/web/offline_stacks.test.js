// A saved report and the server agree on stacks that share callers, recurse, are empty, are folded, or are in several processes.
import { it } from "node:test";

import { ALL, assertAgreeOn, assertAgreeOnComparing, openBoth } from "./agreement.js";
import { START, writeWindow } from "./made_up.js";
import { seeded } from "./random.js";

const { pick } = seeded(3);
const FUNCTIONS = ["parse", "render", "visit", "Builtins_Call", "js_serve", "js_emit"];
const stacksAt = () =>
  Array.from({ length: 100 }, () => ({
    stack: Array.from({ length: pick([0, 1, 2, 3, 5, 8]) }, () => pick(FUNCTIONS)),
    cpu: pick([10e6, 20e6]),
    samples: 1,
    labels: { comm: pick(["api", "db", "visit"]), ...pick([{}, { unit: "api.service" }]) },
  }));
await openBoth(writeWindow("early.pb.gz", 0, 3, stacksAt), writeWindow("late.pb.gz", 3, 6, stacksAt));

for (const filters of [
  {},
  { hide: "visit" },
  { focus: "parse", ignore: "render" },
  { ignore: "parse", hide: "visit" },
  { frames: "all" },
  { frames: "app" },
  { frames: "script", focus: "Builtins", hide: "js_" },
  { frames: "app", hide: "js_serve" },
]) {
  it(`agrees on ${JSON.stringify(filters)}`, async () => {
    await assertAgreeOn({ ...ALL, ...filters });
    for (const group of ["comm", "unit"]) {
      for (const isInverted of [false, true])
        await assertAgreeOnComparing(
          { ...filters, since: START + 3 },
          { base: { until: START + 3 }, group, isInverted },
        );
    }
  });
}
