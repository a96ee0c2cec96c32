// Whatever fails, `wick push` loses no window and sends nothing again that was acknowledged.
import assert from "node:assert/strict";
import { appendFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { describe, it } from "node:test";

import { needsRoot, until, wick } from "../support/programs.js";
import { assertEachOnce, newState, pushOnce, startPush, totalsOf } from "./pusher.js";
import { Receiver } from "./receiver.js";
import { now, servicesAt, Store } from "./store.js";

needsRoot();
const WINDOWS = 12;
const shared = new Store("shared");
for (let i = 0, first = now() - 1200; i < WINDOWS; ++i) shared.add(first + 60 * i, servicesAt(i));
await shared.serve();

async function stopWhenAllCame(pusher, receiver, profiles = 5 * WINDOWS) {
  await until(() => receiver.profiles.length >= profiles);
  pusher.child.kill();
  const ended = await pusher.ended;
  assert.equal(ended.status, 0, ended.log);
  return ended;
}

describe("wick push", { concurrency: true }, () => {
  it("waits out an outage", async () => {
    const receiver = await Receiver.start();
    receiver.stop();
    const pusher = startPush(shared, "pyroscope", receiver.url, newState());
    await until(() => /no answer from .* will try again/.test(pusher.log));
    let failures = 0;
    receiver.interfere = () =>
      receiver.profiles.length >= 20 && failures++ < 8 ? { status: 503 } : undefined;
    await receiver.listen();
    const ended = await stopWhenAllCame(pusher, receiver);
    assertEachOnce(receiver, totalsOf(WINDOWS));
    assert.deepEqual([ended.pushed_windows, ended.refused_profiles], [WINDOWS, 0]);
    assert.match(ended.log, /works again/);
  });

  it("obeys Retry-After, and gets through a store that limits its rate", async () => {
    const receiver = await Receiver.start();
    let requests = 0;
    receiver.interfere = () => {
      if (++requests === 1) return { status: 429, headers: { "Retry-After": "3" } };
      return requests % 13 === 0 ? { status: 429 } : undefined;
    };
    await stopWhenAllCame(startPush(shared, "parca", receiver.url, newState()), receiver);
    assertEachOnce(receiver, totalsOf(WINDOWS));
    assert.ok(receiver.requests[1].time - receiver.requests[0].time >= 3000);
  });

  it("tries again after a timeout", async () => {
    const receiver = await Receiver.start();
    let requests = 0;
    receiver.interfere = () => (++requests === 17 ? "hang" : undefined);
    const pusher = startPush(shared, "otlp", receiver.url, newState(), "--timeout", "15s");
    assert.match((await stopWhenAllCame(pusher, receiver)).log, /timed out/);
    assertEachOnce(receiver, totalsOf(WINDOWS));
  });

  it("goes on in the middle of a window after it was killed or stopped", async () => {
    const [receiver, state] = [await Receiver.start(), newState()];
    // The tenant is how many profiles get through, so a request that outlives its pusher is still refused.
    receiver.interfere = (_, { headers }) =>
      receiver.profiles.length >= Number(headers["x-scope-orgid"]) ? { status: 503 } : undefined;
    for (const [signal, count] of [
      ["SIGKILL", 7],
      ["SIGTERM", 23],
      ["SIGKILL", 41],
    ]) {
      const pusher = startPush(shared, "pyroscope", receiver.url, state, "--tenant", `${count}`);
      await until(() => pusher.log.includes("answered 503"));
      assert.match(
        (await pushOnce(shared, "pyroscope", receiver.url, state)).log,
        /another `wick push --pyroscope`/,
      );
      pusher.child.kill(signal);
      await pusher.ended;
      appendFileSync(`${state}/pyroscope.cursor`, "part 12");
    }
    assert.equal(
      (await pushOnce(shared, "pyroscope", receiver.url, state)).accepted_profiles,
      5 * WINDOWS - 41,
    );
    assertEachOnce(receiver, totalsOf(WINDOWS));

    appendFileSync(`${state}/pyroscope.cursor`, "nonsense\r\n");
    assert.match(
      (await pushOnce(shared, "pyroscope", receiver.url, state)).log,
      /cursor:\d+: the line is damaged/,
    );
  });

  for (const status of [429, 500]) {
    it(`gets past a service that always gets ${status}`, async () => {
      const [receiver, state] = [await Receiver.start(), newState()];
      receiver.interfere = ({ service }) => (service === "redis" ? { status } : undefined);
      await stopWhenAllCame(startPush(shared, "parca", receiver.url, state), receiver, 4 * WINDOWS);
      receiver.interfere = () => undefined;
      await pushOnce(shared, "parca", receiver.url, state);
      assertEachOnce(receiver, totalsOf(WINDOWS));
    });
  }

  it("takes no login page for the store", async () => {
    const receiver = await Receiver.start();
    receiver.interfere = () => ({ status: 200, headers: { "Content-Type": "text/html" }, body: "<p>Log in" });
    const { status, log } = await pushOnce(shared, "parca", receiver.url, newState());
    assert.equal(status, 1);
    assert.match(log, /check the URL/);
  });

  it("drops nothing for a wrong token", async () => {
    const [receiver, state] = [await Receiver.start(), newState()];
    receiver.interfere = () => ({ status: 401 });
    const refused = await pushOnce(shared, "parca", receiver.url, state);
    assert.equal(refused.status, 1);
    assert.match(refused.log, /401[^]*--token-file/);
    receiver.interfere = () => undefined;
    await pushOnce(shared, "parca", receiver.url, state);
    assertEachOnce(receiver, totalsOf(WINDOWS));
  });

  it("lets no profile that crashes the store block the others", async () => {
    const receiver = await Receiver.start();
    receiver.interfere = ({ service, rows }) =>
      service === "redis" && rows[0].value === 300 ? { status: 500 } : undefined;
    await stopWhenAllCame(startPush(shared, "parca", receiver.url, newState()), receiver, 5 * WINDOWS - 1);
    assertEachOnce(receiver, { ...totalsOf(WINDOWS), "cpu redis": totalsOf(WINDOWS)["cpu redis"] - 300 });
  });

  it("follows the daemon through a restart, a step of the clock, a damaged file and a deletion", async () => {
    const [store, receiver] = [new Store("changing"), await Receiver.start()];
    const first = now() - 1200;
    const doomed = store.add(first + 600, servicesAt(100));
    store.add(first + 300, servicesAt(0));
    await store.serve();
    receiver.interfere = () => ({ status: 503 });
    const pusher = startPush(store, "parca", receiver.url, newState());
    await until(() => pusher.log.includes("answered 503"));
    await store.daemon.stop("SIGKILL");
    rmSync(doomed);
    writeFileSync(store.add(first + 360, []), "damaged");
    receiver.interfere = () => undefined;
    await store.serve();
    await until(() => receiver.profiles.length === 5 && pusher.log.includes("skipped"));
    await store.daemon.stop("SIGKILL");
    store.add(first, servicesAt(1));
    await store.serve();
    await until(
      () => receiver.totals()["cpu kernel"] === totalsOf(2)["cpu kernel"] && receiver.profiles.length >= 10,
    );
    const ended = await stopWhenAllCame(pusher, receiver, 10);
    assert.equal(ended.lost_windows, 2, ended.log);
    assert.match(ended.log, /deleted before they could be pushed/);
    for (const [key, total] of Object.entries(totalsOf(2))) assert.equal(receiver.totals()[key], total);
  });

  it("sends only the rest of a file into which pushed windows were merged", async () => {
    const [store, receiver, state] = [new Store("merging"), await Receiver.start(), newState()];
    const hour = 3600 * Math.floor(now() / 3600) - 48 * 3600;
    store.add(hour, servicesAt(0)); // The newest file is never merged.
    await store.serve();
    assert.equal((await pushOnce(store, "parca", receiver.url, state, "--since", "3d")).status, 0);
    await store.daemon.stop("SIGKILL");
    for (let i = 1; i < 5; ++i) store.add(hour + 60 * i, servicesAt(i));
    store.add(hour + 7200, []);
    await store.serve();
    wick(...store.daemon.options, "rotate");
    await until(() => readdirSync(store.folder).some((name) => name.includes("-300.000000000s-by")));
    await pushOnce(store, "parca", receiver.url, state);
    for (const [key, total] of Object.entries(totalsOf(5))) assert.equal(receiver.totals()[key], total, key);
  });
});
