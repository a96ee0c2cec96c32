// Just enough protobuf to write pprof files and to read what Wick sends.
import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

function varint(number) {
  const bytes = [];
  for (let rest = BigInt.asUintN(64, BigInt(number)); bytes.length === 0 || rest > 0n; rest >>= 7n)
    bytes.push(Number(rest & 127n) | (rest > 127n ? 128 : 0));
  return bytes;
}

/** From pairs of a field's number and a number or bytes. */
export const message = (fields) =>
  fields.flatMap(([id, value]) =>
    Array.isArray(value)
      ? [...varint(8 * id + 2), ...varint(value.length), ...value]
      : [...varint(8 * id), ...varint(value)],
  );

function readVarint(bytes, cursor) {
  let value = 0n;
  for (let shift = 0n; ; shift += 7n) {
    const byte = bytes[cursor.at++];
    value |= BigInt(byte & 127) << shift;
    if (byte < 128) return value;
  }
}

/** Returns a function from a field's number to all its values: numbers, or bytes. */
export function fieldsOf(bytes) {
  const fields = [];
  for (const cursor = { at: 0 }; cursor.at < bytes.length;) {
    const key = Number(readVarint(bytes, cursor));
    let value = (key & 7) === 1 ? 8 : Number(readVarint(bytes, cursor));
    if ((key & 7) !== 0) value = bytes.subarray(cursor.at, (cursor.at += value));
    (fields[key >> 3] ??= []).push((key & 7) === 1 ? Number(value.readBigUInt64LE()) : value);
  }
  return (id) => fields[id] ?? [];
}

export function unpacked(bytes = []) {
  const numbers = [];
  for (const cursor = { at: 0 }; cursor.at < bytes.length;) numbers.push(Number(readVarint(bytes, cursor)));
  return numbers;
}

function numbering(first) {
  const ids = new Map();
  return Object.assign((key) => ids.get(key) ?? ids.set(key, ids.size + first).get(key), { ids });
}

/**
 * A sample has a `stack` with the root first, `labels`, and a value by each column's name. Every function is on line 1.
 * `places` has the module and the source of those that differ from the rest.
 */
export function writeProfile(path, samples, options = {}) {
  const { source = "a.c", module = "/bin/a", start = 1_700_000_000, seconds = 10, comments = [] } = options;
  const { columns = { cpu: "nanoseconds" }, places = new Map() } = options;
  const [text, frame, mapping] = [numbering(0), numbering(1), numbering(1)];
  mapping(module);
  text("");
  const label = ([key, value]) => [
    3,
    message([[1, text(key)], typeof value === "number" ? [3, value] : [2, text(value)]]),
  ];
  const row = (sample) => [
    [1, sample.stack.map(frame).reverse().flatMap(varint)],
    [2, Object.keys(columns).flatMap((name) => varint(sample[name] ?? 0))],
    ...Object.entries(sample.labels ?? {}).map(label),
  ];
  // prettier-ignore
  const fields = [
    ...Object.entries(columns).map(([name, unit]) => [1, message([[1, text(name)], [2, text(unit)]])]),
    ...samples.map((sample) => [2, message(row(sample))]),
    ...[...frame.ids].flatMap(([name, id]) => [
      [4, message([[1, id], [2, mapping(places.get(name)?.[0] ?? module)], [3, 16 * id], ...(name ? [[4, message([[1, id], [2, 1]])]] : [])])],
      [5, message([[1, id], [2, text(name)], [4, text(places.get(name)?.[1] ?? source)]])],
    ]),
    ...[...mapping.ids].map(([path, id]) => [3, message([[1, id], [3, 1 << 30], [5, text(path)], [7, 1]])]),
    [9, BigInt(start) * 1_000_000_000n + BigInt(options.offsetNs ?? 0)],
    [10, Math.round(seconds * 1e9)],
    ...comments.map((comment) => [13, text(comment)]),
    [14, text(Object.keys(columns)[0])],
  ];
  const strings = [...text.ids.keys()].map((one) => [6, [...Buffer.from(one)]]);
  writeFileSync(path, gzipSync(Buffer.from(message(fields.concat(strings)))));
  return path;
}
