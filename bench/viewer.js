// Usage: node viewer.js PAGE WICK PROFILE. Prints one round of viewer.py's times for one page, in milliseconds.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { reservePort, SPARE_ADDRESS } from "../tests/support/programs.js";
import { launch } from "../tests/web/browser.js";

const [name, wick, profile] = process.argv.slice(2);
const ZOOMS = 5;
let server;

const ours = {
  drawn: "canvas[data-zoomed]",
  graph: ".flame",
  // The rows below the root, the process and the C library's start.
  rowY: (zoom) => 19 * (zoom === 0 ? 12 : 10) + 9,
  zoomed: () => location.hash,
};

const PAGES = {
  "wick web": {
    ...ours,
    async start() {
      server = spawn(wick, ["web", profile], { detached: true });
      return (await once(createInterface(server.stdout), "line"))[0];
    },
  },
  "wick report": {
    ...ours,
    start() {
      execFileSync(wick, ["report", "-o", `${profile}.html`, profile]);
      return String(pathToFileURL(`${profile}.html`));
    },
  },
  "pprof -http": {
    drawn: ".boxbg",
    graph: "#stack-chart",
    rowY: (zoom) => 20 * (12 + 2 * zoom) + 9,
    zoomed: () => location.search,
    async start() {
      const address = `${SPARE_ADDRESS}:${await reservePort()}`;
      const words = ["tool", "pprof", `-http=${address}`, "-no_browser", "-symbolize=none", profile];
      server = spawn("go", words, { detached: true, stdio: "ignore" });
      while (!(await fetch(`http://${address}/`, { redirect: "manual" }).catch(() => false))) await sleep(20);
      return `http://${address}/ui/flamegraph`;
    },
  },
};

/** In the page: its clock, once the next frame has been drawn. */
const painted = () =>
  new Promise((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))));

const subject = PAGES[name];
const browser = await launch("chromium");
try {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  page.setDefaultTimeout(300_000);
  await page.addInitScript(`
    const painted = ${painted};
    addEventListener("click", ({ timeStamp }) => (window.zoom = painted().then((now) => now - timeStamp)), true);
    window.picture = new Promise((resolve) => {
      const look = () => (document.querySelector("${subject.drawn}") ? resolve(painted()) : setTimeout(look, 4));
      look();
    });`);
  await sleep(2000); // The browser's own start.
  const began = performance.now();
  const url = await subject.start();
  const command = performance.now() - began;
  await page.goto(url, { waitUntil: "commit" });
  const picture = await page.evaluate(() => window.picture);

  const zooms = [];
  const box = await page.locator(subject.graph).boundingBox();
  for (let zoom = 0; zoom < ZOOMS; ++zoom) {
    await sleep(300);
    const before = await page.evaluate(subject.zoomed);
    await page.mouse.click(box.x + box.width * 0.3, box.y + subject.rowY(zoom));
    const time = await page.evaluate(() => window.zoom);
    if ((await page.evaluate(subject.zoomed)) !== before) zooms.push(time);
  }
  if (zooms.length < 3) throw new Error(`only ${zooms.length} clicks zoomed`);
  zooms.sort((a, b) => a - b);
  console.log(JSON.stringify({ command, picture, zoom: zooms[zooms.length >> 1], slowest: zooms.at(-1) }));
} finally {
  if (server) process.kill(-server.pid);
  await browser.close();
}
