// A made-up stretch of a host's life, and pages that show it.
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { writeProfile } from "../support/pprof.js";
import { scratch, serve, wick } from "../support/programs.js";
import { Viewer } from "./browser.js";

export const START = 1_700_000_000;

const source = scratch("service.c");
writeFileSync(source, "int a_line_of_source;\n".repeat(200));

/** The functions that are not the service's native ones. */
const places = new Map([
  ["Builtins_Call", ["/usr/bin/node"]],
  ["collect_garbage", ["/usr/bin/node"]],
  ["js_serve", ["[js]", "/srv/app.js"]],
  ["js_emit", ["[js]", "node:events"]],
]);

const ns = (seconds) => BigInt(seconds) * 1_000_000_000n;

/**
 * A profile of Wick's own, in which `stacksAt(second)` are sampled. Its times count from START, and an episode is
 * [kind, second, length, text].
 */
export function writeWindow(name, since, until, stacksAt, episodes = []) {
  const isPaused = (second) =>
    episodes.some(([kind, at, length]) => kind === "pause" && at <= second && second < at + length);
  const samples = Array.from({ length: until - since }, (_, i) => since + i)
    .filter((second) => !isPaused(second))
    .flatMap((second) =>
      stacksAt(second).map((one) => ({
        ...one,
        labels: { comm: "api", ...one.labels, time: START + second },
      })),
    );
  const comments = [
    "wick.format=1",
    `#wick.rate=99 ${ns(START + since)}`,
    ...episodes.map(([kind, at, length, ...text]) =>
      [`wick.${kind}=${ns(START + at)}`, ns(length), ...text].join(" "),
    ),
  ];
  const columns = { cpu: "nanoseconds", samples: "count", blocked: "nanoseconds", runqueue: "nanoseconds" };
  return writeProfile(scratch(name), samples, {
    start: START + since,
    seconds: until - since,
    comments,
    columns,
    source,
    places,
  });
}

/** The URLs of `wick web` and of `wick report`'s file. */
export async function pagesOf(...words) {
  wick("report", "-o", scratch("report.html"), ...words);
  return { served: (await serve(["web", ...words])).url, saved: pathToFileURL(scratch("report.html")) };
}

/** Makes the page take the files of `wick web` for a daemon's store, at START and `second`. */
export const asDaemon = (second) => (page) =>
  page.route("**/api/source", (route) =>
    route.fulfill({ json: { files: [], oldest_ns: START * 1e9, now_ns: (START + second - 0.5) * 1e9 } }),
  );

/** A viewer of such a daemon, in which time passes only by `wait(seconds)`. */
export async function openLive(browser, url, second, state = {}) {
  const prepare = async (page) => {
    await page.clock.install({ time: 0 });
    await page.clock.pauseAt(3600_000);
    await asDaemon(second)(page);
  };
  const viewer = await Viewer.open(browser, `${url}#${new URLSearchParams(state)}`, { prepare });
  const wait = async (seconds) => {
    await viewer.page.clock.fastForward(1000 * seconds);
    await viewer.settle();
  };
  return Object.assign(viewer, { wait });
}
