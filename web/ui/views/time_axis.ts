// The time axis below the timeline and the heat map, and above the lanes.
import type { Range } from "../answers";
import { offsetName, roundTimes, twinOf } from "../clock";
import { cssColour } from "../colours";
import { clock, day, fineClock } from "../format";
import { fitText } from "./canvas";

export const AXIS = 18;
const FINE_TICKS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

type Tick = [second: number, text: string];

/** Round times, at least `least` seconds apart. */
function ticksOf({ since, until }: Range, least: number): Tick[] {
  const ms = FINE_TICKS_MS.find((length) => length >= 1100 * least);
  if (ms) {
    const first = Math.ceil((1000 * since) / ms);
    const length = Math.ceil((1000 * until) / ms) - first;
    return Array.from({ length }, (_, i) => ((first + i) * ms) / 1000).map((one) => [one, fineClock(one)]);
  }
  const tick = TICKS.find((length) => length >= least) ?? 86400 * Math.ceil(least / 86400);
  return roundTimes(since, until, tick).map((second) => {
    const time = clock(second);
    const text = tick >= 86400 || time === "00:00:00" ? day(second) : time.slice(0, tick < 60 ? 8 : 5);
    return [second, text + (twinOf(second) === undefined ? "" : offsetName(second).replace(/:00$/, ""))];
  });
}

/** From x = 0. No ticks are closer than `finest` seconds. */
export function paintTimeAxis(
  context: CanvasRenderingContext2D,
  range: Range,
  width: number,
  top: number,
  finest = 1,
): void {
  const length = range.until - range.since;
  context.fillStyle = cssColour("line");
  context.fillRect(0, top, width, 1);
  for (const [second, text] of ticksOf(range, Math.max(finest, (length * 90) / width))) {
    const x = ((second - range.since) / length) * width;
    context.fillStyle = cssColour("faint");
    context.fillRect(Math.round(x), top, 1, 8);
    context.fillStyle = cssColour("muted");
    if (x + Math.max(60, context.measureText(text).width + 4) < width)
      context.fillText(fitText(context, text, 80), x + 4, top + AXIS - 7);
  }
}
