// A function's source, with the samples on each line.
import type { Annotation, SourceFile, SourceLine } from "../answers";
import { div, fill, h, span } from "../dom";
import { lineKey, Listing, reveal, weightCells } from "./listing";

const WHY_NOT = {
  missing: "the file is missing",
  withheld: "the file is withheld, since it may be private",
  changed: "the file may have changed since",
};

export class SourceLines extends Listing<string, HTMLElement> {
  constructor(choose: (line: string) => void) {
    super("lines", "Source", choose);
  }

  show(annotation: Annotation): void {
    this.rows = new Map();
    const heading = ({ file, builds }: SourceFile): HTMLElement => {
      const ids = builds.flatMap(({ build_id }) => build_id.slice(0, 8) || []);
      const hasVersions = annotation.sources.filter((other) => other.file === file).length > 1;
      return div(
        "heading",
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
      return before.line + 1 < line.line ? [div("skip", h("span", {}, "⋯")), row] : [row];
    });
    fill(
      this.body,
      elements.length > 0
        ? elements
        : h("p", { class: "hint" }, "There are no source lines: it was built without debug information."),
    );
  }

  mark(line: string): void {
    this.rows.get(this.chosen ?? "")?.classList.remove("chosen");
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
      span("label", String(line.line)),
      span("text", text),
    );
  }
}
