// OTLP allows a retry after 429 and 502 to 504, and after no other status.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { needsRoot } from "../support/programs.js";
import { assertEachOnce, newState, pushOnce, totalsOf } from "./pusher.js";
import { Receiver } from "./receiver.js";
import { now, servicesAt, Store } from "./store.js";

needsRoot();
const WINDOWS = 2;
const store = new Store("otlp");
for (let i = 0, first = now() - 600; i < WINDOWS; ++i) store.add(first + 60 * i, servicesAt(i));
await store.serve();

describe("wick push --otlp", { concurrency: true }, () => {
  for (const status of [408, 500, 501]) {
    it(`sends OTLP nothing again after ${status}, and says so`, async () => {
      const receiver = await Receiver.start();
      let refusals = 0;
      receiver.interfere = ({ service, rows }) =>
        service === "redis" && rows[0].value === 301 && ++refusals ? { status } : undefined;
      const ended = await pushOnce(store, "otlp", receiver.url, newState());
      assert.deepEqual([refusals, ended.refused_profiles, ended.accepted_profiles], [1, 1, 5 * WINDOWS - 1]);
      assert.match(ended.log, new RegExp(`dropped 1 .*cpu of redis.*answered ${status}`));
    });
  }

  for (const status of [429, 502, 503, 504]) {
    it(`sends OTLP a profile again after ${status}`, async () => {
      const receiver = await Receiver.start();
      receiver.interfere = () => (receiver.requests.length === 0 ? { status } : undefined);
      await pushOnce(store, "otlp", receiver.url, newState());
      assertEachOnce(receiver, totalsOf(WINDOWS));
    });
  }

  it("does not pour its queue into an OTLP receiver that fails", async () => {
    const receiver = await Receiver.start();
    receiver.interfere = () => ({ status: 500 });
    const { status } = await pushOnce(store, "otlp", receiver.url, newState());
    assert.deepEqual([status, receiver.requests.length], [1, 4]);
  });

  it("stops at a wrong token for OTLP, and drops nothing", async () => {
    const [receiver, state] = [await Receiver.start(), newState()];
    receiver.interfere = () => ({ status: 401 });
    const refused = await pushOnce(store, "otlp", receiver.url, state);
    assert.deepEqual([refused.status, receiver.requests.length], [1, 1]);
    assert.match(refused.log, /answered 401[^]*--token-file/);
    receiver.interfere = () => undefined;
    await pushOnce(store, "otlp", receiver.url, state);
    assertEachOnce(receiver, totalsOf(WINDOWS));
  });
});
