// Findings, chains and memory, in the viewer and in a report.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";

import { writeProfile } from "../support/pprof.js";
import { scratch, wick } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";
import { pagesOf, START } from "./made_up.js";

const MIB = 2 ** 20;
const HOLDER = "<img src=x onerror=alert(1)>";
const stretch = (first, seconds) => ({ time: START + first, time_us: 0, length_us: seconds * 1e6 });
const thread = (comm, pid) => ({ comm, pid, tid: pid });
const leaker = { ...thread("cache", 40), started_us: (START - 100) * 1e6, memory_limit: 512 * MIB };
const seconds = Array.from({ length: 60 }, (_, second) => second);

const samples = [
  ...seconds.map((second) => ({
    stack: ["main", "serve"],
    cpu: 1e8,
    labels: { ...thread("web", 10), time: START + second },
  })),
  {
    stack: ["main", "checkout"],
    blocked: 8e9,
    labels: {
      ...thread("web", 10),
      ...stretch(30, 8),
      stall: "blocked",
      parked: "no",
      wait: "lock",
      waker: "batch",
      waker_pid: 30,
      waker_tid: 30,
    },
  },
  {
    stack: ["main", HOLDER],
    blocked: 9e9,
    labels: { ...thread("batch", 30), ...stretch(29, 9), stall: "blocked", parked: "yes", wait: "sleep" },
  },
  ...seconds.slice(0, 50).map((second) => ({
    stack: [],
    rss: 10 * MIB * (second + 1),
    labels: { ...leaker, ...stretch(second, 1) },
  })),
  { stack: [], exits: 1, labels: { ...leaker, ...stretch(50, 0.001), signal: 9, oom: "yes" } },
];
const columns = { cpu: "nanoseconds", blocked: "nanoseconds", rss: "bytes", exits: "count" };
const file = writeProfile(scratch("incident.pb.gz"), samples, { columns, start: START, seconds: 60 });
const pages = await pagesOf(file);
const browser = await launch();
after(() => browser.close());

for (const [name, url] of Object.entries(pages)) {
  describe(name, () => {
    it("opens a selection on its findings, and leads to the chain and its evidence", async () => {
      const viewer = await Viewer.open(browser, url);
      await viewer.drag({ since: START + 25, until: START + 45 });
      const brief = viewer.page.getByLabel("Findings in brief").getByRole("button");
      // For its whole range, a report has the kill in place of the growth.
      assert.equal(await brief.count(), name === "served" ? 2 : 1);
      assert.match(await brief.first().innerText(), /^lock[^]*batch \(30\) slept for 8s/);
      await brief.first().click();
      await viewer.settle();
      const hops = await viewer.page.getByLabel("Chain").getByRole("listitem").allInnerTexts();
      assert.equal(hops.length, 2);
      assert.ok(hops[1].includes(`woken by batch (30) slept for 8s in ${HOLDER}`), hops[1]);
      await viewer.page.getByRole("button", { name: "Evidence" }).first().click();
      await viewer.settle();
      await viewer.choose("Stalls", "checkout");
      assert.equal(await viewer.page.getByLabel("Chain").getByRole("listitem").count(), 2);
      await viewer.close();
    });

    it("draws memory and a kill", async () => {
      const viewer = await Viewer.open(browser, url);
      assert.match(await viewer.tipAt(START + 50), /cache \(40\) was killed for lack of memory at 500 MiB/);
      await viewer.press("0");
      assert.match(
        await viewer.page.locator(".memory").innerText(),
        /cache \(40\) up to 500 MiB · limit 512 MiB · killed/,
      );
      assert.ok(await viewer.page.getByRole("img", { name: "Memory of processes" }).isVisible());
      await viewer.close();
    });
  });
}

it("shows the author's note as text, and no cause that the filters leave out", async () => {
  const report = scratch("noted.html");
  wick("report", "--note", `It was ${HOLDER}\nFixed.`, "--comm", "web", "-o", report, file);
  const viewer = await Viewer.open(browser, pathToFileURL(report));
  assert.equal(await viewer.page.getByLabel("Note").innerText(), `It was ${HOLDER}\n\nFixed.`);
  await viewer.close();
  const data = readFileSync(report, "utf8").match(/octet-stream">([^<]*)/)[1];
  const { note, ...rest } = JSON.parse(gunzipSync(Buffer.from(data, "base64")));
  assert.ok(note.includes(HOLDER) && !JSON.stringify(rest).includes(HOLDER));
});
