// The chosen stall: what it waited for, who ended it, and its whole stack.
import type { Query, Stall } from "../answers";
import { button, type Child, div, Drawn, fill, h, span } from "../dom";
import { stretch } from "../format";
import type { Chain } from "../incidents";
import type { Scene, Viewer } from "../scene";
import {
  kindName,
  lengthText,
  onlyStall,
  pauseName,
  stallColour,
  stallKey,
  stallRange,
  taskName,
  threadName,
} from "../stalls";
import { chooseFunction } from "../state";
import { swatch } from "./canvas";
import { drawChain } from "./chain";
import { fittedName } from "./fitted_name";
import { lineKey, shortPlace } from "./listing";
import { type Column, Table } from "./table";

interface Frame {
  name: string;
  depth: number;
  source: Stall["sources"][number];
}

const COLUMNS: Column<Frame>[] = [
  { title: "Stack, from the leaf", kind: "name", cell: ({ name }) => fittedName(name) },
  {
    title: "Source",
    kind: "place",
    cell: ({ source }) =>
      source !== null &&
      h("span", { class: "link", title: `${source.file}:${source.line}` }, shortPlace(source)),
  },
];

function factsOf(stall: Stall): [string, string][] {
  const { since, until } = stallRange(stall);
  return [
    [
      "When",
      stretch(since, until) + (stall.ended ? "" : stall.ongoing ? ", and not over" : ", end not seen"),
    ],
    ["Host", stall.host ?? ""],
    ["Process", taskName(stall.comm, stall.pid)],
    ["Thread", threadName(stall)],
    ["Pause", pauseName(stall)],
    ["Wait", stall.wait],
    ["File", stall.file],
    ["Peer", stall.peer],
    ["Woken by", taskName(stall.waker.comm, stall.waker.tid)],
    ["Preempted by", stall.preempted_by],
  ];
}

export class StallDetails {
  private stall: Stall | undefined;
  private readonly drawn = new Drawn();
  private readonly go = this.viewer.go;
  private readonly chain = this.viewer.loader<Chain | null>("chain");
  private readonly chainDrawn = new Drawn();
  private readonly why = div("why");
  private readonly title = span("title");
  private readonly facts = h("dl");
  private readonly stack = new Table<Frame>("Stack", {
    choose: (frame): void => this.openSource(frame),
    key: ({ depth }): string => String(depth),
  });
  readonly element = h(
    "section",
    { class: "details", "aria-label": "Stall", hidden: true },
    div(
      "bar",
      this.title,
      button("Its flame graph", "Select this stall alone", () => this.openFlame()),
      button("×", "Close", () => this.go({ stall: "" }), { "aria-label": "Close the stall" }),
    ),
    div("row", this.facts, this.stack.element),
    this.why,
  );

  constructor(private readonly viewer: Viewer) {}

  show(stall: Stall | undefined, { query }: Scene): void {
    this.stall = stall;
    this.element.hidden = !stall;
    if (stall) this.showChain(stall, query);
    if (!stall || !this.drawn.isStale(JSON.stringify(stall))) return;
    fill(
      this.title,
      swatch(`var(--${stallColour(stall)})`),
      h("b", {}, `${kindName(stall)} for ${lengthText(stall)}`),
    );
    fill(
      this.facts,
      factsOf(stall).flatMap(([name, text]): Child[] => (text ? [h("dt", {}, name), h("dd", {}, text)] : [])),
    );
    this.stack.show({
      columns: COLUMNS,
      rows: stall.frames.map((name, depth) => ({ name, depth, source: stall.sources[depth] ?? null })),
      attributes: ({ depth }) => ({
        class: depth < stall.own_frame ? "noise" : depth === stall.own_frame && "own",
      }),
    });
  }

  private showChain(stall: Stall, query: Query): void {
    const { value, isLoading } = this.chain.want(
      [stallKey(stall), stall.duration_ns, query.file, query.frames],
      (asking) => this.viewer.source.chain(stall, query, asking),
    );
    const chain = isLoading ? undefined : value;
    if (this.chainDrawn.isStale(chain))
      fill(this.why, chain && chain.hops.length > 1 ? drawChain(chain, this.go) : false);
  }

  private openFlame(): void {
    if (this.stall) this.go({ ...onlyStall(this.stall), view: "flame" });
  }

  private openSource({ name, source }: Frame): void {
    if (!this.stall) return;
    const line = source ? lineKey({ ...source, version: 0 }) : "";
    this.go({ ...onlyStall(this.stall), ...chooseFunction(name), line, view: "source" });
  }
}
