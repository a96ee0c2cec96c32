// The filters in force, and the form that adds one.
import type { Query, Top } from "../answers";
import { button, chip, div, Drawn, fill, h, Menu, span } from "../dom";
import type { Scene, View, Viewer } from "../scene";
import { toggled } from "../state";

const MOST_SUGGESTIONS = 200;

const PATTERNS = [
  ["focus", "Stacks with", "only stacks with a frame that matches"],
  ["ignore", "Stacks without", "no stacks with a frame that matches"],
  ["hide", "Hiding", "no frames that match"],
] as const;

export class Filters implements View {
  readonly element: HTMLElement;
  private readonly chips = span("chips");
  private readonly key = new Menu("Filter by", () => this.refresh());
  private readonly operator = new Menu("Condition", () => undefined);
  private readonly value = h("input", {
    list: "suggestions",
    "aria-label": "Value",
    required: true,
    autocomplete: "off",
  });
  private readonly suggestions = h("datalist", { id: "suggestions" });
  private readonly hint = h("p", { class: "hint" });
  private readonly dialog: HTMLDialogElement;
  private readonly values = this.viewer.loader<Top>("values");
  private readonly drawn = new Drawn();
  private readonly suggested = new Drawn();
  private scene: Scene | undefined;
  /** As it was when the form opened, so that the suggestions hold still while the page follows the present. */
  private query: Query | undefined;

  constructor(private readonly viewer: Viewer) {
    this.operator.show(Object.entries({ "=": "is", "!=": "is not" }), "=");
    const submit = (event: Event): void => {
      event.preventDefault();
      this.add();
    };
    const actions = [h("button", {}, "Add"), button("Cancel", "", () => this.dialog.close())];
    const form = h(
      "form",
      { class: "bar", submit },
      this.key.element,
      this.operator.element,
      this.value,
      this.suggestions,
      actions,
    );
    this.dialog = h("dialog", { "aria-label": "Add a filter" }, h("h2", {}, "Add a filter"), form, this.hint);
    this.element = div(
      "filters",
      this.chips,
      button("+ Filter", "By a label or a frame (a)", () => this.open()),
      this.dialog,
    );
  }

  open(): void {
    const labels = (this.scene?.contents?.labels ?? []).map((key): [string, string] => [`label:${key}`, key]);
    const choices = [...labels, ...PATTERNS.map(([key, name]): [string, string] => [key, `${name}…`])];
    this.key.show(choices, labels.some(([, key]) => key === "comm") ? "label:comm" : choices[0]![0]);
    this.value.value = "";
    this.query = this.scene?.query;
    this.dialog.showModal();
    this.refresh();
  }

  show(scene: Scene): void {
    const { state } = (this.scene = scene);
    const { go } = this.viewer;
    if (this.dialog.open) this.refresh();
    const filters = [["label", ""] as const, ...PATTERNS].map(([key, name]) => ({
      key,
      name,
      all: state.all(key),
    }));
    if (!this.drawn.isStale(state.has("no_parked"), JSON.stringify(filters))) return;
    fill(
      this.chips,
      filters.flatMap(({ key, name, all }) =>
        all.map((value, i) =>
          chip(`${key === "focus" && i > 0 ? "or with" : name} ${value}`.trimStart(), () =>
            go({ [key]: toggled(all, value) }),
          ),
        ),
      ),
      state.has("no_parked") && chip("Without parked threads", () => go({ no_parked: false })),
    );
  }

  private get label(): string | undefined {
    return /^label:(.*)/s.exec(this.key.element.value)?.[1];
  }

  private refresh(): void {
    const { label, query } = this;
    const pattern = PATTERNS.find(([key]) => key === this.key.element.value);
    this.operator.element.hidden = label === undefined;
    fill(
      this.hint,
      pattern
        ? `A regular expression, for a function, a source file or a module. Shows ${pattern[2]}.`
        : "A value, or a glob such as kworker*.",
    );
    if (query && label !== undefined)
      this.values.want([query, label], (asking) => this.viewer.source.top(query, `label:${label}`, asking));
    const rows = label === undefined || this.values.isLoading ? undefined : this.values.value?.rows;
    if (!this.suggested.isStale(rows)) return;
    // A table by thread has each one's id after its name.
    const names = (rows ?? []).map(({ name }) => (label === "thread" ? name.replace(/ \(\d+\)$/, "") : name));
    fill(
      this.suggestions,
      [...new Set(names)]
        .filter((name) => name !== "[none]")
        .slice(0, MOST_SUGGESTIONS)
        .map((value) => h("option", { value })),
    );
  }

  private add(): void {
    const { label } = this;
    const key = PATTERNS.find(([one]) => one === this.key.element.value)?.[0] ?? "label";
    const value = (label === undefined ? "" : label + this.operator.element.value) + this.value.value;
    this.dialog.close();
    this.viewer.go({ [key]: [...new Set([...(this.scene?.state.all(key) ?? []), value])] });
  }
}
