// Moving the timeline through the past.
import type { Range } from "../answers";
import { offsetName, twinOf } from "../clock";
import { button, type Child, chip, div, Drawn, fill, h, Menu, press } from "../dom";
import { groupName, localTime, SECOND, seconds, stretch } from "../format";
import { confined, hasFraction, wholeSeconds } from "../ranges";
import type { Scene, View, Viewer } from "../scene";
import { type Changes, NO_SELECTION } from "../state";

const LENGTHS = [60, 300, 900, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600, 30 * 24 * 3600];
const ALL = "all";

/** A timeline of whole seconds around this range, which ends no later than the present. */
export function spanning({ since, until }: Range, now: number | undefined): Changes {
  const whole = confined(
    { since: Math.round(until) - Math.round(until - since), until: Math.round(until) },
    now,
  );
  return { from: whole.since, to: whole.until, follow: "" };
}

export class RangeBar implements View {
  readonly element: HTMLElement;
  private readonly from = this.timeInput("From");
  private readonly to = this.timeInput("To");
  private readonly fromOffset = this.offsetButton(true);
  private readonly toOffset = this.offsetButton(false);
  private readonly lengths = new Menu("Show", (choice) => this.showLast(choice));
  private readonly follow = button("Follow", "Follow live data (f)", () => this.toggleFollowing());
  private readonly selection = h("span", { class: "selection" });
  private readonly stacking = new Menu("Stack the timeline by", (states) => this.viewer.go({ states }));
  private readonly drawn = new Drawn();
  private scene: Scene | undefined;

  constructor(private readonly viewer: Viewer) {
    const keys = this.keys();
    const steps = [
      ["‹", "Earlier (←)", "ArrowLeft"],
      ["›", "Later (→)", "ArrowRight"],
      ["−", "Longer (−)", "-"],
      ["+", "Shorter (+)", "+"],
    ] as const;
    const buttons = steps.map(([label, title, key]) =>
      button(label, title, keys[key]!, { "aria-label": title }),
    );
    this.element = div(
      "bar range",
      div("segments", buttons),
      this.from,
      this.fromOffset,
      "–",
      this.to,
      this.toOffset,
      this.lengths.element,
      this.follow,
      this.selection,
      this.stacking.element,
    );
  }

  keys(): Record<string, () => void> {
    return {
      ArrowLeft: () => this.move(-0.5, 1),
      ArrowRight: () => this.move(0.5, 1),
      "-": () => this.move(0, 2),
      "+": () => this.move(0, 0.5),
      f: () => this.toggleFollowing(),
    };
  }

  show(scene: Scene): void {
    const { state, span } = (this.scene = scene);
    const now = this.viewer.source.now();
    for (const [input, offset, second] of [
      [this.from, this.fromOffset, span?.since],
      [this.to, this.toOffset, span?.until],
    ] as const) {
      if (document.activeElement !== input) input.value = second === undefined ? "" : localTime(second);
      offset.hidden = second === undefined || twinOf(second) === undefined;
      if (!offset.hidden) offset.textContent = offsetName(second!);
    }
    const lengths =
      now === undefined
        ? []
        : LENGTHS.map((length): [string, string] => [String(length), `Last ${seconds(length)}`]);
    this.lengths.show(
      [["", span ? seconds(span.until - span.since) : "Range"], ...lengths, [ALL, "Everything"]],
      "",
    );
    this.follow.hidden = now === undefined;
    press(this.follow, state.has("follow"));
    this.stacking.show(
      [
        ["", `Stack by ${groupName(state.group)}`],
        ["1", "Stack by thread state"],
      ],
      state.text("states"),
    );

    const selected = state.range("since", "until");
    if (!this.drawn.isStale(selected?.since, selected?.until, selected && span?.until)) return;
    let parts: Child[] = [h("span", { class: "hint" }, "Drag on the timeline to select a range")];
    if (selected) {
      const text = `${stretch(selected.since, selected.until, span?.until)} (${seconds(selected.until - selected.since)})`;
      // The timeline has whole seconds, so a finer selection stays within it.
      const zoom = (): void =>
        this.viewer.go({
          ...spanning(wholeSeconds(selected), undefined),
          ...(!hasFraction(selected) && NO_SELECTION),
        });
      parts = [
        chip(text, () => this.viewer.go(NO_SELECTION)),
        button("Zoom in", "Make the selection the timeline", zoom),
      ];
    }
    fill(this.selection, parts);
  }

  private timeInput(label: string): HTMLInputElement {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    // The timeline may move on while the focus is here, so only a change of the text counts.
    let before = "";
    const focus = (): void => {
      before = input.value;
    };
    const blur = (): void => {
      if (input.value !== before) this.applyTyped(input === this.from);
    };
    const keydown = (event: KeyboardEvent): void => {
      if (event.key === "Enter") input.blur();
    };
    const input = h("input", {
      type: "datetime-local",
      step: 1,
      "aria-label": label,
      title: `${label}, in ${zone}`,
      focus,
      blur,
      keydown,
    });
    return input;
  }

  /** Shown beside a time that the clock showed twice. */
  private offsetButton(isFrom: boolean): HTMLButtonElement {
    const swap = (): void => this.moveEnd(isFrom, twinOf(this.end(isFrom)) ?? NaN);
    return button("", "The clocks were set back, and showed this time twice. Go to the other", swap, {
      hidden: true,
    });
  }

  private end(isFrom: boolean): number {
    return this.scene?.span?.[isFrom ? "since" : "until"] ?? NaN;
  }

  /** Of two seconds that look the same, it takes the one nearer to where this end was. */
  private applyTyped(isFrom: boolean): void {
    const typed = new Date((isFrom ? this.from : this.to).value).getTime() / 1000;
    const twin = twinOf(typed) ?? typed;
    const distance = (second: number): number => Math.abs(second - this.end(isFrom));
    this.moveEnd(isFrom, distance(twin) < distance(typed) ? twin : typed);
  }

  /** An end that passes the other takes it along. */
  private moveEnd(isFrom: boolean, second: number): void {
    const span = this.scene?.span;
    if (!span || !(second > 0)) return;
    const length = span.until - span.since;
    const [from, to] = isFrom
      ? [second, second < span.until ? span.until : second + length]
      : [second > span.since ? span.since : Math.max(0, second - length), second];
    this.viewer.go({ ...spanning({ since: from, until: to }, undefined), ...NO_SELECTION });
  }

  private move(shift: number, factor: number): void {
    if (!this.scene?.span) return;
    const { span, state } = this.scene;
    const now = this.viewer.source.now();
    const length = span.until - span.since;
    const middle = span.since + length / 2 + Math.sign(shift) * Math.ceil(Math.abs(shift) * length);
    // While following, there is nothing later to go to.
    if (now !== undefined && state.has("follow") && shift >= 0)
      this.viewer.go({ follow: Math.ceil(length * factor) });
    else
      this.viewer.go(
        spanning({ since: middle - (length * factor) / 2, until: middle + (length * factor) / 2 }, now),
      );
  }

  private showLast(choice: string): void {
    if (!this.scene || choice === "") return;
    const { about, state } = this.scene;
    const now = this.viewer.source.now();
    const length = choice === ALL ? Math.ceil((now ?? 0) - (about.oldest_ns ?? 0) / SECOND) : Number(choice);
    if (now === undefined) this.viewer.go({ from: "", to: "", ...NO_SELECTION });
    else if (state.has("follow")) this.viewer.go({ follow: length, ...NO_SELECTION });
    else this.viewer.go({ ...spanning({ since: now - length, until: now }, now), ...NO_SELECTION });
    this.lengths.element.value = "";
  }

  private toggleFollowing(): void {
    if (!this.scene?.span || this.viewer.source.now() === undefined) return;
    const { state, span } = this.scene;
    if (state.has("follow")) this.viewer.go(spanning(span, undefined));
    else this.viewer.go({ follow: span.until - span.since, from: "", to: "", ...NO_SELECTION });
  }
}
