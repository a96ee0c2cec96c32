// One call tree for one or two selections.
import { KINDS } from "../calls";
import { NO_LABEL, rowNames } from "./labels";
import type { Part } from "./part";
import type { Selection } from "./selection";
import { NO_STACK } from "./stacks";

export class TreeBuilder {
  readonly columns: { names: string[]; frames: number[]; up: number[]; selves: number[][] };
  /** As `selves`. */
  readonly variances: number[][];
  private readonly children = new Map<number, number>();
  private readonly nameIds: Map<string, number>;
  private readonly framesPerNode: number;

  constructor(
    names: string[],
    private readonly group: string,
    sides: Selection[],
    private readonly rename?: (name: string) => string,
  ) {
    this.columns = { names: [...names], up: [0], frames: [0], selves: sides.map(() => [0]) };
    this.variances = sides.map(() => [0]);
    this.nameIds = new Map(names.map((name, id) => [name, id]));
    this.framesPerNode = 8 * (2 * names.length + 1 + (sides[0]?.snapshot.label_sets.length ?? 0));
  }

  add(
    side: number,
    selection: Selection,
    isInverted = false,
    variance?: (part: Part, at: number) => number,
  ): void {
    const roots = rowNames(selection.snapshot, this.group).map((name) =>
      name === NO_LABEL ? -1 : this.frameOf(name, KINDS.indexOf("process")),
    );
    const ends = new Map<number, number>();
    selection.forEach((part, sample, weight, at) => {
      const [stack, root] = [part.profile.stacks[sample]!, roots[part.profile.label_sets[sample]!]!];
      const key = stack * this.framesPerNode + root + 1;
      let node = ends.get(key);
      if (node === undefined) {
        const frames: number[] = [];
        for (const { calls } of selection.stacks.placesOf(stack))
          for (const { frame, name } of calls)
            frames.push(this.rename ? this.frameOf(this.rename(name), frame & 7) : frame);
        if (frames.length === 0) frames.push(this.frameOf(NO_STACK, 0));
        if (root >= 0) frames.push(root);
        node = (isInverted ? frames : frames.reverse()).reduce((above, frame) => this.child(above, frame), 0);
        ends.set(key, node);
      }
      this.columns.selves[side]![node]! += weight;
      this.variances[side]![node]! += variance?.(part, at) ?? 0;
    });
  }

  private frameOf(name: string, kind: number): number {
    if (!this.nameIds.has(name)) this.nameIds.set(name, this.columns.names.push(name) - 1);
    return 8 * this.nameIds.get(name)! + kind;
  }

  private child(parent: number, frame: number): number {
    const key = parent * this.framesPerNode + frame;
    const known = this.children.get(key);
    if (known !== undefined) return known;
    const node = this.columns.frames.push(frame) - 1;
    this.columns.up.push(node - parent);
    for (const values of this.columns.selves) values.push(0);
    for (const values of this.variances) values.push(0);
    this.children.set(key, node);
    return node;
  }
}
