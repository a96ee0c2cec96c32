// A recording of a real program, looked at through `wick web` and through `wick report`'s file.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { launch, Viewer } from "./browser.js";
import {
  needsRoot,
  rangeOptions,
  recordPhases,
  scratch,
  serve,
  wick,
  wickJson,
} from "../support/programs.js";

needsRoot();
const { file, early, late } = recordPhases(3);
wick("report", "-o", scratch("report.html"), file);
const pages = { served: (await serve(["web", file])).url, saved: pathToFileURL(scratch("report.html")) };
const browser = await launch();
const CHILD = "</script><u>x";

const byName = (rows) => [...rows].sort(([a], [b]) => (a < b ? -1 : 1));

async function assertEqualsTop(viewer, ...options) {
  const top = wickJson("top", "-n", "0", ...options, file);
  assert.equal(await viewer.total(), top.total);
  assert.deepEqual(
    (await viewer.rows("Functions")).map((row) => row.slice(0, 3)), // The stalls' columns may follow.
    top.rows.slice(0, 150).map(({ name, self, total }) => [name, self, total]),
  );
}

describe("the viewer", () => {
  after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    const test = (name, use) =>
      it(`${kind}: ${name}`, async () => {
        const viewer = await Viewer.open(browser, url);
        await use(viewer, viewer.page);
        await viewer.close();
      });

    test("leads from a range to its hot line, and back", async (viewer, page) => {
      await assertEqualsTop(viewer);
      assert.equal((await viewer.rows("Groups"))[0][0], "phases");
      assert.match(await page.getByLabel("Data quality").innerText(), /\d samples[^]*whole stacks[^]*lost/);

      await viewer.drag(late);
      await assertEqualsTop(viewer, ...rangeOptions(late));
      const [[hottest, , inLate]] = await viewer.rows("Functions");
      assert.equal(hottest, "late");
      await viewer.choose("Functions", "late");
      assert.deepEqual(await viewer.rows("Callers"), [["main", inLate]]);

      await viewer.press("5");
      const assertAtHotLine = async () => {
        const line = page.getByRole("group", { name: "Source" }).locator(".chosen");
        assert.match(await line.innerText(), /The hot line/);
        const [row] = wickJson("top", "--by", "line", ...rangeOptions(late), file).rows;
        assert.equal(Number(await line.locator(".heat").first().getAttribute("data-value")), row.self);
      };
      await assertAtHotLine();
      const instructions = page.getByRole("group", { name: "Instructions" });
      assert.match(await instructions.innerText(), /loop: .* cycles an iteration[^]*div.*\s*needs/);
      assert.ok((await instructions.locator("svg path").count()) > 0);
      await page.reload();
      await viewer.settle();
      await assertAtHotLine();

      for (let step = 0; step < 3; ++step) await page.goBack();
      await viewer.settle();
      await assertEqualsTop(viewer);
    });

    test("compares two ranges as `wick diff` does", async (viewer, page) => {
      await viewer.drag(late);
      await viewer.drag(early, "Shift");
      const ranges = [early, late].map(({ since, until }) => `@${since}..@${until}`);
      const diff = wickJson("diff", "-n", "0", ...ranges, file);
      const expected = diff.rows
        .filter((row) => row.base !== 0 || row.new !== 0)
        .map((row) => [row.name, row.base, row.new, row.delta]);
      assert.deepEqual(byName(await viewer.rows("Changes")), byName(expected));
      const verdict = (name) =>
        viewer.table("Changes").locator(`tr:has([title="${name}"])`).getAttribute("class");
      assert.equal(await verdict("late"), "more");
      assert.equal(await verdict("spin"), "less");

      await viewer.click("Side by side");
      await page.reload();
      await viewer.settle();
      assert.equal(await page.locator(".halves canvas:visible").count(), 2);
      await viewer.click("Differential");
      assert.deepEqual(byName(await viewer.rows("Changes")), byName(expected));
    });

    test("goes from a wait to who woke it in one click", async (viewer) => {
      await viewer.click("Blocked");
      await viewer.choose("Groups", CHILD);
      await assertEqualsTop(viewer, "--metric", "blocked", "--comm", CHILD);
      await viewer.choose("Who ended the waits", "phases");
      await assertEqualsTop(viewer, "--metric", "wakeup", "--comm", "phases");
      const [, , inRing] = (await viewer.rows("Functions")).find(([name]) => name === "ring");
      // On a busy machine, the child spends part of its life waiting for a CPU instead.
      const ofChild = (metric) => wickJson("top", "--metric", metric, "--comm", CHILD, file).total;
      const [blocked, wall] = ["blocked", "wall"].map(ofChild);
      assert.ok(inRing > 0.95 * blocked, `ring() ended ${inRing} ns of ${blocked} ns of waiting`);
      assert.ok(wall > 5e9, `the child has ${wall} ns of a life of over 6 s`);
    });

    test("is used with the keyboard alone", async (viewer, page) => {
      await viewer.press("?");
      assert.match(await page.getByRole("dialog").innerText(), /Follow live data/);
      await viewer.press("Escape");
      await viewer.press("/");
      await page.keyboard.type("stead");
      await viewer.press("Enter");
      assert.deepEqual(
        (await viewer.rows("Functions")).map(([name]) => name),
        ["steady"],
      );
      await viewer.press("Escape");

      await viewer.press("2");
      await page.getByRole("group", { name: "Flame graph" }).focus();
      for (const key of ["ArrowDown", "Enter"]) await viewer.press(key);
      assert.equal(await viewer.zoomed(), (await viewer.rows("Groups")).map(([name]) => name).sort()[1]);
      await viewer.press("i");
      assert.equal(viewer.state.get("invert"), "1");
      await viewer.press("t");
      assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
    });

    test("takes a key that comes before the closed help has lost the focus", async (viewer, page) => {
      await viewer.press("?");
      await page.getByRole("dialog").evaluate((dialog) => {
        dialog.close();
        dialog
          .querySelector("button")
          .dispatchEvent(new KeyboardEvent("keydown", { key: "2", bubbles: true }));
      });
      await viewer.settle();
      assert.equal(viewer.state.get("view"), "flame");
    });

    test("has trees that add up", async (viewer) => {
      const { rows, total } = wickJson("top", "-n", "0", file);
      await viewer.click("Top-down");
      const main = (await viewer.rows("Top-down tree")).find(
        ([name]) => name.endsWith("main") && !name.includes("_"),
      );
      const phases = wickJson("top", "-n", "0", "--comm", "phases", file);
      assert.equal(main[1], phases.rows.find(({ name }) => name === "main").total);
      await viewer.click("Bottom-up");
      assert.equal((await viewer.rows("Bottom-up tree"))[0][1], rows[0].self);
      assert.equal(await viewer.total(), total);
    });

    test("says why it shows nothing", async (viewer) => {
      await viewer.visit({ label: "comm=nobody" });
      assert.match(await viewer.notice(), /No sample passes the filters/);
      await viewer.click("Clear the filters");
      await assertEqualsTop(viewer);
      await viewer.visit({ from: 1000, to: 2000 });
      assert.match(await viewer.notice(), /Nothing was recorded in this range/);
      await viewer.visit({ focus: "(" });
      assert.match(await viewer.notice(), /regular expression/);
      await viewer.visit({ metric: "nonsense" });
      assert.match(await viewer.notice(), /nonsense/);
      await viewer.visit({ view: "source", function: "absent" });
      assert.match(await viewer.notice(), /absent/);
    });
  }
});
