// The viewer over a running daemon.
import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { launch, Viewer } from "./browser.js";
import {
  built,
  needsRoot,
  rangeOptions,
  serve,
  start,
  startDaemon,
  wick,
  wickJson,
} from "../support/programs.js";

needsRoot();

it("follows the present, shows marks and pauses, and says when the server has gone", async (context) => {
  const { options: daemon } = await startDaemon(
    start(built("tests/programs/phases"), ["60"], { stdio: "ignore" }).pid,
  );
  const { url, child } = await serve([...daemon, "web"]);
  const browser = await launch();
  context.after(() => browser.close());
  await sleep(1500);
  wick(...daemon, "mark", "<u>deploy");
  wick(...daemon, "pause");
  await sleep(2000);
  wick(...daemon, "resume");

  const viewer = await Viewer.open(browser, url);
  const [from, to] = ["from", "to"].map((key) => Number(viewer.state.get(key)));
  assert.equal(to - from, 300);
  await viewer.visit({ from: to - 30, to });
  const { episodes } = wickJson(...daemon, "timeline");
  const startOf = (wanted) => episodes.find(({ kind }) => kind === wanted).start_ns / 1e9;
  assert.match(await viewer.tipAt(startOf("mark")), /mark: <u>deploy/);
  assert.match(await viewer.tipAt(startOf("pause") + 1), /paused/);

  const past = { since: to - 20, until: Math.ceil(startOf("pause")) };
  await viewer.drag(past);
  assert.equal(await viewer.total(), wickJson(...daemon, "top", ...rangeOptions(past)).total);

  await viewer.press("f");
  const before = await viewer.total();
  assert.ok(before > 0);
  await viewer.page.waitForFunction(
    (total) => document.querySelector("footer b").dataset.value > total,
    before,
  );

  child.kill();
  await viewer.page.getByText("`wick web` does not answer").last().waitFor();
  await viewer.close();
});
