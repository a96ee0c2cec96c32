// A call tree, walked from the roots or from the leaves. It can have millions of nodes, so it stays in arrays,
// and only the calls that a view reaches become objects.
import type { TreeColumns } from "./answers";

export const KINDS = ["native", "inlined", "kernel", "process", "interpreted"] as const;
export type Kind = (typeof KINDS)[number];

export const nameOf = (frame: number): number => frame >> 3;
export const kindOf = (frame: number): Kind => KINDS[frame & 7] ?? "native";

/** FNV-1a. */
export function hash(text: string): number {
  let value = 2166136261;
  for (let i = 0; i < text.length; ++i) value = Math.imul(value ^ text.charCodeAt(i), 16777619);
  return value >>> 0;
}

export class Call {
  readonly name: string;
  readonly kind: Kind;
  readonly depth: number;
  /** Of all sides. */
  readonly total: number;
  private readonly pathHash: number;
  private expanded: Call[] | undefined;

  constructor(
    readonly tree: CallTree,
    readonly parent: Call | undefined,
    frame: number,
    /** By side. */
    readonly totals: number[],
    readonly self: number,
    private readonly expand: (call: Call) => Call[],
    readonly node?: number,
  ) {
    this.name = parent ? (tree.names[nameOf(frame)] ?? "") : "all";
    this.kind = parent ? kindOf(frame) : "process";
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = totals.reduce((sum, total) => sum + total);
    this.pathHash = parent ? Math.imul(parent.pathHash + (frame & 7), 40503) ^ tree.hashOf(nameOf(frame)) : 0;
  }

  /** The heaviest first. */
  get children(): Call[] {
    return (this.expanded ??= this.expand(this).sort(
      (a, b) => b.total - a.total || (a.name < b.name ? -1 : 1),
    ));
  }

  /** The same for this call in any other range. */
  get key(): string {
    return (this.pathHash >>> 0).toString(36);
  }

  /** From the first level down to this call. */
  get ancestry(): Call[] {
    const calls: Call[] = [this];
    for (let above = this.parent; above; above = above.parent) calls.push(above);
    return calls.reverse().slice(1);
  }

  get path(): string {
    return this.ancestry.map((call) => call.key).join(".");
  }

  /** As far down the path as this tree goes. */
  find(path: string): Call {
    let found: Call | undefined;
    for (const key of path.split(".")) {
      const child = (found ?? this).children.find((call) => call.key === key);
      if (!child) break;
      found = child;
    }
    return found ?? this;
  }
}

// Each of these loops is a function, which the browser compiles long before it would a constructor.
function link(up: ArrayLike<number>, { parents, firstChildren, nextSiblings }: CallTree): void {
  for (let node = up.length - 1; node > 0; --node) {
    const parent = (parents[node] = node - up[node]!);
    nextSiblings[node] = firstChildren[parent]!;
    firstChildren[parent] = node;
  }
}

function addUp(totals: Float64Array, parents: Int32Array): void {
  for (let node = totals.length - 1; node > 0; --node) totals[parents[node]!]! += totals[node]!;
}

function anyIsNegative(values: ArrayLike<number>): boolean {
  for (let i = values.length - 1; i >= 0; --i) if (values[i]! < 0) return true;
  return false;
}

export class CallTree {
  readonly names: string[];
  readonly frames: number[];
  readonly parents: Int32Array;
  /** 0 where there is none. */
  readonly firstChildren: Int32Array;
  readonly nextSiblings: Int32Array;
  readonly selves: ArrayLike<number>;
  readonly totals: Float64Array[];
  readonly topDown: Call;
  readonly bottomUp: Call;
  private readonly hashes: Uint32Array;
  private positive: CallTree | undefined;

  private static readonly known = new WeakMap<TreeColumns, CallTree>();

  static of(columns: TreeColumns): CallTree {
    const tree = CallTree.known.get(columns) ?? new CallTree(columns);
    CallTree.known.set(columns, tree);
    return tree;
  }

  /** Without the stacks of negative weight, which have no width. */
  static drawable(columns: TreeColumns): CallTree {
    const whole = CallTree.of(columns);
    return (whole.positive ??= anyIsNegative(whole.selves)
      ? new CallTree({ ...columns, selves: [Float64Array.from(whole.selves, (self) => Math.max(0, self))] })
      : whole);
  }

  private constructor(columns: TreeColumns) {
    const size = columns.up.length;
    this.names = columns.names;
    this.frames = columns.frames;
    this.selves = columns.selves[0] ?? [];
    this.hashes = new Uint32Array(this.names.length);
    this.parents = new Int32Array(size);
    this.firstChildren = new Int32Array(size);
    this.nextSiblings = new Int32Array(size);
    this.totals = columns.selves.map((selves) => new Float64Array(selves));
    link(columns.up, this);
    for (const totals of this.totals) addUp(totals, this.parents);
    this.topDown = this.callAt(0, undefined);
    this.bottomUp = new Call(this, undefined, 0, this.topDown.totals, 0, (root) => {
      const leaves: number[] = [];
      for (let node = 1; node < size; ++node) if (this.selves[node] !== 0) leaves.push(node);
      const weights = leaves.map((node) => this.selves[node]!);
      return this.callers(root, leaves, weights);
    });
  }

  hashOf(name: number): number {
    return (this.hashes[name] ||= hash(this.names[name] ?? ""));
  }

  /** The weight of the stacks in which any name matches. */
  matching(matches: (name: string) => boolean): number {
    const named = this.names.map(matches);
    const isCounted = new Uint8Array(this.frames.length);
    let sum = 0;
    for (let node = 1; node < isCounted.length; ++node) {
      if (isCounted[this.parents[node]!]) isCounted[node] = 1;
      else if (named[nameOf(this.frames[node]!)]) [isCounted[node], sum] = [1, sum + this.totals[0]![node]!];
    }
    return sum;
  }

  private callAt(node: number, parent: Call | undefined): Call {
    const expand = (call: Call): Call[] => {
      const children: Call[] = [];
      for (let child = this.firstChildren[node]!; child !== 0; child = this.nextSiblings[child]!)
        children.push(this.callAt(child, call));
      return children;
    };
    const totals = this.totals.map((side) => side[node]!);
    return new Call(this, parent, this.frames[node]!, totals, this.selves[node]!, expand, node);
  }

  /** Each stack has been followed from its leaf up to one of `nodes`. */
  private callers(callee: Call, nodes: number[], weights: number[]): Call[] {
    const groups = new Map<number, { above: number[]; weights: number[]; total: number }>();
    nodes.forEach((node, i) => {
      if (node === 0) return;
      const frame = this.frames[node]!;
      let group = groups.get(frame);
      if (!group) groups.set(frame, (group = { above: [], weights: [], total: 0 }));
      group.above.push(this.parents[node]!);
      group.weights.push(weights[i]!);
      group.total += weights[i]!;
    });
    return Array.from(groups, ([frame, group]) => {
      const expand = (call: Call): Call[] => this.callers(call, group.above, group.weights);
      return new Call(this, callee, frame, [group.total], callee.parent ? 0 : group.total, expand);
    });
  }
}
