// Source on two builds of one file, served and saved.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { it } from "node:test";
import { pathToFileURL } from "node:url";

import { needsRoot, scratch, serve, wick, wickJson } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";

needsRoot();
const HOT = "  for (volatile int i = 0; i < 200000000; ++i) {}";

// The code is the same in both, at the same offsets.
const files = ["", "  // A new line.\n"].map((added, i) => {
  writeFileSync(scratch("app.c"), `int main() {\n${added}${HOT}\n}\n`);
  execFileSync("gcc", ["-g", "-Wl,--build-id", scratch("app.c"), "-o", scratch("app")]);
  wick("record", "-o", scratch(`${i}.pb.gz`), "--", scratch("app"));
  return scratch(`${i}.pb.gz`);
});
const [before, after] = files.map((file) => wickJson("top", "--by", "line", file).rows[0].self);
wick("report", "-o", scratch("report.html"), "--annotate", "1", ...files);
const pages = { served: (await serve(["web", ...files])).url, saved: pathToFileURL(scratch("report.html")) };

it("keeps the samples of an earlier build off the edited text", async (context) => {
  const browser = await launch();
  context.after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    const viewer = await Viewer.open(browser, url);
    await viewer.visit({ view: "source", function: "main" });
    const rows = await viewer.page
      .getByRole("group", { name: "Source" })
      .locator("div:has(> .text)")
      .evaluateAll((all) =>
        all.map((row) => [
          `${row.querySelector(".label").textContent} ${row.querySelector(".text").textContent}`,
          Number(row.querySelector(".heat").dataset.value),
        ]),
      );
    const self = new Map(rows);
    assert.equal(self.get(`3 ${HOT}`), after, kind);
    assert.equal(self.get("2   // A new line."), 0, kind);
    assert.equal(self.get("2 the file may have changed since"), before, kind);
    await viewer.close();
  }
});
