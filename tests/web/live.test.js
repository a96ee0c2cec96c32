// The viewer while time passes, on a clock that the test turns.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";

import { serve } from "../support/programs.js";
import { launch } from "./browser.js";
import { openLive, START, writeWindow } from "./made_up.js";

const MS = 1e6;
const stacks = Array.from({ length: 60 }, (_, i) => ({
  stack: ["main", `work_${i}`],
  cpu: (100 - i) * MS,
  labels: { comm: `process_${i}` },
}));
const EACH_SECOND = stacks.reduce((sum, { cpu }) => sum + cpu, 0);
const record = (until) => writeWindow("store.pb.gz", 0, until, () => stacks);
const { url } = await serve(["web", record(60)]);
const browser = await launch();

describe("the viewer of a daemon", () => {
  after(() => browser.close());
  const test = (name, state, use) =>
    it(name, async () => {
      record(60);
      const viewer = await openLive(browser, url, 30, state);
      await use(viewer, viewer.page);
      await viewer.close();
    });
  const range = ({ state }) => ["from", "to"].map((key) => state.get(key) - START);

  test("takes the present from the clock", { from: START, to: START + 20 }, async (viewer, page) => {
    await viewer.wait(600);
    await page.getByLabel("Show", { exact: true }).selectOption("60");
    assert.deepEqual(range(viewer), [570, 630]);
    await viewer.settle();
    await viewer.wait(3);
    await viewer.wait(97);
    await viewer.click("Later (→)");
    assert.deepEqual(range(viewer), [600, 660]);
  });

  for (const state of [{ from: START, to: START + 30 }, { follow: 20 }]) {
    test(
      `completes a selection at the live edge, at ${JSON.stringify(state)}`,
      state,
      async (viewer, page) => {
        record(29);
        await page.evaluate((more) => (location.hash += more), `&since=${START + 25}&until=${START + 30}`);
        await page.getByRole("button", { name: "Zoom in" }).waitFor();
        await viewer.settle();
        assert.equal(await viewer.total(), 4 * EACH_SECOND);
        record(60);
        await viewer.wait(3);
        assert.equal(await viewer.total(), 5 * EACH_SECOND);

        // Once it is over, it is left alone.
        const asked = [];
        page.on("request", (request) => asked.push(new URL(request.url()).pathname));
        await viewer.wait(3);
        assert.ok(!asked.includes("/api/profile"));
      },
    );
  }

  test(
    "keeps the scrolling and the keyboard's place",
    { follow: 20, function: "work_0" },
    async (viewer, page) => {
      const scroller = (name) => viewer.table(name).locator("..");
      const top = (name) => scroller(name).evaluate(({ scrollTop }) => scrollTop);
      await scroller("Functions").evaluate((element) => (element.scrollTop = 500));
      await scroller("Groups").focus();
      for (let i = 0; i < 3; ++i) await viewer.press("ArrowDown");
      await viewer.wait(3);
      assert.equal(await top("Functions"), 500);
      await viewer.press("Enter");
      assert.equal(viewer.state.get("label"), "comm=process_2");

      await viewer.table("Functions").getByRole("button", { name: "Total" }).focus();
      await viewer.wait(3);
      await viewer.press("Enter");
      assert.equal(viewer.state.get("sort"), "total");

      // The timeline moves on under a time that has the focus, and that is no edit.
      await page.getByLabel("To", { exact: true }).focus();
      await viewer.wait(3);
      await page.getByLabel("Search").focus();
      assert.equal(viewer.state.get("follow"), "20");
    },
  );

  for (const state of [{ from: START, to: START + 900 }, { follow: 20 }]) {
    test(`rests after a slow answer, at ${JSON.stringify(state)}`, state, async (viewer, page) => {
      let asked = 0;
      await page.route("**/api/profile", async (route) => {
        if (++asked === 1) await page.clock.fastForward(10_000);
        await route.continue();
      });
      await viewer.wait(3);
      await viewer.wait(30);
      assert.equal(asked, 1);
      await viewer.wait(12);
      assert.equal(asked, 2);
    });
  }

  test("keeps the scrolling of the source", { follow: 20, view: "source" }, async (viewer, page) => {
    const lines = page.getByRole("group", { name: "Source" });
    await lines.evaluate((element) => {
      element.style.maxHeight = "20px";
      element.scrollTop = 3;
    });
    await viewer.wait(3);
    assert.equal(await lines.evaluate(({ scrollTop }) => scrollTop), 3);
  });

  test("takes a click that an answer arrives in the middle of", { follow: 20 }, async (viewer, page) => {
    await viewer.table("Functions").getByText("work_3", { exact: true }).hover();
    await page.route("**/api/profile", async (route) => {
      await page.mouse.down();
      await route.continue();
    });
    const answered = page.waitForEvent("requestfinished", (request) => request.url().endsWith("/profile"));
    await page.clock.fastForward(3000);
    await answered;
    await page.evaluate(() => fetch("api/source").then((reply) => reply.json())); // The page has read the first by then.
    await page.mouse.up();
    await viewer.settle();
    assert.equal(viewer.state.get("function"), "work_3");
  });

  test(
    "does not repeat a query that is wrong",
    { from: START, to: START + 9, focus: "(" },
    async (viewer, page) => {
      page.on("request", (request) => viewer.troubles.push(request.url()));
      await viewer.wait(3);
      assert.match(await viewer.notice(), /regular expression/);
    },
  );
});
