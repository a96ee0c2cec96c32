// The switch that folds frames.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";

import { launch, Viewer } from "./browser.js";
import { pagesOf, writeWindow } from "./made_up.js";

const stack = ["Builtins_Call", "js_serve", "js_emit", "collect_garbage"];
const file = writeWindow("node.pb.gz", 0, 2, () => [
  { stack, cpu: 1e8, samples: 10 },
  {
    stack,
    blocked: 1e9,
    labels: { stall: "blocked", parked: "no", pid: 7, tid: 7, time_us: 0, length_us: 1e6 },
  },
]);
const browser = await launch();
const leaves = async (viewer) =>
  (await viewer.rows("Functions")).filter(([, self]) => self > 0).map(([name]) => name);

describe("the frames", () => {
  after(() => browser.close());
  for (const kind of ["served", "saved"]) {
    it(`of the ${kind} page open folded, and follow the switch and the URL`, async () => {
      const viewer = await Viewer.open(browser, (await pagesOf(file))[kind]);
      assert.deepEqual(await leaves(viewer), ["js_emit"]);
      await viewer.page.getByLabel("Frames", { exact: true }).selectOption("app");
      await viewer.settle();
      assert.deepEqual([viewer.state.get("frames"), await leaves(viewer)], ["app", ["js_serve"]]);
      await viewer.click("Show all");
      assert.deepEqual([await viewer.total(), await leaves(viewer)], [2e8, ["collect_garbage"]]);
      assert.doesNotMatch(await viewer.page.getByLabel("Data quality").innerText(), /folded/);

      await viewer.visit({ search: "garbage" });
      assert.match(await viewer.page.getByLabel("Data quality").innerText(), /search misses folded/);
      await viewer.click("Show all");
      assert.deepEqual(await leaves(viewer), ["collect_garbage"]);

      for (const [frames, count] of Object.entries({ all: 4, script: 2, app: 1 })) {
        await viewer.visit({ view: "stalls", frames });
        await viewer.table("Stalls").locator("tbody tr").first().click();
        await viewer.settle();
        assert.equal((await viewer.rows("Stack")).length, count);
      }
      await viewer.visit({ frames: "some" });
      assert.match(await viewer.notice(), /not a choice of frames/);
      await viewer.close();
    });

    it(`of the ${kind} page open as --frames says`, async () => {
      const viewer = await Viewer.open(browser, (await pagesOf("--frames", "app", file))[kind]);
      assert.equal(await viewer.page.getByLabel("Frames", { exact: true }).inputValue(), "app");
      assert.deepEqual(await leaves(viewer), ["js_serve"]);
      await viewer.click("Show all");
      assert.deepEqual(await leaves(viewer), ["collect_garbage"]);
      await viewer.close();
    });
  }
});
