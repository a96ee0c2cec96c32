// Each sample is pushed once, whatever is merged or changed between two runs of `wick push`.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readdirSync, statSync, truncateSync } from "node:fs";
import { describe, it } from "node:test";

import { needsRoot, root, until } from "../support/programs.js";
import { assertEachOnce, newState, pushOnce, startPush, totalsOf } from "./pusher.js";
import { Receiver } from "./receiver.js";
import { now, servicesAt, Store } from "./store.js";

needsRoot();
const SINCE = ["--since", "2020-01-01"];
const hourAt = (daysAgo) => 3600 * Math.floor(now() / 3600) - daysAgo * 86400;

/** Five windows that do not start on whole minutes, and that the daemon may not merge yet. */
async function fiveWindows(name, hour) {
  const store = new Store(name);
  for (let i = 0; i < 5; ++i) store.add(hour + 17 + 60 * i, servicesAt(i));
  store.add(hour + 7200, []); // The newest file is never merged.
  store.keepAll();
  return store.serve({ max_age: "36500d" });
}

/** Lets `count` profiles through, and kills the pusher. Its tenant stays refused, as a retry may still be on its way. */
async function pushPartly(store, receiver, state, count, ...options) {
  receiver.interfere = (_, { headers }) =>
    headers["x-scope-orgid"] === "killed" && receiver.profiles.length >= count ? { status: 503 } : undefined;
  const pusher = startPush(store, "parca", receiver.url, state, "--tenant", "killed", ...SINCE, ...options);
  await until(() => pusher.log.includes("will try again"));
  pusher.child.kill("SIGKILL");
  await pusher.ended;
}

describe("wick push", { concurrency: true }, () => {
  for (const [detail, days] of [
    ["minutes", 2],
    ["an hour", 9],
  ]) {
    it(`finishes a window that was merged into ${detail} when half of it was sent`, async () => {
      const [receiver, state] = [await Receiver.start(), newState()];
      const store = await fiveWindows(`half${days}`, hourAt(days));
      await pushPartly(store, receiver, state, 7);
      await store.releaseAndMerge();
      const ended = await pushOnce(store, "parca", receiver.url, state);
      assert.deepEqual([ended.status, ended.lost_windows], [0, 0], ended.log);
      assertEachOnce(receiver, totalsOf(5));
      assert.equal(readdirSync(`${state}/parca.copies`).length, 1, "only the newest hour's copy stays");
    });
  }

  it("finishes a window that was merged with later ones that were sent", async () => {
    const [receiver, state] = [await Receiver.start(), newState()];
    const store = await fiveWindows("passed", hourAt(2));
    receiver.interfere = ({ service, rows }) =>
      service === "redis" && rows[0].value === 301 ? { status: 429 } : undefined;
    const pusher = startPush(store, "parca", receiver.url, state, ...SINCE);
    await until(() => receiver.profiles.length === 24);
    pusher.child.kill();
    await pusher.ended;
    receiver.interfere = () => undefined;
    await store.releaseAndMerge();
    await pushOnce(store, "parca", receiver.url, state);
    assertEachOnce(receiver, totalsOf(5));
  });

  it("finishes a window as it began it, although its options have changed", async () => {
    const [store, receiver, state] = [new Store("options"), await Receiver.start(), newState()];
    const row = (i) => ({ stack: ["main", `f${i % 20}`], cpu: 1 + i, labels: { comm: "app", pid: 1 + i } });
    store.add(
      now() - 600,
      Array.from({ length: 40 }, (_, i) => row(i)),
    );
    await store.serve();
    await pushPartly(store, receiver, state, 3, "--max-samples", "5", "--keep-label", "pid");
    await pushOnce(store, "parca", receiver.url, state);
    assertEachOnce(receiver, { "cpu app": (40 * 41) / 2 });
  });

  for (const [part, sizeLeft] of [
    ["profile", (size) => size - 10],
    ["header", () => 10],
  ]) {
    it(`takes a window from the store again if the ${part} of its copy is damaged`, async () => {
      const [receiver, state] = [await Receiver.start(), newState()];
      const store = await fiveWindows(`damaged-${part}`, hourAt(2));
      await pushPartly(store, receiver, state, 7);
      for (const name of readdirSync(`${state}/parca.copies`)) {
        const copy = `${state}/parca.copies/${name}`;
        truncateSync(copy, sizeLeft(statSync(copy).size));
      }
      await pushOnce(store, "parca", receiver.url, state);
      assertEachOnce(receiver, totalsOf(5));
      assert.ok(receiver.profiles.every(({ labels }) => !("container" in labels)));
    });
  }

  // The first release wrote it for these windows. It had pushed the first, and the second but for nginx.
  it("goes on from a cursor of the first release", async () => {
    const [receiver, state] = [await Receiver.start(), newState()];
    const store = await fiveWindows("released", Date.UTC(2025, 0, 1) / 1000);
    mkdirSync(state);
    copyFileSync(`${root}/tests/format_1/data/first_release.cursor`, `${state}/parca.cursor`);
    await pushPartly(store, receiver, state, 1);
    await store.releaseAndMerge();
    await pushOnce(store, "parca", receiver.url, state);
    const pushed = (key) => totalsOf(key.endsWith("nginx") ? 1 : 2)[key];
    const rest = Object.entries(totalsOf(5)).map(([key, total]) => [key, total - pushed(key)]);
    assertEachOnce(receiver, Object.fromEntries(rest));
  });
});
