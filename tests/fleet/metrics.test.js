// /metrics and /debug/pprof/profile of a real daemon, read by promtool and pprof.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { setTimeout } from "node:timers/promises";

import {
  built,
  needsRoot,
  root,
  scratch,
  serve,
  start,
  startDaemon,
  wick,
  wickJson,
} from "../support/programs.js";
import { newState, pushOnce, startPush, until } from "./pusher.js";
import { Receiver } from "./receiver.js";

needsRoot();
const daemon = await startDaemon(start(built("tests/programs/phases"), ["100"], { stdio: "ignore" }).pid);
const state = newState();
const { url, token, get } = await serve([...daemon.options, "web", "--push-state", state]);
const promtool = (words, options) =>
  execFileSync(built("unpacked-test/usr/bin/promtool"), words, { encoding: "utf8", ...options });
const rules = join(root, "packaging/prometheus/wick.rules.yaml");

async function scrape() {
  const text = await (await fetch(`${url.origin}/metrics`)).text();
  promtool(["check", "metrics"], { input: text });
  return Object.fromEntries(
    text.match(/^wick.*/gm).map((line) => [line.split(" ")[0], Number(line.split(" ")[1])]),
  );
}

it("is read by `go tool pprof`", async () => {
  // A scrape begins with the whole of its first second, which the daemon must have seen.
  await setTimeout(1000);
  const options = {
    encoding: "utf8",
    stdio: "pipe",
    env: { ...process.env, PPROF_TMPDIR: scratch("pprof") },
  };
  const pprof = (query) =>
    execFileSync("go", ["tool", "pprof", "-top", `${url.origin}/debug/pprof/profile?${query}`], options);
  assert.match(pprof(`seconds=2&token=${token}`), /Type: cpu[^]*Duration: 2s[^]* early\n/);
  assert.throws(() => pprof("seconds=1"), /403/);
  assert.throws(() => pprof(`seconds=1&focus=(&token=${token}`), /regular expression/);
});

it("gives a scraper each second once", async () => {
  const files = ["first", "second"].map(scratch);
  for (const file of files)
    writeFileSync(file, Buffer.from(await (await get("/debug/pprof/profile", { seconds: 1 })).arrayBuffer()));
  const both = wickJson("top", ...files);
  const since = Math.round(both.start_ns / 1e9);
  assert.equal(both.duration_ns, 2e9);
  assert.ok(both.total > 0);
  assert.equal(
    both.total,
    wickJson(...daemon.options, "top", "--since", `@${since}`, "--until", `@${since + 2}`).total,
  );
  for (const seconds of ["0", "1.5", "3601", "soon"])
    assert.equal((await get("/debug/pprof/profile", { seconds })).status, 400);
});

it("shows the daemon's figures and the pusher's lag", async () => {
  const receiver = await Receiver.start();
  receiver.interfere = () => ({ status: 503 });
  const pusher = startPush({ daemon }, "parca", receiver.url, state);
  await until(() => pusher.log.includes("503"));
  pusher.child.kill();
  await pusher.ended;
  const behind = await scrape();
  assert.ok(behind['wick_push_lag_seconds{store="parca"}'] > 1);
  assert.ok(behind['wick_push_waiting_windows{store="parca"}'] > 0);

  wick(...daemon.options, "pause");
  receiver.interfere = () => undefined;
  await pushOnce({ daemon }, "parca", receiver.url, state);
  const [status, metrics] = [wickJson(...daemon.options, "status"), await scrape()];
  assert.ok(metrics['wick_push_lag_seconds{store="parca"}'] < behind['wick_push_lag_seconds{store="parca"}']);
  assert.equal(metrics['wick_push_accepted_profiles_total{store="parca"}'], receiver.profiles.length);
  assert.deepEqual(
    [metrics.wick_up, metrics.wick_paused, metrics.wick_samples_total, metrics.wick_cpu_budget_cores],
    [1, 1, status.samples, status.budget.cores],
  );
  assert.ok(metrics.wick_whole_stacks_total > 0.95 * status.samples && metrics.wick_disk_daily_bytes > 0);

  const names = new Set(Object.keys(metrics).map((name) => name.split("{")[0]));
  const used = execFileSync("grep", ["-o", "wick_[a-z_]*", rules], { encoding: "utf8" }).trim().split("\n");
  assert.deepEqual(
    used.filter((name) => !names.has(name)),
    [],
  );
});

it("has alert rules that fire when they should", () => {
  assert.match(promtool(["check", "rules", rules]), /SUCCESS/);
  assert.match(promtool(["test", "rules", join(root, "tests/fleet/alerts.yaml")]), /SUCCESS/);
});

it("needs the token for /metrics beyond loopback", () => {
  // In a network of its own, which has nothing but loopback.
  writeFileSync(scratch("token"), token);
  const script = `
    const { spawn, execSync } = require("node:child_process");
    execSync("python3 -c \\"import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 1))\\"");
    const web = spawn(process.argv[1], process.argv.slice(2));
    web.stdout.once("data", async () => {
      for (const headers of [{}, { Authorization: "Bearer ${token}" }])
        console.log((await fetch("http://127.0.0.1:8080/metrics", { headers })).status + "");
      web.kill();
    });`;
  const web = [
    built("bin/wick"),
    ...daemon.options,
    "web",
    "--listen",
    "0.0.0.0:8080",
    "--token-file",
    scratch("token"),
  ];
  assert.equal(
    execFileSync("unshare", ["--net", process.execPath, "-e", script, "--", ...web], { encoding: "utf8" }),
    "403\n200\n",
  );
});

it("says that the daemon is down", async () => {
  await daemon.stop("SIGTERM");
  const metrics = await scrape();
  assert.deepEqual([metrics.wick_up, metrics.wick_samples_total], [0, undefined]);
  assert.equal((await get("/debug/pprof/profile", { seconds: 1 })).status, 503);
});
