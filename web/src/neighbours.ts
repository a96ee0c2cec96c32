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

export function neighbours(tree: CallTree, name: string): Neighbours {
  const id = tree.names.indexOf(name);
  const { frames, parents, firstChildren, nextSiblings } = tree;
  // An edge is its caller's name, or the complement of its callee's.
  const totals = new Map<number, number>();
  const open = new Map<number, number>();
  const pass = (node: number, step: 1 | -1): void => {
    const above = frames[parents[node]!]!;
    const [caller, callee] = [nameOf(above), nameOf(frames[node]!)];
    if ((caller !== id && callee !== id) || parents[node] === 0 || kindOf(above) === "process") return;
    const edge = callee === id ? caller : ~callee;
    const before = open.get(edge) ?? 0;
    open.set(edge, before + step);
    if (before === 0) totals.set(edge, (totals.get(edge) ?? 0) + tree.totals[0]![node]!);
  };
  for (let node = firstChildren[0]!; node !== 0;) {
    pass(node, 1);
    let next = firstChildren[node]!;
    for (; next === 0 && node !== 0; node = parents[node]!) {
      pass(node, -1);
      next = nextSiblings[node]!;
    }
    node = next;
  }

  const found: Neighbours = { callers: [], callees: [], recursive: totals.get(id) ?? 0 };
  for (const [edge, total] of [...totals].sort((a, b) => b[1] - a[1])) {
    if (edge < 0) found.callees.push({ name: tree.names[~edge]!, total });
    else if (edge !== id) found.callers.push({ name: tree.names[edge]!, total });
  }
  return found;
}
