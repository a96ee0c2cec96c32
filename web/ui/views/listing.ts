// What the listings of source lines and of instructions share.
import type { Annotation, InSource, Weight } from "../answers";
import { h } from "../dom";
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
