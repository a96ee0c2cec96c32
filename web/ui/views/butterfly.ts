// The chosen function between its callers and its callees.
import type { Profile } from "../answers";
import { CallTree } from "../calls";
import { button, div, Drawn, fill, h } from "../dom";
import { amount, dotted, escapeRegex, percent } from "../format";
import { type Neighbour, neighbours } from "../neighbours";
import { chooseFunction, type Go } from "../state";
import { fittedName } from "./fitted_name";
import { amountColumn, nameColumn, Table } from "./table";

export class Butterfly {
  private readonly title = h("b", { class: "title" });
  private readonly facts = div("facts");
  private readonly drawn = new Drawn();
  private name = "";
  private readonly callers = new Table<Neighbour>("Callers", {
    choose: ({ name }): void => this.go(chooseFunction(name)),
  });
  private readonly callees = new Table<Neighbour>("Callees", {
    choose: ({ name }): void => this.go(chooseFunction(name)),
  });
  private readonly bar = div(
    "bar",
    this.title,
    button("Source", "Its source and instructions (5)", () => this.go({ view: "source" })),
    button("Focus", "Show only stacks that include this function", () =>
      this.go({ focus: `^${escapeRegex(this.name)}$` }),
    ),
    button("×", "Close", () => this.go(chooseFunction("")), { "aria-label": "Close" }),
  );
  readonly element = div(
    "butterfly",
    this.callers.element,
    div("centre", this.bar, this.facts),
    this.callees.element,
  );

  constructor(private readonly go: Go) {}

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
    const facts = dotted(
      fact("total", total),
      fact("self", self),
      recursive !== 0 && fact("recursive", recursive),
    );
    fill(this.title, fittedName(name));
    fill(this.facts, total === 0 ? "Not in this selection" : facts);
  }
}
