// The lanes with their names: choosing a stall, dragging a range, and what lies under the pointer.
import { type Range, type Stall, THREAD_STATES } from "../answers";
import { type Child, div, fill, h, onKey, span } from "../dom";
import { amount, seconds, stretch } from "../format";
import { toMicrosecond } from "../ranges";
import {
  causeText,
  kindName,
  lengthText,
  ownFunction,
  stallKey,
  stallRange,
  taskName,
  threadName,
} from "../stalls";
import type { Go } from "../state";
import { CLICK_PIXELS, prepare, swatch, Tip } from "./canvas";
import type { LanesLayout, Row } from "./lanes_layout";
import { AXIS, paintTimeAxis } from "./time_axis";

const MILLISECOND = 0.001;

function namesOf({ lane, startsProcess }: Row): Child[] {
  const process = (lane.host ? `${lane.host}: ` : "") + (taskName(lane.comm, lane.pid) || "no process");
  const thread = lane.tid ? threadName(lane) : "unnamed threads";
  const stalled = lane.stalled_ns > 0 && amount(lane.stalled_ns, "nanoseconds");
  return [
    startsProcess && h("div", { class: "process", title: process }, h("span", {}, process)),
    div(
      "thread",
      h("span", { title: thread }, thread),
      stalled && h("small", { title: "In stalls" }, stalled),
    ),
  ];
}

function stallFacts(stall: Stall): Child[] {
  const { since, until } = stallRange(stall);
  const waker = taskName(stall.waker.comm, stall.waker.tid);
  return [
    h("b", {}, `${kindName(stall)} for ${lengthText(stall)} in ${ownFunction(stall)}`),
    ...[stretch(since, until), causeText(stall), waker && `woken by ${waker}`].map((fact) =>
      h("div", {}, fact),
    ),
  ];
}

function stepFacts(layout: LanesLayout, { lane }: Row, second: number): Child[] {
  const step = layout.stepAt(second);
  const shares = THREAD_STATES.map((state) => {
    const [fine, spread] = [lane.fine[state]?.[step] ?? 0, lane.spread[state]?.[step] ?? 0];
    const time = (spread ? "about " : "") + amount(fine + spread, "nanoseconds");
    return fine + spread > 0 && div("share", swatch(`var(--${state})`), h("span", {}, state), time);
  });
  const [since, until] = [step, step + 1].map((one) => toMicrosecond(layout.stepStart(one)));
  return [h("b", {}, stretch(since!, until!)), ...shares];
}

export class LanesChart {
  private readonly canvas = h("canvas", { role: "img", "aria-label": "Lanes" });
  private readonly axis = h("canvas");
  private readonly names = div("names");
  private readonly plot = div("plot", this.canvas);
  private readonly tip = new Tip();
  readonly element = h(
    "div",
    { class: "lanes", tabindex: 0, role: "group", "aria-label": "Threads" },
    div("axis", span("hint", "Thread, and its time in stalls"), div("plot", this.axis)),
    this.names,
    this.plot,
    this.tip.element,
  );
  private layout: LanesLayout | undefined;
  private chosen: Stall | undefined;
  private drag: { x: number; range?: Range } | undefined;

  constructor(private readonly go: Go) {
    new ResizeObserver(() => this.paint()).observe(this.plot);
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
    this.canvas.addEventListener("pointerup", (event) => this.endDrag(event));
    this.canvas.addEventListener("pointercancel", () => (this.drag = undefined));
    this.canvas.addEventListener("pointerleave", () => this.tip.hide());
    this.element.addEventListener("keydown", (event) => onKey(event, this.keys()));
  }

  show(layout: LanesLayout, chosen: Stall | undefined): void {
    if (layout !== this.layout) fill(this.names, layout.rows.flatMap(namesOf));
    const row = chosen && chosen !== this.chosen && layout.rowOf(chosen);
    [this.layout, this.chosen] = [layout, chosen];
    if (row)
      this.names.querySelectorAll(".thread")[layout.rows.indexOf(row)]?.scrollIntoView({ block: "nearest" });
    this.paint();
  }

  private paint(): void {
    const { layout } = this;
    if (!layout || this.plot.clientWidth === 0) return;
    const width = (layout.width = this.plot.clientWidth);
    layout.paint(prepare(this.canvas, width, layout.height), this.chosen, this.drag?.range);
    paintTimeAxis(prepare(this.axis, width, AXIS), layout.range, width, 0, 0);
  }

  private startDrag(event: PointerEvent): void {
    if (event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { x: event.offsetX };
  }

  private point({ offsetX, offsetY, clientX, clientY }: PointerEvent): void {
    const { layout, drag } = this;
    if (!layout) return;
    if (drag && (drag.range || Math.abs(offsetX - drag.x) >= CLICK_PIXELS)) {
      const [one, other] = [drag.x, offsetX].map((x) => Number(layout.secondAt(x).toFixed(3))) as [
        number,
        number,
      ];
      const since = Math.min(one, other);
      const until = toMicrosecond(Math.max(one, other, since + MILLISECOND));
      drag.range = { since, until };
      this.tip.show(clientX, clientY, `${stretch(since, until)} (${seconds(toMicrosecond(until - since))})`);
      this.paint();
      return;
    }
    const [row, stall] = [layout.rowAt(offsetY), layout.stallAt(offsetX, offsetY)];
    this.canvas.classList.toggle("pointing", stall !== undefined);
    if (!row) this.tip.hide();
    else
      this.tip.show(
        clientX,
        clientY,
        stall ? stallFacts(stall) : stepFacts(layout, row, layout.secondAt(offsetX)),
      );
  }

  private endDrag({ offsetX, offsetY }: PointerEvent): void {
    if (!this.drag) return;
    const [{ range }, stall] = [this.drag, this.layout?.stallAt(offsetX, offsetY)];
    this.drag = undefined;
    this.tip.hide();
    this.go(range ?? { stall: stall ? stallKey(stall) : "" });
    this.paint();
  }

  private keys(): Record<string, () => void> {
    const rows = this.layout?.rows.filter(({ stalls }) => stalls.length > 0) ?? [];
    if (rows.length === 0) return {};
    const { chosen } = this;
    const at = rows.findIndex(({ stalls }) => chosen !== undefined && stalls.includes(chosen));
    const move = (down: number, across: number) => (): void => {
      const stalls = rows[at < 0 ? 0 : at + down]?.stalls ?? [];
      const distances = stalls.map((one) => (at < 0 ? 0 : Math.abs(one.start_ns - chosen!.start_ns)));
      const next = stalls[distances.indexOf(Math.min(...distances)) + (at < 0 ? 0 : across)];
      if (next) this.go({ stall: stallKey(next) }, "replace");
    };
    return { ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1) };
  }
}
