// The steps of a random walk through the viewer. Each is chosen first, so that it can be told if it never ends.
import { START } from "./made_up.js";

// prettier-ignore
const KEYS = [
  "ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowRight", "ArrowUp", "ArrowDown", "ArrowDown", "PageUp", "PageDown", "Enter",
  "Escape", "Escape", "Tab", "Space", "-", "+", "+", "f", "m", "i", "t", "a", "/", "?", "1", "2", "3", "4", "5", "6",
  "7", "8", "9", "Shift+ArrowDown", "Shift+ArrowRight",
];
// prettier-ignore
const NONSENSE = [
  "", "0", "-1", "0.5", "1e21", "1e999", "nan", "8999999999", "999999999999999", "1700000000000", "9".repeat(400), "false",
  "(", "[", "\\", "%", " ", "(.*)*x", "(a{999}){999}", "__proto__", "constructor", "\u200b\u202e😀", "a.b.c", "=", "!=*",
];
const WORDS = {
  metric: ["cpu", "blocked", "wall", "runqueue", "samples", "off_cpu", "overrun"],
  label: ["comm=api", "comm!=a*", "wait=lock", `comm=${"*a".repeat(30)}x`],
  view: ["flame", "top-down", "bottom-up", "source", "compare", "heat", "threads", "stalls"],
  kind: ["blocked", "runqueue", "running"],
  min: ["100", "77"],
  order: ["length", "-length", "start"],
  group: ["process", "thread", "wait"],
  rows: ["line", "module"],
  sort: ["name", "-total", "delta"],
  theme: ["dark", "light"],
  follow: ["1", "60", "86400"],
};
const TIMES = ["from", "to", "since", "until", "base_since", "base_until"];
const NAMES = ["function", "search", "focus", "ignore", "hide"];
// prettier-ignore
const OTHERS = [
  "file", "base_file", "no_parked", "states", "zoom", "invert", "toggled", "call", "copy", "line", "address", "sides", "relative",
  "stall", "parked",
];
const TARGETS = [
  "button",
  "button",
  ".range button",
  "tbody tr",
  ".twisty",
  ".flame",
  "main canvas",
  ".listing > div",
  "select",
];

/** In the page: a point in one of the elements in sight. A menu has no point, and is chosen from at once. */
function aim([selector, which, across, down]) {
  const within = document.querySelector("dialog[open]") ?? document;
  const points = Array.from(within.querySelectorAll(selector), (element) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return { element, x: left + across * width, y: top + down * Math.min(height, 150), width };
  }).filter(({ x, y, width }) => width > 0 && x < innerWidth && y > 0 && y < innerHeight);
  const { element, x = 1, y = 1 } = points[Math.floor(which * points.length)] ?? {};
  if (!(element instanceof HTMLSelectElement)) return [x, y];
  element.selectedIndex = Math.floor(across * element.length);
  element.dispatchEvent(new Event("change"));
  return undefined;
}

/** In the page. */
function typeTime([label, text]) {
  const input = document.querySelector(`input[aria-label=${label}]`);
  input.focus();
  input.value = text;
  input.blur();
}

/** Returns what chooses the next step: its description, and what takes it. `names` are some of the profile's functions. */
export function stepsOn(page, { fraction, below, pick }, { seconds, names }) {
  const { mouse, keyboard } = page;
  const fractions = (count) => Array.from({ length: count }, () => Number(fraction().toFixed(3)));
  const time = () => START - 20 + below(seconds + 40);
  const onTimeline = (across) => page.evaluate(aim, [".timeline", 0, across, 0.5]);
  const holding = async (key, action) => {
    if (key) await keyboard.down(key);
    await action();
    if (key) await keyboard.up(key);
  };
  const setUrl = (changes, keepsRest) =>
    page.evaluate(
      ([changes, keepsRest]) => {
        const kept = Object.fromEntries(new URLSearchParams(keepsRest ? location.hash.slice(1) : ""));
        location.hash = String(new URLSearchParams({ ...kept, ...changes }));
      },
      [changes, keepsRest],
    );

  const click = () => {
    const [target, clickCount] = [[pick(TARGETS), ...fractions(3)], pick([1, 1, 1, 1, 2])];
    const take = async () => {
      const point = await page.evaluate(aim, target);
      if (point) await mouse.click(...point, { clickCount });
    };
    return [`click ${clickCount}× ${target.join(" ")}`, take];
  };
  const press = () => {
    const [key, times] = [pick(KEYS), pick([1, 1, 1, 1, 1, 1, 1, 2, 8])];
    const take = async () => {
      for (let i = 0; i < times; ++i) await keyboard.press(key);
    };
    return [`press ${times}× ${key}`, take];
  };
  const drag = () => {
    const [[across], pixels, key] = [fractions(1), pick([2, -9, 60, -300, 2000]), pick(["", "", "Shift"])];
    const chart = pick([".timeline", ".timeline, .heat-map canvas, .lanes > .plot canvas"]);
    const take = async () => {
      const [x, y] = await page.evaluate(aim, [chart, 0.9, across, 0.5]);
      await mouse.move(x, y);
      await mouse.down();
      await mouse.move(x + pixels, y + pixels / 4);
      await mouse.up();
    };
    return [`drag ${key} on ${chart} from ${across} by ${pixels} px`, () => holding(key, take)];
  };
  const wheel = () => {
    const [[across], turn, key] = [
      fractions(1),
      pick([100, -100, 900, -900, 1e6, -1e6]),
      pick(["", "Control"]),
    ];
    const take = async () => {
      await mouse.move(...(await onTimeline(across)));
      await mouse.wheel(0, turn);
    };
    return [`wheel ${key} at ${across} by ${turn}`, () => holding(key, take)];
  };
  const change = () => {
    const key = pick([...Object.keys(WORDS), ...TIMES, ...NAMES, ...OTHERS]);
    const sound =
      WORDS[key] ?? (TIMES.includes(key) ? [time(), time() + 0.5] : NAMES.includes(key) ? names : [0, 1]);
    const changes = { [key]: pick(below(2) === 0 ? sound : NONSENSE) };
    return [`set ${JSON.stringify(changes)}`, () => setUrl(changes, true)];
  };
  // Or nonsense would pile up, and the walk would see little but errors.
  const startOver = () => {
    const from = time();
    const state = {
      view: pick(["", ...WORDS.view]),
      ...(below(2) === 0 && { from, to: from + 1 + below(seconds) }),
    };
    const take = async () => {
      await keyboard.press("Escape");
      await setUrl(state, false);
    };
    return [`visit ${JSON.stringify(state)}`, take];
  };
  const other = () => {
    const size = { width: pick([300, 900, 1024, 1366]), height: pick([200, 600, 768]) };
    const typed = [
      pick(["From", "To"]),
      pick(["", "0001-01-01T00:00", "2023-11-14T22:14", "9999-12-31T23:59"]),
    ];
    const [text, way] = [pick([...NONSENSE, ...names]), pick([-1, -1, 1])];
    return pick([
      [`resize to ${size.width}×${size.height}`, () => page.setViewportSize(size)],
      [`type ${typed.join(" ")}`, () => page.evaluate(typeTime, typed)],
      [`paste ${JSON.stringify(text)}`, () => keyboard.insertText(text)],
      [`history ${way}`, () => page.evaluate((way) => history.go(way), way)],
    ]);
  };

  const kinds = [
    [click, 10],
    [press, 10],
    [drag, 2],
    [wheel, 1],
    [change, 4],
    [startOver, 3],
    [other, 2],
  ];
  const weighted = kinds.flatMap(([kind, weight]) => Array(weight).fill(kind));
  return () => pick(weighted)();
}
