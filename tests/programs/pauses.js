// An event loop that is held up twice, for over 50 ms each: by a collection, and by its own code.
//
// Run it with --expose-gc. It talks as Pauses.java does.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

let live = null;

function grow() {
  for (let i = 0; i < 2e6; ++i) live = { live };
}

function cpuMilliseconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function compute() {
  let sum = 0;
  for (const end = cpuMilliseconds() + 200; cpuMilliseconds() < end;) {
    for (let i = 0; i < 1e6; ++i) sum = (sum + i) | 0;
  }
  return sum;
}

// Only a thread that normally rests has running stalls.
async function rest(milliseconds) {
  for (let left = milliseconds; left > 0; left -= 20) await sleep(20);
}

// The heap grows until the step is long enough, however fast the machine is.
async function step(what, action) {
  for (;;) {
    await rest(600);
    const [before, cpu] = [Date.now(), cpuMilliseconds()];
    action();
    if (cpuMilliseconds() - cpu >= 150) return console.log(what, before, Date.now());
    grow();
  }
}

async function main() {
  grow();
  console.log("ready");
  while (!existsSync(process.argv[2])) await sleep(10);
  await step("collection", globalThis.gc);
  await step("computing", compute);
  await rest(40);
  console.log("done");
  await sleep(Number(process.argv[3]));
}

main();
