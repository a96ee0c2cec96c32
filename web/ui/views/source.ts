// The chosen function's source beside its instructions, opened at its hottest line.
import type { Annotation, Copy, InSource, Weight } from "../answers";
import { button, div, Drawn, fill, h, Menu, span } from "../dom";
import { amount, baseName, dotted, percent } from "../format";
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
  private readonly title = span("title");
  private readonly notes = h("ul", { class: "advice" });
  private readonly drawn = new Drawn();
  private readonly marked = new Drawn();
  private readonly loader = this.viewer.loader<Annotation>("source");
  private readonly lines = new SourceLines((line) => this.viewer.go({ line, address: "" }, "replace"));
  private readonly assembly = new Assembly((one) => this.choose(one));
  private readonly copies = new Menu("Copy of the function", (copy) =>
    this.viewer.go({ copy, line: "", address: "" }),
  );
  private readonly pane = new Pane(
    this.viewer.go,
    "column",
    div("bar", this.title, this.copies.element),
    this.notes,
    div("row", this.lines.element, this.assembly.element),
  );
  readonly element = this.pane.element;

  constructor(private readonly viewer: Viewer) {}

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
    const facts = dotted(
      `total ${amount(whole.total, unit)}`,
      `in its own code ${amount(whole.self, unit)}`,
      baseName(module),
      cpu && `estimates for ${cpu}`,
    );
    fill(this.title, h("b", {}, fittedName(whole.name)), span("hint", ` ${facts}`));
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
    const link = (one: InSource & { address: number }): HTMLElement =>
      button(one.file ? shortPlace(one) : one.address.toString(16), "", () => this.choose(one), {
        class: "link",
      });
    fill(
      this.notes,
      advice.filter((one) => one.copy === copy).map((one) => h("li", {}, link(one), ` ${one.text}`)),
      warnings.map((text) => h("li", { class: "warning" }, text)),
    );
  }
}
