// Running the real programs.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { getPriority, setPriority, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** Only there to end a hang, since the machine may be busy. */
export const PATIENCE_MS = 120_000;

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const built = (path) => join(process.env.WICK_BUILD_DIR ?? join(root, "build"), path);

const folder = mkdtempSync(join(tmpdir(), "wick-web-"));
chmodSync(folder, 0o755); // Made-up profiles do not say who ran the code, so their sources must be public.
export const scratch = (name) => join(folder, name);

const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});

/** Skips the file without root, except in CI, where it fails. */
export function needsRoot() {
  if (process.geteuid() === 0) return;
  console.log(process.env.CI ? "CI must run this as root" : "needs root");
  process.exit(process.env.CI ? 1 : 77);
}

/** It ends with the test, and does not keep the test alive. */
export function start(program, words, options = {}) {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "inherit"], ...options });
  children.push(child);
  child.unref();
  return child;
}

export const wick = (...words) =>
  execFileSync(built("bin/wick"), words, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 30 });
export const wickJson = (...words) => JSON.parse(wick(...words, "--json"));
export const tryWick = (...words) =>
  spawnSync(built("bin/wick"), words, { encoding: "utf8", timeout: PATIENCE_MS });

export async function until(holds) {
  const end = Date.now() + PATIENCE_MS;
  for (let pause = 10; !(await holds()); pause = Math.min(1.5 * pause, 250)) {
    assert.ok(Date.now() < end, `never: ${holds}`);
    await sleep(pause);
  }
}

/** `wick ... web ...`, once it listens. */
export async function serve(words, options) {
  const child = start(built("bin/wick"), [...words, "--json"], options);
  const [line] = await once(createInterface(child.stdout), "line");
  child.stdout.unref();
  const url = new URL(JSON.parse(line).url);
  const token = url.searchParams.get("token");
  const get = (path, parameters = []) =>
    fetch(`${url.origin}${path}?${new URLSearchParams(parameters)}`, {
      headers: { Authorization: `Bearer ${token}` },
    });
  return { child, url, token, get };
}

/** What `begin` starts goes before other processes, so that a paced workload keeps its pace on a busy machine. */
function withPriority(begin) {
  const usual = getPriority();
  try {
    setPriority(-10);
  } catch {
    return begin(); // A container may deny that even to root.
  }
  try {
    return begin();
  } finally {
    setPriority(usual);
  }
}

/** Records tests/programs/phases.c, and returns the file with the ranges of its two halves. */
export function recordPhases(seconds) {
  const file = scratch("phases.pb.gz");
  const output = withPriority(() =>
    wick("record", "-o", file, "--", built("tests/programs/phases"), String(seconds)),
  );
  const half = (name) => {
    const since = Number(output.match(`${name} (\\d+)`)[1]);
    return { since, until: since + seconds };
  };
  return { file, early: half("early"), late: half("late") };
}

/** A wickd for one process and its descendants, in the folder `name`. `options` lead `wick` to it. */
export async function startDaemon(pid, { name = "store", storage = { rotate: "2s" } } = {}) {
  const [config, socket] = [scratch(`${name}.yaml`), scratch(`${name}.sock`)];
  const sections = { storage: { directory: scratch(name), ...storage }, targets: { pids: [pid] } };
  writeFileSync(config, JSON.stringify({ socket, sampling: { adaptive: false }, ...sections }));
  const child = start(built("bin/wickd"), ["--config", config], { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  child.stderr.on("data", (text) => (log += text)).unref();
  await until(() => log.includes("is sampling") || child.exitCode !== null);
  assert.equal(child.exitCode, null, log);
  const stop = (signal) => {
    child.ref();
    child.kill(signal);
    return once(child, "exit");
  };
  return { options: ["--socket", socket], child, stop };
}

/** A wickd that has samples of tests/programs/split.c, which goes on at a fifth of a CPU, and `wick web` on it. */
export async function serveLiveDaemon(...webOptions) {
  const { pid } = withPriority(() =>
    start(built("tests/programs/split"), ["100000000", "200"], { stdio: "ignore" }),
  );
  const daemon = await startDaemon(pid);
  await until(() => wickJson(...daemon.options, "status").samples > 0);
  return { pid, daemon, web: await serve([...daemon.options, "web", ...webOptions]) };
}

export const SPARE_ADDRESS = "127.0.0.2";

/** A port that is free at SPARE_ADDRESS. The test holds it at 127.0.0.1, so the kernel gives it to no other server. */
export async function reservePort() {
  const holder = createServer().listen(0, "127.0.0.1").unref();
  await once(holder, "listening");
  return holder.address().port;
}

export const rangeOptions = ({ since, until }) => ["--since", `@${since}`, "--until", `@${until}`];
