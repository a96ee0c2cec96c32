// The viewer's regular expressions, against JavaScript's own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";

import { root, scratch } from "../support/programs.js";
import { seeded } from "./random.js";

const bundle = scratch("pattern.mjs");
execFileSync("esbuild", [join(root, "web/src/pattern.ts"), `--outfile=${bundle}`, "--log-level=error"]);
const { compilePattern } = await import(pathToFileURL(bundle));

// prettier-ignore
const PIECES = [
  "a", "b", "B", ":", ".", "\\.", "\\w", "\\x61", "\\c", "\\", "[ab]", "[^a]", "[", "]", "^", "$", "\\b", "|", "(", "(", "(?:",
  "(?=", "(?!", "(?<n>", ")", ")", ")", "*", "*", "+", "?", "{2}", "{0,2}", "{1,}", "{", "}", "😀",
];

it("matches what JavaScript matches, and refuses what it refuses", () => {
  const { below, pick } = seeded(Number(process.env.WICK_SEED ?? 1));
  const some = (list, most) => Array.from({ length: below(most) }, () => pick(list)).join("");
  for (let round = 0; round < 20_000; ++round) {
    const [source, ignoresCase] = [some(PIECES, 9), below(2) === 0];
    let expected;
    try {
      expected = new RegExp(source, ignoresCase ? "i" : "");
    } catch {
      assert.throws(() => compilePattern(source), SyntaxError);
      continue;
    }
    const matches = compilePattern(source, ignoresCase);
    for (let i = 0; i < 10; ++i) {
      const text = some([..."aaabbB:.{\\c😀"], 7);
      assert.equal(matches(text), expected.test(text), `${expected} on "${text}"`);
    }
  }
});

it("ends on what JavaScript would backtrack on for years", () => {
  for (const source of ["(.*)*x", "(a|aa)+$", "(?=(a*)*x)", "a*".repeat(30) + "x"])
    assert.equal(compilePattern(source)(`${"a".repeat(100)}!`), false);
  for (const source of ["(a{999}){999}", "(){999999999}", "(a*)\\1"])
    assert.throws(() => compilePattern(source), SyntaxError);
});
