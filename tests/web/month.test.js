// From a month down to one stall, with something on the screen all the way.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { after, it } from "node:test";

import { writeProfile } from "../support/pprof.js";
import { scratch, serve, wick } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";

const START = 1_700_006_400;
const [HOUR, DAY] = [3600, 86400];
const STALL = START + 17 * DAY + 5 * HOUR + 754;

const folder = scratch("month");
mkdirSync(folder);
for (let start = START; start < START + 30 * DAY; start += 6 * HOUR) {
  const labels = { comm: "api", pid: 7, tid: 7 };
  const samples = [
    { stack: ["main", "serve"], cpu: 1e12, labels: { ...labels, time: start, until: start + 6 * HOUR } },
  ];
  if (start <= STALL && STALL < start + 6 * HOUR) {
    const event = { stall: "blocked", parked: "no", time: STALL, time_us: 250_000, length_us: 400_000 };
    samples.push({ stack: ["main", "save"], blocked: 400e6, labels: { ...labels, ...event } });
  }
  const stamp = new Date(start * 1000).toISOString().replace(/[-:]|\.000Z/g, "");
  writeProfile(`${folder}/${stamp}.000000000Z-${6 * HOUR}.000000000s.pb.gz`, samples, {
    start,
    seconds: 6 * HOUR,
    columns: { cpu: "nanoseconds", blocked: "nanoseconds" },
    comments: ["wick.format=1", `#wick.rate=99 ${start}000000000 10000000 50000000`],
  });
}
wick("index", folder);

const browser = await launch();
after(() => browser.close());

it("each zoom keeps the last picture until the next is there", async () => {
  const viewer = await Viewer.open(browser, (await serve(["web", folder])).url);
  const { page } = viewer;
  assert.equal(await viewer.total(), 120e12);
  assert.deepEqual((await viewer.rows("Functions"))[0], ["serve", 120e12, 120e12]);
  // Each answer waits until the screen has been looked at.
  let looks = 0;
  await page.route("**/api/{profile,timeline}", async (route) => {
    const flame = await page.locator("canvas:visible[data-zoomed]").count();
    const timeline = await page.getByRole("img", { name: "Timeline" }).isVisible();
    if (flame !== 1 || !timeline) viewer.troubles.push(`blank at ${page.url()}`);
    ++looks;
    await route.continue();
  });
  for (const half of [2 * DAY, 4 * HOUR, 900, 60, 4]) {
    await viewer.drag({ since: STALL - half, until: STALL + half });
    await viewer.click("Zoom in");
  }
  assert.ok(looks >= 10);
  await viewer.press("9");
  await viewer.table("Stalls").getByText("save").waitFor();
  await viewer.close();
});
