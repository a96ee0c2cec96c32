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
  PATIENCE_MS,
  rangeOptions,
  root,
  scratch,
  serveLiveDaemon,
  until,
  wick,
  wickJson,
} from "../support/programs.js";
import { newState, pushOnce, startPush } from "./pusher.js";
import { Receiver } from "./receiver.js";

needsRoot();
const state = newState();
const { daemon, web } = await serveLiveDaemon("--push-state", state);
const { url, token, get } = web;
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
  const words = ["tool", "pprof", "-top", `-timeout=${PATIENCE_MS / 1000}`];
  const pprof = (query) =>
    execFileSync("go", [...words, `${url.origin}/debug/pprof/profile?${query}`], options);
  assert.match(pprof(`seconds=2&token=${token}`), /Type: cpu[^]*Duration: 2s[^]* half\n/);
  assert.throws(() => pprof("seconds=1"), /403 Forbidden/);
  assert.throws(() => pprof(`seconds=1&focus=(&token=${token}`), /regular expression/);
});

it("gives a scraper each second once", async () => {
  let [end, sum] = [0, 0];
  for (const file of ["first", "second"].map(scratch)) {
    const asked = Date.now() / 1000;
    writeFileSync(file, Buffer.from(await (await get("/debug/pprof/profile", { seconds: 1 })).arrayBuffer()));
    const answered = Date.now() / 1000;
    const { start_ns, duration_ns, total } = wickJson("top", file);
    const since = Math.round(start_ns / 1e9);
    // It begins with the second in which it was asked for, which is the one after the last scrape's.
    assert.ok(
      since >= Math.max(end, Math.floor(asked)) && since + 1 <= answered,
      `${asked}, ${since}, ${answered}`,
    );
    assert.equal(duration_ns, 1e9);
    end = since + 1;
    assert.equal(total, wickJson(...daemon.options, "top", ...rangeOptions({ since, until: end })).total);
    sum += total;
  }
  assert.ok(sum > 0);
  for (const seconds of ["0", "1.5", "3601", "soon"])
    assert.equal((await get("/debug/pprof/profile", { seconds })).status, 400);
});

it("shows the daemon's figures and the pusher's lag", async () => {
  const receiver = await Receiver.start();
  receiver.interfere = () => ({ status: 503 });
  const pusher = startPush({ daemon }, "parca", receiver.url, state);
  await until(() => pusher.log.includes("answered 503"));
  pusher.child.kill();
  await pusher.ended;
  const behind = await scrape();
  assert.ok(behind['wick_push_lag_seconds{store="parca"}'] > 1);
  assert.ok(behind['wick_push_waiting_windows{store="parca"}'] > 0);

  wick(...daemon.options, "pause");
  wick(...daemon.options, "top"); // A query fetches the last samples from the kernel, and `status` does not.
  receiver.interfere = () => undefined;
  const retried = Date.now();
  await pushOnce({ daemon }, "parca", receiver.url, state);
  const [status, metrics] = [wickJson(...daemon.options, "status"), await scrape()];
  assert.ok(metrics['wick_push_lag_seconds{store="parca"}'] < (Date.now() - retried) / 1000);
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
  const command = [
    built("bin/wick"),
    ...daemon.options,
    "web",
    "--listen",
    "0.0.0.0:8080",
    "--token-file",
    scratch("token"),
  ];
  assert.equal(
    execFileSync("unshare", ["--net", process.execPath, "-e", script, "--", ...command], {
      encoding: "utf8",
    }),
    "403\n200\n",
  );
});

it("says that the daemon is down", async () => {
  await daemon.stop("SIGTERM");
  const metrics = await scrape();
  assert.deepEqual([metrics.wick_up, metrics.wick_samples_total], [0, undefined]);
  assert.equal((await get("/debug/pprof/profile", { seconds: 1 })).status, 503);
});
