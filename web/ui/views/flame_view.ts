// The selection as a flame graph, with its switches and legend.
import type { Header } from "../answers";
import { type Call, CallTree } from "../calls";
import { frameColour, isDark } from "../colours";
import { button, Drawn, fill, h, press } from "../dom";
import { amount, matcher, percent } from "../format";
import type { Scene, View, Viewer } from "../scene";
import type { Go, State } from "../state";
import { swatch } from "./canvas";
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
  return [`${amount(value, unit)}, ${percent(value, total)} of the selection`, KIND_NOTES[call.kind]].filter(
    Boolean,
  );
}

/** Invert and Reset zoom. */
export class FlameSwitches {
  readonly elements: HTMLButtonElement[];
  private isInverted = false;

  constructor(go: Go) {
    this.elements = [
      button("Invert", "Start at the leaves (i)", () => go({ invert: !this.isInverted, zoom: "" })),
      button("Reset zoom", "Show all (Esc)", () => go({ zoom: "" })),
    ];
  }

  show(state: State): void {
    press(this.elements[0]!, (this.isInverted = state.has("invert")));
    this.elements[1]!.disabled = !state.has("zoom");
  }
}

export class FlameView implements View {
  readonly element: HTMLElement;
  private readonly pane: Pane;
  private readonly flame: Flame;
  private readonly switches: FlameSwitches;
  private readonly legend = h("span", { class: "legend" });
  private readonly drawn = new Drawn();

  constructor({ go }: Viewer) {
    this.flame = new Flame(go);
    this.switches = new FlameSwitches(go);
    this.pane = new Pane(
      go,
      "column",
      h("div", { class: "bar" }, this.switches.elements, this.legend),
      this.flame.element,
    );
    this.element = this.pane.element;
  }

  show({ state, profile, query }: Scene): void {
    const answer = this.pane.showSamples(profile, query);
    if (!answer) return;
    const tree = CallTree.drawable(answer.tree);
    const facts = (call: Call): string[] => [
      ...callFacts(call, call.total, answer),
      ...(call.self === 0 || !call.parent || state.has("invert")
        ? []
        : [`self ${amount(call.self, answer.unit)}`]),
    ];
    const root = state.has("invert") ? tree.bottomUp : tree.topDown;
    this.switches.show(state);
    this.flame.show(
      { root, weight: (call) => call.total, colour: ({ kind, name }) => frameColour(kind, name), facts },
      state,
    );

    const search = state.text("search");
    if (!this.drawn.isStale(tree, search, isDark())) return;
    const kinds = (["native", "inlined", "kernel", "interpreted"] as const).map((kind) =>
      h("span", {}, swatch(frameColour(kind, kind)), kind),
    );
    const matched =
      search &&
      h(
        "span",
        {},
        swatch("var(--match)"),
        `${percent(tree.matching(matcher(search)), answer.total)} matches`,
      );
    const isNegative = tree !== CallTree.of(answer.tree);
    fill(
      this.legend,
      isNegative && h("span", { class: "warning" }, "negative values are not drawn"),
      matched || kinds,
    );
  }
}
