// A frame's kind picks its hue and its name the shade, so that a function looks the same in every graph.
import { hash, type Kind } from "./calls";

const HUES: Record<Kind, [first: number, spread: number, saturation: number]> = {
  native: [14, 30, 82],
  inlined: [105, 45, 45],
  kernel: [198, 22, 68],
  interpreted: [268, 40, 58],
  process: [220, 0, 8],
};

const LANE_HUES = [24, 210, 145, 280, 48, 340, 182, 88, 245, 4];

export const isDark = (): boolean => document.documentElement.dataset["theme"] === "dark";

export function cssColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function frameColour({ kind, name }: { kind: Kind; name: string }): string {
  const [first, spread, saturation] = HUES[kind];
  const bits = hash(name);
  const [hue, shade] = [first + ((bits & 255) / 256) * spread, (bits >>> 8) % 9];
  return isDark()
    ? `hsl(${hue} ${saturation * 0.7}% ${29 + shade}%)`
    : `hsl(${hue} ${saturation}% ${70 + shade}%)`;
}

/** `change` runs from -1, all gone, to 1, all new. */
export function changeColour(change: number): string {
  const [hue, strength] = [change > 0 ? 6 : 212, Math.min(1, Math.abs(change))];
  return isDark() ? `hsl(${hue} 62% ${31 + 14 * strength}%)` : `hsl(${hue} 85% ${82 - 16 * strength}%)`;
}

type Rgb = [number, number, number];

// Each grows away from its page in lightness, so that it can be read without telling hues apart.
// prettier-ignore
const HEAT: Record<"light" | "dark", Rgb[]> = {
  light: [[255, 246, 226], [253, 211, 140], [243, 134, 52], [196, 48, 32], [104, 12, 36]],
  dark: [[38, 33, 42], [96, 42, 58], [188, 70, 42], [242, 150, 52], [255, 236, 170]],
};

/** `share` runs from 0 to 1. */
export function heatColour(share: number, dark = isDark()): string {
  const stops = HEAT[dark ? "dark" : "light"];
  const at = Math.max(0, Math.min(1, share)) * (stops.length - 1);
  const [low, high] = [stops[Math.floor(at)]!, stops[Math.ceil(at)]!];
  return `rgb(${low.map((value, i) => Math.round(value + (high[i]! - value) * (at % 1))).join(" ")})`;
}

/** A name keeps its colour from range to range, unless a heavier one took it. */
export function laneColours(names: string[]): Map<string, string> {
  const free = new Set(LANE_HUES.keys());
  const colours = new Map<string, string>();
  for (const name of names.slice(0, LANE_HUES.length)) {
    let slot = hash(name) % LANE_HUES.length;
    while (!free.delete(slot)) slot = (slot + 1) % LANE_HUES.length;
    colours.set(name, `hsl(${LANE_HUES[slot]!} ${isDark() ? "52% 52%" : "64% 56%"})`);
  }
  return colours;
}
