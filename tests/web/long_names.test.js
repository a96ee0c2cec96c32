// A long C++ name keeps its method wherever it is shortened, and the flame SVG works without a mouse.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { launch, newPage, Viewer } from "./browser.js";
import { writeProfile } from "../support/pprof.js";
import { root, scratch, wick } from "../support/programs.js";

const table = (key) => `shop::Table<${`${key}, `.repeat(60)}long>`;
const [FIND, INSERT] = [`${table("std::string")}::find`, `${table("shop::Item")}::insert`];
const file = writeProfile(scratch("long.pb.gz"), [
  { stack: ["main", FIND, "hash"], cpu: 3e9 },
  { stack: ["main", INSERT, "grow"], cpu: 2e9 },
  { stack: ["main", INSERT, "hash"], cpu: 0.5e9 },
]);
wick("report", "-o", scratch("report.html"), file);
wick("flame", "-o", scratch("flame.svg"), file);
const browser = await launch();

async function openSvg(options) {
  const page = await newPage(browser, { viewport: { width: 1200, height: 600 }, ...options });
  page.on("pageerror", (error) => assert.fail(error));
  await page.goto(String(pathToFileURL(scratch("flame.svg"))));
  return page;
}

describe("long names", () => {
  after(() => browser.close());

  it("have the same shorter forms in the viewer as in the reports", async () => {
    const code = execFileSync("esbuild", [join(root, "web/ui/short_names.ts")]);
    const { shorterNames } = await import(`data:text/javascript;base64,${code.toString("base64")}`);
    for (const paragraph of readFileSync(join(root, "tests/base/short_names.txt"), "utf8").split("\n\n")) {
      const [name, ...forms] = paragraph.trim().split("\n");
      assert.deepEqual(shorterNames(name), forms);
    }
  });

  it("keep their method in the viewer's tables and flame graph", async () => {
    const viewer = await Viewer.open(browser, pathToFileURL(scratch("report.html")));
    const { page } = viewer;
    const shown = page.getByTitle(FIND, { exact: true }).filter({ visible: true });
    for (const state of [{}, { function: "hash" }, { view: "top-down" }]) {
      await viewer.visit(state);
      await shown.last().getByText("shop::Table<…>::find", { exact: true }).waitFor();
    }
    await page.evaluate(() => {
      window.painted = [];
      CanvasRenderingContext2D.prototype.fillText = (text) => window.painted.push(text);
    });
    await viewer.visit({ view: "flame" });
    await page.waitForFunction(() => window.painted.includes("shop::Table<…>::insert"));
    await viewer.close();
  });

  it("keep their method in the SVG, with and without its script", async () => {
    for (const javaScriptEnabled of [false, true]) {
      const page = await openSvg({ javaScriptEnabled });
      const labels = await page.locator("#boxes text").allTextContents();
      assert.deepEqual(
        labels.filter((label) => label.includes("::")),
        ["shop::Table<…>::insert", "shop::Table<…>::find"],
      );
      if (!javaScriptEnabled) continue;
      await page.setViewportSize({ width: 150, height: 600 });
      await page.locator("#boxes text").getByText("…::insert", { exact: true }).waitFor();
    }
  });

  it("are whole under the SVG's keyboard cursor, which moves, zooms and follows a search", async () => {
    const page = await openSvg();
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return page.locator("#tip").textContent();
    };
    const boxes = () => page.locator("#boxes > svg:not(.away)").count();
    const all = await boxes();
    assert.match(await press("ArrowDown"), /^all: 5.5s/);
    assert.equal(await press("ArrowDown", "ArrowDown"), `${FIND}: 3s (54.55%)`);
    assert.equal(await press("ArrowLeft", "ArrowLeft", "Enter"), `${INSERT}: 2.5s (45.45%)`);
    assert.equal(await boxes(), all - 2);
    assert.match(await press("ArrowDown"), /^grow/);
    assert.match(await press("ArrowUp", "ArrowUp", "Backspace"), /^main/);
    assert.equal(await boxes(), all);

    assert.match(await press("/", ..."hash", "Enter"), /^hash: 3s/);
    assert.equal(await page.locator("#matched").textContent(), "matched: 63.64%");
    assert.match(await press("Enter", "n"), /^hash: 500ms/);
    assert.match(await press("N", "Enter"), /^hash: 3s/);
    assert.equal(await press("Escape"), "");
    assert.deepEqual([await boxes(), await page.locator(".match").count()], [all, 0]);
  });

  it("stand on a dark SVG if the system is dark, until t is pressed", async () => {
    const page = await openSvg({ colorScheme: "dark" });
    const red = (id) => page.locator(id).evaluate((part) => parseInt(getComputedStyle(part).fill.slice(4)));
    assert.ok((await red("#page")) < 50 && (await red("#detail")) > 200);
    await page.keyboard.press("t");
    assert.ok((await red("#page")) > 200 && (await red("#detail")) < 50);
  });
});
