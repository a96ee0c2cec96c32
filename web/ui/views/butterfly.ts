// The chosen function between its callers and its callees.
import type { Profile } from "../answers";
import { CallTree } from "../calls";
import { button, Drawn, fill, h } from "../dom";
import { amount, escapeRegex, percent } from "../format";
import { type Neighbour, neighbours } from "../neighbours";
import { chooseFunction, type Go } from "../state";
import { fittedName } from "./fitted_name";
import { amountColumn, nameColumn, Table } from "./table";

export class Butterfly {
  readonly element: HTMLElement;
  private readonly callers: Table<Neighbour>;
  private readonly callees: Table<Neighbour>;
  private readonly title = h("b", { class: "title" });
  private readonly facts = h("div", { class: "facts" });
  private readonly drawn = new Drawn();
  private name = "";

  constructor(go: Go) {
    const choose = ({ name }: Neighbour): void => go(chooseFunction(name));
    this.callers = new Table("Callers", { choose });
    this.callees = new Table("Callees", { choose });
    const bar = h(
      "div",
      { class: "bar" },
      this.title,
      button("Source", "Its source and instructions (5)", () => go({ view: "source" })),
      button("Focus", "Show only stacks that include this function", () =>
        go({ focus: `^${escapeRegex(this.name)}$` }),
      ),
      button("×", "Close", () => go(chooseFunction("")), { "aria-label": "Close" }),
    );
    this.element = h(
      "div",
      { class: "butterfly" },
      this.callers.element,
      h("div", { class: "centre" }, bar, this.facts),
      this.callees.element,
    );
  }

  show(profile: Profile, name: string): void {
    this.element.hidden = name === "";
    if (name === "" || !this.drawn.isStale(profile, name)) return;
    this.name = name;
    const { unit } = profile;
    const { self = 0, total = 0 } = profile.rows.find((row) => row.name === name) ?? {};
    const { callers, callees, recursive } = neighbours(CallTree.of(profile.tree), name);
    const share = amountColumn<Neighbour>("Of its total", (row) => row.total, unit, total);
    this.callers.show({ columns: [nameColumn("Called by"), share], rows: callers });
    this.callees.show({ columns: [nameColumn("Calls"), share], rows: callees });
    const fact = (label: string, value: number): string =>
      `${label} ${amount(value, unit)} (${percent(value, profile.total)})`;
    const facts = [fact("total", total), fact("self", self), recursive !== 0 && fact("recursive", recursive)];
    fill(this.title, fittedName(name));
    fill(this.facts, total === 0 ? "Not in this selection" : facts.filter(Boolean).join(" · "));
  }
}
