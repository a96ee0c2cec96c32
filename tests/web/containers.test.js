// Grouping and filtering by the names of containers and pods.
import assert from "node:assert/strict";
import { after, it } from "node:test";
import { pathToFileURL } from "node:url";

import { launch, Viewer } from "./browser.js";
import { writeProfile } from "../support/pprof.js";
import { scratch, serve, wick } from "../support/programs.js";

const sample = (cpu, namespace, pod, container) => ({
  stack: ["main"],
  cpu,
  labels: { comm: "java", pod: `id-${pod}`, namespace, pod_name: pod, container_name: container },
});
const file = writeProfile(scratch("node.pb.gz"), [
  sample(4e9, "shop", "web-0", "app"),
  sample(2e9, "shop", "web-1", "proxy"),
  sample(1e9, "kube-system", "etcd", "etcd"),
]);
wick("report", "-o", scratch("report.html"), file);
const pages = { served: (await serve(["web", file])).url, saved: pathToFileURL(scratch("report.html")) };
const browser = await launch();
after(() => browser.close());

for (const [kind, url] of Object.entries(pages)) {
  it(`leads from a namespace to its pods and containers in the ${kind} page`, async () => {
    const viewer = await Viewer.open(browser, url);
    const groupBy = async (label) => {
      await viewer.page.getByRole("combobox", { name: "Group by" }).selectOption({ label });
      await viewer.settle();
      return (await viewer.rows("Groups")).map(([name]) => name);
    };
    assert.deepEqual(await groupBy("By namespace"), ["shop", "kube-system"]);
    await viewer.choose("Groups", "shop");
    assert.deepEqual(await groupBy("By pod name"), ["web-0", "web-1"]);
    assert.deepEqual(await groupBy("By container name"), ["app", "proxy"]);
    await viewer.close();
  });
}
