// Random clicks, keys, drags and changes of the URL must never hang the page or make it throw.
// WICK_SEED=7 node tests/web/walk.test.js takes another walk, and WICK_STEPS makes it longer, as
// scripts/test --thorough does.
import assert from "node:assert/strict";
import { after, describe, it } from "node:test";

import { PATIENCE_MS } from "../support/programs.js";
import { launch, Viewer } from "./browser.js";
import { asDaemon, pagesOf, writeWindow } from "./made_up.js";
import { seeded } from "./random.js";
import { stepsOn } from "./walk_steps.js";

const SEED = Number(process.env.WICK_SEED ?? 1);
const STEPS = Number(process.env.WICK_STEPS ?? 240);

const SECONDS = 120;
const NAMES = [
  "main",
  "parse",
  "a".repeat(60),
  "std::map<int, std::pair<int, int>>::at",
  "\u200b".repeat(40),
];
const sumsAt = (second) =>
  NAMES.map((name, i) => ({
    stack: ["main", ...Array(i).fill("recurse"), name],
    cpu: 1e7 * ((second + i) % 7),
    samples: (second + i) % 7,
    blocked: i === 1 ? 9e8 : 0,
    runqueue: 1e6 * i,
    labels: { comm: i % 2 ? "api" : name, pid: 10 + i, ...(i === 1 && { wait: "lock", waker: "api" }) },
  }));
const stallAt = (second) => ({
  stack: ["main", NAMES[second % NAMES.length]],
  blocked: 3e8,
  labels: {
    ...{ pid: 10, tid: 10 + (second % 3), waker: "api", waker_pid: 10, waker_tid: 10 + (second % 4) },
    ...{ stall: "blocked", wait: "disk", time_us: 5000 * second, length_us: 3e5 },
  },
});
const sampleAt = (second) => ({
  stack: ["main"],
  cpu: 1e7,
  labels: { pid: 10, tid: 10, time_us: 1e4 * (second % 100), length_us: 1e4 },
});
const stacksAt = (second) => [...sumsAt(second), stallAt(second), sampleAt(second)];
const pages = await pagesOf(
  writeWindow("a.pb.gz", 0, 50, stacksAt, [
    ["mark", 0, 0, "start"],
    ["pause", 10, 8],
    ["mark", 30, 0, "a deploy ".repeat(20)],
    ["mark", 30, 0, "\u200b\u200b"],
    ["boost", 35, 10],
  ]),
  writeWindow("b.pb.gz", 70, SECONDS, stacksAt, [
    ["gap", 80, 2],
    ["clock_step", 90, 0, "+5s"],
    ["mark", SECONDS - 1, 0, "end"],
  ]),
);
const browser = await launch();

/** In the page: waits for its answers, and returns any sign of a bug in its text, such as a caught exception. */
async function inspect() {
  const { body } = document;
  while (body.getAttribute("aria-busy") !== "false")
    await new Promise((resolve) =>
      new MutationObserver((_, own) => resolve(own.disconnect())).observe(body, { attributes: true }),
    );
  return /.*(\b[A-Z][a-z]+Error|NaN|Infinity|undefined).*/.exec(body.innerText)?.[0];
}

function withinLimit(work, limitMs) {
  let timer;
  const late = new Promise(
    (_, reject) => (timer = setTimeout(() => reject(new Error("the page hangs")), limitMs)),
  );
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

async function walk(viewer, count, nextStep, hangMs = PATIENCE_MS) {
  const taken = [];
  try {
    while (taken.length < count) {
      const [description, take] = nextStep();
      taken.push(`${taken.length + 1}: ${description}, at ${new URL(viewer.page.url()).hash}`);
      const sign = await withinLimit(
        take().then(() => viewer.page.evaluate(inspect)),
        hangMs,
      );
      assert.equal(sign, undefined, `the page says: ${sign}`);
      assert.equal(viewer.troubles.length, 0, viewer.troubles.join("\n"));
    }
  } catch (error) {
    await viewer.page.close();
    throw new Error([error.message, `WICK_SEED=${SEED}, after these steps:`, ...taken.slice(-15)].join("\n"));
  }
  await viewer.close();
}

describe("a random walk", { concurrency: 2 }, () => {
  after(() => browser.close());
  for (const [kind, url, count, prepare] of [
    ["a daemon", pages.served, STEPS, asDaemon(SECONDS)],
    ["a report", pages.saved, STEPS / 4],
  ]) {
    it(`of ${count} steps through ${kind} neither hangs nor throws`, async () => {
      const viewer = await Viewer.open(browser, url, { prepare, viewport: { width: 1024, height: 600 } });
      await viewer.page.unrouteAll(); // It slows every request.
      // So that going back never leaves the page.
      await (await viewer.page.context().newCDPSession(viewer.page)).send("Page.resetNavigationHistory");
      await walk(viewer, count, stepsOn(viewer.page, seeded(SEED), { seconds: SECONDS, names: NAMES }));
    });
  }

  for (const [fault, code, message, hangMs] of [
    ["a hang", "for (;;);", /hangs\nWICK_SEED=.*\n1: press x/, 500],
    ["an exception", "throw new Error('planted');", /planted/],
  ]) {
    it(`would notice ${fault}`, async () => {
      const viewer = await Viewer.open(browser, pages.saved);
      await viewer.page.evaluate(`addEventListener("keydown", () => { ${code} })`);
      const step = () => ["press x", () => viewer.page.keyboard.press("x")];
      await assert.rejects(walk(viewer, 3, step, hangMs), message);
    });
  }
});
