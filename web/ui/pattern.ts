// JavaScript's regular expressions, without its backtracking, with which `(.*)*x` would freeze the page. A pattern
// that could backtrack much becomes an automaton. The browser still checks the syntax and matches each character.

const MOST_STEPS = 2000;
const MOST_NATIVE_FORKS = 4;
/** With one repetition, the browser's time grows with the square of a text's length. */
const LONGEST_NATIVE_TEXT = 500;

/** The opening of a group, a repetition, a set, an escape, or any other character. */
const TOKEN =
  /\((?:\?(?:<?[=!]|<\w+>|[a-z-]*:))?|(?:[*+?]|\{\d+(?:,\d*)?\})\??|\[(?:\\.|[^\\\]])*\]|\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[a-zA-Z]|0[0-7]{0,2}|[^c])|./gs;
const REPETITION = /^(?:[*+?]|\{(\d+)(,?)(\d*)\})/;

/** It takes a character, or asks about the place, or does neither. Then all of `next` are tried. */
interface Step {
  takes?: (text: string, at: number) => boolean;
  asks?: (text: string, at: number) => boolean;
  next: Step[];
}

/** Makes the steps of a part of the pattern, given the step after them. */
type Part = (after: Step) => Step;

const END: Step = { next: [] };

/** Whether the steps lead to END from the place `from`, or with `orLater` from any place after it. */
function reaches(start: Step, text: string, from: number, orLater: boolean): boolean {
  const seenAt = new Map<Step, number>();
  let waiting = [start];
  for (let at = from; at <= text.length && waiting.length > 0; ++at) {
    const later = orLater ? [start] : [];
    for (let step; (step = waiting.pop());) {
      if (step === END) return true;
      if (seenAt.get(step) === at) continue;
      seenAt.set(step, at);
      if (step.takes?.(text, at)) later.push(...step.next);
      else if (!step.takes && (step.asks?.(text, at) ?? true)) waiting.push(...step.next);
    }
    waiting = later;
  }
  return false;
}

class Parser {
  private at = 0;
  private steps = 0;

  constructor(private readonly tokens: string[]) {}

  /** Up to the end, or past the parenthesis that closes this group. */
  choice(ignoresCase: boolean): Part {
    const branches: Part[][] = [[]];
    for (let token; (token = this.tokens[this.at++]) !== undefined && token !== ")";) {
      const parts = branches.at(-1)!;
      if (token === "|") branches.push([]);
      else
        parts.push(REPETITION.test(token) ? this.repeat(parts.pop()!, token) : this.atom(token, ignoresCase));
    }
    return (after) =>
      this.step({ next: branches.map((parts) => parts.reduceRight((next, part) => part(next), after)) });
  }

  private step(step: Step): Step {
    if (++this.steps > MOST_STEPS) throw new SyntaxError("it is too long");
    return step;
  }

  private atom(token: string, ignoresCase: boolean): Part {
    if (/^(\\[1-9k]|\(\?<[=!])/.test(token))
      throw new SyntaxError("it combines repetition with a lookbehind or a backreference");
    if (token === "(?=" || token === "(?!") {
      const ahead = this.choice(ignoresCase)(END);
      const asks = (text: string, at: number): boolean =>
        reaches(ahead, text, at, false) === (token === "(?=");
      return (after) => this.step({ asks, next: [after] });
    }
    if (token.startsWith("("))
      return this.choice(/^\(\?[a-z]*i/.test(token) || (ignoresCase && !/-\w*i/.test(token)));
    const own = new RegExp(token === "\\" ? "\\\\" : token, ignoresCase ? "yi" : "y");
    const test = (text: string, at: number): boolean => {
      own.lastIndex = at;
      return own.test(text);
    };
    const role = /^([$^]|\\[bB])$/.test(token) ? "asks" : "takes";
    return (after) => this.step({ [role]: test, next: [after] });
  }

  private repeat(part: Part, token: string): Part {
    const [sign, first, comma, last] = REPETITION.exec(token)!;
    const least = Number(first ?? sign === "+");
    const most = sign === "?" ? 1 : first && !comma ? least : last ? Number(last) : Infinity;
    return (after) => {
      let step = after;
      if (most === Infinity) (step = this.step({ next: [after] })).next.push(part(step));
      else for (let i = least; i < most; ++i) step = this.step({ next: [part(step), after] });
      for (let i = 0; i < least; ++i) step = part(step);
      return step;
    };
  }
}

/** Whether it has only a few choices, and repeats at most one character or set. */
function backtracksLittle(tokens: string[]): boolean {
  const forks = tokens.filter((token) => /^[|?]/.test(token));
  const repeated = tokens.filter(
    (_, i) => REPETITION.test(tokens[i + 1] ?? "") && !tokens[i + 1]!.startsWith("?"),
  );
  return forks.length <= MOST_NATIVE_FORKS && repeated.length <= 1 && repeated[0] !== ")";
}

/** Whether a text has a match. Throws a SyntaxError for a bad pattern. */
export function compilePattern(source: string, ignoresCase = false): (text: string) => boolean {
  const native = new RegExp(source, ignoresCase ? "i" : "");
  const tokens: string[] = source.match(TOKEN) ?? [];
  if (!tokens.some((token) => REPETITION.test(token))) return (text) => native.test(text);
  const start = new Parser(tokens).choice(ignoresCase)(END);
  const known = new Map<string, boolean>();
  const longest = backtracksLittle(tokens) ? LONGEST_NATIVE_TEXT : -1;
  return (text) =>
    text.length <= longest
      ? native.test(text)
      : (known.get(text) ?? known.set(text, reaches(start, text, 0, true)).get(text)!);
}
