// A chain of waits as a tree, with the victim first and a bar for each hop's time.
import { button, type Child, div, h, span } from "../dom";
import { counted, SECOND } from "../format";
import type { Chain, Hop, Stack } from "../incidents";
import { type Changes, chooseFunction, type Go, NO_FILTERS } from "../state";
import { lineKey } from "./listing";

const LINKS = new Map([
  ["waker", "woken by"],
  ["holder", "held by"],
  ["had_cpu", "behind"],
  ["peer", "its peer"],
  ["suspect", "probably waiting for"],
]);

const METRICS = new Map([
  ["running", "cpu"],
  ["runqueue", "runqueue"],
  ["throttled", "runqueue"],
]);

/** Opens the stack's own line, if that is known. */
export function sourceButton({ frames, sources, own_frame }: Stack, selection: Changes, go: Go): Child {
  const source = sources[own_frame];
  if (!source) return false;
  const line = lineKey({ ...source, version: 0 });
  return button("Source", line, () =>
    go({ ...selection, ...chooseFunction(frames[own_frame]!), line, view: "source" }),
  );
}

function drawHop(chain: Chain, hop: Hop, depth: number, go: Go): HTMLElement {
  const metric = METRICS.get(hop.state) ?? "blocked";
  const since = Math.floor(chain.start_ns / SECOND);
  const until = Math.ceil((chain.start_ns + chain.duration_ns) / SECOND);
  const selection = { ...NO_FILTERS, since, until, metric, label: [`tid=${hop.tid}`] };
  const colour = hop.pause ? "pause" : metric === "cpu" ? "running" : metric;
  return h(
    "li",
    { class: hop.doubt ? "guess" : "", "--depth": Math.min(depth, 8), "--colour": `var(--${colour}-stall)` },
    h("div", { class: "time", "--share": Math.min(1, hop.duration_ns / chain.duration_ns) }),
    div(
      "",
      depth > 0 && span("hint", `↳ ${LINKS.get(hop.link) ?? ""} `),
      hop.text,
      " ",
      sourceButton(hop, selection, go),
    ),
    hop.alike > 0 && div("hint", `Behind ${counted(hop.alike, "other")} in the same queue.`),
    hop.doubt && div("warning", `A guess: ${hop.doubt}.`),
  );
}

export function drawChain(chain: Chain, go: Go): HTMLElement {
  const cycle = chain.cycle === null ? undefined : chain.hops[chain.cycle];
  return h(
    "ol",
    { class: "hops", "aria-label": "Chain" },
    chain.hops.map((hop, depth) => drawHop(chain, hop, depth, go)),
    cycle && h("li", { class: "warning" }, `↺ held by thread ${cycle.tid}, which closes the cycle`),
  );
}
