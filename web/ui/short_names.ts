// Shorter ways to write a C++ or Rust name, all of which keep the function's own name.
// base/short_names.h describes them, and tests/base/short_names.txt has the cases for both.

const MOST_KEPT_SCOPES = 8;
const CLOSING: Record<string, string> = { "<": ">", "(": ")", "[": "]", "{": "}" };
/** Operators, whose characters are no brackets, and then brackets. In an expression, each operand has parentheses. */
const SYMBOLS =
  /\boperator(?:<(?=<\w)|\(\)|<=>|<<|>>|<|>)|->|(?<=\))(?:<[<=]?|>[>=])(?=\()|(?<bracket>[<([{>)\]}])/g;

/** From each opening bracket to its partner, which is the end in a name that was cut. */
function partnersIn(name: string): Map<number, number> {
  const partners = new Map<number, number>();
  const open: number[] = [];
  for (const { index, groups } of name.matchAll(SYMBOLS)) {
    const bracket = groups?.["bracket"];
    if (bracket === undefined) continue;
    if (bracket in CLOSING) {
      open.push(index);
      partners.set(index, name.length);
    } else if (open.length > 0 && bracket === CLOSING[name[open.at(-1)!]!]) {
      partners.set(open.pop()!, index);
    }
  }
  return partners;
}

/** Empties the brackets that follow a name, and lie within `depth` others of those. */
function fold(name: string, bracket: "<" | "(", depth: number): string {
  const endsName = bracket === "<" ? /[^.]/ : /[\w>)]/;
  const ends: number[] = [];
  let [folded, copied] = ["", 0];
  for (const [at, end] of partnersIn(name)) {
    if (at < copied || name[at] !== bracket || end <= at + 1 || !endsName.test(name[at - 1] ?? "")) continue;
    while (ends.length > 0 && ends.at(-1)! < at) ends.pop();
    if (ends.length < depth) ends.push(end);
    else [folded, copied] = [`${folded}${name.slice(copied, at + 1)}…`, end];
  }
  return folded + name.slice(copied);
}

/** Where `text` stands outside all brackets. */
function findOutside(name: string, text: string): number[] {
  const partners = partnersIn(name);
  const places: number[] = [];
  for (let at = 0; at < name.length; at = (partners.get(at) ?? at) + 1)
    if (name.startsWith(text, at)) places.push(at);
  return places;
}

/** Each is shorter than the one before. Empty for a name without template arguments or scopes. */
export function shorterNames(name: string): string[] {
  if (!/<|::/.test(name)) return [];
  const forms: string[] = [];
  let last = name;
  const offer = (form: string): void => {
    if (form && form.length < (forms.at(-1) ?? name).length) forms.push(form);
    last = form;
  };
  offer(fold(last, "<", 1));
  offer(fold(last, "<", 0));
  offer(fold(last, "(", 0));

  const end = partnersIn(last).get(0);
  if (end && last.startsWith("<") && last.startsWith(">::", end)) {
    const [type, rest] = [last.slice(1, end).replace(/\b\w+::/g, ""), last.slice(end + 1)];
    offer(`<${type}>${rest}`);
    offer(type.slice(0, findOutside(type, " as ")[0]) + rest);
  }

  // A lambda is known by the function that holds it.
  const scoped = last;
  const scopes = findOutside(scoped, "::").filter(
    (at) => !/^([{<$]|operator\(\))/.test(scoped.slice(at + 2)),
  );
  for (const at of scopes.slice(-MOST_KEPT_SCOPES)) offer(`…${scoped.slice(at)}`);
  if (scopes.length > 0) offer(scoped.slice(scopes.at(-1)! + 2));
  return forms;
}

/** The longest form that fits, or else the shortest. */
export function shortenName(name: string, fits: (form: string) => boolean): string {
  if (fits(name)) return name;
  const forms = shorterNames(name);
  return forms.find(fits) ?? forms.at(-1) ?? name;
}

/** For a place whose width is not known. */
export function shortName(name: string, characters: number): string {
  return shortenName(name, (form) => form.length <= characters);
}
