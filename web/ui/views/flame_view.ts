// The selection as a flame graph, with its switches and legend.
import type { Header } from "../answers";
import { type Call, CallTree } from "../calls";
import { frameColour, isDark } from "../colours";
import { button, div, Drawn, fill, press, span } from "../dom";
import { amount, matcher, percent } from "../format";
import type { Scene, View, Viewer } from "../scene";
import type { Go, State } from "../state";
import { legendEntry } from "./canvas";
import { Flame } from "./flame";
import { Pane } from "./pane";

const KIND_NOTES = {
  native: "",
  inlined: "inlined",
  kernel: "in the kernel",
  interpreted: "interpreted or JIT-compiled",
  process: "",
};

export function callFacts(call: Call, value: number, { unit, total }: Header): string[] {
  return [`${amount(value, unit)}, ${percent(value, total)} of the selection`, KIND_NOTES[call.kind]];
}

/** Invert and Reset zoom. */
export class FlameSwitches {
  private isInverted = false;
  readonly elements = [
    button("Invert", "Start at the leaves (i)", () => this.go({ invert: !this.isInverted, zoom: "" })),
    button("Reset zoom", "Show all (Esc)", () => this.go({ zoom: "" })),
  ];

  constructor(private readonly go: Go) {}

  show(state: State): void {
    press(this.elements[0]!, (this.isInverted = state.has("invert")));
    this.elements[1]!.disabled = !state.has("zoom");
  }
}

export class FlameView implements View {
  private readonly legend = span("legend");
  private readonly drawn = new Drawn();
  private readonly flame = new Flame(this.viewer.go);
  private readonly switches = new FlameSwitches(this.viewer.go);
  private readonly pane = new Pane(
    this.viewer.go,
    "column",
    div("bar", this.switches.elements, this.legend),
    this.flame.element,
  );
  readonly element = this.pane.element;

  constructor(private readonly viewer: Viewer) {}

  show({ state, profile, query }: Scene): void {
    const answer = this.pane.showSamples(profile, query);
    if (!answer) return;
    const tree = CallTree.drawable(answer.tree);
    const facts = (call: Call): string[] => [
      ...callFacts(call, call.total, answer),
      call.self === 0 || !call.parent || state.has("invert") ? "" : `self ${amount(call.self, answer.unit)}`,
    ];
    const root = state.has("invert") ? tree.bottomUp : tree.topDown;
    this.switches.show(state);
    this.flame.show({ root, weight: (call) => call.total, colour: frameColour, facts }, state);

    const search = state.text("search");
    if (!this.drawn.isStale(tree, search, isDark())) return;
    const kinds = (["native", "inlined", "kernel", "interpreted"] as const).map((kind) =>
      legendEntry(frameColour({ kind, name: kind }), kind),
    );
    const matched =
      search &&
      legendEntry("var(--match)", `${percent(tree.matching(matcher(search)), answer.total)} matches`);
    const isNegative = tree !== CallTree.of(answer.tree);
    fill(this.legend, isNegative && span("warning", "negative values are not drawn"), matched || kinds);
  }
}
