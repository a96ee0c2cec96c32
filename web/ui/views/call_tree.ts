// The top-down or bottom-up tree. It opens along the heavy calls, or down to what the search finds.
import type { Profile } from "../answers";
import { type Call, CallTree } from "../calls";
import { frameColour, isDark } from "../colours";
import { Drawn, h } from "../dom";
import { matcher } from "../format";
import type { Scene, View, Viewer } from "../scene";
import { type Changes, chooseFunction, toggled } from "../state";
import { swatch } from "./canvas";
import { fittedName } from "./fitted_name";
import { Pane } from "./pane";
import { amountColumn, type Column, Table } from "./table";

const OPEN_SHARE = 0.1;
const LEAST_SEARCHED_SHARE = 0.0005;
const MOST_SEARCHED_CALLS = 100_000;
const MOST_OPENED_CALLS = 3000;
const DEEPEST_INDENT = 48;

export class CallTreeView implements View {
  private readonly drawn = new Drawn();
  private open = new Set<Call>();
  private toggledKeys: string[] = [];
  private readonly table = new Table<Call>(
    this.direction === "topDown" ? "Top-down tree" : "Bottom-up tree",
    {
      choose: (call): void => this.choose(call),
      key: (call): string => call.key,
      open: (call): void => {
        if (call.kind !== "process") this.viewer.go({ ...this.chosen(call), view: "source" });
      },
      keys: (call): Record<string, () => void> => ({
        ArrowRight: (): void => {
          if (this.open.has(call)) this.choose(call.children[0]);
          else this.toggle(call);
        },
        ArrowLeft: (): void => {
          if (this.open.has(call)) this.toggle(call);
          else this.choose(call.parent);
        },
      }),
    },
  );
  private readonly pane = new Pane(this.viewer.go, "column", this.table.element);
  readonly element = this.pane.element;

  constructor(
    private readonly viewer: Viewer,
    private readonly direction: "topDown" | "bottomUp",
  ) {}

  show({ state, profile, query }: Scene): void {
    const answer = this.pane.showSamples(profile, query);
    if (!answer) return;
    const search = state.text("search");
    this.toggledKeys = state.all("toggled");
    if (this.drawn.isStale(answer, search, isDark(), ...this.toggledKeys)) {
      const matches = search ? matcher(search) : undefined;
      const rows = this.rows(CallTree.of(answer.tree)[this.direction], matches);
      this.table.show({
        columns: this.columns(answer),
        rows,
        attributes: ({ name }) => ({ class: matches?.(name) && "match" }),
      });
    }
    this.table.mark((call) => call.key === state.text("call"));
  }

  private choose(call: Call | undefined): void {
    if (call?.parent) this.viewer.go(this.chosen(call), "replace");
  }

  private chosen(call: Call): Changes {
    return { call: call.key, ...(call.kind === "process" ? {} : chooseFunction(call.name)) };
  }

  private toggle(call: Call): void {
    if (call.children.length > 0) this.viewer.go({ toggled: toggled(this.toggledKeys, call.key) }, "replace");
  }

  /** The calls above the topmost matches of at least this weight, the heaviest paths first. */
  private leadingTo(root: Call, matches: (name: string) => boolean, least: number): Set<Call> | undefined {
    const above = new Set<Call>();
    const waiting = [root];
    for (
      let seen = 0;
      waiting.length > 0 && seen < MOST_SEARCHED_CALLS && above.size < MOST_OPENED_CALLS;
      ++seen
    ) {
      const call = waiting.pop()!;
      if (call.parent && matches(call.name)) {
        for (let at: Call | undefined = call.parent; at && !above.has(at); at = at.parent) above.add(at);
      } else {
        for (const child of [...call.children].reverse()) if (child.total >= least) waiting.push(child);
      }
    }
    return above.size > 0 ? above : undefined;
  }

  private rows(root: Call, matches: ((name: string) => boolean) | undefined): Call[] {
    const searched =
      matches &&
      (this.leadingTo(root, matches, LEAST_SEARCHED_SHARE * root.total) ??
        this.leadingTo(root, matches, -Infinity));
    // Bottom-up, the first level is the list that matters, so only its heaviest row opens.
    const isHeavy = (call: Call): boolean =>
      call.total >= OPEN_SHARE * root.total &&
      (this.direction === "topDown" || (call.depth < 6 && call === call.parent?.children[0]));
    const rows: Call[] = [];
    this.open = new Set();
    for (const waiting = [...root.children].reverse(); waiting.length > 0;) {
      const call = waiting.pop()!;
      rows.push(call);
      if ((searched ? searched.has(call) : isHeavy(call)) === this.toggledKeys.includes(call.key)) continue;
      if (call.children.length > 0) this.open.add(call);
      for (let i = call.children.length; i-- > 0;) waiting.push(call.children[i]!);
    }
    return rows;
  }

  private columns({ unit, total }: Profile): Column<Call>[] {
    const cell = (call: Call): HTMLElement => {
      const click = (event: Event): void => {
        event.preventDefault(); // Two of these are no double click on the row.
        this.toggle(call);
      };
      const arrow = h(
        "span",
        { class: "twisty", click },
        call.children.length === 0 ? "" : this.open.has(call) ? "▾" : "▸",
      );
      const depth = call.depth > DEEPEST_INDENT && h("small", {}, `${call.depth} `);
      const kind = call.kind !== "native" && call.kind !== "process" && h("small", {}, ` ${call.kind}`);
      return h(
        "span",
        { class: "call", title: call.name, "--depth": Math.min(call.depth - 1, DEEPEST_INDENT) },
        arrow,
        swatch(frameColour(call)),
        depth,
        fittedName(call.name),
        kind,
      );
    };
    if (this.direction === "bottomUp")
      return [
        amountColumn("Self", (call) => call.total, unit, total),
        { title: "Function, and what called it", kind: "name", cell },
      ];
    return [
      amountColumn("Total", (call) => call.total, unit, total),
      amountColumn("Self", (call) => call.self, unit, total),
      { title: "Calls", kind: "name", cell },
    ];
  }
}
