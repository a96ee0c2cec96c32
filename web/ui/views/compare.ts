// Two ranges or files: as one differential flame graph with its table, or side by side.
import type { Change, Comparing, Comparison, Header, Query, Scope } from "../answers";
import { type Call, CallTree } from "../calls";
import { changeColour, cssColour, frameColour, isDark } from "../colours";
import { button, chip, div, Drawn, fill, h, Menu, press } from "../dom";
import { amount, dotted, matcher, percent, SECOND, signed, stretch } from "../format";
import { wholeSeconds } from "../ranges";
import type { Scene, View, Viewer } from "../scene";
import { chooseFunction, type Go, type State } from "../state";
import { legendEntry } from "./canvas";
import { Flame, type Picture } from "./flame";
import { callFacts, FlameSwitches } from "./flame_view";
import { fileChoices } from "./header";
import { Pane } from "./pane";
import { estimateFacts, lostText, samplesText, wholeText } from "./quality";
import { type Column, nameColumn, Table } from "./table";

const SCALES: [string, string][] = [
  ["", "Scale: automatic"],
  ["time", "Scale: by time"],
  ["none", "Scale: none"],
];

const UNSCALED = new Map([
  ["runs", "whole runs, compared as they are"],
  ["level", "snapshots, compared as they are"],
  ["no_duration", "not scaled: a side has no duration"],
]);

const SCALED = new Map([
  ["duration", "to the same length"],
  ["total", "to the same total"],
  ["runs", "to the same number of runs"],
]);

const DOUBTS = new Map([
  ["mixed", "; only one side is a whole run"],
  ["unknown", "; for whole runs of a command, choose no scale"],
]);

function scalingText({ scale, scaled_by, scale_reason }: Comparison): string {
  if (scaled_by === "none") return UNSCALED.get(scale_reason) ?? "not scaled";
  const note = DOUBTS.get(scale_reason) ?? "";
  return `baseline scaled by ${scale.toPrecision(3)}, ${SCALED.get(scaled_by) ?? ""}${note}`;
}

/** What is compared. Of several files, a side that was not chosen is the neighbour of the one that was. */
function pair({ state, about, query, baseline }: Scene): [base: Scope | undefined, now: Query] {
  const count = about.files.length;
  const baseFile = state.number("base_file");
  const hasRange = Boolean(state.range("since", "until") ?? state.range("base_since", "base_until"));
  if (count < 2 || (hasRange && baseFile === undefined)) return [baseline, query];
  if (baseFile !== undefined)
    return [baseline, { ...query, file: query.file ?? (baseFile + 1 < count ? baseFile + 1 : count - 2) }];
  if (query.file === undefined && count > 2) return [baseline, query];
  const file = query.file ?? 1;
  return [{ file: file === 0 ? 1 : file - 1 }, { ...query, file }];
}

function changeText({ base, new: now, delta }: Pick<Change, "base" | "new" | "delta">): string {
  return base === 0 ? "new" : now === 0 ? "gone" : (delta > 0 ? "+" : "") + percent(delta, base);
}

/** A frame is as wide as both sides together, so that what has vanished shows too. */
function differential({ tree, changed, scale, unit }: Comparison): Picture {
  const isReal = new Set(changed);
  const noise = cssColour("noise");
  const sides = ({ totals }: Call): [number, number] => [totals[0]! * scale, totals[1]!];
  return {
    root: CallTree.of(tree).topDown,
    weight: (call) => sides(call)[0] + sides(call)[1],
    colour: (call): string => {
      const [base, now] = sides(call);
      return isReal.has(call.node!) ? changeColour((now - base) / Math.max(base, now)) : noise;
    },
    facts: (call): string[] => {
      const [base, now] = sides(call);
      const change = changeText({ base, new: now, delta: now - base });
      return [
        `${amount(base, unit)} → ${amount(now, unit)} (${change})`,
        isReal.has(call.node!) ? "more than noise" : "within noise",
      ];
    },
  };
}

function changeColumns(unit: string): Column<Change>[] {
  const number = (title: string, field: "base" | "new"): Column<Change> => ({
    title,
    kind: "number",
    sort: field,
    value: (row) => row[field],
    cell: (row) => amount(row[field], unit),
  });
  const cell = (row: Change): HTMLElement[] => [
    h("span", {}, signed(row.delta, unit)),
    h("span", { class: "share" }, changeText(row)),
  ];
  return [
    nameColumn("Function, self"),
    number("Baseline", "base"),
    number("New", "new"),
    { title: "Change", kind: "amount change", sort: "delta", value: (row) => row.delta, cell },
  ];
}

class Side {
  readonly caption = div("caption");
  readonly flame = new Flame(this.go, this.name);

  constructor(
    private readonly go: Go,
    private readonly name: string,
    private readonly side: number,
  ) {}

  describe(header: Header, file: string | undefined): void {
    const exact = { since: header.start_ns / SECOND, until: (header.start_ns + header.duration_ns) / SECOND };
    const { since, until } = header.duration_ns < SECOND ? exact : wholeSeconds(exact);
    const time = header.start_ns !== 0 && stretch(since, until);
    const estimates = estimateFacts(header).map(([text]) => text);
    const total = amount(header.total, header.unit);
    const facts = dotted(
      file,
      time,
      total,
      samplesText(header),
      wholeText(header),
      lostText(header),
      ...estimates,
    );
    fill(
      this.caption,
      h("b", { class: this.side === 0 ? "baseline" : "new" }, this.name),
      h("span", { title: facts }, ` ${facts}`),
    );
  }

  show(root: Call, header: Header, state: State): void {
    const weight = (call: Call): number => call.totals[this.side]!;
    const facts = (call: Call): string[] => callFacts(call, weight(call), header);
    this.flame.show({ root, weight, colour: frameColour, facts }, state);
  }
}

export class CompareView implements View {
  private readonly kept = h("span");
  private readonly legend = div("legend summary");
  private readonly drawn = new Drawn();
  private picture: Picture | undefined;
  private scene: Scene | undefined;
  private readonly loader = this.viewer.loader<Comparison>("compare");
  private readonly table = new Table<Change>("Changes", {
    choose: ({ name }, how): void => this.viewer.go(chooseFunction(name), how),
    open: ({ name }): void => this.viewer.go({ ...chooseFunction(name), view: "source" }),
    sort: (sort): void => this.viewer.go({ sort }),
  });
  private readonly flame = new Flame(this.viewer.go, "Differential flame graph");
  private readonly sides = [
    new Side(this.viewer.go, "Baseline", 0),
    new Side(this.viewer.go, "New", 1),
  ] as const;
  private readonly switches = new FlameSwitches(this.viewer.go);
  private readonly layouts = ["Differential", "Side by side"].map((title, i) =>
    button(title, "", () => this.viewer.go({ sides: i === 1 })),
  );
  private readonly relative = button("Shares", "Compare shares of the total, not amounts", () =>
    this.viewer.go({ relative: !this.scene?.state.has("relative") }),
  );
  private readonly keep = button("Keep as baseline", "Then select another range to compare with it", () => {
    this.viewer.go({ base_since: this.scene?.query.since, base_until: this.scene?.query.until });
  });
  private readonly files = new Menu("Baseline file", (file) => this.viewer.go({ base_file: file }));
  private readonly scale = new Menu("Scale", (scale) => this.viewer.go({ scale, relative: false }));
  private readonly joint = div("row", div("column functions", this.table.element), this.flame.element);
  private readonly apart = div("row halves", this.sides[0].flame.element, this.sides[1].flame.element);
  private readonly pane = new Pane(
    this.viewer.go,
    "column",
    this.legend,
    div("captions", this.sides[0].caption, this.sides[1].caption),
    this.joint,
    this.apart,
  );
  private readonly bar = div(
    "bar",
    div("segments", this.layouts),
    this.relative,
    this.scale.element,
    this.switches.elements,
    h("span", { class: "title" }),
    this.kept,
    this.keep,
    this.files.element,
  );
  readonly element = div("column", this.bar, this.pane.element);

  constructor(private readonly viewer: Viewer) {}

  show(scene: Scene): void {
    const { state, about } = (this.scene = scene);
    const [baseline, query] = pair(scene);
    const scale = SCALES.find(([name]) => name === state.text("scale"))?.[0] ?? "";
    this.scale.show(SCALES, scale);
    this.showBar(scene, baseline?.file === query.file ? undefined : baseline?.file);
    if (!baseline) {
      this.pane.say("Choose two ranges to compare", [
        "Drag on the timeline to compare a range with the period before it. Hold Shift and drag to choose another baseline.",
      ]);
      return;
    }
    const comparing: Comparing = {
      base: baseline,
      group: state.group,
      isRelative: state.has("relative"),
      scale,
      isInverted: state.has("invert"),
    };
    const answer = this.pane.show(
      this.loader.want([query, comparing], (asking) => this.viewer.source.compare(query, comparing, asking)),
    );
    if (!answer) return;
    [this.joint.hidden, this.apart.hidden] = [state.has("sides"), !state.has("sides")];
    const [search, sort] = [state.text("search"), state.text("sort")];
    if (this.drawn.isStale(answer, search, sort, isDark(), state.has("sides"))) {
      const matches = matcher(search);
      const rows = answer.rows.filter((row) => (row.base !== 0 || row.new !== 0) && matches(row.name));
      const attributes = ({ significant, delta }: Change): { class: string } => ({
        class: !significant ? "noise" : delta > 0 ? "more" : "less",
      });
      this.table.show({ columns: changeColumns(answer.unit), rows, sort, attributes });
      this.picture = differential(answer);
      const names = about.files.length < 2 ? [] : fileChoices(about.files).map(([, name]) => name);
      this.sides[0].describe(answer.base, names[baseline.file ?? -1]);
      this.sides[1].describe(answer.new, names[query.file ?? -1]);
      this.describe(answer, !state.has("sides"));
    }
    this.table.mark((row) => row.name === state.text("function"));
    if (!state.has("sides")) this.flame.show(this.picture!, state);
    else
      [answer.base, answer.new].forEach((header, i) =>
        this.sides[i]!.show(this.picture!.root, header, state),
      );
  }

  private showBar({ state, about, query, span }: Scene, otherFile: number | undefined): void {
    this.layouts.forEach((layout, i) => press(layout, state.has("sides") === (i === 1)));
    press(this.relative, state.has("relative"));
    this.switches.show(state);
    this.files.element.hidden = about.files.length < 2;
    this.files.show(
      [
        ["", "Baseline: the same file"],
        ...fileChoices(about.files).map(([i, name]): [string, string] => [i, `Baseline: ${name}`]),
      ],
      String(otherFile ?? state.text("base_file")),
    );
    const kept: Scope | undefined = state.range("base_since", "base_until");
    this.keep.hidden = kept !== undefined || query.since === undefined;
    const forget = (): void => this.viewer.go({ base_since: "", base_until: "" });
    fill(
      this.kept,
      kept && chip(`Baseline ${stretch(kept.since!, kept.until!, span?.until)}`, forget, "baseline"),
    );
  }

  private describe(answer: Comparison, hasColours: boolean): void {
    const { sum, unit, contention } = answer;
    const colours = [
      legendEntry(changeColour(0.7), "more"),
      legendEntry(changeColour(-0.7), "less"),
      legendEntry("var(--noise)", "within noise"),
    ];
    fill(
      this.legend,
      h(
        "b",
        {},
        `${amount(sum.base, unit)} → ${amount(sum.new, unit)} (${changeText(sum)}${sum.significant ? "" : ", within noise"})`,
      ),
      h("span", {}, scalingText(answer)),
      Math.abs(contention - 1) >= 0.02 &&
        h("span", {}, `waiting for a CPU explains ${percent(contention - 1, 1)} of every row`),
      hasColours && colours,
    );
  }
}
