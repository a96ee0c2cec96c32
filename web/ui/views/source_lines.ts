// A function's source, with the samples on each line.
import type { Annotation, SourceFile, SourceLine } from "../answers";
import { fill, h, onKey } from "../dom";
import { lineKey, reveal, weightCells } from "./listing";

const WHY_NOT = {
  missing: "the file is missing",
  withheld: "the file is withheld, since it may be private",
  changed: "the file may have changed since",
};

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
    const heading = ({ file, builds }: SourceFile): HTMLElement => {
      const ids = builds.flatMap(({ build_id }) => build_id.slice(0, 8) || []);
      const hasVersions = annotation.sources.filter((other) => other.file === file).length > 1;
      return h(
        "div",
        { class: "heading" },
        ["Self", "Calls", "Line"].map((title) => h("span", {}, title)),
        h(
          "span",
          { title: file },
          file.split("/").slice(-3).join("/"),
          hasVersions && ids.length > 0 && `, in build ${ids.join(", ")}`,
        ),
      );
    };
    const elements = annotation.lines.flatMap((line, i) => {
      const before = annotation.lines[i - 1];
      const source = annotation.sources.find(
        ({ file, version }) => file === line.file && version === line.version,
      )!;
      const row = this.row(annotation, source, line);
      this.rows.set(lineKey(line), row);
      if (before?.file !== line.file || before.version !== line.version) return [heading(source), row];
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

  private row(annotation: Annotation, source: SourceFile, line: SourceLine): HTMLElement {
    const text =
      line.line === 0
        ? h("i", {}, "no line")
        : (line.text ?? h("i", {}, WHY_NOT[source.why_not ?? "missing"]));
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
