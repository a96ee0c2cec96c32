// The parts of a flame graph that are the same in every one. No name is ever pasted into them: the script
// reads names from the boxes as text, and writes them as text.
#pragma once

#include <string_view>

namespace wick {

inline constexpr std::string_view flame_style = R"css(
text, input, button { font: 12px sans-serif; }
#boxes > svg { cursor: pointer; }
#boxes rect { stroke: white; stroke-width: 1; }
#boxes .narrow rect { stroke: none; }
#boxes > svg:hover rect { stroke: black; }
#boxes .narrow text, #boxes .away { display: none; }
#boxes .above { opacity: 0.55; }
#boxes .match rect { fill: #ee66ee; }
)css";

inline constexpr std::string_view flame_controls = R"svg(
<foreignObject y="4" width="320" height="28"><div xmlns="http://www.w3.org/1999/xhtml">
<input id="search" type="search" size="28" placeholder="Search with a regex (/)" aria-label="Search"/>
<button id="reset">Reset (Esc)</button>
</div></foreignObject>
<text id="matched" x="760" y="20"/>
<text id="detail" y="43">Click a box to zoom.</text>
)svg";

inline constexpr std::string_view flame_script = R"js(
"use strict";
const part = (id) => document.getElementById(id);
// Each comes after its parent.
const boxes = Array.from(part("boxes").children, (element) => ({
  element,
  name: element.querySelector("text").textContent,
  start: Number(element.dataset.start),
  total: Number(element.dataset.total),
  y: Number(element.getAttribute("y")),
}));
let zoomed = boxes[0];

function zoom(target) {
  zoomed = target;
  for (const box of boxes) {
    const overlaps = box.start < target.start + target.total && target.start < box.start + box.total;
    const isAbove = overlaps && box.y < target.y;
    const share = isAbove ? 1 : box.total / target.total;
    box.element.classList.toggle("away", !overlaps);
    if (!overlaps) continue;
    box.element.classList.toggle("above", isAbove);
    box.element.classList.toggle("narrow", share * innerWidth < 20);
    box.element.setAttribute("x", (isAbove ? 0 : (100 * (box.start - target.start)) / target.total) + "%");
    box.element.setAttribute("width", 100 * share + "%");
  }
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
  search();
  zoom(boxes[0]);
}

function start() {
  const byElement = new Map(boxes.map((box) => [box.element, box]));
  const onBox = (type, action) =>
    part("boxes").addEventListener(type, (event) => action(byElement.get(event.target.closest("svg"))));
  onBox("click", zoom);
  onBox("mouseover", (box) => (part("detail").textContent = box.element.querySelector("title").textContent));
  part("search").addEventListener("input", search);
  part("reset").addEventListener("click", reset);
  addEventListener("resize", () => zoom(zoomed));
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") reset();
    if (event.key !== "/" || event.target === part("search")) return;
    event.preventDefault();
    part("search").focus();
  });
  zoom(boxes[0]);
}

if (boxes.length > 0) start();
)js";

}  // namespace wick
