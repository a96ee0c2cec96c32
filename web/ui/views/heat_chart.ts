// The heat map's canvas: selecting cells with the pointer or the keys, and what lies in one.
import type { Range } from "../answers";
import { div, h, onKey } from "../dom";
import { amount, metricName, seconds, stretch } from "../format";
import { toMicrosecond } from "../ranges";
import type { Go } from "../state";
import { CLICK_PIXELS, prepare, Tip } from "./canvas";
import type { HeatGrid } from "./heat_grid";

export class HeatChart {
  private readonly canvas = h("canvas", { role: "img", tabindex: 0, "aria-label": "Heat map" });
  private readonly tip = new Tip();
  readonly element = div("chart", this.canvas, this.tip.element);
  private grid: HeatGrid | undefined;
  private selection: Range | undefined;
  /** The cells between which a drag or the keys have marked a range that is not selected yet. */
  private marked: { anchor: number; cell: number } | undefined;
  private pressedX: number | undefined;

  constructor(private readonly go: Go) {
    new ResizeObserver(() => this.paint()).observe(this.element);
    this.canvas.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
    this.canvas.addEventListener("pointerup", () => this.endDrag());
    this.canvas.addEventListener("pointercancel", () => this.forget());
    this.canvas.addEventListener("pointerleave", () => this.tip.hide());
    this.canvas.addEventListener("blur", () => this.forget());
    this.canvas.addEventListener("keydown", (event) => onKey(event, this.keys(event.shiftKey)));
  }

  show(grid: HeatGrid, selection: Range | undefined): void {
    if (grid.count !== this.grid?.count || grid.map.first_ns !== this.grid.map.first_ns)
      this.marked = this.pressedX = undefined;
    [this.grid, this.selection] = [grid, selection];
    this.paint();
  }

  private paint(): void {
    const { grid, marked } = this;
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!grid || width === 0) return;
    const cursor = marked && grid.range(marked.anchor, marked.cell);
    grid.paint(prepare(this.canvas, width, height), width, height, this.selection, cursor);
  }

  private forget(): void {
    this.marked = this.pressedX = undefined;
    this.tip.hide();
    this.paint();
  }

  private startDrag(event: PointerEvent): void {
    if (event.button !== 0 || !this.grid) return;
    this.canvas.setPointerCapture(event.pointerId);
    const cell = this.grid.cellAt(event.offsetX, event.offsetY);
    [this.pressedX, this.marked] = [event.offsetX, { anchor: cell, cell }];
  }

  private point({ offsetX, offsetY, clientX, clientY }: PointerEvent): void {
    const { grid, marked, pressedX } = this;
    if (!grid) return;
    if (pressedX === undefined || !marked) {
      const cell = grid.cellAt(offsetX, offsetY);
      this.describe(clientX, clientY, cell, cell);
      return;
    }
    // A column can be narrower than a hand is steady, and the next one is a whole second away.
    marked.cell = grid.cellAt(Math.abs(offsetX - pressedX) < CLICK_PIXELS ? pressedX : offsetX, offsetY);
    this.describe(clientX, clientY, marked.anchor, marked.cell);
    this.paint();
  }

  private endDrag(): void {
    if (this.pressedX === undefined) return;
    this.select();
    this.forget();
  }

  private select(): void {
    if (this.grid && this.marked) this.go(this.grid.range(this.marked.anchor, this.marked.cell));
  }

  /** The first arrow goes to the hottest cell. */
  private keys(isExtending: boolean): Record<string, () => void> {
    const { grid, marked } = this;
    if (!grid) return {};
    const move = (step: number) => (): void => {
      const cell = marked ? Math.max(0, Math.min(grid.count - 1, marked.cell + step)) : grid.hottest;
      this.marked = { anchor: isExtending && marked ? marked.anchor : cell, cell };
      const [{ left, top }, [x, y]] = [this.canvas.getBoundingClientRect(), grid.centre(cell)];
      this.describe(left + x, top + y, this.marked.anchor, cell);
      this.paint();
    };
    return {
      ArrowUp: move(-1),
      ArrowDown: move(1),
      ArrowLeft: move(-grid.rows),
      ArrowRight: move(grid.rows),
      PageUp: move(-10 * grid.rows),
      PageDown: move(10 * grid.rows),
      Enter: () => this.select(),
    };
  }

  private describe(x: number, y: number, one: number, other: number): void {
    const grid = this.grid!;
    const { metric, unit } = grid.map;
    const { since, until } = grid.range(one, other);
    let sum = 0;
    for (let cell = Math.min(one, other); cell <= Math.max(one, other); ++cell) sum += grid.value(cell);
    const { spread } = grid.column(one);
    this.tip.show(
      x,
      y,
      h("b", {}, `${stretch(since, until)} (${seconds(toMicrosecond(until - since))})`),
      h("div", {}, `${metricName(metric)}: ${amount(sum, unit)}`),
      one === other &&
        spread !== 0 &&
        div("hint", `and ${amount(spread, unit)} at unknown times in this second`),
    );
  }
}
