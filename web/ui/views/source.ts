// The chosen function's source beside its instructions, opened at its hottest line.
import type { Annotation, Copy, InSource, Weight } from "../answers";
import { Drawn, fill, h, Menu } from "../dom";
import { amount, baseName, percent } from "../format";
import type { Loader } from "../loader";
import type { Scene, View, Viewer } from "../scene";
import { shortName } from "../short_names";
import { Assembly } from "./assembly";
import { fittedName } from "./fitted_name";
import { lineKey, shortPlace } from "./listing";
import { Pane } from "./pane";
import { SourceLines } from "./source_lines";

function heaviest<Part extends Weight>(parts: Part[]): Part | undefined {
  return parts.reduce<Part | undefined>(
    (best, part) => (best && best.total >= part.total ? best : part),
    undefined,
  );
}

export class SourceView implements View {
  readonly element: HTMLElement;
  private readonly loader: Loader<Annotation>;
  private readonly pane: Pane;
  private readonly lines: SourceLines;
  private readonly assembly: Assembly;
  private readonly copies: Menu;
  private readonly title = h("span", { class: "title" });
  private readonly notes = h("ul", { class: "advice" });
  private readonly drawn = new Drawn();
  private readonly marked = new Drawn();

  constructor(private readonly viewer: Viewer) {
    const { go } = viewer;
    this.loader = viewer.loader("source");
    this.lines = new SourceLines((line) => go({ line, address: "" }, "replace"));
    this.assembly = new Assembly((one) => this.choose(one));
    this.copies = new Menu("Copy of the function", (copy) => go({ copy, line: "", address: "" }));
    this.pane = new Pane(
      go,
      "column",
      h("div", { class: "bar" }, this.title, this.copies.element),
      this.notes,
      h("div", { class: "row" }, this.lines.element, this.assembly.element),
    );
    this.element = this.pane.element;
  }

  show({ state, query, profile }: Scene): void {
    const name = state.text("function") || (profile.value?.rows[0]?.name ?? "");
    if (name === "" || profile.value?.records === 0) {
      this.pane.showSamples(profile, query);
      return;
    }
    const annotation = this.pane.show(
      this.loader.want([query, name], (asking) => this.viewer.source.annotate(query, name, asking)),
    );
    if (!annotation) return;
    const copy = annotation.copies[state.number("copy") ?? -1]
      ? state.number("copy")!
      : annotation.copies.indexOf(heaviest(annotation.copies)!);
    const own = annotation.instructions.filter((one) => one.copy === copy);
    const inCopy = new Set(own.map(lineKey));
    const hottest = heaviest(annotation.lines.filter((one) => own.length === 0 || inCopy.has(lineKey(one))));
    const line = state.text("line") || (hottest && !state.has("address") ? lineKey(hottest) : "");
    const chosen =
      own.find((one) => one.address.toString(16) === state.text("address")) ??
      heaviest(own.filter((one) => line === "" || lineKey(one) === line));
    const isStale = this.drawn.isStale(annotation, copy);
    if (isStale) {
      this.describe(annotation, copy);
      this.lines.show(annotation);
    }
    if (isStale || (chosen && !this.assembly.has(chosen))) this.assembly.show(annotation, copy, chosen);
    if (!this.marked.isStale(annotation, chosen, line, this.lines.element.scrollTop === 0)) return;
    this.lines.mark(line);
    this.assembly.mark(chosen, line);
  }

  private choose(at: InSource & { address: number }): void {
    this.viewer.go({ address: at.address.toString(16), line: at.file && lineKey(at) }, "replace");
  }

  private describe({ function: whole, unit, copies, advice, warnings }: Annotation, copy: number): void {
    const { module = "", cpu } = copies[copy] ?? {};
    const facts = [
      `total ${amount(whole.total, unit)}`,
      `in its own code ${amount(whole.self, unit)}`,
      baseName(module),
      cpu && `estimates for ${cpu}`,
    ];
    fill(
      this.title,
      h("b", {}, fittedName(whole.name)),
      h("span", { class: "hint" }, ` ${facts.filter(Boolean).join(" · ")}`),
    );
    this.copies.element.hidden = copies.length < 2 && !copies[0]?.inlined_into;
    const build = (one: Copy): string =>
      copies.some((other) => other.module === one.module && other.build_id !== one.build_id)
        ? `, build ${one.build_id.slice(0, 8)}`
        : "";
    const place = (one: Copy): string =>
      (one.inlined_into ? `Inlined into ${shortName(one.inlined_into, 36)}` : `In ${baseName(one.module)}`) +
      build(one);
    this.copies.show(
      copies.map((one, i) => [String(i), `${place(one)} (${percent(one.total, whole.total)})`]),
      String(copy),
    );
    fill(
      this.notes,
      advice
        .filter((one) => one.copy === copy)
        .map((one) =>
          h(
            "li",
            {},
            h(
              "button",
              { type: "button", class: "link", click: () => this.choose(one) },
              one.file ? shortPlace(one) : one.address.toString(16),
            ),
            ` ${one.text}`,
          ),
        ),
      warnings.map((text) => h("li", { class: "warning" }, text)),
    );
  }
}
