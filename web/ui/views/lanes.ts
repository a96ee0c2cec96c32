// A lane for each thread in the selection, beside the chosen stall's stack.
import { type Lanes, type Range, type Stalls, THREAD_STATES } from "../answers";
import { isDark } from "../colours";
import { div, Drawn, fill, h, span } from "../dom";
import { count, counted, dotted, SECOND, seconds } from "../format";
import type { Scene, View, Viewer } from "../scene";
import { STALL_KINDS } from "../stalls";
import { legendEntry, swatch } from "./canvas";
import { LanesChart } from "./lanes_chart";
import { LanesLayout } from "./lanes_layout";
import { Pane } from "./pane";
import { estimateFacts } from "./quality";
import { StallChooser, stallCount, stallNotes, withoutMetric } from "./stall_choice";
import { StallDetails } from "./stall_details";

function legend(): HTMLElement {
  return span(
    "legend key",
    THREAD_STATES.map((state) => legendEntry(`var(--${state})`, state)),
    h("span", { class: "spread" }, swatch("var(--blocked)"), "known only to the second"),
    h(
      "span",
      { class: "kinds" },
      Array.from(STALL_KINDS.keys(), (kind) => swatch(`var(--${kind}-stall)`)),
      "stalls",
    ),
    legendEntry("var(--pause-stall)", "collection or safepoint"),
    h("span", {}, "▾ wake-up"),
  );
}

export class LanesView implements View {
  private readonly laidOut = new Drawn();
  private readonly drawn = new Drawn();
  private layout: LanesLayout | undefined;
  private readonly loader = this.viewer.loader<Lanes>("lanes");
  private readonly chooser = new StallChooser(this.viewer, "lane stalls");
  private readonly size = span("hint facts");
  private readonly notes = div("notes");
  private readonly chart = new LanesChart(this.viewer.go);
  private readonly pane = new Pane(this.viewer.go, "column", this.chart.element, legend());
  private readonly details = new StallDetails(this.viewer);
  readonly element = this.chooser.above(this.size, this.notes, this.pane, this.details);

  constructor(private readonly viewer: Viewer) {}

  show(scene: Scene): void {
    const query = withoutMetric(scene.query);
    const lanes = this.loader.want(query, (asking) => this.viewer.source.lanes(query, asking)).value;
    this.chooser.show(scene);
    const { chosen, loader } = this.chooser;
    this.details.show(chosen, scene);
    if (loader.failure) this.pane.show(loader);
    else if (lanes?.lanes.length === 0)
      this.pane.say("No threads", [
        "No CPU time or wait with a timestamp is in this range and passes the filters.",
      ]);
    else this.pane.show(this.loader);

    // Old lanes stay as they are until the new ones have come.
    const range = scene.state.range("since", "until") ?? scene.span;
    if (!this.loader.isLoading && this.laidOut.isStale(lanes, loader.value, JSON.stringify(range)))
      this.layOut(lanes, loader.value, range);
    if (this.layout && this.drawn.isStale(this.layout, chosen, isDark()))
      this.chart.show(this.layout, chosen);
  }

  private layOut(lanes: Lanes | undefined, stalls: Stalls | undefined, range: Range | undefined): void {
    this.layout = lanes && range && new LanesLayout(lanes, stalls?.stalls ?? [], range);
    const hidden = lanes ? lanes.all_lanes - lanes.lanes.length : 0;
    fill(
      this.size,
      lanes?.lanes[0] &&
        dotted(
          counted(lanes.lanes.length, "thread") +
            (hidden ? `, and ${count(hidden)} calmer ones not shown` : ""),
          stalls && stallCount(stalls),
          `steps of ${seconds(lanes.step_ns / SECOND)}`,
          ...estimateFacts(lanes).map(([text]) => text),
          "drag to zoom in",
        ),
    );
    const notes = new Set([...(lanes?.caveats ?? []), ...(stalls ? stallNotes(stalls) : [])]);
    fill(
      this.notes,
      Array.from(notes, (note) => span("warning", note)),
    );
  }
}
