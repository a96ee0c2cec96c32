// The opening view: the table of functions with the chosen one's butterfly, beside the flame graph.
import type { Row, Top } from "../answers";
import { Drawn, fill, h, Menu } from "../dom";
import { count, counted, matcher } from "../format";
import type { Loader } from "../loader";
import type { Scene, View, Viewer } from "../scene";
import { type Changes, chooseFunction } from "../state";
import { Butterfly } from "./butterfly";
import { FlameView } from "./flame_view";
import { Pane } from "./pane";
import { amountColumn, nameColumn, Table } from "./table";

const DETAILS = new Map([
  ["", "Function"],
  ["line", "Line"],
  ["module", "Module"],
]);

export class Overview implements View {
  readonly element: HTMLElement;
  private readonly pane: Pane;
  private readonly tablePane: Pane;
  private readonly table: Table<Row>;
  private readonly details: Menu;
  private readonly size = h("span", { class: "hint" });
  private readonly butterfly: Butterfly;
  private readonly flame: FlameView;
  private readonly otherRows: Loader<Top>;
  private readonly drawn = new Drawn();
  private by = "";
  private functions = new Set<string>();

  constructor(private readonly viewer: Viewer) {
    const { go } = viewer;
    this.otherRows = viewer.loader("rows");
    this.table = new Table("Functions", {
      choose: (row, how): void => go(this.changesFor(row), how),
      open: (row): void => {
        if (this.by !== "module") go({ ...this.changesFor(row), view: "source" });
      },
      sort: (sort): void => go({ sort }),
    });
    this.details = new Menu("Rows", (rows) => go({ rows }));
    this.butterfly = new Butterfly(go);
    this.flame = new FlameView(viewer);
    this.tablePane = new Pane(go, "column", this.table.element);
    const left = h(
      "div",
      { class: "column functions" },
      h("div", { class: "bar" }, this.details.element, this.size),
      this.tablePane.element,
      this.butterfly.element,
    );
    this.pane = new Pane(go, "row", left, this.flame.element);
    this.element = this.pane.element;
  }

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
    if (top && this.drawn.isStale(top, profile, by, search, sort)) {
      const matches = matcher(search);
      const rows = search ? top.rows.filter((row) => matches(row.name)) : top.rows;
      const self = {
        ...amountColumn<Row>("Self", (row) => row.self, top.unit, top.total),
        hint: "In the function itself, without its callees",
      };
      const total = {
        ...amountColumn<Row>("Total", (row) => row.total, top.unit, top.total),
        hint: "In the function and its callees",
      };
      this.functions = new Set(by === "line" ? profile.rows.map((row) => row.name) : []);
      this.table.show({ columns: [nameColumn(DETAILS.get(by)!), self, total], rows, sort });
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
