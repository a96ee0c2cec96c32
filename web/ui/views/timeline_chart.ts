// Paints the timeline: stacked bars, what was not recorded, marks, and the selected ranges.
import type { Episode, Range, Timeline } from "../answers";
import { cssColour } from "../colours";
import { printable } from "../dom";
import { amount, count, episodeName, SECOND } from "../format";
import type { ProcessEvent } from "../incidents";
import { between, HOLES, join } from "../offline/history";
import { fitText } from "./canvas";
import { AXIS, paintTimeAxis } from "./time_axis";

const TOP = 18;

/** More would hide the chart. */
const MOST_EVENT_LINES = 50;
const isGrave = ({ kind }: ProcessEvent): boolean => kind === "kill" || kind === "deploy";
const EVENT_COLOURS = new Map([
  ["kill", "more"],
  ["deploy", "baseline"],
  ["start", "running-stall"],
]);

interface Series {
  name: string;
  colour: string;
  values: number[];
}

export interface Chart {
  timeline: Timeline;
  series: Series[];
  unit: string;
  span: Range;
  selection: Range | undefined;
  baseline: Range | undefined;
}

/** Bottom first. */
export function seriesOf(timeline: Timeline, byState: boolean, colours: Map<string, string>): Series[] {
  const { rows, lanes } = timeline;
  if (byState) {
    return (["running", "runnable", "blocked"] as const).map((name) => ({
      name,
      colour: cssColour(name),
      values: rows.map((row) => row[`${name}_ns`]),
    }));
  }
  const series = lanes.map((lane) => ({
    name: lane.name,
    colour: colours.get(lane.name)!,
    values: lane.rows.map(({ value }) => value),
  }));
  const others = rows.map((row, i) => series.reduce((rest, { values }) => rest - values[i]!, row.value));
  return [...series, { name: "others", colour: cssColour("faint"), values: others }];
}

/** With the time before the first profile and after the last. */
export function episodesOf({ timeline, span }: Chart): Episode[] {
  const [since, until] = [span.since * SECOND, span.until * SECOND];
  const [start, end] =
    timeline.profiles === 0 ? [until, until] : [timeline.start_ns, timeline.start_ns + timeline.duration_ns];
  const edges = [between(since, start, "gap"), between(end, until, "gap")];
  return join([...edges.filter(({ duration_ns }) => duration_ns > SECOND), ...timeline.episodes]);
}

export class ChartPainter {
  private readonly floor: number;

  constructor(
    private readonly context: CanvasRenderingContext2D,
    private readonly chart: Chart,
    private readonly width: number,
    height: number,
  ) {
    this.floor = height - AXIS;
  }

  paint(): void {
    const { selection, baseline } = this.chart;
    const peak = this.paintBars();
    const episodes = episodesOf(this.chart);
    if (selection) this.dimAround([selection, ...(baseline ? [baseline] : [])]);
    for (const episode of episodes) this.paintStretch(episode);
    paintTimeAxis(this.context, this.chart.span, this.width, this.floor);
    if (baseline) this.paintRange(baseline, "baseline", "baseline");
    if (selection) this.paintRange(selection, "accent", baseline ? "new" : "");
    const scale = peak > 0 ? this.scaleText(peak) : "";
    this.label(scale, 6, TOP / 2, this.width, "muted");
    this.paintMoments(
      episodes.filter(({ kind }) => ["mark", "clock_step", "trigger"].includes(kind)),
      this.context.measureText(scale).width + 8,
    );
    const { events, all_events = 0 } = this.chart.timeline;
    const hasLines = events.filter(isGrave).length <= MOST_EVENT_LINES;
    for (const event of events) this.paintEvent(event, hasLines);
    if (all_events <= events.length) return;
    const cut = `${count(all_events - events.length)} starts and exits are not shown`;
    this.label(cut, this.width - this.context.measureText(cut).width - 6, TOP / 2, this.width, "muted");
  }

  private x(second: number): number {
    const { since, until } = this.chart.span;
    return ((second - since) / (until - since)) * this.width;
  }

  private rect(colour: string, left: number, top: number, right: number, bottom: number): void {
    const [from, to] = [Math.max(-2, Math.round(left)), Math.min(this.width + 2, Math.round(right))];
    this.context.fillStyle = colour;
    if (to >= from) this.context.fillRect(from, top, Math.max(1, to - from), bottom - top);
  }

  private label(text: string, x: number, y: number, room: number, colour: string): void {
    this.context.fillStyle = cssColour(colour);
    this.context.fillText(fitText(this.context, printable(text), room), x, y);
  }

  private scaleText(peak: number): string {
    const { timeline, unit, series } = this.chart;
    if (timeline.level && unit === timeline.unit) return `peak ${amount(peak, unit)}`;
    if (unit !== "nanoseconds") return `peak ${amount((peak * SECOND) / timeline.step_ns, unit)}/s`;
    const isCpu = timeline.metric === "cpu" && series.at(-1)?.name === "others";
    return `peak ${Number((peak / timeline.step_ns).toPrecision(2))} ${isCpu ? "CPUs" : "threads"}`;
  }

  /** Returns the amount of the highest. */
  private paintBars(): number {
    const { timeline, series } = this.chart;
    const peak = Math.max(
      0,
      ...timeline.rows.map((_, i) => series.reduce((sum, { values }) => sum + Math.max(0, values[i]!), 0)),
    );
    timeline.rows.forEach((row, i) => {
      const left = this.x(row.start_ns / SECOND);
      const right = this.x((row.start_ns + timeline.step_ns) / SECOND);
      let bottom = this.floor;
      for (const { colour, values } of series) {
        const top = bottom - (values[i]! / peak) * (this.floor - TOP);
        if (top < bottom) this.rect(colour, left, top, right - (right - left > 8 ? 1 : 0), bottom);
        if (top < bottom) bottom = top;
      }
    });
    return peak;
  }

  private paintStretch({ kind, start_ns, duration_ns }: Episode): void {
    const { context } = this;
    const left = Math.max(0, this.x(start_ns / SECOND));
    const right = Math.min(this.width, this.x((start_ns + duration_ns) / SECOND));
    if (duration_ns === 0 || right < left) return;
    if (!HOLES.includes(kind)) {
      this.rect(cssColour(kind === "boost" ? "accent" : "warning"), left, this.floor, right, this.floor + 3);
      return;
    }
    this.rect(cssColour(kind === "pause" ? "paused" : "hole"), left, TOP, right, this.floor);
    const text = episodeName(kind);
    const spare = right - left - context.measureText(text).width;
    if (spare > 6) this.label(text, left + spare / 2, (TOP + this.floor) / 2, right - left, "muted");
  }

  private paintMoments(moments: Episode[], free: number): void {
    moments.forEach((moment, i) => {
      const x = this.x(moment.start_ns / SECOND);
      const next = moments[i + 1] ? this.x(moments[i + 1]!.start_ns / SECOND) : this.width;
      this.rect(cssColour("text"), x, x < free ? TOP : 3, x + 1, this.floor);
      const text = moment.kind === "mark" ? moment.text : `${episodeName(moment.kind)} ${moment.text}`;
      const left = Math.max(x + 4, free);
      if (x >= 0) this.label(`⚑ ${text}`, left, TOP / 2, Math.min(next, this.width) - left - 4, "text");
    });
  }

  /** Kills and deploys cross the chart. Starts and exits are many, and only touch its top. */
  private paintEvent(event: ProcessEvent, hasLines: boolean): void {
    const { kind, start_ns, duration_ns } = event;
    const [left, right] = [this.x(start_ns / SECOND), this.x((start_ns + duration_ns) / SECOND)];
    const ink = cssColour(EVENT_COLOURS.get(kind) ?? "muted");
    this.rect(ink, left - 1, TOP, right + 2, TOP + (kind === "storm" ? 2 : 5));
    if (hasLines && isGrave(event)) this.rect(ink, left, TOP, left + 1, this.floor);
  }

  private dimAround(ranges: Range[]): void {
    let from = 0;
    for (const range of [...ranges].sort((a, b) => a.since - b.since)) {
      if (this.x(range.since) > from)
        this.rect(cssColour("veil"), from, TOP, this.x(range.since), this.floor);
      from = Math.max(from, this.x(range.until));
    }
    if (from < this.width) this.rect(cssColour("veil"), from, TOP, this.width, this.floor);
  }

  private paintRange({ since, until }: Range, colour: string, name: string): void {
    const [left, right, ink] = [this.x(since), this.x(until), cssColour(colour)];
    for (const x of [left, right - 2]) this.rect(ink, x, TOP, x + 2, this.floor);
    this.rect(ink, left, TOP - 2, right, TOP);
    const width = this.context.measureText(name).width + 10;
    if (name === "" || right - left < width) return;
    this.rect(ink, left, TOP, left + width, TOP + 16);
    this.label(name, left + 5, TOP + 8, width, "page");
  }
}
