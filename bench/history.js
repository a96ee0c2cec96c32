// Usage: node history.js WICK FOLDER FROM TO. Prints the time to the viewer's first picture and to all of its
// page, and the server's costs.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { launch } from "../tests/web/browser.js";

const [wick, folder, from, to] = process.argv.slice(2);
const TICKS_PER_SECOND = 100;

function costsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  const [, peak] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  return {
    cpu_seconds: (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND,
    mebibytes: peak / 1024,
  };
}

const browser = await launch("chromium");
let server;
try {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  await sleep(2000); // The browser's own start.
  const began = performance.now();
  server = spawn(wick, ["web", folder], { stdio: ["ignore", "pipe", "inherit"] });
  const { value: url } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  if (!url) throw new Error("wick web did not start");
  await page.goto(`${url}${url.includes("#") ? "&" : "#"}from=${from}&to=${to}`, { waitUntil: "commit" });
  await page.waitForFunction(() => document.querySelector("canvas[data-zoomed]"), null, { timeout: 60_000 });
  const seconds = (performance.now() - began) / 1000;
  await page.waitForFunction(() => document.body.ariaBusy === "false", null, { timeout: 60_000 });
  const whole_seconds = (performance.now() - began) / 1000;
  console.log(JSON.stringify({ seconds, whole_seconds, ...costsOf(server.pid) }));
} finally {
  server?.kill();
  await browser.close();
}
