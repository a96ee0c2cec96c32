// A function's source, with the samples on each line.
import type { Annotation, SourceLine } from "../answers";
import { fill, h, onKey } from "../dom";
import { lineKey, reveal, weightCells } from "./listing";

export class SourceLines {
  readonly element: HTMLElement;
  private readonly body = h("div", { class: "listing" });
  private rows = new Map<string, HTMLElement>();
  private chosen = "";

  constructor(private readonly choose: (line: string) => void) {
    const move = (step: number) => (): void => {
      const all = [...this.rows.keys()];
      const next = all[all.indexOf(this.chosen) + step];
      if (next) choose(next);
    };
    const keydown = (event: KeyboardEvent): void => onKey(event, { ArrowDown: move(1), ArrowUp: move(-1) });
    this.element = h(
      "div",
      { class: "code lines", tabindex: 0, role: "group", "aria-label": "Source", keydown },
      this.body,
    );
  }

  show(annotation: Annotation): void {
    this.rows = new Map();
    const heading = (file: string): HTMLElement =>
      h(
        "div",
        { class: "heading" },
        ["Self", "Calls", "Line"].map((title) => h("span", {}, title)),
        h("span", { title: file }, file.split("/").slice(-3).join("/")),
      );
    const elements = annotation.lines.flatMap((line, i) => {
      const before = annotation.lines[i - 1];
      const row = this.row(annotation, line);
      this.rows.set(lineKey(line), row);
      if (before?.file !== line.file) return [heading(line.file), row];
      return before.line + 1 < line.line ? [h("div", { class: "skip" }, h("span", {}, "⋯")), row] : [row];
    });
    fill(
      this.body,
      elements.length > 0
        ? elements
        : h("p", { class: "hint" }, "There are no source lines: it was built without debug information."),
    );
  }

  mark(line: string): void {
    this.rows.get(this.chosen)?.classList.remove("chosen");
    this.chosen = line;
    this.rows.get(line)?.classList.add("chosen");
    reveal(this.rows.get(line), this.element);
  }

  private row(annotation: Annotation, line: SourceLine): HTMLElement {
    const text = line.line === 0 ? h("i", {}, "no line") : (line.text ?? h("i", {}, "the file is missing"));
    const click = (): void => this.choose(lineKey(line));
    return h(
      "div",
      { click },
      weightCells(line, annotation),
      h("span", { class: "label" }, String(line.line)),
      h("span", { class: "text" }, text),
    );
  }
}
