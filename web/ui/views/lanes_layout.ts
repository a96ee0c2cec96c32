// Where the lanes and their stalls lie, and painting them.
import { type Lane, type Lanes, type Range, type Stall, type Thread, THREAD_STATES } from "../answers";
import { cssColour } from "../colours";
import { h } from "../dom";
import { SECOND } from "../format";
import { lengthText, stallColour, stallRange } from "../stalls";

/** As in the style sheet. */
const HEADING = 24;
const LANE = 24;
const MARGIN = 3;
const BAR = LANE - 2 * MARGIN;
const LEAST_BLOCK = 3;
/** With more wake-ups than one in so many pixels, only the chosen stall's has a line. */
const PIXELS_A_LINE = 6;

export interface Row {
  lane: Lane;
  top: number;
  startsProcess: boolean;
  /** In the order of time. */
  stalls: Stall[];
}

const keyOf = ({ host = "", pid, tid }: Omit<Thread, "comm" | "thread">): string => `${pid} ${tid} ${host}`;

/** Stripes of the page's colour, to lay over what is not exact. */
function hatching(context: CanvasRenderingContext2D): CanvasPattern {
  const tile = h("canvas", { width: 4, height: 4 }).getContext("2d")!;
  tile.fillStyle = cssColour("page");
  for (let i = 0; i < 4; ++i) tile.fillRect(i, 3 - i, 1, 1);
  return context.createPattern(tile.canvas, "repeat")!;
}

export class LanesLayout {
  readonly rows: Row[] = [];
  readonly height: number = 0;
  width = 1;
  private readonly byThread = new Map<string, Row>();

  constructor(
    readonly lanes: Lanes,
    stalls: Stall[],
    readonly range: Range,
  ) {
    for (const lane of lanes.lanes) {
      const above = this.rows.at(-1)?.lane;
      const startsProcess = above?.pid !== lane.pid || above.host !== lane.host;
      const row: Row = { lane, top: this.height + (startsProcess ? HEADING : 0), startsProcess, stalls: [] };
      this.rows.push(row);
      this.byThread.set(keyOf(lane), row);
      this.height = row.top + LANE;
    }
    for (const stall of stalls) this.rowOf(stall)?.stalls.push(stall);
  }

  /** Stalls name their host where lanes may not. */
  rowOf(thread: Omit<Thread, "comm" | "thread">): Row | undefined {
    return this.byThread.get(keyOf(thread)) ?? this.byThread.get(keyOf({ ...thread, host: "" }));
  }

  rowAt(y: number): Row | undefined {
    return this.rows.find(({ top }) => top <= y && y < top + LANE);
  }

  secondAt(x: number): number {
    const { since, until } = this.range;
    return since + Math.max(0, Math.min(1, x / this.width)) * (until - since);
  }

  /** The nearest within two pixels. */
  stallAt(x: number, y: number): Stall | undefined {
    let [nearest, least]: [Stall | undefined, number] = [undefined, 2];
    for (const stall of this.rowAt(y)?.stalls ?? []) {
      const [left, right] = this.edges(stall);
      const distance = Math.max(0, left - x, x - right);
      if (distance <= least) [nearest, least] = [stall, distance];
    }
    return nearest;
  }

  stepAt(second: number): number {
    return Math.floor((second * SECOND - this.lanes.first_ns) / this.lanes.step_ns);
  }

  stepStart(step: number): number {
    return (this.lanes.first_ns + step * this.lanes.step_ns) / SECOND;
  }

  paint(context: CanvasRenderingContext2D, chosen: Stall | undefined, dragged: Range | undefined): void {
    const stripes = hatching(context);
    for (const row of this.rows) this.paintStates(context, row, stripes);
    for (const row of this.rows) for (const stall of row.stalls) this.paintStall(context, row, stall);
    const woken = this.rows.flatMap(({ stalls }) => stalls).filter(({ waker }) => waker.tid || waker.comm);
    const hasLines = woken.length * PIXELS_A_LINE < this.width;
    for (const stall of woken) this.paintWakeUp(context, stall, stall === chosen, hasLines);
    const row = chosen && this.rowOf(chosen);
    if (row) {
      const [left, right] = this.edges(chosen);
      [context.strokeStyle, context.lineWidth] = [cssColour("text"), 1];
      context.strokeRect(left - 2.5, row.top + MARGIN - 2.5, right - left + 5, BAR + 5);
    }
    if (!dragged) return;
    context.fillStyle = cssColour("veil");
    context.fillRect(0, 0, this.x(dragged.since), this.height);
    context.fillRect(this.x(dragged.until), 0, this.width, this.height);
  }

  private x(second: number): number {
    const { since, until } = this.range;
    return Math.round(
      Math.max(-9, Math.min(this.width + 9, ((second - since) / (until - since)) * this.width)),
    );
  }

  private edges(stall: Stall): [number, number] {
    const { since, until } = stallRange(stall);
    return [this.x(since), Math.max(this.x(until), this.x(since) + LEAST_BLOCK)];
  }

  /** Each pixel is a stack of the states' shares of its steps. What is exact gets its room first. */
  private paintStates(
    context: CanvasRenderingContext2D,
    { lane, top, startsProcess }: Row,
    stripes: CanvasPattern,
  ): void {
    context.fillStyle = cssColour("panel");
    if (startsProcess) context.fillRect(0, top - HEADING, this.width, HEADING - 1);
    const colours = THREAD_STATES.map(cssColour);
    const end = Math.min(this.lanes.steps, this.stepAt(this.range.until) + 1);
    for (let step = Math.max(0, this.stepAt(this.range.since)), next; step < end; step = next) {
      const left = this.x(this.stepStart(step));
      for (next = step + 1; next < end && this.x(this.stepStart(next)) === left;) ++next;
      const width = this.x(this.stepStart(next)) - left;
      const sums = (part: Lane["fine"]): number[] =>
        THREAD_STATES.map((state) => part[state]?.slice(step, next).reduce((sum, ns) => sum + ns, 0) ?? 0);
      const [fine, spread] = [sums(lane.fine), sums(lane.spread)];
      const total = (times: number[]): number => times.reduce((sum, ns) => sum + ns);
      const whole = Math.max(
        (next - step) * this.lanes.step_ns,
        total(fine) + (lane.tid ? 0 : total(spread)),
      );
      const fitted = Math.min(1, (whole - total(fine)) / (total(spread) || 1));
      let bottom = top + MARGIN + BAR;
      const stack = (colour: string, ns: number, isSpread: boolean): void => {
        if (ns <= 0) return;
        const height = (ns / whole) * BAR;
        bottom -= height;
        for (const style of isSpread ? [colour, stripes] : [colour]) {
          context.fillStyle = style;
          context.fillRect(left, bottom, width, height);
        }
      };
      colours.forEach((colour, state) => {
        stack(colour, fine[state]!, false);
        stack(colour, fitted * spread[state]!, true);
      });
    }
    if (lane.whole_since_ns === undefined) return;
    const known = this.x(lane.whole_since_ns / SECOND);
    context.fillStyle = cssColour("veil");
    context.fillRect(0, top, known, LANE);
    context.fillStyle = cssColour("muted");
    if (known > 80) context.fillText("incomplete", 6, top + LANE / 2);
  }

  private paintStall(context: CanvasRenderingContext2D, { top }: Row, stall: Stall): void {
    const [left, right] = this.edges(stall);
    context.fillStyle = cssColour(stallColour(stall));
    context.fillRect(left, top + MARGIN, right - left - (right - left > 8 ? 1 : 0), BAR);
    if (right - left < 40 || context.measureText(lengthText(stall)).width + 12 > right - Math.max(0, left))
      return;
    context.fillStyle = cssColour(stall.parked ? "text" : "page");
    context.fillText(lengthText(stall), Math.max(0, left) + 5, top + LANE / 2 + 1);
  }

  private paintWakeUp(
    context: CanvasRenderingContext2D,
    stall: Stall,
    isChosen: boolean,
    hasLine: boolean,
  ): void {
    const [x, top] = [this.edges(stall)[1] - 0.5, this.rowOf(stall)!.top];
    const waker = stall.waker.tid ? this.rowOf({ ...stall, ...stall.waker }) : undefined;
    context.fillStyle = context.strokeStyle = cssColour(isChosen ? "text" : "muted");
    context.lineWidth = isChosen ? 2 : 1;
    context.beginPath();
    // The arrowhead points into the lane, from the waker's side.
    const [edge, way] = waker && waker.top > top ? [top + LANE + 1, -1] : [top - 1, 1];
    for (const [across, down] of [
      [-3.5, 0],
      [3.5, 0],
      [0, 6],
    ] as const)
      context.lineTo(x + across, edge + way * down);
    context.fill();
    if (!waker || !(hasLine || isChosen)) return;
    context.beginPath();
    context.moveTo(x, edge);
    context.lineTo(x, waker.top + LANE / 2);
    context.stroke();
    context.beginPath();
    context.arc(x, waker.top + LANE / 2, 2.5, 0, 2 * Math.PI);
    context.fill();
  }
}
