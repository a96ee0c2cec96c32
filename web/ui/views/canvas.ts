// What the charts share: a sharp canvas, and a tip that follows the pointer.
import { type Child, fill, h, printable } from "../dom";
import { shortenName } from "../short_names";

const FONT = '12px system-ui, "Segoe UI", sans-serif';

/** Cleared, and scaled so that a unit is a CSS pixel. */
export function prepare(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d")!;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}

/** With an ellipsis where it is cut. Empty where there is no room, as for a label that is off the canvas. */
export function fitText(context: CanvasRenderingContext2D, text: string, width: number): string {
  if (!(width > 0)) return "";
  const fits = (part: string): boolean => context.measureText(part).width <= width;
  let length = Math.min(text.length, Math.ceil(width / 3));
  if (length === text.length && fits(text)) return text;
  // Characters of no width make the estimate infinite.
  const estimate = Math.floor((length * width) / context.measureText(text.slice(0, length)).width);
  length = Math.min(length, estimate);
  while (length > 1 && !fits(`${text.slice(0, length)}…`)) --length;
  return length > 1 ? `${text.slice(0, length)}…` : "";
}

/** The longest form of a function's name that fits in the context's font, or else the shortest. */
export function shortenFor(context: CanvasRenderingContext2D, name: string, width: number): string {
  return shortenName(
    name,
    (form) => form.length < width && context.measureText(printable(form)).width <= width,
  );
}

/** A function's name gives up its template arguments and its scopes before it is cut. */
export function fitName(context: CanvasRenderingContext2D, name: string, width: number): string {
  return fitText(context, printable(shortenFor(context, name, width).slice(0, 1000)), width);
}

export class Tip {
  readonly element = h("div", { class: "tip", role: "tooltip", hidden: true });

  show(x: number, y: number, ...children: (Child | Child[])[]): void {
    fill(this.element, ...children);
    this.element.hidden = false;
    const { width, height } = this.element.getBoundingClientRect();
    const top = y + 18 + height > innerHeight ? y - height - 10 : y + 18;
    this.element.style.translate = `${Math.max(4, Math.min(x + 12, innerWidth - width - 8))}px ${Math.max(4, top)}px`;
  }

  hide(): void {
    this.element.hidden = true;
  }
}

export const CLICK_PIXELS = 4;

export function swatch(colour: string): HTMLElement {
  return h("i", { class: "swatch", "--colour": colour });
}

export const legendEntry = (colour: string, text: string): HTMLElement => h("span", {}, swatch(colour), text);
