// Writes a small pprof file.
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

function varint(number) {
  const bytes = [];
  for (let rest = BigInt.asUintN(64, BigInt(number)); bytes.length === 0 || rest > 0n; rest >>= 7n)
    bytes.push(Number(rest & 127n) | (rest > 127n ? 128 : 0));
  return bytes;
}

/** From pairs of a field's number and a number or bytes. */
const message = (...fields) =>
  fields.flatMap(([id, value]) =>
    Array.isArray(value)
      ? [...varint(8 * id + 2), ...varint(value.length), ...value]
      : [...varint(8 * id), ...varint(value)],
  );

/** A sample is `{stack, cpu, labels}`, with the root first. Every function is on line 1 of `source`. */
export function writeProfile(path, samples, { source = "a.c", module = "/bin/a" } = {}) {
  const strings = [""];
  const text = (value) => (strings.includes(value) ? strings.indexOf(value) : strings.push(value) - 1);
  const names = [...new Set(samples.flatMap(({ stack }) => stack))];
  const fields = [
    [1, message([1, text("cpu")], [2, text("nanoseconds")])],
    ...samples.map(({ stack, cpu, labels = {} }) => [
      2,
      message(
        [
          1,
          stack
            .map((name) => varint(names.indexOf(name) + 1))
            .reverse()
            .flat(),
        ],
        [2, varint(cpu)],
        ...Object.entries(labels).map(([key, value]) => [3, message([1, text(key)], [2, text(value)])]),
      ),
    ]),
    [3, message([1, 1], [3, 1 << 20], [5, text(module)], [7, 1])],
    ...names.flatMap((name, i) => [
      [4, message([1, i + 1], [2, 1], [3, 16 * (i + 1)], [4, message([1, i + 1], [2, 1])])],
      [5, message([1, i + 1], [2, text(name)], [4, text(source)])],
    ]),
    [9, 1_700_000_000_000_000_000n],
    [10, 10e9],
  ];
  writeFileSync(
    path,
    gzipSync(Buffer.from(message(...fields, ...strings.map((one) => [6, [...Buffer.from(one)]])))),
  );
  return path;
}
