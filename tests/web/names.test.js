// Names are other people's text.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { launch, newPage, Viewer } from "./browser.js";
import { writeProfile } from "../support/pprof.js";
import { scratch, serve, wick } from "../support/programs.js";

const TAG = "<img src=x onerror=alert(1)>";
const CLOSER = "</script><u id=planted>x</u><!--";
const QUOTES = `"'&amp;]]></text></svg><u>`;
const source = scratch("<u>.c");
writeFileSync(source, `${CLOSER}\n`);
const samples = (factor) => [
  { stack: [CLOSER, TAG], cpu: factor * 3e9, labels: { comm: TAG, thread: CLOSER, [QUOTES]: TAG } },
  { stack: [CLOSER, QUOTES, "__proto__"], cpu: 2e9, labels: { comm: CLOSER, thread: "a\u202eb\x1b[2J" } },
];
const files = [1, 2].map((factor) =>
  writeProfile(scratch(`<u>${factor}.pb.gz`), samples(factor), { source, module: "/<u>" }),
);
wick("report", "-o", scratch("report.html"), ...files);
wick("flame", "-o", scratch("flame.svg"), ...files);
const pages = { served: (await serve(["web", ...files])).url, saved: pathToFileURL(scratch("report.html")) };
const browser = await launch();

describe("names like markup", () => {
  after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    it(`are text in every view of the ${kind} page`, async () => {
      const viewer = await Viewer.open(browser, url);
      const names = async (table) => (await viewer.rows(table)).map(([name]) => name).sort();
      assert.deepEqual(await names("Functions"), [CLOSER, TAG, QUOTES, "__proto__"].sort());
      assert.deepEqual(await names("Groups"), [CLOSER, TAG].sort());
      await viewer.visit({ group: "thread" });
      assert.deepEqual(await names("Groups"), [CLOSER, "a\\u202eb\\u001b[2J"]);

      const views = ["", "flame", "top-down", "bottom-up", "source", "compare"];
      for (const view of views) {
        await viewer.visit({
          view,
          function: TAG,
          group: QUOTES,
          label: `comm=${TAG}`,
          base_file: 0,
          file: 1,
        });
        await viewer.page.mouse.move(1000, 330);
        assert.ok((await viewer.page.locator("body").innerText()).includes(TAG), view);
        assert.equal(await viewer.page.locator("img, u, #planted").count(), 0, view);
      }
      await viewer.visit({ view: "source", function: TAG });
      assert.ok((await viewer.page.getByRole("group", { name: "Source" }).innerText()).includes(CLOSER));
      await viewer.close();
    });
  }

  it("are text in the SVG", async () => {
    const page = await newPage(browser);
    const troubles = [];
    page.on("pageerror", (error) => troubles.push(error));
    page.on("dialog", (dialog) => troubles.push(dialog.message()));
    await page.goto(String(pathToFileURL(scratch("flame.svg"))));
    await page.locator("text", { hasText: TAG }).first().click({ force: true });
    const texts = await page.locator("title").allTextContents();
    for (const name of [TAG, CLOSER, QUOTES])
      assert.ok(
        texts.some((text) => text.includes(name)),
        name,
      );
    assert.equal(await page.locator("img, u, parsererror").count(), 0);
    assert.deepEqual(troubles, []);
  });
});
