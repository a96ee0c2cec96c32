// The viewer's regular expressions, against JavaScript's own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";

import { root, scratch } from "../support/programs.js";
import { seeded } from "./random.js";

function load(name) {
  const bundle = scratch(`${name}.mjs`);
  const options = ["--bundle", "--format=esm", `--outfile=${bundle}`, "--log-level=error"];
  execFileSync("esbuild", [join(root, `web/ui/${name}.ts`), ...options]);
  return import(pathToFileURL(bundle));
}
const { compilePattern } = await load("pattern");
const { matcher } = await load("format");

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

it("leaves a simple search to JavaScript, and works out no other twice", ({ mock }) => {
  const name = "parse_binary_expression";
  const [simple, { mock: tests }] = [matcher("parse.*expr"), mock.method(RegExp.prototype, "test")];
  assert.ok(simple(name));
  assert.equal(tests.callCount(), 1);
  assert.ok(matcher("(pa|r)+.*expr")(name));
  tests.resetCalls();
  assert.ok(matcher("(pa|r)+.*expr")(name));
  assert.equal(tests.callCount(), 0);
});

it("ends on what JavaScript would backtrack on for years", () => {
  for (const source of ["(.*)*x", "(a|aa)+$", "(?=(a*)*x)", "a*".repeat(30) + "x", "a?".repeat(60) + "x"])
    assert.equal(compilePattern(source)(`${"a".repeat(100)}!`), false);
  for (const source of ["(a{999}){999}", "(){999999999}", "(a*)\\1"])
    assert.throws(() => compilePattern(source), SyntaxError);
});
