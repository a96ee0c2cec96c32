// Running `wick push`.
import assert from "node:assert/strict";
import { once } from "node:events";

import { built, scratch, start } from "../support/programs.js";

let states = 0;
export const newState = () => scratch(`state${++states}`);

export function startPush(store, kind, url, state, ...options) {
  const words = [...store.daemon.options, "push", `--${kind}`, url, "--state", state, "--json", ...options];
  const child = start(built("bin/wick"), words, { stdio: ["ignore", "pipe", "pipe"] });
  const pusher = { child, output: "", log: "" };
  child.ref();
  child.stdout.on("data", (text) => (pusher.output += text));
  child.stderr.on("data", (text) => (pusher.log += text));
  pusher.ended = once(child, "close").then(([status]) => ({
    status,
    log: pusher.log,
    ...JSON.parse(pusher.output || "{}"),
  }));
  return pusher;
}

export const pushOnce = (...words) => startPush(...words, "--once").ended;

/** What `count` windows of servicesAt(), numbered from 0, add up to. */
export function totalsOf(count) {
  const sum = (base) => base * count + (count * (count - 1)) / 2;
  return {
    "cpu nginx": sum(3000),
    "off_cpu nginx": sum(5400),
    "page_faults nginx": 3 * count,
    "cpu redis": sum(300),
    "cpu kernel": sum(20),
  };
}

export function assertEachOnce(receiver, totals) {
  assert.deepEqual(receiver.totals(), totals);
  assert.equal(new Set(receiver.keys()).size, receiver.profiles.length);
}
