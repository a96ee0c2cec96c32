// Each command that needs no daemon prints for data/ what the first release (d3f57fb) printed.
//
// That release wrote all of data/, which therefore never changes. In store/ its daemon sampled `shop` and `tally` for
// 35 s, merged three windows, and was killed with its journal open. There are marks, a pause, a kept range, and a trace
// of the heap and locks. push/ is from a pusher that was killed in the third file, and tally.zip is an archive.
// The other files are recordings, a journal and a cursor that the tests of single parts read too.
//
// To add a command, run this with WICK_WRITE_RELEASED=1 and with WICK_BUILD_DIR at a build of that release.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { it } from "node:test";

import { built, root, scratch } from "../support/programs.js";

const STORE = "store/profiles";
const JOURNAL = "store/1798727424480799780.journal";
const at = (second) => `@${1798727390 + second}`;
const range = (since, until) => `--since ${at(since)} --until ${at(until)}`;
const PAST_THE_END = range(30, 50);

const METRICS =
  `cpu samples runqueue blocked wakeup off_cpu wall page_faults alloc_space alloc_objects inuse_space
  inuse_objects delay contentions`.split(/\s+/);

const COMMANDS = [
  ...METRICS.map((metric) => `top --metric ${metric} -n 3 ${STORE}`),
  ...["line", "instruction", "module", "process", "thread", "deploy.env", "time"].map(
    (by) => `top --by ${by} -n 5 ${STORE}`,
  ),
  ...["wait", "waker", "preempted_by"].map((by) => `top --metric wall --by ${by} -n 5 ${STORE}`),
  `top --by lock --metric delay ${STORE}`,
  `top --metric blocked --no-parked -n 5 ${STORE}`,
  `top --sort total --user-kernel --comm shop --ignore render --hide mix -n 5 ${STORE}`,
  `top --metric blocked --label thread=restock ${range(15, 19)} -n 3 ${STORE}`,
  `top --metric wall ${range(3, 13)} -n 3 ${STORE}`,
  `top ${PAST_THE_END} -n 3 ${STORE}`,
  `top --metric wall -n 3 ${JOURNAL}`,
  `top -n 3 tally.zip`,
  `tree --hide kernel ${STORE}`,
  `butterfly checkout ${STORE}`,
  `timeline ${STORE}`,
  `timeline --step 5s --metric blocked --by thread ${STORE}`,
  `timeline --step 10s --metric inuse_space ${STORE}`,
  `diff ${at(11)}..${at(17)} ${at(17)}..${at(30)} -n 5 ${STORE}`,
  `diff --total -n 5 run_1.pb.gz run_2.pb.gz`,
  `diff --relative -n 5 stretch_1s.pb.gz stretch_2s.pb.gz`,
  `ranks ranks.pb.gz`,
  `flame -o out ${STORE}`,
  `export --format folded --metric wall --hide kernel -o out ${STORE}`,
  `export --format speedscope --comm shop --hide kernel -o out ${STORE}`,
  `export -o out ${STORE}`,
  `report -o out ${STORE}`,
  `annotate count --mcpu skylake tally.zip`,
  `archive -o out tally.zip`,
  `symbolize -o out tally.zip`,
];

// Fields that have been added since, at any depth.
const ADDED = new Set([
  ...["level", "earlier_snapshots", "snapshot"], // Reports have only the latest snapshot of memory in use.
  "scale_reason", // `diff` says why it scaled as it did.
  ...["version", "sources"], // `annotate` keeps the lines of two builds apart.
  "withheld_sources", // Archives leave out files that the user may not read.
  ...["waits_estimated_below_ns", "stall_ns"], // Reports say which waits are estimates.
  ...["events", "all_events"], // Timelines have the starts and ends of processes.
]);

const data = scratch("data");
cpSync(`${root}/tests/format_1/data`, data, { recursive: true });

function run(command) {
  const options = { cwd: data, env: { TZ: "UTC", HOME: data }, encoding: "utf8", stdio: "pipe" };
  rmSync(`${data}/out`, { force: true });
  const text = execFileSync(built("bin/wick"), [...command.split(" "), "--json"], options);
  // A number would round a time in nanoseconds.
  const printed = JSON.parse(text.replace(/(?<=": ?)\d{16,}(?=[,}\n])/g, '"$&"'));
  if (command.includes("--format"))
    printed.contents = readFileSync(`${data}/out`, "utf8").replace(/"wick@[^"]*"/, '"wick@VERSION"');
  // A file's size follows from the page's script and the version. Which functions a report can annotate depends on the
  // binaries of this machine.
  if (command.includes("-o out") && printed.bytes > 0) printed.bytes = "some";
  if (printed.annotated) printed.annotated = "some";
  return printed;
}

/** `now`, less what CHANGELOG.md says has changed since `then`. */
function asReleased(now, then, command) {
  if (now === null || typeof now !== "object") return now;
  if (Array.isArray(now)) return now.map((one, i) => asReleased(one, then?.[i], command));
  const isNew = ([key]) => ADDED.has(key) && !(key in (then ?? {}));
  const fields = Object.entries(now).filter((field) => !isNew(field));
  return Object.fromEntries(
    fields.map(([key, value]) => [
      key,
      key === "episodes"
        ? value.filter((one) => !isNewEpisode(one, command))
        : asReleased(value, then?.[key], command),
    ]),
  );
}

// Part of a merged minute is `averaged`, and time that was not recorded at the end of a range is a `gap`.
const isNewEpisode = ({ kind }, command) =>
  kind === "averaged" || (kind === "gap" && command.includes(PAST_THE_END));

// `diff` now takes whole runs of a command as they are, and `--scale time` compares them as before.
const withNewOptions = (command) => (command.includes("run_1") ? `${command} --scale time` : command);

const path = `${root}/tests/format_1/released.jsonl`;
if (process.env.WICK_WRITE_RELEASED) {
  writeFileSync(path, COMMANDS.map((command) => `${JSON.stringify([command, run(command)])}\n`).join(""));
} else {
  const lines = readFileSync(path, "utf8").trim().split("\n");
  const released = new Map(lines.map((line) => JSON.parse(line)));
  for (const command of COMMANDS) {
    const then = released.get(command);
    it(command, () => assert.deepEqual(asReleased(run(withNewOptions(command)), then, command), then));
  }
}
