// The cells of the heat map: where each lies, and painting them. Cells are numbered in the order of time.
import type { HeatMap, Range } from "../answers";
import { cssColour, heatColour, isDark } from "../colours";
import { SECOND } from "../format";
import { HOLES } from "../offline/history";
import { toMicrosecond } from "../ranges";
import { AXIS, paintTimeAxis } from "./time_axis";

const GUTTER = 62;
const TOP = 6;
const STRIP = 12;
const SHADES = 64;

const within = (value: number, size: number): number => Math.max(0, Math.min(size - 1, Math.floor(value)));

export class HeatGrid {
  readonly rows: number;
  readonly count: number;
  readonly peak: number = 0;
  readonly hottest: number = 0;
  readonly fine: number = 0;
  readonly spread: number = 0;
  private readonly first: number;
  private width = 0;
  private height = 0;

  constructor(readonly map: HeatMap) {
    this.rows = Math.round(SECOND / map.row_ns);
    this.count = this.rows * map.columns.length;
    this.first = Math.round(map.first_ns / SECOND);
    for (const { spread } of map.columns) this.spread += spread;
    for (let cell = 0; cell < this.count; ++cell) {
      this.fine += this.value(cell);
      if (this.value(cell) > this.peak) [this.peak, this.hottest] = [this.value(cell), cell];
    }
  }

  column(cell: number): HeatMap["columns"][number] {
    return this.map.columns[Math.floor(cell / this.rows)]!;
  }

  value(cell: number): number {
    return this.column(cell).cells[cell % this.rows] ?? 0;
  }

  /** From one cell to the other, with both. */
  range(one: number, other = one): Range {
    const time = (cell: number): number => toMicrosecond(this.first + cell / this.rows);
    return { since: time(Math.min(one, other)), until: time(Math.max(one, other) + 1) };
  }

  /** The nearest to a point of the canvas. */
  cellAt(x: number, y: number): number {
    const { length } = this.map.columns;
    const column = within(((x - GUTTER) / this.width) * length, length);
    return column * this.rows + within(((y - TOP) / this.height) * this.rows, this.rows);
  }

  centre(cell: number): [number, number] {
    return [GUTTER + this.x(Math.floor(cell / this.rows) + 0.5), TOP + this.y((cell % this.rows) + 0.5)];
  }

  paint(
    context: CanvasRenderingContext2D,
    width: number,
    height: number,
    selection?: Range,
    cursor?: Range,
  ): void {
    const floor = height - AXIS - TOP;
    [this.width, this.height] = [
      Math.max(1, width - GUTTER),
      Math.max(1, floor - (this.spread ? STRIP + 4 : 0)),
    ];
    context.translate(GUTTER, TOP);
    this.paintCells(context);
    this.paintOffsets(context);
    paintTimeAxis(context, this.range(0, this.count - 1), this.width, floor);
    if (selection) this.outline(context, selection, "accent");
    if (cursor) this.outline(context, cursor, "text");
  }

  private x(column: number): number {
    return Math.round((column * this.width * devicePixelRatio) / this.map.columns.length) / devicePixelRatio;
  }

  private y(row: number): number {
    return Math.round((row * this.height * devicePixelRatio) / this.rows) / devicePixelRatio;
  }

  private paintCells(context: CanvasRenderingContext2D): void {
    const { columns, episodes } = this.map;
    const dark = isDark();
    const shades = Array.from({ length: SHADES }, (_, i) => heatColour(i / (SHADES - 1), dark));
    const fill = (share: number, column: number, top: number, bottom: number): void => {
      context.fillStyle = shades[within(share * SHADES, SHADES)]!;
      context.fillRect(this.x(column), top, this.x(column + 1) - this.x(column), bottom - top);
    };
    context.fillStyle = cssColour("hole");
    for (const { start_ns, duration_ns } of episodes.filter(({ kind }) => HOLES.includes(kind))) {
      const edge = (ns: number): number =>
        this.x(within(Math.round(ns / SECOND - this.first), columns.length + 1));
      context.fillRect(edge(start_ns), 0, edge(start_ns + duration_ns) - edge(start_ns), this.height);
    }
    const mostSpread = Math.max(this.peak * this.rows, ...columns.map(({ spread }) => spread));
    columns.forEach(({ cells, spread }, column) => {
      cells.forEach((value, row) => {
        if (value > 0) fill(value / this.peak, column, this.y(row), this.y(row + 1));
      });
      if (spread > 0) fill(spread / mostSpread, column, this.height + 4, this.height + 4 + STRIP);
    });
  }

  private paintOffsets(context: CanvasRenderingContext2D): void {
    context.textAlign = "right";
    for (let ms = 0; ms <= 1000; ms += this.height < 110 ? 500 : 200) {
      const y = this.y((ms * this.rows) / 1000);
      context.fillStyle = cssColour("line");
      context.fillRect(-4, y, ms % 1000 === 0 ? this.width + 4 : 4, 1);
      context.fillStyle = cssColour("muted");
      if (ms < 1000) context.fillText(`${ms} ms`, -8, y + 1);
    }
    if (this.spread) context.fillText("spread", -8, this.height + 4 + STRIP / 2);
    context.fillStyle = cssColour("line");
    context.fillRect(-1, 0, 1, this.height);
    context.textAlign = "left";
  }

  /** A range runs down its first column, through whole ones, and into its last. The line lies outside it. */
  private outline(context: CanvasRenderingContext2D, { since, until }: Range, colour: string): void {
    const { length } = this.map.columns;
    const [from, to] = [Math.max(0, since - this.first), Math.min(length, until - this.first)];
    if (from >= to) return;
    const inside = new Path2D();
    for (let column = Math.floor(from); column < to; ++column) {
      const edge = (second: number): number => this.y(Math.max(0, Math.min(1, second - column)) * this.rows);
      const width = Math.max(1, this.x(column + 1) - this.x(column));
      inside.rect(this.x(column), edge(from), width, Math.max(1, edge(to) - edge(from)));
    }
    const outside = new Path2D(inside);
    outside.rect(-GUTTER, -TOP, this.width + GUTTER, this.height + 2 * TOP);
    context.save();
    context.clip(outside, "evenodd");
    context.strokeStyle = cssColour(colour);
    context.lineWidth = 4;
    context.stroke(inside);
    context.restore();
  }
}
