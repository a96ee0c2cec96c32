// A daemon that stops and starts again, under an open page.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  needsRoot,
  rangeOptions,
  serveLiveDaemon,
  startDaemon,
  wick,
  wickJson,
} from "../support/programs.js";
import { launch, Viewer } from "./browser.js";

needsRoot();

const second = () => Math.floor(Date.now() / 1000);

it("recovers from a restart of the daemon, and shows the outage", async (context) => {
  const from = second();
  const { pid, daemon: first, web } = await serveLiveDaemon();
  const daemon = first.options;
  const browser = await launch();
  context.after(() => browser.close());
  const prepare = async (page) => {
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 600_000);
  };
  const viewers = [
    await Viewer.open(browser, web.url, { prepare }),
    await Viewer.open(browser, web.url, { prepare }),
  ];

  await first.stop("SIGTERM");
  const to = second() + 3;
  for (const viewer of viewers) {
    await viewer.page.evaluate((fragment) => (location.hash = fragment), `from=${from}&to=${to}`);
    await viewer.page.getByText("No timeline").waitFor();
    await viewer.settle();
    assert.match(await viewer.notice(), /ickd is not running/);
  }
  await sleep(1000 * to - Date.now());
  await startDaemon(pid);

  await viewers[0].page.locator("main").getByRole("button", { name: "Try again" }).click();
  await viewers[1].page.clock.fastForward(3000);
  const range = rangeOptions({ since: from, until: to });
  const { total, episodes } = wickJson(...daemon, "top", ...range);
  for (const viewer of viewers) {
    await viewer.settle();
    assert.ok(await viewer.page.getByRole("img", { name: "Timeline" }).isVisible());
    assert.equal(await viewer.total(), total);
    assert.match(await viewer.page.getByLabel("Data quality").innerText(), /not recorded for/);
    await viewer.close();
  }
  const outage = episodes.at(-1);
  assert.equal(outage.kind, "gap");
  assert.equal(Math.round((outage.start_ns + outage.duration_ns) / 1e9), to);
  assert.doesNotMatch(wick(...daemon, "top", ...range), /nothing lost/);

  // The future is no outage.
  const ahead = wickJson(...daemon, "top", "--since", `@${second() - 1}`, "--until", "2100-01-01");
  assert.ok(ahead.episodes.every(({ kind, start_ns }) => kind !== "gap" || start_ns < ahead.start_ns));
});
