// The script of the SVG that `wick flame` writes. No name is ever pasted into it: it reads names from the boxes
// as text, and writes them as text.
"use strict";
const part = (id) => document.getElementById(id);
const shorterNames = new Map();
const path = [];
// Each comes after its parent.
const boxes = Array.from(part("boxes").children, (element) => {
  const title = element.querySelector("title").textContent;
  const name = title.slice(0, title.lastIndexOf(": "));
  const { start, total, shorter } = element.dataset;
  if (shorter) shorterNames.set(name, shorter.split("\n"));
  const y = Number(element.getAttribute("y"));
  while (path.length > 0 && path.at(-1).y >= y) path.pop();
  path.push({ element, title, name, start: Number(start), total: Number(total), y, parent: path.at(-1) });
  return path.at(-1);
});
let zoomed = boxes[0];
let cursor;

const ruler = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas").getContext("2d");
ruler.font = "12px sans-serif";
const graphWidth = () => 0.98 * document.documentElement.getBoundingClientRect().width;
const overlap = (a, b) => a.start < b.start + b.total && b.start < a.start + a.total;

function fitted(name, width) {
  const forms = [name, ...(shorterNames.get(name) ?? [])];
  return forms.find((form) => form.length < width && ruler.measureText(form).width <= width) ?? forms.at(-1);
}

function zoom(target) {
  zoomed = target;
  const width = graphWidth();
  for (const box of boxes) {
    const overlaps = overlap(box, target);
    const isAbove = overlaps && box.y < target.y;
    const share = isAbove ? 1 : box.total / target.total;
    box.element.classList.toggle("away", !overlaps);
    if (!overlaps) continue;
    box.element.classList.toggle("above", isAbove);
    const isNarrow = box.element.classList.toggle("narrow", share * width < 20);
    if (!isNarrow) box.element.querySelector("text").textContent = fitted(box.name, share * width - 5);
    box.element.setAttribute("x", (isAbove ? 0 : (100 * (box.start - target.start)) / target.total) + "%");
    box.element.setAttribute("width", 100 * share + "%");
  }
}

// Without a box, it takes the cursor away.
function putCursor(box) {
  cursor?.element.classList.remove("cursor");
  cursor = box;
  part("tip").textContent = box?.title ?? "";
  if (!box) return;
  box.element.classList.add("cursor");
  if (!overlap(box, zoomed)) zoom(boxes[0]);
  const top = Number(part("boxes").getAttribute("y")) + box.y;
  const tall = part("tip").offsetHeight;
  const bottom = Number(document.documentElement.getAttribute("height"));
  part("tip-place").setAttribute("y", top + 20 + tall <= bottom ? top + 20 : Math.max(0, top - tall - 4));
  if (top < scrollY || top + 20 + tall > scrollY + innerHeight) scrollTo(0, top - innerHeight / 2);
}

// The first key that is pressed only shows where the cursor is.
function move(choose) {
  putCursor(cursor ? (choose() ?? cursor) : zoomed);
}

function beside(step) {
  const row = boxes.filter((box) => box.y === cursor.y && overlap(box, zoomed));
  return row[row.indexOf(cursor) + step];
}

function widestChild() {
  const children = boxes.filter((box) => box.parent === cursor && overlap(box, zoomed));
  return children.sort((a, b) => b.total - a.total)[0];
}

// From the heaviest on.
function goToMatch(step) {
  const matches = boxes.filter((box) => box.element.classList.contains("match"));
  matches.sort((a, b) => b.total - a.total);
  const at = matches.indexOf(cursor);
  if (matches.length > 0) putCursor(matches.at(at < 0 ? Math.min(step, 0) : (at + step) % matches.length));
}

function matcher(text) {
  try {
    const pattern = new RegExp(text, "i");
    return (name) => name.includes(text) || pattern.test(name);
  } catch {
    return (name) => name.includes(text);
  }
}

function search() {
  const text = part("search").value;
  const matches = matcher(text);
  let sum = 0;
  let countedUpTo = 0; // A match within a match counts once.
  for (const box of boxes.slice(1)) {
    const isMatch = text !== "" && matches(box.name);
    box.element.classList.toggle("match", isMatch);
    if (!isMatch || box.start < countedUpTo) continue;
    sum += box.total;
    countedUpTo = box.start + box.total;
  }
  part("matched").textContent = text === "" ? "" : `matched: ${((100 * sum) / boxes[0].total).toFixed(2)}%`;
}

function reset() {
  part("search").value = "";
  document.activeElement?.blur();
  search();
  zoom(boxes[0]);
  putCursor();
}

const pageKeys = {
  "/": () => part("search").focus(),
  Escape: reset,
  ArrowUp: () => move(() => cursor.parent),
  ArrowDown: () => move(widestChild),
  ArrowLeft: () => move(() => beside(-1)),
  ArrowRight: () => move(() => beside(1)),
  Enter: () => zoom(cursor ?? zoomed),
  Backspace: () => zoom(zoomed.parent ?? zoomed),
  n: () => goToMatch(1),
  N: () => goToMatch(-1),
  t: () => document.documentElement.classList.toggle("swapped"),
};

const searchKeys = {
  Escape: reset,
  Enter: () => {
    part("search").blur();
    putCursor();
    goToMatch(1);
  },
};

function onKey(event) {
  const action = (event.target === part("search") ? searchKeys : pageKeys)[event.key];
  const pressesButton = event.target === part("reset") && event.key === "Enter";
  if (!action || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function describe({ name, title }) {
  const facts = title.slice(name.length);
  part("detail").textContent = fitted(name, graphWidth() - ruler.measureText(facts).width) + facts;
}

function start() {
  const byElement = new Map(boxes.map((box) => [box.element, box]));
  const onBox = (type, action) =>
    part("boxes").addEventListener(type, (event) => action(byElement.get(event.target.closest("svg"))));
  const help = part("detail").textContent;
  onBox("click", (box) => {
    putCursor();
    zoom(box);
  });
  onBox("mouseover", describe);
  onBox("mouseout", () => (part("detail").textContent = help));
  part("search").addEventListener("input", search);
  part("reset").addEventListener("click", reset);
  addEventListener("resize", () => zoom(zoomed));
  addEventListener("keydown", onKey);
  zoom(boxes[0]);
}

if (boxes.length > 0) start();
