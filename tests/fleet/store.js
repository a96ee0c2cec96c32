// A store of windows with known contents, behind a real wickd that adds none.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";

import { writeProfile } from "../support/pprof.js";
import { scratch, start, startDaemon, until, wick } from "../support/programs.js";

const COLUMNS = {
  cpu: "nanoseconds",
  samples: "count",
  runqueue: "nanoseconds",
  blocked: "nanoseconds",
  page_faults: "count",
};

export const CONTAINER = "c0ffee00".repeat(8);

export const now = () => Math.floor(Date.now() / 1000);

export const profilesIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".pb.gz"))
    .sort();

/** wickd stores a window at each multiple of `rotate` on the wall clock. With this one, none comes within an hour. */
function distantRotation() {
  let seconds = 86400;
  while (seconds - (now() % seconds) <= 3600) --seconds;
  return `${seconds}s`;
}

export class Store {
  constructor(name) {
    this.name = name;
    this.folder = scratch(`${name}/profiles`);
    mkdirSync(this.folder, { recursive: true });
  }

  /** A minute from `second` on. Returns its path. */
  add(second, samples) {
    const stamp = new Date(second * 1000).toISOString().replace(/[-:]|\.000Z/g, "");
    return writeProfile(
      `${this.folder}/${stamp}.000000000Z-60.000000000s.pb.gz`,
      samples.map((sample) => ({ ...sample, labels: { time: second, ...sample.labels } })),
      {
        start: second,
        seconds: 60,
        columns: COLUMNS,
        comments: ["wick.format=1", `wick.host=${this.name}`, `#wick.rate=99 ${second}000000000 10000000`],
      },
    );
  }

  /** Before it is served: nothing is merged until releaseAndMerge(). */
  keepAll() {
    writeFileSync(scratch(`${this.name}/kept`), `1 1 ${now()} for now\n`);
  }

  /** Returns once the oldest windows have become one file. */
  async releaseAndMerge() {
    wick(...this.daemon.options, "keep", "--release", "1");
    await until(() => profilesIn(this.folder)[0].includes("-by"));
  }

  async serve(storage = {}) {
    this.daemon = await startDaemon(start("sleep", ["6000"], { stdio: "ignore" }).pid, {
      name: this.name,
      storage: { rotate: distantRotation(), ...storage },
    });
    return this;
  }
}

/** Three services. Every value tells the window's number. */
export function servicesAt(number) {
  const nginx = { comm: "nginx", exe: "/n", unit: "nginx.service", pid: 7, "deploy.env": "prod" };
  const boxed = { comm: "redis", exe: "/r", unit: `docker-${CONTAINER}.scope`, container: CONTAINER };
  return [
    { stack: ["main", "serve"], cpu: 1000 + number, page_faults: 3, labels: nginx },
    { stack: ["main", "serve"], cpu: 2000, labels: { ...nginx, pid: 8 } },
    { stack: ["main", "accept"], blocked: 5000 + number, labels: { ...nginx, wait: "network" } },
    { stack: ["main", "serve"], runqueue: 400, labels: nginx },
    { stack: ["main", ""], cpu: 300 + number, labels: boxed },
    { stack: [], cpu: 20 + number, labels: { comm: "kworker/0:1", cgroup: "/" } },
  ];
}
