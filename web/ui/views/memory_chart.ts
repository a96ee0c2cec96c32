// The resident sizes of a few processes over time, with their cgroups' limits and their kills.
import type { Range } from "../answers";
import { cssColour, laneColours } from "../colours";
import { div, fill, h } from "../dom";
import { amount, dotted, SECOND } from "../format";
import type { Sizes } from "../incidents";
import { taskName } from "../stalls";
import { legendEntry, prepare } from "./canvas";
import { AXIS, paintTimeAxis } from "./time_axis";

const HEIGHT = 180;
const TOP = 18;

const peakOf = ({ points }: Sizes): number => Math.max(0, ...points.map(([, bytes]) => bytes));
const nameOf = ({ comm, pid }: Sizes): string => taskName(comm, pid);

export class MemoryChart {
  private readonly canvas = h("canvas", { role: "img", "aria-label": "Memory of processes" });
  private readonly legend = div("legend key");
  private readonly plot = h("div", { class: "chart", "--height": `${HEIGHT}px` }, this.canvas);
  readonly element = h(
    "section",
    { class: "memory" },
    h("h2", {}, "Resident memory"),
    this.plot,
    this.legend,
  );
  private shown: { sizes: Sizes[]; span: Range; colours: Map<string, string> } | undefined;

  constructor() {
    new ResizeObserver(() => this.paint()).observe(this.plot);
  }

  show(sizes: Sizes[], span: Range): void {
    const colours = laneColours(sizes.map(nameOf));
    this.shown = { sizes, span, colours };
    this.element.hidden = sizes.length === 0;
    const describe = (one: Sizes): string =>
      dotted(
        `${nameOf(one)} up to ${amount(peakOf(one), "bytes")}`,
        one.limit > 0 && `limit ${amount(one.limit, "bytes")}`,
        one.killed && "killed",
      );
    fill(
      this.legend,
      sizes.map((one) => legendEntry(colours.get(nameOf(one))!, describe(one))),
    );
    this.paint();
  }

  private paint(): void {
    const width = this.plot.clientWidth;
    if (!this.shown || width === 0) return;
    const { sizes, span, colours } = this.shown;
    const context = prepare(this.canvas, width, HEIGHT);
    const floor = HEIGHT - AXIS;
    // A limit that is far away would flatten the lines.
    const near = sizes.filter((one) => one.limit < 2 * peakOf(one));
    const peak = Math.max(1, ...sizes.map(peakOf), ...near.map(({ limit }) => limit));
    const x = (ns: number): number => ((ns / SECOND - span.since) / (span.until - span.since)) * width;
    const y = (bytes: number): number => floor - (bytes / peak) * (floor - TOP);
    paintTimeAxis(context, span, width, floor);
    context.fillStyle = cssColour("muted");
    context.fillText(amount(peak, "bytes"), 2, TOP / 2);
    context.lineWidth = 2;
    for (const one of sizes) {
      context.strokeStyle = context.fillStyle = colours.get(nameOf(one))!;
      context.beginPath();
      one.points.forEach(([time, bytes], i) => {
        context.lineTo(x(time), y(one.points[i - 1]?.[1] ?? bytes));
        context.lineTo(x(time), y(bytes));
      });
      context.stroke();
      const [time, bytes] = one.points.at(-1) ?? [0, 0];
      if (one.killed) context.fillText("✖", x(time) - 5, y(bytes));
      if (one.limit > 0 && near.includes(one))
        for (let left = 0; left < width; left += 10) context.fillRect(left, y(one.limit), 5, 1);
    }
  }
}
