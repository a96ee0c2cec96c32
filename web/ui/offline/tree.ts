// One call tree for one or two selections.
import type { TreeColumns } from "../answers";
import { KINDS } from "../calls";
import { NO_LABEL, rowNames } from "./labels";
import type { Part } from "./part";
import type { Selection } from "./selection";
import { NO_STACK } from "./stacks";

const NO_ROOT = -1;

export class TreeBuilder {
  private readonly names: string[];
  private readonly frames = [0];
  private readonly up = [0];
  /** By frame and parent. Most nodes directly follow their parent, and those are not listed. */
  private readonly children = new Map<number, Map<number, number>>();
  private readonly nameIds: Map<string, number>;
  /** By side, the node of each sample that its `forEach` visits. */
  private readonly ends: Int32Array[];

  constructor(
    private readonly sides: Selection[],
    group: string,
    isInverted = false,
    private readonly rename?: (name: string) => string,
  ) {
    this.names = [...sides[0]!.snapshot.names];
    this.nameIds = new Map(this.names.map((name, id) => [name, id]));
    this.ends = sides.map((side) => this.add(side, group, isInverted));
  }

  columns(): TreeColumns {
    const selves = this.sides.map((_, side) => this.sum(side, (part, at) => part.weights[at]!));
    return { names: this.names, frames: this.frames, up: this.up, selves };
  }

  /** By node, of the samples that end there. */
  sum(side: number, valueOf: (part: Part, at: number) => number): Float64Array {
    const [sums, ends] = [new Float64Array(this.up.length), this.ends[side]!];
    let next = 0;
    this.sides[side]!.forEach((part, _sample, _weight, at) => (sums[ends[next++]!]! += valueOf(part, at)));
    return sums;
  }

  private add(selection: Selection, group: string, isInverted: boolean): Int32Array {
    const roots = rowNames(selection.snapshot, group).map((name) =>
      name === NO_LABEL ? NO_ROOT : this.frameOf(name, KINDS.indexOf("process")),
    );
    const byRoot = new Map(roots.map((root) => [root, { stacks: [] as number[], samples: [] as number[] }]));
    let count = 0;
    selection.forEach((part, sample) => {
      const { stacks, samples } = byRoot.get(roots[part.profile.label_sets[sample]!]!)!;
      stacks.push(selection.stacks.of(part, sample));
      samples.push(count++);
    });

    const nodeOf = this.finder(selection, isInverted);
    const ends = new Int32Array(count);
    for (const [root, { stacks, samples }] of byRoot)
      stacks.forEach((stack, i) => (ends[samples[i]!] = nodeOf(root, stack)));
    return ends;
  }

  /** It remembers one node for each stack, so it is quick only if it is asked for one root after another. */
  private finder(
    { snapshot, stacks }: Selection,
    isInverted: boolean,
  ): (root: number, stack: number) => number {
    const { up, locations } = snapshot.stacks;
    const framesAt = stacks.places.map((place) => {
      const calls = place?.calls ?? [];
      const frames = calls.map(({ frame, name }) =>
        this.rename ? this.frameOf(this.rename(name), frame & 7) : frame,
      );
      return isInverted ? frames : frames.reverse();
    });
    const noStack = this.frameOf(NO_STACK, 0);
    const nodes = new Int32Array(up.length);
    const rootOf = new Int32Array(up.length).fill(NO_ROOT - 1);
    const withRoot = (node: number, root: number): number =>
      root === NO_ROOT ? node : this.child(node, root);
    const withLeaf = (node: number, stack: number): number => {
      for (const frame of framesAt[locations[stack]!]!) node = this.child(node, frame);
      return node;
    };

    const fromLeaf = (root: number, stack: number): number => {
      if (rootOf[stack] === root) return nodes[stack]!;
      let node = 0;
      for (let rest = stack; rest !== 0; rest -= up[rest]!) node = withLeaf(node, rest);
      if (node === 0) node = this.child(0, noStack);
      rootOf[stack] = root;
      return (nodes[stack] = withRoot(node, root));
    };
    const missing: number[] = [];
    const fromRoot = (root: number, stack: number): number => {
      let known = stack;
      for (; known !== 0 && rootOf[known] !== root; known -= up[known]!) missing.push(known);
      let node = known === 0 ? withRoot(0, root) : nodes[known]!;
      while (missing.length > 0) {
        const next = missing.pop()!;
        rootOf[next] = root;
        node = nodes[next] = withLeaf(node, next);
      }
      return node === withRoot(0, root) ? this.child(node, noStack) : node;
    };
    return isInverted ? fromLeaf : fromRoot;
  }

  private frameOf(name: string, kind: number): number {
    if (!this.nameIds.has(name)) this.nameIds.set(name, this.names.push(name) - 1);
    return 8 * this.nameIds.get(name)! + kind;
  }

  private child(parent: number, frame: number): number {
    const node = this.up.length;
    if (parent + 1 < node) {
      if (this.frames[parent + 1] === frame && this.up[parent + 1] === 1) return parent + 1;
      let byParent = this.children.get(frame);
      if (!byParent) this.children.set(frame, (byParent = new Map<number, number>()));
      const known = byParent.get(parent);
      if (known !== undefined) return known;
      byParent.set(parent, node);
    }
    this.frames.push(frame);
    this.up.push(node - parent);
    return node;
  }
}
