// The top line: what is shown, and by which metric.
import { USUAL_FRAMES } from "../answers";
import { isDark } from "../colours";
import { button, Drawn, fill, h, Menu, press, span } from "../dom";
import { baseName, dotted, metricName } from "../format";
import type { Scene, View, Viewer } from "../scene";
import { chooseFrames } from "../state";

const TIMES = new Map([
  ["cpu", "Running"],
  ["blocked", "Asleep"],
  ["runqueue", "Ready to run, and waiting for a CPU"],
  ["wall", "Running or waiting"],
  ["wakeup", "Blocked time of other threads, under the stack that ended it"],
]);

const FRAMES: [string, string][] = [
  ["all", "All frames"],
  ["script", "Fold interpreters"],
  ["app", "Fold libraries too"],
];

export function fileChoices(files: string[]): [string, string][] {
  const names = files.map(baseName);
  const areDistinct = new Set(names).size === names.length;
  return files.map((file, i) => [String(i), areDistinct ? names[i]! : file]);
}

export class Header implements View {
  private readonly title = span("title");
  private readonly times = h("div", { class: "segments", role: "group", "aria-label": "Metric" });
  private readonly counters = new Menu("Other metrics", (metric) => this.choose(metric));
  private readonly frames = new Menu("Frames", (frames) => this.viewer.go(chooseFrames(frames)));
  private readonly files = new Menu("File", (file) => this.viewer.go({ file }));
  private readonly drawn = new Drawn();
  private metrics: string[] = [];
  private metric = "";
  readonly element = h(
    "header",
    { class: "bar" },
    h("b", { class: "brand" }, "Wick"),
    this.times,
    this.counters.element,
    this.frames.element,
    this.title,
    this.files.element,
    button("◐", "Light or dark (t)", () => this.switchTheme(), { "aria-label": "Light or dark" }),
    button("?", "Help (?)", () => this.help.showModal(), { "aria-label": "Help" }),
  );

  constructor(
    private readonly viewer: Viewer,
    private readonly help: HTMLDialogElement,
  ) {}

  keys(): Record<string, () => void> {
    return {
      "?": () => this.help.showModal(),
      t: () => this.switchTheme(),
      m: () => this.choose(this.metrics[(this.metrics.indexOf(this.metric) + 1) % this.metrics.length] ?? ""),
    };
  }

  show({ state, about, contents, profile }: Scene): void {
    const columns = contents?.columns ?? [];
    const hasWaits = columns.includes("blocked") || columns.includes("runqueue");
    const times = [...TIMES.keys()].filter((name) => columns.includes(name) || (name === "wall" && hasWaits));
    const others = [
      ...(hasWaits ? ["off_cpu"] : []),
      ...columns.filter((name) => !TIMES.has(name) && name !== "off_cpu"),
    ];
    this.metric = state.text("metric") || (profile.value?.metric ?? "");
    this.metrics = [...times, ...others];
    if (this.drawn.isStale(...times))
      fill(
        this.times,
        times.map((name) => button(metricName(name), TIMES.get(name)!, () => this.choose(name))),
      );
    times.forEach((name, i) => press(this.times.children[i] as HTMLElement, name === this.metric));
    const isOther = this.metric !== "" && !times.includes(this.metric);
    if (isOther && !others.includes(this.metric)) others.push(this.metric);
    this.counters.show(
      [["", "More…"], ...others.map((name): [string, string] => [name, metricName(name)])],
      isOther ? this.metric : "",
    );
    this.counters.element.classList.toggle("chosen", isOther);
    this.frames.show(FRAMES, state.text("frames") || (about.frames ?? USUAL_FRAMES));

    this.files.element.hidden = about.files.length < 2;
    this.files.show([["", "All files"], ...fileChoices(about.files)], state.text("file"));
    const file = about.files.length === 1 ? baseName(about.files[0]!) : "";
    const cut = about.filters ? `saved with${about.filters}` : "";
    const title = dotted(contents?.hosts.join(", "), file, cut);
    fill(this.title, title);
    document.title = title ? `${title} – Wick` : "Wick";
  }

  private choose(metric: string): void {
    this.viewer.go({ metric });
  }

  private switchTheme(): void {
    this.viewer.go({ theme: isDark() ? "light" : "dark" }, "replace");
  }
}
