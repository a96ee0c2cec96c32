// What clicks, keys and links do, on a made-up profile, served and saved.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { writeProfile } from "../support/pprof.js";
import { rangeOptions, scratch, serve, wick, wickJson } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";
import { pagesOf, START, writeWindow } from "./made_up.js";

const MS = 1e6;
const stacks = Array.from({ length: 30 }, (_, i) => ({ stack: ["main", `work_${i}`], cpu: (100 - i) * MS }));
const EACH_SECOND = stacks.reduce((sum, { cpu }) => sum + cpu, 0);
// Nothing was recorded from 20 to 40.
const files = [writeWindow("a.pb.gz", 0, 20, () => stacks), writeWindow("b.pb.gz", 40, 60, () => stacks)];
const pages = await pagesOf(...files);
const browser = await launch();

const between = (since, until) => ({ since: START + since, until: START + until });
const quality = ({ page }) => page.getByLabel("Data quality").innerText();

/** Whether all of it is on the screen, with nothing cutting it off. */
const isInSight = (locator) =>
  locator.evaluate(
    (element) =>
      new Promise((resolve) =>
        new IntersectionObserver(([{ intersectionRatio }]) => resolve(intersectionRatio > 0.99)).observe(
          element,
        ),
      ),
  );

after(() => browser.close());

for (const [kind, url] of Object.entries(pages)) {
  describe(`the ${kind} page`, () => {
    let viewer;
    after(() => viewer?.close());
    const test = (name, use) =>
      it(name, async () => {
        viewer ??= await Viewer.open(browser, url);
        await viewer.page.setViewportSize({ width: 1366, height: 768 });
        await viewer.visit({});
        await use(viewer.page);
      });

    test("tells of an outage at either edge of a range", async () => {
      for (const [range, text] of [
        [between(10, 27), /not recorded for 7.00 s/],
        [between(35, 50), /not recorded for 5.00 s/],
        [between(10, 50), /not recorded for 20.0 s/],
      ]) {
        await viewer.visit(range);
        assert.match(await quality(viewer), text);
        assert.doesNotMatch(await quality(viewer), /nothing lost/);
      }
      await viewer.visit(between(0, 20));
      assert.match(await quality(viewer), /nothing lost/);
    });

    test("adds a second filter by frames to the first", async (page) => {
      const add = async (key, pattern) => {
        await viewer.click("+ Filter");
        await page.getByLabel("Filter by").selectOption(key);
        await page.getByLabel("Value").fill(pattern);
        await viewer.press("Enter");
      };
      await add("ignore", "(?i)WORK_0$");
      await add("ignore", "work_1$");
      assert.equal(await viewer.total(), 40 * (EACH_SECOND - 199 * MS));
      await viewer.click("Remove Stacks without work_1$");
      assert.equal(await viewer.total(), 40 * (EACH_SECOND - 100 * MS));
      await add("focus", "work_2$");
      await add("focus", "work_3$");
      assert.equal(await viewer.total(), 40 * (98 + 97) * MS);
    });

    test("leaves the time alone on an arrow in the source or a tree", async (page) => {
      for (const [key, part] of [
        ["5", page.getByRole("group", { name: "Source" })],
        ["3", viewer.table("Top-down tree").locator("..")],
        ["4", viewer.table("Bottom-up tree").locator("..")],
      ]) {
        await viewer.press(key);
        await viewer.press("ArrowRight");
        await part.focus();
        await viewer.press("ArrowRight");
        assert.equal(viewer.state.get("from"), null);
      }
      assert.ok(viewer.state.has("call"));
      await page.getByRole("img", { name: "Timeline" }).click();
      await viewer.press("ArrowRight");
      assert.equal(viewer.state.get("from") - START, 30);
    });

    test("opens the row of a double click that the callers come to cover", async (page) => {
      const box = await viewer.table("Functions").getByText("work_15", { exact: true }).boundingBox();
      await page.mouse.dblclick(box.x + 5, box.y + 5, { delay: 30 });
      await viewer.settle();
      assert.deepEqual([viewer.state.get("function"), viewer.state.get("view")], ["work_15", "source"]);
    });

    test("reads switches and times in a link as they are meant", async (page) => {
      await viewer.visit({ no_parked: 0, invert: "false" });
      assert.equal(await page.getByText("Without parked threads").count(), 0);
      assert.equal(await page.getByRole("button", { name: "Invert" }).getAttribute("aria-pressed"), "false");
      await viewer.visit({ from: START + 2.7, to: START + 5.2 });
      assert.equal(await viewer.total(), 4 * EACH_SECOND);

      await viewer.visit({ from: "yesterday" });
      assert.ok(await page.getByText("from=yesterday is not in seconds").isVisible());
      await viewer.click("Leave it out");
      assert.equal(await viewer.total(), 40 * EACH_SECOND);
    });

    test("has room for the selection and for the legend", async (page) => {
      await viewer.visit({ ...between(45, 52), view: "compare", base_since: START, base_until: START + 30 });
      const parts = [
        page.locator(".selection .chip"),
        page.getByRole("button", { name: "Zoom in" }),
        page.getByText("within noise", { exact: true }),
        page.getByLabel("Baseline file"),
        page.getByLabel("Stack the timeline by"),
      ];
      for (const width of [900, 1024, 1280, 1920]) {
        await page.setViewportSize({ width, height: 768 });
        for (const part of parts) assert.ok(await isInSight(part), `${part} at ${width} px`);
      }
    });
  });
}

it("takes no_parked=0 in a request for off", async () => {
  const stack = ["main", "epoll_wait"];
  const file = writeWindow("parked.pb.gz", 0, 10, () => [{ stack, blocked: 1e9, labels: { wait: "poll" } }]);
  const { get } = await serve(["web", file]);
  const total = async (no_parked) =>
    (await (await get("/api/top", { metric: "blocked", no_parked })).json()).total;
  assert.deepEqual([await total(0), await total(1)], [10e9, 0]);
});

it("tells of an outage at the edge of a range in text, in JSON and in a report of that range", async () => {
  const words = [...rangeOptions(between(10, 27)), ...files];
  for (const command of ["top", "timeline", "tree"]) {
    assert.match(wick(command, ...words), /in whole stacks\n(#.*\n)*# not recorded: 7s, from/);
    const [{ kind, start_ns, duration_ns }] = wickJson(command, ...words).episodes;
    assert.deepEqual([kind, start_ns / 1e9, duration_ns], ["gap", START + 20, 7e9]);
  }
  wick("report", "-o", scratch("edge.html"), ...words);
  const viewer = await Viewer.open(browser, pathToFileURL(scratch("edge.html")));
  assert.match(await quality(viewer), /not recorded for 7.00 s/);
  await viewer.close();
});

it("opens a report of another tool's profile, whose `time` labels are not seconds", async () => {
  const labels = { time: 1e18, until: 1e18 + 1024 };
  const options = { start: 0, columns: { delay: "nanoseconds" } };
  const file = writeProfile(scratch("undated.pb.gz"), [{ stack: ["main"], delay: 1e9, labels }], options);
  wick("report", "-o", scratch("undated.html"), file);
  const viewer = await Viewer.open(browser, pathToFileURL(scratch("undated.html")));
  assert.ok(await viewer.page.getByText("This profile has no timestamps").isVisible());
  await viewer.close();
});
