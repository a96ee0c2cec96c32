// Which stalls the list and the lanes show: the controls, the answer, and what it leaves out.
import type { Query, Stall, StallChoice, Stalls } from "../answers";
import { button, div, Menu, press } from "../dom";
import { amount, count, counted } from "../format";
import type { Loader } from "../loader";
import type { Scene, Viewer } from "../scene";
import { STALL_KINDS, stallKey } from "../stalls";

const LEAST_MS = [100, 200, 500, 1000, 5000];

/** For the views that show every state, and tell parked waits apart themselves. */
export const withoutMetric = (query: Query): Query => ({ ...query, metric: "", noParked: false });

export class StallChooser {
  private hasParked = false;
  private readonly kinds = new Menu("Kind of stall", (kind) => this.viewer.go({ kind }));
  private readonly lengths = new Menu("Least length", (min) => this.viewer.go({ min }));
  private readonly parked = button("Parked waits", "Also the waits of threads that have no work", () =>
    this.viewer.go({ parked: !this.hasParked }),
  );
  private readonly elements = [this.kinds.element, this.lengths.element, this.parked];
  readonly loader: Loader<Stalls>;
  chosen: Stall | undefined;

  constructor(
    private readonly viewer: Viewer,
    pane: string,
  ) {
    this.loader = viewer.loader(pane);
  }

  /** A view with these controls and `size` at the top, then `notes`, and `panes` side by side. */
  above(size: HTMLElement, notes: HTMLElement, ...panes: { element: HTMLElement }[]): HTMLElement {
    const elements = panes.map((pane) => pane.element);
    return div("column", div("bar", this.elements, size), notes, div("split", elements));
  }

  show({ state, query }: Scene): void {
    const choice: StallChoice = {
      kind: STALL_KINDS.has(state.text("kind")) ? state.text("kind") : "",
      leastMs: state.number("min") ?? 0,
      hasParked: (this.hasParked = state.has("parked")),
    };
    this.kinds.show([["", "All kinds"], ...STALL_KINDS], choice.kind);
    const lengths = [...new Set([0, ...LEAST_MS, choice.leastMs])].sort((a, b) => a - b);
    this.lengths.show(
      lengths.map((ms) =>
        ms ? [String(ms), `From ${amount(ms * 1e6, "nanoseconds")}`] : ["", "Any length"],
      ),
      String(choice.leastMs || ""),
    );
    press(this.parked, choice.hasParked);
    const all = withoutMetric(query);
    this.loader.want([all, choice], (asking) => this.viewer.source.stalls(all, choice, asking));
    const key = state.text("stall");
    this.chosen = key ? this.loader.value?.stalls.find((stall) => stallKey(stall) === key) : undefined;
  }
}

export function stallCount({ stalls, all_stalls }: Stalls): string {
  return (
    (all_stalls > stalls.length ? `the longest ${count(stalls.length)} of ` : "") +
    counted(all_stalls, "stall")
  );
}

export const stallNotes = ({ notes, caveats = [] }: Pick<Stalls, "notes" | "caveats">): string[] => [
  ...caveats,
  ...notes.map((text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`),
];
