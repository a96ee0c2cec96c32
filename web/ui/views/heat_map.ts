// The heat map of the timeline's range, above the flame graph of what is selected in it.
import type { HeatMap, Range } from "../answers";
import { heatColour, isDark } from "../colours";
import { button, div, Drawn, fill, h, press, span } from "../dom";
import { amount, metricName, percent, SECOND, seconds, stretch } from "../format";
import type { Scene, View, Viewer } from "../scene";
import type { State } from "../state";
import { FlameView } from "./flame_view";
import { HeatChart } from "./heat_chart";
import { HeatGrid } from "./heat_grid";
import { Pane } from "./pane";

/** As in analysis/reports/heat_map.h. */
const MOST_SECONDS = 600;

const PRESETS = [
  ["off_cpu", "Waiting stalls", "Blocked and run-queue time, without threads that wait for work"],
  ["overrun", "Running stalls", "Time in which a thread that usually waits for work stayed on the CPU"],
] as const;

const isPreset = (state: State, metric: string): boolean =>
  state.text("metric") === metric && state.has("no_parked");

/** A long timeline is cut into parts from its end, so that the map holds still while one selects in it. */
function shownPart(whole: Range, selection: Range | undefined): Range {
  const moment = Math.max(whole.since, Math.min(whole.until - 1, selection?.since ?? Infinity));
  const until = whole.until - MOST_SECONDS * (Math.ceil((whole.until - moment) / MOST_SECONDS) - 1);
  return { since: Math.max(whole.since, until - MOST_SECONDS), until };
}

export class HeatMapView implements View {
  private state: State | undefined;
  private grid: HeatGrid | undefined;
  private readonly drawn = new Drawn();
  private readonly loader = this.viewer.loader<HeatMap>("heat");
  private readonly chart = new HeatChart(this.viewer.go);
  private readonly presets = PRESETS.map(([metric, title, hint]) =>
    button(title, hint, () => this.toggle(metric)),
  );
  private readonly legend = span("legend scale");
  private readonly notes = div("notes");
  private readonly pane = new Pane(this.viewer.go, "column", this.chart.element);
  private readonly flame = new FlameView(this.viewer);
  readonly element = div(
    "column",
    div(
      "column heat-map",
      div("bar", div("segments", this.presets), span("hint", "Drag to select"), this.legend),
      this.notes,
      this.pane.element,
    ),
    this.flame.element,
  );

  constructor(private readonly viewer: Viewer) {}

  show(scene: Scene): void {
    const { state, span: whole, contents } = scene;
    this.state = state;
    this.flame.show(scene);
    PRESETS.forEach(([metric], i) => {
      press(this.presets[i]!, isPreset(state, metric));
      this.presets[i]!.disabled = !contents?.columns.includes(metric === "off_cpu" ? "blocked" : metric);
    });
    const selection = state.range("since", "until");
    const part = whole && shownPart(whole, selection);
    const query = state.query(part ?? {});
    const map = this.loader.want(query, (asking) => this.viewer.source.heatMap(query, asking)).value;
    if (map !== this.grid?.map) this.grid = map && new HeatGrid(map);
    const lack = this.grid && this.lack(this.grid);
    if (lack) this.pane.say(lack[0], [lack[1]]);
    else this.pane.showSamples(this.loader, query);
    const grid = this.grid?.peak ? this.grid : undefined;
    if (!this.drawn.isStale(map, isDark(), JSON.stringify([selection, whole]))) return;

    const isCut = whole && part && part.until - part.since < whole.until - whole.since;
    fill(
      this.notes,
      isCut &&
        span(
          "warning",
          `The map has room for ${seconds(MOST_SECONDS)}, and shows ${stretch(part.since, part.until, whole.until)}. ` +
            "Select on the timeline to see another part.",
        ),
      map?.caveats?.map((text) => span("warning", text)),
      grid !== undefined &&
        grid.spread > 0 &&
        span(
          "hint",
          `${percent(grid.spread, grid.spread + grid.fine)} is known only to the second, and is in the row “spread”.`,
        ),
    );
    fill(this.legend, grid && this.scale(grid));
    if (grid) this.chart.show(grid, selection);
  }

  /** Why there is no map, although there are samples. */
  private lack({ map, peak }: HeatGrid): [string, string] | undefined {
    if (peak > 0 || map.records === 0) return undefined;
    const name = metricName(map.metric);
    if (map.level) return [`${name} has no heat map`, "It is a level, which is known only at each snapshot."];
    return [
      `${name} has no times within a second here`,
      "CPU samples and stalls have them until their window is merged. Short waits, counters, and profiles " +
        "of older versions or other tools do not.",
    ];
  }

  private scale({ map, peak }: HeatGrid): HTMLElement[] {
    const stops = [0, 0.25, 0.5, 0.75, 1].map((share) => heatColour(share)).join(", ");
    return [
      h("span", {}, `${metricName(map.metric)} in ${seconds(map.row_ns / SECOND)}:  0`),
      h("i", { class: "ramp", "--stops": stops }),
      h("span", {}, amount(peak, map.unit)),
    ];
  }

  private toggle(metric: string): void {
    const isOn = this.state !== undefined && isPreset(this.state, metric);
    this.viewer.go({ metric: isOn ? "" : metric, no_parked: !isOn, zoom: "" });
  }
}
