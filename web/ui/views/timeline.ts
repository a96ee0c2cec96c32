// The timeline: dragging a range, scrolling through time, and what lies under the pointer.
import type { Range, Timeline } from "../answers";
import { isDark } from "../colours";
import { button, div, Drawn, h } from "../dom";
import { amount, episodeName, SECOND, stretch } from "../format";
import type { Loader } from "../loader";
import { confined, toMicrosecond } from "../ranges";
import type { Scene, View, Viewer } from "../scene";
import { NO_SELECTION } from "../state";
import { CLICK_PIXELS, legendEntry, prepare, swatch, Tip } from "./canvas";
import { Pane } from "./pane";
import { spanning } from "./range_bar";
import { type Chart, ChartPainter, episodesOf, seriesOf } from "./timeline_chart";

const WHEEL_REST_MS = 200;

export class TimelineView implements View {
  private readonly canvas = h("canvas", { role: "img", tabindex: 0, "aria-label": "Timeline" });
  private readonly legend = div(
    "legend",
    ["running", "runnable", "blocked"].map((name) => legendEntry(`var(--${name})`, name)),
  );
  private readonly tip = new Tip();
  private readonly pane = new Pane(this.viewer.go, "chart", this.canvas, this.legend);
  readonly element = div("timeline", this.pane.element, this.tip.element);
  private readonly drawn = new Drawn();
  private chart: Chart | undefined;
  private drag: { x: number; second: number; isBaseline: boolean; range?: Range } | undefined;
  /** Where the wheel has moved the timeline, until it rests. */
  private scrolled: { span: Range; timer: number } | undefined;

  constructor(
    private readonly viewer: Viewer,
    private readonly loader: Loader<Timeline>,
  ) {
    new ResizeObserver(() => this.paint()).observe(this.element);
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
    this.canvas.addEventListener("pointerup", () => this.endDrag());
    this.canvas.addEventListener("pointercancel", () => (this.drag = undefined));
    this.canvas.addEventListener("pointerleave", () => this.tip.hide());
    this.canvas.addEventListener("wheel", (event) => this.scroll(event), { passive: false });
  }

  show({ state, span, baseline, colours }: Scene): void {
    const timeline = this.loader.value;
    const { failure, retry } = this.loader;
    if (failure) this.pane.say("No timeline", [failure.message], [button("Try again", "", retry)]);
    else if (timeline && !span)
      this.pane.say(timeline.profiles === 0 ? "No timeline" : "This profile has no timestamps");
    else this.pane.show(this.loader);
    const [selection, byState] = [state.range("since", "until"), state.has("states")];
    this.legend.hidden = !byState;
    if (
      !timeline ||
      !span ||
      !this.drawn.isStale(timeline, byState, isDark(), JSON.stringify([span, selection, baseline]))
    )
      return;
    const base =
      baseline?.since !== undefined && baseline.until !== undefined
        ? { since: baseline.since, until: baseline.until }
        : undefined;
    const unit = byState ? "nanoseconds" : timeline.unit;
    const series = seriesOf(timeline, byState, colours);
    this.chart = { timeline, series, unit, span, selection, baseline: base };
    this.paint();
  }

  private paint(): void {
    if (!this.chart) return;
    const chart = { ...this.chart, span: this.scrolled?.span ?? this.chart.span };
    if (this.drag?.range) chart[this.drag.isBaseline ? "baseline" : "selection"] = this.drag.range;
    const { clientWidth: width, clientHeight: height } = this.element;
    if (width > 0) new ChartPainter(prepare(this.canvas, width, height), chart, width, height).paint();
  }

  private secondAt({ clientX }: MouseEvent): number {
    const { left, width } = this.canvas.getBoundingClientRect();
    const { since, until } = this.chart?.span ?? { since: 0, until: 0 };
    return since + Math.min(1, Math.max(0, (clientX - left) / width)) * (until - since);
  }

  private startDrag(event: PointerEvent): void {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { x: event.clientX, second: this.secondAt(event), isBaseline: event.shiftKey };
  }

  private point(event: PointerEvent): void {
    const second = this.secondAt(event);
    if (!this.drag || (!this.drag.range && Math.abs(event.clientX - this.drag.x) < CLICK_PIXELS)) {
      this.describe(event, second);
      return;
    }
    // Whole seconds. Finer ranges are selected in the heat map and in the lanes.
    const [first, last] = [Math.min(second, this.drag.second), Math.max(second, this.drag.second)];
    const since = Math.round(first) < Math.round(last) ? Math.round(first) : Math.floor((first + last) / 2);
    this.drag.range = { since, until: Math.max(since + 1, Math.round(last)) };
    this.tip.show(event.clientX, event.clientY, stretch(since, this.drag.range.until));
    this.paint();
  }

  private endDrag(): void {
    if (!this.drag) return;
    const { range, isBaseline } = this.drag;
    this.drag = undefined;
    this.tip.hide();
    if (!range) this.viewer.go(NO_SELECTION);
    else
      this.viewer.go(
        isBaseline ? { base_since: range.since, base_until: range.until, view: "compare" } : range,
      );
    this.paint();
  }

  /** With Ctrl, which a pinch also sends, it zooms around the pointer. */
  private scroll(event: WheelEvent): void {
    if (!this.chart) return;
    event.preventDefault();
    const { since, until } = this.scrolled?.span ?? this.chart.span;
    const turn = (event.deltaX + event.deltaY) / this.canvas.clientWidth;
    const length = Math.max(1, (until - since) * (event.ctrlKey ? Math.exp(4 * Math.min(1, turn)) : 1));
    const end =
      until +
      (event.ctrlKey
        ? (length - (until - since)) * (1 - event.offsetX / this.canvas.clientWidth)
        : turn * length);
    const span = confined({ since: end - length, until: end }, this.viewer.source.now());
    clearTimeout(this.scrolled?.timer);
    const timer = setTimeout(() => {
      this.scrolled = undefined;
      this.viewer.go(spanning(span, undefined));
      this.paint();
    }, WHEEL_REST_MS);
    this.scrolled = { span, timer };
    this.tip.hide();
    this.paint();
  }

  private describe(event: PointerEvent, second: number): void {
    if (!this.chart) return;
    const { timeline, series, unit, span } = this.chart;
    const step = timeline.step_ns / SECOND;
    const start = toMicrosecond(Math.floor(second / step) * step);
    const at = timeline.rows.findIndex((row) => Math.abs(row.start_ns / SECOND - start) < step / 2);
    const near = (CLICK_PIXELS * (span.until - span.since)) / this.canvas.clientWidth;
    const episodes = [...episodesOf(this.chart), ...timeline.events].filter(
      ({ start_ns, duration_ns }) =>
        start_ns / SECOND - near <= second && second <= (start_ns + duration_ns) / SECOND + near,
    );
    const shares = series.filter(({ values }) => values[at]).reverse();
    this.tip.show(
      event.clientX,
      event.clientY,
      h("b", {}, stretch(start, start + step, span.until)),
      shares.map(({ name, colour, values }) =>
        div("share", swatch(colour), h("span", {}, name), amount(values[at]!, unit)),
      ),
      episodes.slice(0, 8).map(({ kind, text }) => h("div", {}, episodeName(kind), text && `: ${text}`)),
      timeline.rows[at]?.spread === true &&
        h("div", {}, "some of this is known only to a coarser time, and is spread evenly"),
    );
  }
}
