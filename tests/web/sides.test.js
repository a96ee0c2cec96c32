// Made-up profiles that differ in their lambdas, their columns or their traces, served and saved.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { after, describe, it } from "node:test";

import { writeProfile } from "../support/pprof.js";
import { scratch } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";
import { pagesOf, START } from "./made_up.js";

const SECOND = 1e9;
const HEAP = { cpu: "nanoseconds", alloc_space: "bytes", inuse_space: "bytes" };
const browser = await launch();

async function inBothPages(files, state, use) {
  for (const url of Object.values(await pagesOf(...files))) {
    const viewer = await Viewer.open(browser, `${url}#${new URLSearchParams(state)}`);
    await use(viewer);
    await viewer.close();
  }
}

const changes = async (viewer) => (await viewer.rows("Changes")).map((row) => row.slice(0, 3)).sort();

describe("the viewer", () => {
  after(() => browser.close());

  it("pairs the lambdas that moved, and no others", async () => {
    const lambda = (line) => `{lambda at ${line}:3}`;
    const build = (name, seconds) =>
      writeProfile(
        scratch(name),
        Object.entries(seconds).map(([line, cpu]) => ({ stack: ["main", lambda(line)], cpu: cpu * SECOND })),
      );
    const files = [build("old", { 2: 2, 3: 6, 9: 1, 10: 3 }), build("new", { 2: 6, 3: 2, 11: 1, 12: 4 })];
    const expected = [
      [11, 1, 1],
      [12, 3, 4],
      [2, 2, 6],
      [3, 6, 2],
    ];
    await inBothPages(files, { view: "compare" }, async (viewer) => {
      assert.deepEqual(
        await changes(viewer),
        expected.map(([line, base, now]) => [lambda(line), base * SECOND, now * SECOND]),
      );
      if (!viewer.page.url().startsWith("http")) return;
      const answered = viewer.page.waitForResponse("**/api/compare");
      await viewer.visit({ view: "compare", scale: "none" });
      const { names, frames } = (await (await answered).json()).tree;
      assert.deepEqual(
        frames
          .slice(1)
          .map((frame) => names[frame >> 3])
          .sort(),
        ["main", ...expected.map(([line]) => lambda(line))],
      );
    });
  });

  it("compares a recording of the heap with one without it in CPU time", async () => {
    const files = [
      writeProfile(scratch("cpu"), [{ stack: ["work"], cpu: SECOND }]),
      writeProfile(scratch("heap"), [{ stack: ["work"], cpu: 2 * SECOND, inuse_space: 50 }], {
        columns: HEAP,
      }),
    ];
    await inBothPages(files, { view: "compare" }, async (viewer) => {
      assert.deepEqual(await changes(viewer), [["work", SECOND, 2 * SECOND]]);
      await viewer.visit({ view: "compare", metric: "inuse_space" });
      assert.match(await viewer.notice(), /No profile has the metric/);
    });
  });

  it("lets a trace that ends with nothing in use replace the leak of what it traced", async () => {
    const sample = (comm, second, values) => ({
      stack: [comm],
      labels: { comm, time: START + second },
      ...values,
    });
    const end = (second) => `wick.mark=${START + second}005000000 0 the trace of the heap of pid 7 ended`;
    mkdirSync(scratch("store"));
    const window = writeProfile(
      scratch("store/20231114T221320.000000000Z-10.000000000s.pb.gz"),
      [
        sample("api", 2, { inuse_space: 50 }),
        sample("db", 2, { inuse_space: 7 }),
        sample("api", 5, { alloc_space: 50 }),
        sample("db", 5, { cpu: SECOND }),
      ],
      { columns: HEAP, comments: ["wick.format=1", `#wick.rate=99 ${START}000000000`, end(2), end(6)] },
    );
    await inBothPages([window], {}, async (viewer) => {
      for (const [state, bytes] of [
        [{ since: START, until: START + 6 }, 57],
        [{}, 0],
        [{ label: "comm=db" }, 7],
        [{ label: "comm=api" }, 0],
        [{ since: START + 1, until: START + 7 }, 0],
      ]) {
        await viewer.visit({ metric: "inuse_space", ...state });
        assert.equal(await viewer.total(), bytes, JSON.stringify(state));
      }
    });
  });
});
