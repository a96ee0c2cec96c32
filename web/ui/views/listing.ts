// What the listings of source lines and of instructions share.
import type { Annotation, InSource, Weight } from "../answers";
import { div, h, onKey } from "../dom";
import { amount, baseName, percent } from "../format";

export const ROW = 19; // As --row in the style sheet.

export const shortPlace = ({ file, line }: { file: string; line: number }): string =>
  baseName(`${file}:${line}`);

/** Builds may have been made of different versions of one file. */
export const lineKey = ({ file, line, version }: InSource): string =>
  `${file}:${line}${version ? `@${version}` : ""}`;

/** A part's own share of the function, and that of what it calls. */
export function weightCells({ self, total }: Weight, { function: whole, unit }: Annotation): HTMLElement[] {
  return [self, total - self].map((value, i) =>
    h(
      "span",
      {
        class: i === 0 ? "heat" : "heat calls",
        "data-value": value,
        title: value !== 0 && amount(value, unit),
        "--share": value / whole.total,
      },
      value !== 0 && percent(value, whole.total),
    ),
  );
}

/** Scrolls a row to the middle of its list, unless it is well in sight. */
export function reveal(row: HTMLElement | undefined, list: HTMLElement): void {
  const top = row?.offsetTop ?? list.scrollTop;
  if (row && (top < list.scrollTop + 2 * ROW || top > list.scrollTop + list.clientHeight - 2 * ROW))
    list.scrollTop = top - list.clientHeight / 2;
}

/** The arrow keys choose the row above or below the chosen one. */
export abstract class Listing<Key, Row> {
  readonly element: HTMLElement;
  protected readonly body = div("listing");
  protected rows = new Map<Key, Row>();
  protected chosen: Key | undefined;

  constructor(
    kind: string,
    label: string,
    protected readonly choose: (key: Key) => void,
  ) {
    const move = (step: number) => (): void => {
      const all = [...this.rows.keys()];
      const next = all[(this.chosen ? all.indexOf(this.chosen) : -1) + step];
      if (next) choose(next);
    };
    const keydown = (event: KeyboardEvent): void => onKey(event, { ArrowDown: move(1), ArrowUp: move(-1) });
    const attributes = { class: `code ${kind}`, tabindex: 0, role: "group", "aria-label": label, keydown };
    this.element = h("div", attributes, this.body);
  }
}
