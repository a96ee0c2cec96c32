// Who gets a key that no part of the page has taken.
import { onKey } from "./dom";

/** `arrowsGoTo` gives the view, if it is one that is read with the arrows. */
export function listenToKeys(
  keys: () => Record<string, () => void>,
  arrowsGoTo: () => HTMLElement | undefined,
): void {
  addEventListener("keydown", (event) => {
    const isIn = (selector: string): boolean =>
      event.target instanceof Element && event.target.closest(selector) !== null;
    // A dialog that has just closed keeps the focus until the browser next paints.
    if (isIn("input:not([type=checkbox]), select, dialog[open]")) return;
    if (!event.key.startsWith("Arrow") || isIn(".range, .timeline")) {
      onKey(event, keys());
      return;
    }
    // In a graph, a table or a listing, an arrow never moves the time, even where it has nowhere to go.
    if (isIn(".body [tabindex]")) return;
    const parts = arrowsGoTo()?.querySelectorAll<HTMLElement>("[tabindex]") ?? [];
    const part = [...parts].find((one) => one.offsetParent !== null);
    const handOver = (): void => {
      part?.focus();
      part?.dispatchEvent(new KeyboardEvent("keydown", { key: event.key }));
    };
    onKey(event, part ? { [event.key]: handOver } : keys());
  });
}
