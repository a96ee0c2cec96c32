// The line that chooses the view, searches and filters.
import { button, div, h, onKey, press } from "../dom";
import type { Scene, View, Viewer } from "../scene";
import { type Changes, NO_SELECTION } from "../state";
import { Filters } from "./filters";

export class Tabs implements View {
  private scene: Scene | undefined;
  private readonly buttons = this.views.map(([name, title], i) =>
    button(title, `${title} (${(i + 1) % 10})`, () => this.open(name)),
  );
  private readonly filters = new Filters(this.viewer);
  private readonly search: HTMLInputElement = h("input", {
    type: "search",
    placeholder: "Search (/)",
    "aria-label": "Search",
    input: () => this.viewer.go({ search: this.search.value }, "replace"),
    keydown: (event: KeyboardEvent) => {
      onKey(event, {
        Enter: () => this.search.blur(),
        Escape: () => {
          this.search.blur();
          this.viewer.go({ search: "" }, "replace");
        },
      });
    },
  });
  readonly element = div(
    "bar tabs",
    h("nav", { "aria-label": "Views" }, this.buttons),
    this.filters.element,
    this.search,
  );

  constructor(
    private readonly viewer: Viewer,
    private readonly views: [name: string, title: string][],
  ) {}

  keys(): Record<string, () => void> {
    const state = this.scene?.state;
    const undone: Changes = state?.has("search")
      ? { search: "" }
      : state?.has("zoom")
        ? { zoom: "" }
        : NO_SELECTION;
    return {
      ...Object.fromEntries(this.views.map(([name], i) => [(i + 1) % 10, (): void => this.open(name)])),
      "/": (): void => {
        this.search.select();
        this.search.focus();
      },
      a: () => this.filters.open(),
      i: () => this.viewer.go({ invert: !state?.has("invert"), zoom: "" }),
      Escape: () => this.viewer.go(undone),
    };
  }

  show(scene: Scene): void {
    const { state } = (this.scene = scene);
    const at = Math.max(
      0,
      this.views.findIndex(([name]) => name === state.text("view")),
    );
    this.buttons.forEach((tab, i) => press(tab, i === at));
    if (this.search.value !== state.text("search")) this.search.value = state.text("search");
    this.filters.show(scene);
  }

  /** Of several files, the first two are compared unless ranges were chosen. */
  private open(view: string): void {
    const { state, about } = this.scene ?? {};
    const isChosen = (["file", "base_file", "since", "base_since"] as const).some((key) => state?.has(key));
    const files =
      view === "compare" && !isChosen && (about?.files.length ?? 0) > 1 ? { base_file: 0, file: 1 } : {};
    this.viewer.go({ view, toggled: [], call: "", ...files });
  }
}
