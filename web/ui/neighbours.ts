// A function's callers and callees. As in `wick butterfly`, a call counts once in a stack however often it is there.
import { type CallTree, kindOf, nameOf } from "./calls";

export interface Neighbour {
  name: string;
  total: number;
}

interface Neighbours {
  callers: Neighbour[];
  callees: Neighbour[];
  recursive: number;
}

const NO_EDGE = -1;

/** Of a call to the function `id`, twice the caller's name. Of one from it, twice the callee's and 1. */
function edgeOf({ frames, parents }: CallTree, id: number, node: number): number {
  const parent = parents[node]!;
  const caller = nameOf(frames[parent]!);
  const callee = nameOf(frames[node]!);
  if ((caller !== id && callee !== id) || parent === 0 || kindOf(frames[parent]!) === "process")
    return NO_EDGE;
  return callee === id ? 2 * caller : 2 * callee + 1;
}

/** Every zoom runs this over the whole tree, so it keeps to typed arrays. */
function edgeTotals(tree: CallTree, id: number): Float64Array {
  const { parents, firstChildren, nextSiblings } = tree;
  const weights = tree.totals[0]!;
  const totals = new Float64Array(2 * tree.names.length);
  const open = new Int32Array(totals.length);
  for (let node = firstChildren[0]!; node !== 0;) {
    const entered = edgeOf(tree, id, node);
    if (entered !== NO_EDGE && open[entered]!++ === 0) totals[entered]! += weights[node]!;
    let next = firstChildren[node]!;
    for (; next === 0 && node !== 0; node = parents[node]!) {
      const left = edgeOf(tree, id, node);
      if (left !== NO_EDGE) --open[left]!;
      next = nextSiblings[node]!;
    }
    node = next;
  }
  return totals;
}

export function neighbours(tree: CallTree, name: string): Neighbours {
  const id = tree.names.indexOf(name);
  const totals = edgeTotals(tree, id);
  const found: Neighbours = { callers: [], callees: [], recursive: totals[2 * id] ?? 0 };
  totals.forEach((total, edge) => {
    if (total !== 0 && edge !== 2 * id)
      found[edge % 2 === 0 ? "callers" : "callees"].push({ name: tree.names[edge >> 1]!, total });
  });
  for (const side of [found.callers, found.callees]) side.sort((a, b) => b.total - a.total);
  return found;
}
