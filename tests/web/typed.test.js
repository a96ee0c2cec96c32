// Clock times where summer time ends, and names that Linux has cut, in the served page and in a report.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { writeProfile } from "../support/pprof.js";
import { root, scratch, serve, wick } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";

const SET_BACK = Date.parse("2025-10-26T01:00:00Z") / 1000; // Berlin went from 03:00 to 02:00.
const sample = (cpu, labels) => ({ stack: ["main"], cpu, labels: { time: SET_BACK, ...labels } });
const file = writeProfile(
  scratch("a.pb.gz"),
  [
    sample(1, { comm: "payment-gateway", exe: "/opt/payment-gateway-server" }),
    sample(2, { comm: "payment-gateway", exe: "/opt/payment-gateway-worker-1.2" }),
    sample(4, { comm: "java", thread: "grpc-default-ex" }),
    sample(8, { comm: "обработ\ufffd" }),
  ],
  { start: SET_BACK - 7200, seconds: 4 * 3600 },
);
wick("report", "-o", scratch("report.html"), file);
const pages = { served: (await serve(["web", file])).url, saved: pathToFileURL(scratch("report.html")) };
const browser = await launch();

it("keeps the timeline's ticks on round times across a change of the clocks", async () => {
  process.env.TZ = "Europe/Berlin";
  execFileSync("esbuild", [
    `${root}/web/ui/clock.ts`,
    `--outfile=${scratch("clock.mjs")}`,
    "--log-level=error",
  ]);
  const { roundTimes } = await import(pathToFileURL(scratch("clock.mjs")));
  const ticks = (hours, step) =>
    roundTimes(SET_BACK - 3600 * hours, SET_BACK + 3600 * hours, 3600 * step).map(
      (second) => (second - SET_BACK) / 3600,
    );
  assert.deepEqual(ticks(48, 24), [-27, -3, 22, 46]);
  assert.deepEqual(ticks(1, 0.5), [-1, -0.5, 0, 0.5]);
});

describe("the viewer", () => {
  after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    it(`finds a full name in the ${kind} page`, async () => {
      const viewer = await Viewer.open(browser, url);
      for (const [label, total] of [
        ["comm=payment-gateway-server", 1],
        ["comm=payment-gateway-worker", 2],
        ["comm!=*-server", 14],
        ["thread=grpc-def[a]ult-executor-*", 4],
        ["comm=обработчик", 8],
      ]) {
        await viewer.visit({ label });
        assert.equal(await viewer.total(), total, label);
      }
      await viewer.close();
    });
  }

  it("tells apart the two hours that a clock shows alike", async () => {
    const viewer = await Viewer.open(browser, pages.served, { timezoneId: "Europe/Berlin" });
    const [from, to] = [SET_BACK - 7200, SET_BACK + 3000];
    await viewer.visit({ from, to, since: SET_BACK - 1800, until: SET_BACK + 1800 });
    assert.match(await viewer.page.locator(".selection").innerText(), /02:30:00\+02:00–02:30:00\+01:00/);

    await viewer.page.getByLabel("To", { exact: true }).fill("2025-10-26T02:40:01");
    await viewer.press("Enter");
    assert.equal(Number(viewer.state.get("to")), SET_BACK + 2401);
    await viewer.click("+01:00");
    assert.equal(Number(viewer.state.get("to")), SET_BACK + 2401 - 3600);
    await viewer.close();
  });
});
