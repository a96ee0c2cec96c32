// Finding planted stalls as a person does: in the heat map, in the lanes and in the list.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";

import { launch, Viewer } from "./browser.js";
import { pagesOf, START } from "./made_up.js";
import { BURSTS, COLLECTION, IDLE_THREADS, QUERIES, QUEUED, SYNCS, writePlanted } from "./planted.js";

const pages = await pagesOf(writePlanted("planted.pb.gz"));
const browser = await launch();

/** In the page: the upright runs of a canvas's pixels that have a colour or are dark, from the left. */
function findRuns(canvas, colour) {
  const { width, height, data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const wanted = colour && getComputedStyle(canvas).getPropertyValue(colour).match(/\w\w/g);
  const isOn = (x, y) => {
    const pixel = data.subarray(4 * (y * width + x));
    if (pixel[3] !== 255) return false;
    return wanted
      ? wanted.every((hex, i) => parseInt(hex, 16) === pixel[i])
      : pixel[0] > pixel[2] && pixel[1] < 150;
  };
  const box = canvas.getBoundingClientRect();
  const runs = [];
  for (let x = 0; x < width; ++x) {
    for (let y = 0, top; y < height; ++y) {
      for (top = y; y < height && isOn(x, y);) ++y;
      if (y > top) runs.push({ x: box.left + x, top: box.top + top, bottom: box.top + y });
    }
  }
  return runs;
}

const runsIn = (viewer, name, colour) =>
  viewer.page.getByRole("img", { name, exact: true }).evaluate(findRuns, colour);

/** Drags down the longest dark streak of the heat map. */
async function selectStreak(viewer) {
  const length = ({ top, bottom }) => bottom - top;
  const [{ x, top, bottom }] = (await runsIn(viewer, "Heat map")).sort((a, b) => length(b) - length(a));
  const { mouse } = viewer.page;
  await mouse.move(x + 2, top + 1);
  await mouse.down();
  await mouse.move(x + 3, bottom - 2, { steps: 2 });
  await mouse.up();
  await viewer.settle();
}

function selection({ state }) {
  const [start, end] = ["since", "until"].map((key) => Math.round(1000 * (state.get(key) - START)));
  return { start, length: end - start };
}

function assertAmong(planted, { start, length }, slackMs = 0) {
  assert.ok(
    planted.some((one) => Math.abs(one.start - start) <= slackMs && Math.abs(one.length - length) <= slackMs),
    `${length} ms at ${start} was not planted`,
  );
}

async function heaviest(viewer) {
  await viewer.click("Overview");
  return viewer.rows("Functions");
}

async function listed(viewer) {
  const rows = await viewer.rows("Stalls");
  return rows.map(([name, start, length]) => [name, Math.round(start / 1e6 - 1000 * START), length / 1e6]);
}

const named = (name, planted) => planted.map(({ start, length }) => [name, start, length]);
const details = (viewer) => viewer.page.getByRole("region", { name: "Stall" }).innerText();
const open = (url, state = {}) =>
  Viewer.open(browser, `${url}#${new URLSearchParams({ theme: "light", ...state })}`, { timezoneId: "UTC" });

describe("a periodic stall", () => {
  after(() => browser.close());
  for (const [kind, url] of Object.entries(pages)) {
    it(`on the CPU is found in the ${kind} heat map`, async () => {
      const viewer = await open(url);
      assert.notEqual((await viewer.rows("Functions"))[0][0], "rebuild_index");
      await viewer.click("Heat map");
      await selectStreak(viewer);
      assertAmong(BURSTS, selection(viewer), 60);
      assert.equal((await heaviest(viewer))[0][0], "rebuild_index");

      await viewer.visit({ view: "heat", theme: "light" });
      await viewer.click("Running stalls");
      await selectStreak(viewer);
      assertAmong(BURSTS, selection(viewer));
      await viewer.click("CPU");
      assert.deepEqual((await heaviest(viewer))[0].slice(0, 2), ["rebuild_index", 240e6]);
      await viewer.close();
    });

    it(`in a wait is found in the ${kind} heat map`, async () => {
      const viewer = await open(url, { view: "heat" });
      await viewer.click("Waiting stalls");
      assert.match(await viewer.page.locator("main").innerText(), /known only to the second/);
      await selectStreak(viewer);
      assertAmong(SYNCS, selection(viewer));
      const rows = await heaviest(viewer);
      const figures = kind === "served" ? [1, 180e6, 180e6] : [];
      assert.deepEqual(rows[0], ["fsync", 180e6, 180e6, ...figures]);
      assert.ok(rows.some(([name, , total]) => name === "flush_log" && total === 180e6));
      assert.match(await viewer.page.getByLabel("Data quality").innerText(), /under 1.00 ms are estimates/);
      await viewer.close();
    });

    it(`is selected with the keys in the ${kind} heat map`, async () => {
      const viewer = await open(url, { view: "heat", metric: "off_cpu", no_parked: 1 });
      await viewer.page.getByRole("img", { name: "Heat map" }).focus();
      for (const key of ["ArrowDown", ...Array(8).fill("Shift+ArrowDown")]) await viewer.press(key);
      assert.match(
        await viewer.page.getByRole("tooltip").innerText(),
        /22:13:22.300–22:13:22.480 \(180 ms\)/,
      );
      await viewer.press("Enter");
      assert.deepEqual(selection(viewer), SYNCS[0]);
      await viewer.close();
    });

    it(`is in the ${kind} list, which sorts and filters`, async () => {
      const viewer = await open(url, { view: "stalls" });
      const all = [
        ...named("flush_log", SYNCS),
        ...named("rebuild_index", BURSTS),
        ...named("compress", QUEUED),
        ...named("query_orders", QUERIES),
      ].sort((a, b) => a[1] - b[1]);
      assert.deepEqual(await listed(viewer), all);
      await viewer.click("Length");
      assert.deepEqual(
        await listed(viewer),
        all.toSorted((a, b) => b[2] - a[2]),
      );
      await viewer.click("Parked waits");
      assert.equal((await listed(viewer)).length, all.length + IDLE_THREADS);
      await viewer.page.getByLabel("Kind of stall").selectOption("running");
      await viewer.settle();
      assert.deepEqual(await listed(viewer), named("rebuild_index", BURSTS));
      await viewer.visit({ view: "stalls", min: 100, since: START + 2.4, until: START + 4.7 });
      assert.deepEqual(await listed(viewer), all.slice(0, 2));
      await viewer.close();
    });

    it(`leads from the ${kind} list to its stack, its flame graph and its source`, async () => {
      const viewer = await open(url, { view: "stalls" });
      await viewer.table("Stalls").getByText("flush_log").nth(1).click();
      await viewer.page.reload();
      await viewer.settle();
      assert.match(await details(viewer), /Blocked for 180 ms.*access\.log.*Woken by\s+journal \(201\)/s);
      assert.deepEqual((await viewer.rows("Stack")).flat(), [
        "fsync",
        "flush_log",
        "on_request",
        "run_loop",
        "main",
      ]);

      await viewer.click("Its flame graph");
      assert.equal(viewer.state.get("view"), "flame");
      assert.deepEqual(selection(viewer), SYNCS[1]);
      assert.equal(await viewer.total(), 180e6);

      await viewer.visit({ view: "stalls" });
      await viewer.choose("Stalls", "query_orders");
      assert.match(await details(viewer), /Peer\s+10\.0\.0\.7:5432/);
      await viewer.choose("Stack", "query_orders");
      assert.match(await viewer.page.getByRole("group", { name: "Source" }).innerText(), /a_line_of_source/);
      assert.equal(await viewer.total(), 95e6);
      await viewer.close();
    });

    it(`says that it was a collection, in the ${kind} list and lanes`, async () => {
      const viewer = await open(url, { view: "stalls", search: "garbage collection" });
      assert.deepEqual(await listed(viewer), named("rebuild_index", [COLLECTION]));
      assert.match(await viewer.table("Stalls").innerText(), /garbage collection/);

      await viewer.visit({ view: "threads", theme: "light" });
      const runs = await runsIn(viewer, "Lanes", "--pause-stall");
      assert.ok(runs.at(-1).x - runs[0].x < 20, "only one block has the colour");
      await viewer.page.mouse.click(runs[0].x + 1, runs[0].top + 4);
      await viewer.settle();
      assert.match(await details(viewer), /22:13:44.600–22:13:44.840.*Pause\s+garbage collection/s);
      await viewer.close();
    });

    it(`is a block in the ${kind} lanes, with a line to its waker`, async () => {
      const viewer = await open(url, { view: "threads" });
      const names = await viewer.page.locator(".names span").allInnerTexts();
      assert.deepEqual(names.slice(0, 6), [
        ...["api (100)", "event-loop (100)", "worker-1 (102)", "worker-0 (101)"],
        ...["journal (200)", "flusher (201)"],
      ]);
      assert.match(await viewer.page.locator("main").innerText(), /40 threads, and 9 calmer ones not shown/);

      const [block] = await runsIn(viewer, "Lanes", "--blocked-stall");
      const waker = await viewer.page.getByText("flusher (201)").boundingBox();
      const lines = await runsIn(viewer, "Lanes", "--muted");
      const reaching = lines.filter(({ top, bottom }) => top <= block.bottom + 4 && bottom > waker.y);
      assert.equal(reaching.length, SYNCS.length);

      await viewer.page.mouse.click(block.x + 1, block.top + 4);
      await viewer.settle();
      assert.match(await details(viewer), /22:13:22.300–22:13:22.480/);
      await viewer.press("ArrowRight");
      assert.match(await details(viewer), /Running for 240 ms/);
      await viewer.press("ArrowDown");
      assert.match(await details(viewer), /query_orders/);
      await viewer.close();
    });
  }

  it("is said not to follow filters in a saved report, and follows them when served", async () => {
    for (const [url, count, caveats] of [
      [pages.served, 1, 0],
      [pages.saved, SYNCS.length + BURSTS.length + 2, 1],
    ]) {
      const viewer = await open(url, { view: "stalls", label: "tid=102" });
      assert.equal((await listed(viewer)).length, count);
      for (const view of ["Heat map", "Threads", "Stalls"]) {
        await viewer.click(view);
        assert.equal(await viewer.page.getByText("but not the filters").count(), caveats, view);
      }
      await viewer.close();
    }
  });
});
