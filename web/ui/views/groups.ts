// The side bar: the selection by process or any other label, and who ended its waits.
import type { Query, Row, Top } from "../answers";
import { isDark } from "../colours";
import { div, Drawn, h, Menu } from "../dom";
import { amount, escapeRegex, groupName, percent } from "../format";
import type { Scene, View, Viewer } from "../scene";
import { chooseFunction, NO_FILTERS, toggled } from "../state";
import { swatch } from "./canvas";
import { type Column, Table } from "./table";

/** The filter that selects a row of a table by `group`. A row of a state has none. */
function conditionOf(group: string, name: string, labels: string[] = []): string | undefined {
  const key = group === "process" ? "pid" : group === "thread" && labels.includes("tid") ? "tid" : group;
  if (name === "[running]" || name === "[runqueue]") return undefined;
  if (name === "[none]") return `${key}!=*`;
  if (key === group) return `${key}=${name.replace(/[\\*?[]/g, "\\$&")}`;
  const id = /(?:^| \()(\d+)\)?$/.exec(name)?.[1];
  return id === undefined
    ? conditionOf("comm", name)?.replace("comm", group === "thread" ? "thread" : "comm")
    : `${key}=${id}`;
}

function shareColumn({ unit, total }: Top): Column<Row> {
  const cell = ({ self }: Row): HTMLElement =>
    h("span", { class: "share", title: amount(self, unit), "--share": self / total }, percent(self, total));
  return { title: "Share", kind: "percent", cell, value: ({ self }) => self };
}

/** Who ended the selected waits. A click leads to what that process was doing. */
class Causes implements View {
  private readonly drawn = new Drawn();
  private isRunQueue = false;
  private readonly loader = this.viewer.loader<Top>("causes");
  private readonly table = new Table<Row>("Who ended the waits", {
    choose: ({ name }): void => this.follow(name),
  });
  readonly element = div("causes", this.table.element);

  constructor(private readonly viewer: Viewer) {}

  show({ state, query, profile }: Scene): void {
    const metric = query.metric || (profile.value?.metric ?? "");
    this.element.hidden =
      !["blocked", "wall", "off_cpu", "runqueue"].includes(metric) || !profile.value?.records;
    if (this.element.hidden) return;
    this.isRunQueue = metric === "runqueue";
    // A query has one focus, and the user's own comes first.
    const name =
      query.focus || !profile.value?.rows.some((row) => row.name === state.text("function"))
        ? ""
        : state.text("function");
    const waits: Query = {
      ...query,
      metric: this.isRunQueue ? metric : "blocked",
      focus: name ? `^${escapeRegex(name)}$` : query.focus,
    };
    const top = this.loader.want(waits, (asking) =>
      this.viewer.source.top(waits, this.isRunQueue ? "preempted_by" : "waker", asking),
    ).value;
    if (!this.drawn.isStale(top, name)) return;
    const title = this.isRunQueue ? `Who had the CPU${name && ` of ${name}`}` : `Who woke ${name || "them"}`;
    const nobody = this.isRunQueue ? "nobody" : "nobody yet";
    const hint = this.isRunQueue ? "Show its CPU time" : "Show the stacks from which it woke others";
    const cell = (row: Row): HTMLElement =>
      row.name === "[none]" ? h("i", {}, nobody) : h("span", { class: "link", title: hint }, row.name);
    this.table.show(
      top && { columns: [{ title, hint: title, kind: "name", cell }, shareColumn(top)], rows: top.rows },
    );
  }

  private follow(name: string): void {
    if (name === "[none]") return;
    const metric = this.isRunQueue ? "cpu" : "wakeup";
    this.viewer.go({
      ...NO_FILTERS,
      ...chooseFunction(""),
      metric,
      label: conditionOf("comm", name),
      zoom: "",
      search: "",
      view: "",
    });
  }
}

export class Groups implements View {
  private readonly drawn = new Drawn();
  private scene: Scene | undefined;
  private readonly menu = new Menu("Group by", (group) =>
    this.viewer.go({ group: group === "comm" ? "" : group, zoom: "" }),
  );
  private readonly table = new Table<Row>("Groups", { choose: (row): void => this.filter(row) });
  private readonly causes = new Causes(this.viewer);
  readonly element = h("aside", {}, div("bar", this.menu.element), this.table.element, this.causes.element);

  constructor(private readonly viewer: Viewer) {
    this.table.element.classList.add("headless");
  }

  show(scene: Scene): void {
    const { state, contents, profile, colours } = (this.scene = scene);
    const labels = contents?.labels ?? [];
    const keys = new Set([
      "comm",
      ...(labels.includes("pid") ? ["process"] : []),
      ...labels.filter((key) => key !== "pid" && key !== "tid"),
      state.group,
    ]);
    this.menu.show(
      Array.from(keys, (key) => [key, `By ${groupName(key)}`]),
      state.group,
    );
    this.causes.show(scene);
    const answer = profile.value;
    if (!this.drawn.isStale(answer, isDark(), ...colours.keys())) return;
    const cell = ({ name }: Row): HTMLElement =>
      h(
        "span",
        { title: `${name}: click to show only this` },
        swatch(colours.get(name) ?? "var(--faint)"),
        name,
      );
    this.table.show(
      answer && {
        columns: [{ title: "Name", kind: "name", cell }, shareColumn(answer)],
        rows: answer.groups,
      },
    );
  }

  private filter({ name }: Row): void {
    const state = this.scene?.state;
    const condition = state && conditionOf(state.group, name, this.scene?.contents?.labels);
    if (condition) this.viewer.go({ label: toggled(state.all("label"), condition) });
  }
}
