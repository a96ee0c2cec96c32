// Using the viewer as a person does.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

import { PATIENCE_MS } from "../support/programs.js";

/** The headless shell takes half the CPU of the whole browser. */
export const launch = (program = "chromium-headless-shell") =>
  chromium.launch({ executablePath: execFileSync("which", [program], { encoding: "utf8" }).trim() });

export async function newPage(browser, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  return page;
}

export class Viewer {
  /** Script errors, refusals by the page's policy, dialogs, and requests to anywhere else. */
  troubles = [];

  /** `prepare` gets the page before it loads. */
  static async open(browser, url, { prepare, ...options } = {}) {
    const viewer = new Viewer();
    const page = await newPage(browser, { viewport: { width: 1366, height: 768 }, ...options });
    viewer.page = page;
    page.on("pageerror", (error) => viewer.troubles.push(error.stack));
    page.on("dialog", (dialog) => viewer.troubles.push(`dialog: ${dialog.message()}`));
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        viewer.troubles.push(message.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) viewer.troubles.push(request.url());
    });
    await prepare?.(page);
    await page.goto(String(url));
    await viewer.settle();
    return viewer;
  }

  async close() {
    await this.page.close();
    assert.deepEqual(this.troubles, []);
  }

  async settle() {
    await this.page.locator("body[aria-busy=false]").waitFor();
  }

  get state() {
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1));
  }

  /** Changes the URL's fragment. */
  async visit(state) {
    await this.page.evaluate((fragment) => (location.hash = fragment), String(new URLSearchParams(state)));
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
    await this.settle();
  }

  async click(name) {
    await this.page.getByRole("button", { name, exact: true }).click();
    await this.settle();
  }

  async press(key) {
    await this.page.keyboard.press(key);
    await this.settle();
  }

  table(name) {
    return this.page.getByRole("table", { name, exact: true });
  }

  async choose(table, name) {
    await this.table(table).getByText(name, { exact: true }).click();
    await this.settle();
  }

  /** Each as its whole name, and then its exact numbers. */
  rows(table) {
    return this.table(table)
      .locator("tbody tr")
      .evaluateAll((rows) =>
        rows.map((row) => [
          row.querySelector(".name :has(> wick-name)")?.title ?? row.querySelector(".name").textContent,
          ...Array.from(row.querySelectorAll("[data-value]"), (cell) => Number(cell.dataset.value)),
        ]),
      );
  }

  async total() {
    return Number(await this.page.getByLabel("Data quality").locator("b").getAttribute("data-value"));
  }

  async timelineX(second) {
    const edge = (name) =>
      this.page.getByLabel(name, { exact: true }).evaluate(({ value }) => new Date(value) / 1000);
    const [from, to] = [await edge("From"), await edge("To")];
    const box = await this.page.getByRole("img", { name: "Timeline" }).boundingBox();
    return [
      box.x + Math.min(box.width - 1, (box.width * (second - from)) / (to - from)),
      box.y + box.height / 2,
    ];
  }

  async drag({ since, until }, modifier) {
    const { mouse, keyboard } = this.page;
    await mouse.move(...(await this.timelineX(since)));
    if (modifier) await keyboard.down(modifier);
    await mouse.down();
    await mouse.move(...(await this.timelineX(until)), { steps: 3 });
    await mouse.up();
    if (modifier) await keyboard.up(modifier);
    await this.settle();
  }

  /** The tip that the timeline shows over a second. */
  async tipAt(second) {
    await this.page.mouse.move(...(await this.timelineX(second)));
    return this.page.getByRole("tooltip").innerText();
  }

  zoomed() {
    return this.page.locator("canvas:visible[data-zoomed]").first().getAttribute("data-zoomed");
  }

  notice() {
    return this.page.locator("main .notice:visible").innerText();
  }
}
