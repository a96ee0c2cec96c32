// A flame graph on a canvas, the root on top. Only the rows in sight and the frames of a pixel or more are laid out,
// so a zoom costs the same for any number of stacks.
import type { Call } from "../calls";
import { cssColour, isDark } from "../colours";
import { type Child, div, Drawn, h, onKey } from "../dom";
import { matcher } from "../format";
import { chooseFunction, type Go, type State } from "../state";
import { fitName, prepare, Tip } from "./canvas";

const ROW = 19;
const LEAST_WIDTH = 1.5;
const LEAST_NAMED_WIDTH = 22;
/** Laid out below those in sight, so that there is always some room to scroll into. */
const SPARE_ROWS = 12;

export interface Picture {
  root: Call;
  weight(call: Call): number;
  colour(call: Call): string;
  /** Those that are empty are left out. */
  facts(call: Call): string[];
}

/** Without a call, it stands for the siblings that are too narrow to draw. */
interface Box {
  call: Call | undefined;
  x: number;
  width: number;
}

export class Flame {
  readonly element: HTMLElement;
  private readonly canvas = h("canvas");
  private readonly room = div("room", this.canvas);
  private readonly tip = new Tip();
  private readonly drawn = new Drawn();
  private readonly sized = new Drawn();
  private picture: Picture | undefined;
  private zoomed: Call | undefined;
  /** Where the keyboard is. */
  private cursor: Call | undefined;
  private search = "";
  private chosen = "";
  private rows: Box[][] = [];

  constructor(
    private readonly go: Go,
    label = "Flame graph",
  ) {
    const keydown = (event: KeyboardEvent): void => onKey(event, this.keys());
    const blur = (): void => this.moveCursor(undefined);
    this.element = h(
      "div",
      {
        class: "flame",
        tabindex: 0,
        role: "group",
        "aria-label": label,
        keydown,
        blur,
        scroll: () => this.paint(),
      },
      this.room,
      this.tip.element,
    );
    this.tip.element.setAttribute("aria-live", "polite");
    new ResizeObserver(() => {
      if (this.sized.isStale(this.element.clientWidth, this.element.clientHeight)) this.paint();
    }).observe(this.element);
    this.canvas.addEventListener("click", (event) => {
      // After the first click of two, another frame is under the pointer.
      if (event.detail < 2) this.zoomTo(this.boxAt(event)?.call);
    });
    this.canvas.addEventListener("pointermove", (event) =>
      this.describe(this.boxAt(event), event.clientX, event.clientY),
    );
    this.canvas.addEventListener("pointerleave", () => this.tip.hide());
  }

  show(picture: Picture, state: State): void {
    [this.search, this.chosen] = [state.text("search"), state.text("function")];
    if (!this.drawn.isStale(picture.root, state.text("zoom"), this.search, this.chosen, isDark())) return;
    const before = this.zoomed?.key;
    this.picture = picture;
    this.zoomed = picture.root.find(state.text("zoom"));
    this.cursor &&= picture.root.find(this.cursor.path);
    if (!this.cursor) this.tip.hide();
    // Its callees need the room, so a deep frame moves to near the top.
    const top = (this.zoomed.depth - 3) * ROW;
    const isInPlace =
      top + 3 * ROW >= this.element.scrollTop && top < this.element.scrollTop + this.element.clientHeight / 4;
    if (this.zoomed.key !== before && !isInPlace) this.scrollTo(top);
    this.paint();
  }

  private scrollTo(top: number): void {
    this.room.style.height = `${Math.max(0, top) + this.element.clientHeight}px`;
    this.element.scrollTop = top;
  }

  private layOut(picture: Picture, zoomed: Call, width: number, deepest: number): void {
    const scale = width / picture.weight(zoomed);
    this.rows = [picture.root, ...zoomed.ancestry].map((call) => [{ call, x: 0, width }]);
    while (this.rows.length <= deepest && scale > 0 && Number.isFinite(scale)) {
      const row: Box[] = [];
      for (const { call, x: start, width: room } of this.rows.at(-1)!) {
        let [x, narrow] = [start, 0];
        for (const child of call?.children ?? []) {
          const wide = Math.min(picture.weight(child) * scale, start + room - x);
          if (wide >= LEAST_WIDTH) row.push({ call: child, x, width: wide });
          if (wide >= LEAST_WIDTH) x += wide;
          else narrow += Math.max(0, wide);
        }
        if (narrow >= 1) row.push({ call: undefined, x, width: Math.min(narrow, start + room - x) });
      }
      if (row.length === 0) break;
      this.rows.push(row);
    }
  }

  private paint(): void {
    const { picture, zoomed } = this;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.element;
    this.sized.isStale(width, height); // So that the observer does not paint this size again.
    if (!picture || !zoomed || width === 0) return;
    const [first, last] = [Math.floor(scrollTop / ROW), Math.ceil((scrollTop + height) / ROW)];
    this.layOut(picture, zoomed, width, last + SPARE_ROWS);
    this.room.style.height = `${Math.max(this.rows.length * ROW, scrollTop + height)}px`;

    const context = prepare(this.canvas, width, height);
    const [text, narrow, match] = [cssColour("frame-text"), cssColour("hole"), cssColour("match")];
    const matches = this.search ? matcher(this.search) : undefined;
    context.strokeStyle = cssColour("text");
    this.rows.slice(first, last).forEach((row, i) => {
      const y = (first + i) * ROW - scrollTop;
      for (const { call, x, width: wide } of row) {
        const isMatch = call?.parent && matches?.(call.name);
        context.globalAlpha = first + i < zoomed.depth || (matches && !isMatch) ? 0.55 : 1;
        context.fillStyle = !call ? narrow : isMatch ? match : picture.colour(call);
        context.fillRect(x, y, wide > 3 ? wide - 1 : wide - 0.3, ROW - 1);
        context.globalAlpha = 1;
        if (!call) continue;
        context.lineWidth = call === this.cursor ? 3 : 1;
        if (call === this.cursor || (call.name === this.chosen && call.kind !== "process" && wide > 3))
          context.strokeRect(x + 0.5, y + 0.5, Math.max(1, wide - 2), ROW - 2);
        context.fillStyle = text;
        if (wide >= LEAST_NAMED_WIDTH)
          context.fillText(fitName(context, call.name, wide - 7), x + 4, y + ROW / 2);
      }
    });
    this.canvas.dataset["zoomed"] = zoomed.name;
  }

  private boxAt({ offsetX, offsetY }: MouseEvent): Box | undefined {
    return this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW)]?.find(
      ({ x, width }) => x <= offsetX && offsetX < x + width,
    );
  }

  private describe(box: Box | undefined, x: number, y: number): void {
    this.canvas.classList.toggle("pointing", box?.call !== undefined);
    if (!box || !this.picture) {
      this.tip.hide();
      return;
    }
    const lines: Child[] = box.call
      ? [h("b", {}, box.call.name), ...this.picture.facts(box.call).map((fact) => fact && h("div", {}, fact))]
      : ["Frames too narrow to draw: zoom in, or search"];
    this.tip.show(x, y, lines);
  }

  private zoomTo(call: Call | undefined): void {
    if (call) this.go({ zoom: call.path, ...(call.kind === "process" ? {} : chooseFunction(call.name)) });
  }

  private moveCursor(call: Call | undefined): void {
    this.cursor = call;
    const top = (call?.depth ?? 0) * ROW;
    const { scrollTop, clientHeight } = this.element;
    if (call && (top < scrollTop || top + ROW > scrollTop + clientHeight))
      this.scrollTo(top - clientHeight / 2);
    this.paint();
    const box = call && this.rows[call.depth]?.find((one) => one.call === call);
    const corner = this.element.getBoundingClientRect();
    this.describe(box, corner.left + (box?.x ?? 0), corner.top + top - this.element.scrollTop + 4);
  }

  private keys(): Record<string, () => void> {
    const call = this.cursor ?? this.zoomed;
    if (!call) return {};
    const drawn = (depth: number): Call[] => (this.rows[depth] ?? []).flatMap((box) => box.call ?? []);
    const row = drawn(call.depth);
    const to = (next: Call | undefined) => (): void => this.moveCursor(next ?? call);
    return {
      ArrowUp: to(call.parent),
      ArrowDown: to(drawn(call.depth + 1).find(({ parent }) => parent === call)),
      ArrowLeft: to(row[row.indexOf(call) - 1]),
      ArrowRight: to(row[row.indexOf(call) + 1]),
      Enter: () => this.zoomTo(call),
    };
  }
}
