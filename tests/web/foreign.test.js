// Profiles of other tools, which have what Wick's never do.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { writeProfile } from "../support/pprof.js";
import { scratch, serve, wick } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";

const LONG = `std::vector<${"std::pair<int, int>, ".repeat(500)}>::at`;
const file = writeProfile(scratch("a.pb.gz"), [
  { stack: ["main", LONG], cpu: 5e9, labels: { module: "billing", thread: "7" } },
  { stack: ["main", "second"], cpu: 4e9, labels: { module: "search", thread: "8" } },
  { stack: ["main", "saved"], cpu: -4e9, labels: { module: "search", thread: "9" } },
  { stack: ["other", "rare", "needle"], cpu: 1, labels: { module: "search", thread: "9" } },
]);
const files = [file, scratch("damaged.pb.gz")];
writeFileSync(files[1], "not a profile");
wick("report", "-o", scratch("report.html"), ...files);
const pages = { served: (await serve(["web", ...files])).url, saved: pathToFileURL(scratch("report.html")) };
const browser = await launch();

describe("another tool's profile", () => {
  after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    it(`shows in the ${kind} page`, async () => {
      const viewer = await Viewer.open(browser, url);
      const { page } = viewer;
      assert.match(await page.getByLabel("Data quality").innerText(), /1 unreadable file/);

      await viewer.visit({ group: "module" });
      assert.deepEqual(await viewer.rows("Groups"), [
        ["billing", 5e9],
        ["search", 1],
      ]);
      await viewer.visit({ group: "thread" });
      await viewer.choose("Groups", "8");
      assert.equal(await viewer.total(), 4e9);

      // The frame of negative weight takes no room from its sibling.
      await viewer.visit({ view: "flame" });
      const box = await page.getByRole("group", { name: "Flame graph" }).boundingBox();
      await page.mouse.click(box.x + 0.8 * box.width, box.y + 2.5 * 19);
      assert.equal(await viewer.zoomed(), "second");

      await viewer.visit({ view: "top-down", search: "needle" });
      assert.match(await viewer.table("Top-down tree").innerText(), /needle/);
      await viewer.visit({ view: "source", function: LONG });
      assert.match(await page.locator("main").innerText(), /total 5.00 s/);
      await viewer.close();
    });
  }
});
