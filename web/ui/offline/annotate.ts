// Weighs a saved annotation anew, by the samples that are selected.
import { type Annotation, Failure, type Weight } from "../answers";
import type { Selection } from "./selection";
import type { SavedCode } from "./snapshot";
import type { Place } from "./stacks";
import { weightsByStack } from "./top";

/** Finds the parts of the annotation that a sample at a place counts for. */
function partsFinder(code: SavedCode): (place: Place, isLeaf: boolean) => Weight[] {
  const instructions = new Map(code.instructions.map((one) => [`${one.copy} ${one.address}`, one]));
  const lines = new Map(code.lines.map((one) => [`${one.version} ${one.line} ${one.file}`, one]));
  const key = (...parts: (string | number | boolean)[]): string => parts.join("\0");
  const versions = new Map(
    code.sources.flatMap(({ file, version, builds }) =>
      builds.map((one) => [key(file, one.module, one.build_id, one.script_line), version] as const),
    ),
  );
  const sampled = new Map(
    code.sampled_at.map(({ copy, offset, is_leaf, address }) => [
      key(code.copies[copy]!.module, code.copies[copy]!.build_id, offset, is_leaf),
      instructions.get(`${copy} ${address}`),
    ]),
  );
  const copies = new Map(
    code.copies.flatMap((copy) =>
      copy.offsets.map(({ offset }) => [key(copy.module, copy.build_id, offset.toString(16)), copy] as const),
    ),
  );
  return ({ module, buildId, offset, calls }, isLeaf) => {
    const call = calls.find(({ name }) => name === code.name);
    // A call is a leaf where its callees are folded.
    const instruction =
      sampled.get(key(module, buildId, offset, isLeaf)) ??
      (isLeaf ? sampled.get(key(module, buildId, offset, false)) : undefined);
    if (!call && !instruction) return [];
    const at = call?.file ? call : instruction;
    const version = (file: string): number =>
      versions.get(key(file, module, buildId, call?.startLine ?? 0)) ??
      versions.get(key(file, module, buildId, 0)) ??
      0;
    const loops = code.loops.filter((loop) => instruction && loop.blocks.includes(instruction.block));
    const parts = [
      code.function,
      copies.get(key(module, buildId, offset)),
      instruction,
      at && lines.get(`${version(at.file)} ${at.line} ${at.file}`),
    ];
    return [...parts.flatMap((part) => part ?? []), ...loops];
  };
}

export function annotate(selection: Selection, name: string): Annotation {
  const saved = selection.snapshot.code.find((one) => one.name === name);
  if (!saved)
    throw new Failure(
      `this report does not include the code of "${name}"`,
      "give `wick report` a higher --annotate, or use `wick web`",
    );
  if ("error" in saved) throw new Failure(saved.error);
  const code = structuredClone(saved);
  for (const part of [code.function, ...code.copies, ...code.lines, ...code.instructions, ...code.loops])
    part.self = part.total = 0;

  const partsAt = partsFinder(code);
  const callers = new Map<Place, Weight[]>();
  for (const [stack, weight] of weightsByStack(selection)) {
    const parts = new Set<Weight>();
    selection.stacks.placesOf(stack).forEach((place, depth) => {
      if (depth > 0 && !callers.has(place)) callers.set(place, partsAt(place, false));
      for (const part of depth > 0 ? callers.get(place)! : partsAt(place, true)) {
        if (depth === 0) part.self += weight;
        parts.add(part);
      }
    });
    for (const part of parts) part.total += weight;
  }
  if (code.function.total === 0) throw new Failure(`no selected sample has the function "${name}"`);
  return { ...code, unit: selection.header.unit };
}
