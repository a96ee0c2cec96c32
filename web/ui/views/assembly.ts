// One copy of a function as instructions: blocks, loops, jumps, stalls and who waits for whom.
import type { Annotation, Instruction, Loop } from "../answers";
import { div, fill, h, span } from "../dom";
import { percent } from "../format";
import { shortName } from "../short_names";
import { JumpArrows } from "./jumps";
import { lineKey, Listing, reveal, ROW, shortPlace, weightCells } from "./listing";

const MOST_ROWS = 4000;

const hex = (address: number): string => address.toString(16);

function loopText({ cycles_per_iteration: cycles, bottleneck, total }: Loop, annotation: Annotation): string {
  const estimate =
    cycles === null
      ? ""
      : `, ≈${cycles.toFixed(1)} cycles an iteration, limited by ${bottleneck?.replaceAll("_", " ") ?? ""}`;
  return `loop: ${percent(total, annotation.function.total)}${estimate}`;
}

export class Assembly extends Listing<Instruction, { element: HTMLElement; at: number }> {
  private arrows: JumpArrows | undefined;

  constructor(choose: (instruction: Instruction) => void) {
    super("assembly", "Instructions", choose);
  }

  /** Of a very long function, the part around `centre`. */
  show(annotation: Annotation, copy: number, centre: Instruction | undefined): void {
    const all = annotation.instructions.filter((one) => one.copy === copy);
    const first = Math.max(
      0,
      Math.min((centre ? all.indexOf(centre) : 0) - MOST_ROWS / 2, all.length - MOST_ROWS),
    );
    const shown = all.slice(first, first + MOST_ROWS);
    const loops = annotation.loops.filter((loop) => loop.copy === copy);
    const depths = new Map(loops.map((loop) => [loop.header, loop.depth]));
    const chained = new Set(
      loops.flatMap((loop) => (loop.bottleneck?.includes("dependency") ? (loop.chain ?? []) : [])),
    );
    const firstBlock = annotation.blocks.findIndex((block) => block.copy === copy);

    const elements: HTMLElement[] = [];
    this.rows = new Map();
    shown.forEach((one, i) => {
      const block = annotation.blocks[one.block]!;
      const [depth, startsBlock] = [depths.get(block.loop ?? -1) ?? 0, one.block !== shown[i - 1]?.block];
      const loop = loops.find(({ header }) => header === one.address);
      if (loop)
        elements.push(
          h("div", { class: "loop", "--loops": depth }, h("span", {}, loopText(loop, annotation))),
        );
      const label = startsBlock ? `B${one.block - firstBlock}` : "";
      const element = this.row(annotation, one, label, chained.has(one.address));
      element.style.setProperty("--loops", String(depth));
      this.rows.set(one, { element, at: elements.push(element) - 1 });
    });
    const rowOf = new Map(Array.from(this.rows, ([{ address }, { at }]) => [address, at]));
    const jumps = shown.flatMap((one) =>
      [...new Set(one.jump_table ?? [one.branch_target])].flatMap((target) => {
        const to = one.callee ? undefined : rowOf.get(target ?? -1);
        return to === undefined ? [] : [{ from: rowOf.get(one.address)!, to }];
      }),
    );
    this.arrows = new JumpArrows(jumps, elements.length, ROW);
    this.body.style.setProperty("--jumps", `${this.arrows.width}px`);
    const titles = [
      "Self",
      "Calls",
      "Stall",
      "Block",
      "",
      "Address",
      shown.length < all.length ? `Instruction (${shown.length} of ${all.length})` : "Instruction",
    ];
    const hints = [
      "Samples land just after the instruction that held them up",
      "In the functions that it calls",
      "Estimated cycles by which it delays later instructions",
    ];
    const heading = titles.map((title, i) => h("span", { title: hints[i] }, title));
    const whyNone = annotation.copies[copy]?.missing ?? "This copy has too few samples to be listed.";
    const missing = all.length === 0 && h("p", { class: "hint" }, whyNone);
    fill(this.body, div("heading", heading), missing, elements, this.arrows.element);
  }

  has(instruction: Instruction): boolean {
    return this.rows.has(instruction);
  }

  /** The chosen instruction, those that it waits for, and the others of the chosen line. */
  mark(chosen: Instruction | undefined, line: string): void {
    this.chosen = chosen;
    for (const [one, { element }] of this.rows) {
      element.classList.toggle("chosen", one === chosen);
      element.classList.toggle("kin", lineKey(one) === line);
      element.classList.toggle("writer", chosen?.depends_on.includes(one.address) ?? false);
    }
    const row = chosen && this.rows.get(chosen);
    this.arrows?.highlight(row?.at ?? -1);
    reveal(row?.element, this.element);
  }

  private row(annotation: Annotation, one: Instruction, block: string, isChained: boolean): HTMLElement {
    const [inlined] = one.inlined;
    const origin = [
      inlined && `${inlined.function} at ${shortPlace(inlined)}, inlined`,
      one.file && shortPlace(one),
    ];
    const notes = [
      one.callee !== undefined &&
        h("span", { class: "callee", title: one.callee }, `→ ${shortName(one.callee, 60)}`),
      one.depends_on.length > 0 &&
        h(
          "span",
          { class: "needs", title: "The instructions that wrote what it reads" },
          `needs ${one.depends_on.map(hex).join(" ")}`,
        ),
      isChained &&
        h("span", { class: "chain", title: "Part of the dependency chain that limits the loop" }, "chain"),
    ];
    return h(
      "div",
      { class: block && "block", click: () => this.choose(one) },
      weightCells(one, annotation),
      span("stall", one.stall_cycles >= 0.05 && one.stall_cycles.toFixed(1)),
      span("label", block),
      h("span"),
      span("label", hex(one.address)),
      span(
        "text",
        h("span", { title: origin.filter(Boolean).join(" at ") }, one.text.replaceAll("\t", " ")),
        notes,
      ),
    );
  }
}
