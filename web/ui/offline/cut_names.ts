// Linux keeps only the first 15 bytes of the name of a process or a thread. base/task_name.h has the same.

const NAME_BYTES = 15;
const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);

/** A longer name is a whole one from a runtime, unless it has grown by a replaced character. */
export const mayBeCut = (name: string): boolean =>
  bytesOf(name).length === NAME_BYTES || (bytesOf(name).length > NAME_BYTES && name.includes("\ufffd"));

/** A character that is cut in two becomes U+FFFD, as it does in a profile. */
export const cutName = (name: string): string =>
  new TextDecoder().decode(bytesOf(name).subarray(0, NAME_BYTES));

/** The glob for what is left of the names that `glob` matches, if it spells that out before any *. */
export function cutNameGlob(glob: string): string {
  let [cut, room] = ["", NAME_BYTES];
  for (const [item] of glob.matchAll(/\\.|\[[!^]?.[^\]]*\]|./gsu)) {
    if (room === 0) return cut;
    if (item === "*") break;
    room -= item.startsWith("[") ? 1 : bytesOf(item.replace(/^\\(?=.)/s, "")).length;
    if (room < 0) return `${cut}\ufffd`;
    cut += item;
  }
  return glob;
}
