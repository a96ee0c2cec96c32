// The filters in force, and the form that adds one.
import type { Top } from "../answers";
import { button, chip, Drawn, fill, h, Menu } from "../dom";
import type { Loader } from "../loader";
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
  private readonly chips = h("span", { class: "chips" });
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
  private readonly values: Loader<Top>;
  private readonly drawn = new Drawn();
  private readonly suggested = new Drawn();
  private scene: Scene | undefined;

  constructor(private readonly viewer: Viewer) {
    this.values = viewer.loader("values");
    this.operator.show(
      [
        ["=", "is"],
        ["!=", "is not"],
      ],
      "=",
    );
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
    this.element = h(
      "div",
      { class: "filters" },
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
    this.dialog.showModal();
    this.refresh();
  }

  show(scene: Scene): void {
    const { state } = (this.scene = scene);
    const { go } = this.viewer;
    if (this.dialog.open) this.refresh();
    const labels = state.all("label");
    if (!this.drawn.isStale(state.has("no_parked"), ...PATTERNS.map(([key]) => state.text(key)), ...labels))
      return;
    fill(
      this.chips,
      labels.map((label) => chip(label, () => go({ label: toggled(labels, label) }))),
      PATTERNS.map(
        ([key, name]) => state.has(key) && chip(`${name} ${state.text(key)}`, () => go({ [key]: "" })),
      ),
      state.has("no_parked") && chip("Without parked threads", () => go({ no_parked: false })),
    );
  }

  private get label(): string | undefined {
    return /^label:(.*)/s.exec(this.key.element.value)?.[1];
  }

  private refresh(): void {
    const { label, scene } = this;
    const pattern = PATTERNS.find(([key]) => key === this.key.element.value);
    this.operator.element.hidden = label === undefined;
    fill(
      this.hint,
      pattern
        ? `A regular expression, for a function, a source file or a module. Shows ${pattern[2]}.`
        : "A value, or a glob such as kworker*.",
    );
    if (scene && label !== undefined)
      this.values.want([scene.query, label], (asking) =>
        this.viewer.source.top(scene.query, `label:${label}`, asking),
      );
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
    const labels = this.scene?.state.all("label") ?? [];
    this.dialog.close();
    if (label === undefined) this.viewer.go({ [this.key.element.value]: this.value.value });
    else
      this.viewer.go({
        label: [...new Set([...labels, label + this.operator.element.value + this.value.value])],
      });
  }
}
