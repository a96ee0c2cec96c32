// The views of stalls on what they cannot show, on long ranges, and on names like markup.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";

import { writeProfile } from "../support/pprof.js";
import { scratch } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";
import { pagesOf, START, writeWindow } from "./made_up.js";
import { writePlanted } from "./planted.js";

const browser = await launch();
const open = (url, state) =>
  Viewer.open(browser, `${url}#${new URLSearchParams(state)}`, { timezoneId: "UTC" });
const mainText = (viewer) => viewer.page.locator("main").innerText();

describe("the views of stalls", () => {
  after(() => browser.close());

  it("say so where a profile has no fine times", async () => {
    const old = writeWindow("old.pb.gz", 0, 20, () => [
      { stack: ["main"], cpu: 5e8, labels: { pid: 1, tid: 1 } },
    ]);
    for (const url of Object.values(await pagesOf(old))) {
      const viewer = await open(url, { view: "heat" });
      assert.match(await viewer.notice(), /CPU has no times within a second here/);
      await viewer.click("Stalls");
      assert.match(await viewer.notice(), /No stalls/);
      await viewer.click("Threads");
      const { x, y } = await viewer.page.getByRole("img", { name: "Lanes" }).boundingBox();
      await viewer.page.mouse.move(x + 100, y + 36);
      assert.match(await viewer.page.getByRole("tooltip").innerText(), /running\s+about /);
      await viewer.close();
    }
  });

  it("show the part of a long range that has the selection", async () => {
    const sample = { stack: ["main"], cpu: 1e7, labels: { time_us: 5e5, length_us: 1e4 } };
    for (const url of Object.values(await pagesOf(writeWindow("long.pb.gz", 0, 1500, () => [sample])))) {
      const viewer = await open(url, { view: "heat" });
      assert.match(await mainText(viewer), /room for 10 min, and shows 22:28:20–22:38:20/);
      await viewer.visit({ view: "heat", since: START + 400, until: START + 410 });
      assert.match(await mainText(viewer), /shows 22:18:20–22:28:20/);
      await viewer.page.getByRole("img", { name: "Heat map" }).focus();
      await viewer.press("ArrowDown");
      await viewer.press("Enter");
      assert.deepEqual(
        [viewer.state.get("since"), viewer.state.get("until")],
        [`${START + 300}.5`, `${START + 300}.52`],
      );
      assert.equal(await viewer.total(), 1e7);
      await viewer.close();
    }
  });

  it("leave batch jobs out of the running stalls", async () => {
    const run = (name, parked, ms, length) => ({
      stack: ["main", name],
      overrun: length * 1e6,
      labels: {
        pid: 1,
        tid: ms,
        stall: "running",
        parked,
        time: START + 1,
        time_us: ms * 1e3,
        length_us: length * 1e3,
      },
    });
    const runs = [run("compile", "yes", 100, 800), run("handle", "no", 200, 60)];
    const file = writeProfile(scratch("batch.pb.gz"), runs, {
      start: START,
      seconds: 3,
      columns: { overrun: "nanoseconds" },
    });
    for (const url of Object.values(await pagesOf(file))) {
      const viewer = await open(url, { view: "heat" });
      assert.equal(await viewer.total(), 860e6);
      assert.match(await viewer.page.locator(".scale").innerText(), /40(\.0+)? ms/);
      await viewer.click("Running stalls");
      assert.equal(await viewer.total(), 60e6);
      assert.doesNotMatch(await viewer.page.locator(".scale").innerText(), /40(\.0+)? ms/);
      assert.match(await viewer.page.locator(".scale").innerText(), /0\s+20(\.0+)? ms/);
      await viewer.close();
    }
  });

  it("keep names as text", async () => {
    const markup = "</script><img src=x onerror=alert(1)>";
    const shown = (name) => `${markup}\\u202e${name}`;
    const file = writePlanted("names.pb.gz", (name) => `${markup}\u202e${name}`);
    for (const url of Object.values(await pagesOf(file))) {
      const viewer = await open(url, { view: "stalls" });
      await viewer.table("Stalls").locator("tbody tr").first().click();
      for (const view of ["Stalls", "Threads"]) {
        await viewer.click(view);
        await viewer.page.mouse.move(460, 320);
        const text = await mainText(viewer);
        for (const name of ["api", "event-loop", "journal", "/var/log"])
          assert.ok(text.includes(shown(name)), name);
        assert.ok(!text.includes("\u202e"));
        assert.equal(await viewer.page.locator("img").count(), 0, view);
      }
      await viewer.close();
    }
  });
});
