import { button, h } from "../dom";

const KEYS: [string, string][] = [
  ["Drag on the timeline", "Select a range; with Shift, the baseline to compare with"],
  ["← →", "Earlier, later. So does the wheel, over the timeline"],
  ["− +", "A longer or shorter timeline"],
  ["f", "Follow live data"],
  ["m", "The next metric"],
  ["1 to 9, 0", "The views"],
  ["/", "Search"],
  ["a", "Add a filter"],
  ["i", "Invert the flame graph"],
  ["Tab", "Go to a graph, table or tree"],
  ["Arrows, in a view", "Move between frames or rows"],
  ["Enter, in a view", "Zoom to the frame, or open the row's source"],
  ["Arrows, in the heat map", "Move between cells; with Shift, mark a range. Enter selects it"],
  ["Arrows, in the threads", "The stall before or after, or one in the lane above or below"],
  ["Esc", "Clear the search, then the zoom, then the selection"],
  ["t", "Light or dark"],
  ["?", "This help"],
];

export function helpDialog(): HTMLDialogElement {
  const keys = KEYS.flatMap(([key, effect]) => [h("dt", {}, key), h("dd", {}, effect)]);
  const dialog: HTMLDialogElement = h(
    "dialog",
    { "aria-label": "Help" },
    h("h2", {}, "Keys"),
    h("dl", {}, keys),
    h("p", {}, "The URL holds the whole view, so it can be bookmarked, and the back button undoes a step."),
    button("Close", "", () => dialog.close()),
  );
  return dialog;
}
