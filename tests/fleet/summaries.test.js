// The summaries of a real wickd, of `wick pull` and of `wick index`.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createConnection, createServer } from "node:net";
import { it } from "node:test";

import { built, needsRoot, scratch, start, tryWick, until, wick, wickJson } from "../support/programs.js";
import { now, servicesAt, Store } from "./store.js";

needsRoot();
const store = new Store("store");
const first = Math.floor(now() / 60) * 60 - 3 * 3600;
for (let minute = 0; minute < 150; ++minute) store.add(first + 60 * minute, servicesAt(minute));
const range = ["--since", `@${first + 90}`, "--until", `@${first + 140 * 60}`];
const top = (...source) => wickJson(...source, "top", "--metric", "wall", ...range);
const topOf = (folder) => wickJson("top", "--metric", "wall", ...range, folder);
const expected = topOf(store.folder);

await store.serve();
const { options } = store.daemon;
const storage = () => wickJson(...options, "status").storage;
const sizeOf = (folder) =>
  readdirSync(folder).reduce(
    (sum, name) => sum + (statSync(`${folder}/${name}`, { throwIfNoEntry: false })?.size ?? 0),
    0,
  );
const summarized = () => until(() => storage().summary_bytes > 0 && storage().unsummarized <= 1);

it("an old store gets them in the background, and again after they are deleted", async () => {
  await summarized();
  assert.equal(storage().summary_bytes, sizeOf(`${store.folder}/.summaries`));
  assert.deepEqual(top(...options), expected);
  rmSync(`${store.folder}/.summaries`, { recursive: true });
  assert.deepEqual(top(...options), expected);
  wick(...options, "rotate");
  await until(() => readdirSync(store.folder).includes(".summaries"));
  await until(() => sizeOf(`${store.folder}/.summaries`) === storage().summary_bytes);
  assert.deepEqual(top(...options), expected);
});

it("a client is sent summaries, and only the windows at the edges of its range", async () => {
  await summarized();
  let asked = "";
  const relay = createServer((client) => {
    client.on("data", (bytes) => (asked += bytes));
    client.pipe(createConnection(options[1])).pipe(client);
  }).listen(scratch("relay.sock"));
  const words = ["--socket", scratch("relay.sock"), "top", "--metric", "wall", ...range, "--json"];
  const output = await start(built("bin/wick"), words).stdout.toArray();
  relay.close();
  assert.deepEqual(JSON.parse(output.join("")), expected);
  assert.match(asked, /"read_summary"/);
  assert.equal(asked.match(/"request":"read"/g).length, 2);
});

it("pull makes them, and index mends them", () => {
  const folder = scratch("pulled/one");
  wick(...options, "pull", folder);
  assert.equal(wickJson("index", scratch("pulled")).folders[0].made, 0);
  const path = `${folder}/.summaries/${readdirSync(`${folder}/.summaries`).sort()[0]}`;
  writeFileSync(path, readFileSync(path).subarray(0, -1));
  assert.deepEqual(topOf(folder), expected);
  assert.ok(wickJson("index", folder).folders[0].made > 0);
  assert.deepEqual(topOf(folder), expected);
});

it("they count towards max_size", async () => {
  const full = new Store("full");
  const workers = Array.from({ length: 300 }, (_, pid) => ({
    stack: ["main"],
    cpu: 7919 * pid + 1,
    labels: { pid },
  }));
  for (let minute = 0; minute < 150; ++minute) full.add(first + 60 * minute, workers);
  const most = sizeOf(full.folder) + 100;
  await full.serve({ max_size: `${most}B` });
  await until(() => {
    const { summary_bytes, stored_bytes } = wickJson(...full.daemon.options, "status").storage;
    return summary_bytes > 100 && summary_bytes + stored_bytes <= most;
  });
});

it("index says what it needs", () => {
  mkdirSync(scratch("empty"));
  assert.match(tryWick("index", scratch("empty")).stderr, /holds no profile that wickd stored\n.*wick pull/);
});
