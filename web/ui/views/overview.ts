// The opening view: the table of functions with the chosen one's butterfly, beside the flame graph.
import type { Row, Top } from "../answers";
import { div, Drawn, fill, Menu, span } from "../dom";
import { amount, count, counted, matcher } from "../format";
import type { Scene, View, Viewer } from "../scene";
import { type Changes, chooseFunction } from "../state";
import { Butterfly } from "./butterfly";
import { FlameView } from "./flame_view";
import { Pane } from "./pane";
import { amountColumn, type Column, nameColumn, Table } from "./table";

const DETAILS = new Map([
  ["", "Function"],
  ["line", "Line"],
  ["module", "Module"],
]);

const STALL_FIGURES = [
  ["count", "Stalls", "How many stalls are in the total"],
  ["p99_ns", "p99", "99% of those stalls were no longer than this"],
  ["longest_ns", "Longest", "The longest of those stalls"],
] as const;

const STALL_COLUMNS = STALL_FIGURES.map(([field, title, hint]): Column<Row> => ({
  title,
  hint,
  kind: `figure ${field}`,
  sort: title.toLowerCase(),
  value: ({ stalls }) => stalls?.[field] ?? 0,
  cell: ({ stalls }) => stalls && amount(stalls[field], field === "count" ? "count" : "nanoseconds"),
}));

export class Overview implements View {
  private readonly size = span("hint");
  private readonly drawn = new Drawn();
  private by = "";
  private functions = new Set<string>();
  private readonly otherRows = this.viewer.loader<Top>("rows");
  private readonly table = new Table<Row>("Functions", {
    choose: (row, how): void => this.viewer.go(this.changesFor(row), how),
    open: (row): void => {
      if (this.by !== "module") this.viewer.go({ ...this.changesFor(row), view: "source" });
    },
    sort: (sort): void => this.viewer.go({ sort }),
  });
  private readonly details = new Menu("Rows", (rows) => this.viewer.go({ rows }));
  private readonly butterfly = new Butterfly(this.viewer.go);
  private readonly flame = new FlameView(this.viewer);
  private readonly tablePane = new Pane(this.viewer.go, "column", this.table.element);
  private readonly left = div(
    "column functions",
    div("bar", this.details.element, this.size),
    this.tablePane.element,
    this.butterfly.element,
  );
  private readonly pane = new Pane(this.viewer.go, "row", this.left, this.flame.element);
  readonly element = this.pane.element;

  constructor(private readonly viewer: Viewer) {}

  show(scene: Scene): void {
    const { state, query } = scene;
    const profile = this.pane.showSamples(scene.profile, query);
    if (!profile) return;
    const by = (this.by = DETAILS.has(state.text("rows")) ? state.text("rows") : "");
    const [name, search, sort] = [state.text("function"), state.text("search"), state.text("sort") || "self"];
    this.details.show(
      Array.from(DETAILS, ([key, title]) => [key, `${title}s`]),
      by,
    );
    const top = this.tablePane.show<Top>(
      by
        ? this.otherRows.want([query, by], (asking) => this.viewer.source.top(query, by, asking))
        : scene.profile,
    );
    if (top === profile && profile.rough) this.tablePane.say("Loading…");
    else if (top && this.drawn.isStale(top, profile, by, search, sort)) {
      const matches = matcher(search);
      const rows = search ? top.rows.filter((row) => matches(row.name)) : top.rows;
      const column = (title: string, field: "self" | "total", hint: string): Column<Row> =>
        amountColumn(title, (row) => row[field], top.unit, top.total, hint);
      const self = column("Self", "self", "In the function itself, without its callees");
      const total = column("Total", "total", "In the function and its callees");
      this.functions = new Set(by === "line" ? profile.rows.map((row) => row.name) : []);
      const hasStalls = top.rows.some((row) => row.stalls);
      this.left.classList.toggle("with-stalls", hasStalls);
      const columns = [nameColumn<Row>(DETAILS.get(by)!), self, total, ...(hasStalls ? STALL_COLUMNS : [])];
      this.table.show({ columns, rows, sort });
      fill(
        this.size,
        search ? `${count(rows.length)} of ${count(top.rows.length)} match` : counted(rows.length, "row"),
      );
    }
    this.butterfly.show(profile, name);
    const chosen =
      by === "line" && state.has("line")
        ? `${name} ${state.text("line")}`
        : by === "module"
          ? state.text("call")
          : name;
    this.table.mark((row) => row.name === chosen);
    this.flame.show(scene);
  }

  /** A line's row is its function, a space, and FILE:LINE. Both parts may hold spaces. */
  private changesFor({ name }: Row): Changes {
    if (this.by === "module") return { call: name };
    let end = name.length;
    while (this.by === "line" && end > 0 && !this.functions.has(name.slice(0, end)))
      end = name.lastIndexOf(" ", end - 1);
    return { ...chooseFunction(name.slice(0, end)), line: name.slice(end + 1) };
  }
}
