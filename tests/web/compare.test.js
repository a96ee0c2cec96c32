// Two runs of a command that got slower and leaks more, served and saved.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { built, needsRoot, scratch, serve, wick } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";

needsRoot();
const MIB = 2 ** 20;
const files = ["2", "5"].map((factor) => {
  const file = scratch(`run${factor}.pb.gz`);
  wick("record", "--heap", "-o", file, "--", built("tests/programs/regresses"), factor);
  return file;
});
wick("report", "-o", scratch("report.html"), ...files);
const pages = { served: (await serve(["web", ...files])).url, saved: pathToFileURL(scratch("report.html")) };
const browser = await launch();

describe("two runs of a command", () => {
  after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    it(`open on the latest leak, and are compared as they are, in the ${kind} page`, async () => {
      const viewer = await Viewer.open(browser, url);
      const { page } = viewer;
      const first = async (table) => (await viewer.rows(table))[0].slice(0, 3);
      const summary = () => page.locator(".legend.summary").textContent();
      assert.deepEqual(await first("Functions"), ["leak", 50 * MIB, 50 * MIB]);
      assert.match(await page.getByLabel("Data quality").innerText(), /earlier snapshots/);

      for (const chosen of [{}, { file: 1 }, { base_file: 0 }]) {
        await viewer.visit({ view: "compare", ...chosen });
        assert.deepEqual(await first("Changes"), ["leak", 20 * MIB, 50 * MIB]);
        assert.match(await summary(), /\(\+150\.0%\)/);
      }
      await viewer.visit({ view: "compare", file: 0 });
      assert.deepEqual(await first("Changes"), ["leak", 50 * MIB, 20 * MIB]);

      await viewer.visit({ view: "compare", metric: "cpu", hide: "vdso|libc|kernel|workload.h" });
      const [name, base, now] = await first("Changes");
      assert.equal(name, "grows");
      assert.ok(Math.abs(now / base - 2.5) < 0.4, `${base} to ${now}`);
      assert.match(await summary(), /whole runs/);
      await page.getByLabel("Scale", { exact: true }).selectOption("time");
      await viewer.settle();
      assert.match(await summary(), /to the same length/);
      await viewer.close();
    });
  }
});
