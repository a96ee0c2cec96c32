// A sortable table of real text, in which the arrow keys move. Rows are added as they are scrolled to.
import { type Attributes, type Child, fill, h, onKey } from "../dom";
import { amount, percent } from "../format";
import { onSecondClick } from "../place";
import { fittedName } from "./fitted_name";

const PAGE = 150;

export interface Column<Row> {
  title: string;
  /** "name" takes the room that the others leave. */
  kind: string;
  hint?: string;
  cell(row: Row): Child | Child[];
  /** The exact number behind the cell. */
  value?(row: Row): number;
  /** In the URL. */
  sort?: string;
}

interface Listing<Row> {
  columns: Column<Row>[];
  rows: Row[];
  /** A column's `sort`, after a "-" for the other way round. Numbers start from the largest. */
  sort?: string;
  attributes?(row: Row): Attributes;
}

interface TableActions<Row> {
  choose(row: Row, how?: "replace"): void;
  open?(row: Row): void;
  /** What tells a row from the others, from one answer to the next. Its name, unless this is given. */
  key?(row: Row): string;
  sort?(order: string): void;
  keys?(row: Row): Record<string, () => void>;
}

export function nameColumn<Row extends { name: string }>(title: string): Column<Row> {
  return { title, kind: "name", sort: "name", cell: ({ name }) => fittedName(name) };
}

/** An amount, and its share of `whole` over a bar. */
export function amountColumn<Row>(
  title: string,
  value: (row: Row) => number,
  unit: string,
  whole: number,
  hint?: string,
): Column<Row> {
  const cell = (row: Row): Child[] =>
    value(row) === 0
      ? []
      : [
          h("span", {}, amount(value(row), unit)),
          h("span", { class: "share", "--share": value(row) / whole }, percent(value(row), whole)),
        ];
  return { title, kind: "amount", hint, sort: title.toLowerCase(), cell, value };
}

function sorted<Row extends { name: string }>({ rows, columns, sort = "" }: Listing<Row>): Row[] {
  const column = columns.find((one) => one.sort === sort.replace(/^-/, ""));
  if (!column) return rows;
  const ordered = [...rows].sort((a, b) =>
    column.value ? column.value(b) - column.value(a) : a.name < b.name ? -1 : 1,
  );
  return sort.startsWith("-") ? ordered.reverse() : ordered;
}

export class Table<Row extends { name: string }> {
  readonly element: HTMLElement;
  private readonly head = h("tr");
  private readonly body = h("tbody");
  private listing: Listing<Row> = { columns: [], rows: [] };
  private rows: Row[] = [];
  private chosen = -1;
  private isRevealed = false;

  constructor(
    label: string,
    private readonly actions: TableActions<Row>,
  ) {
    const table = h("table", { "aria-label": label }, h("thead", {}, this.head), this.body);
    const keydown = (event: KeyboardEvent): void => {
      if (event.target === this.element) onKey(event, this.keys());
    };
    this.element = h(
      "div",
      { class: "table", tabindex: 0, keydown, scroll: () => this.extendIfNeeded() },
      table,
    );
  }

  /** The marked row stays marked, wherever it is now. */
  show(listing: Listing<Row> = { columns: [], rows: [] }): void {
    const shown = this.body.children.length;
    const { scrollTop } = this.element;
    const before = this.rows[this.chosen];
    const keyOf = (row: Row): string => this.actions.key?.(row) ?? row.name;
    this.listing = listing;
    this.rows = sorted(listing);
    this.isRevealed = false;
    this.chosen = before ? this.rows.findIndex((row) => keyOf(row) === keyOf(before)) : -1;
    fill(
      this.head,
      listing.columns.map((column) => this.heading(column)),
    );
    fill(this.body);
    this.extendTo(scrollTop > 0 ? shown : PAGE);
    this.element.scrollTop = scrollTop;
  }

  /** Marks the first row that `isChosen` holds for, and brings it into sight. */
  mark(isChosen: (row: Row) => boolean): void {
    const at = this.rows.findIndex(isChosen);
    if (at === this.chosen && this.isRevealed) return;
    this.isRevealed = true;
    this.body.children[this.chosen]?.removeAttribute("aria-selected");
    this.chosen = at;
    if (at >= this.body.children.length + 10 * PAGE) return; // Search finds it sooner than the browser lays them out.
    this.extendTo(at + 1);
    this.body.children[at]?.setAttribute("aria-selected", "true");
    this.body.children[at]?.scrollIntoView({ block: "nearest" });
  }

  private heading({ title, kind, hint, sort, ...column }: Column<Row>): HTMLElement {
    const order = this.listing.sort ?? "";
    if (!sort || !this.actions.sort) return h("th", { class: kind, title: hint }, title);
    const isSorted = order.replace(/^-/, "") === sort;
    const direction = (order === sort) === "value" in column ? "descending" : "ascending";
    const click = (): void => this.actions.sort?.(order === sort ? `-${sort}` : sort);
    return h(
      "th",
      { class: kind, title: hint, "aria-sort": isSorted && direction },
      h("button", { type: "button", click }, title),
    );
  }

  private extendIfNeeded(): void {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    if (scrollTop + 2 * clientHeight > scrollHeight) this.extendTo(this.body.children.length + PAGE);
  }

  private extendTo(count: number): void {
    for (let at = this.body.children.length; at < Math.min(count, this.rows.length); ++at) {
      const row = this.rows[at]!;
      const cells = this.listing.columns.map((column) =>
        h("td", { class: column.kind, "data-value": column.value?.(row) }, column.cell(row)),
      );
      const click = (event: MouseEvent): void => {
        if (!event.defaultPrevented) onSecondClick(event, () => this.actions.open?.(row));
        this.actions.choose(row);
      };
      const own = this.listing.attributes?.(row);
      this.body.append(h("tr", { click, "aria-selected": at === this.chosen && "true", ...own }, cells));
    }
  }

  /** Where choosing a row leads away, the arrows only move the mark, and Enter chooses. */
  private keys(): Record<string, () => void> {
    const { actions } = this;
    const row = this.rows[this.chosen];
    const move = (step: number) => (): void => {
      const next = this.rows[Math.max(0, Math.min(this.rows.length - 1, this.chosen + step))];
      if (next && actions.open) actions.choose(next, "replace");
      else this.mark((other) => other === next);
    };
    const enter = (): void => {
      if (row && actions.open) actions.open(row);
      else if (row) actions.choose(row);
    };
    return {
      ArrowDown: move(1),
      ArrowUp: move(-1),
      PageDown: move(15),
      PageUp: move(-15),
      Enter: enter,
      ...(row ? actions.keys?.(row) : actions.keys && { ArrowLeft: move(1), ArrowRight: move(1) }),
    };
  }
}
