// The viewer over a running daemon.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { launch, Viewer } from "./browser.js";
import { needsRoot, rangeOptions, serveLiveDaemon, wick, wickJson } from "../support/programs.js";

needsRoot();

it("follows the present, shows marks and pauses, and says when the server has gone", async (context) => {
  const live = await serveLiveDaemon();
  const [daemon, { url, child }] = [live.daemon.options, live.web];
  const browser = await launch();
  context.after(() => browser.close());
  wick(...daemon, "mark", "<u>deploy");
  wick(...daemon, "pause");
  await sleep(2000);
  wick(...daemon, "resume");

  const viewer = await Viewer.open(browser, url);
  const [from, to] = ["from", "to"].map((key) => Number(viewer.state.get(key)));
  assert.equal(to - from, 300);
  const { episodes } = wickJson(...daemon, "timeline");
  const startOf = (wanted) => episodes.find(({ kind }) => kind === wanted).start_ns / 1e9;
  const marked = Math.floor(startOf("mark"));
  await viewer.visit({ from: marked - 20, to: Math.min(to, marked + 20) });
  assert.match(await viewer.tipAt(startOf("mark")), /mark: <u>deploy/);
  assert.match(await viewer.tipAt(startOf("pause") + 1), /paused/);

  const past = { since: marked - 10, until: Math.ceil(startOf("pause")) };
  await viewer.drag(past);
  assert.equal(await viewer.total(), wickJson(...daemon, "top", ...rangeOptions(past)).total);

  await viewer.press("f");
  const before = await viewer.total();
  assert.ok(before > 0);
  await viewer.page.waitForFunction(
    (total) => document.querySelector("footer b").dataset.value !== String(total),
    before,
  );

  child.kill();
  await viewer.page.getByText("`wick web` does not answer").last().waitFor();
  await viewer.close();
});
