// Drawing replaces elements. This keeps the user's place in them: a click under way, the focus, and the scrolling.

const SCROLLERS = "[tabindex], .advice, .quality";

/** A click is lost if its element is replaced between the press and the release, so drawing waits for that. */
export class Press {
  isDown = false;
  private waiting: (() => void) | undefined;

  constructor() {
    const press = ({ button, target }: PointerEvent): void => {
      // An open menu takes the release from the page.
      this.isDown = button === 0 && !(target instanceof HTMLSelectElement);
    };
    const release = ({ buttons }: PointerEvent): void => {
      if (!this.isDown || buttons !== 0) return;
      this.isDown = false;
      // The click comes after the release.
      if (this.waiting) setTimeout(() => this.whenUp(this.waiting));
    };
    addEventListener("pointerdown", press, true);
    for (const type of ["pointerup", "pointercancel", "pointermove"] as const)
      addEventListener(type, release, true);
  }

  /** Now, or after the click. A later call takes the place of one that waits. */
  whenUp(action: (() => void) | undefined): void {
    this.waiting = this.isDown ? action : undefined;
    if (!this.isDown) action?.();
  }
}

/** If `draw` replaces the button that has the focus, the nearest one of the same name gets it. */
export function keepingFocus(draw: () => void): void {
  const nameOf = (button: Element): string => button.getAttribute("aria-label") ?? button.textContent;
  const focused = document.activeElement;
  const around: Element[] = [];
  for (let above = focused?.parentElement; above; above = above.parentElement) around.push(above);
  draw();
  if (!focused || focused.isConnected) return;
  const buttons = around.find((above) => above.isConnected)?.querySelectorAll("button") ?? [];
  [...buttons].find((button) => nameOf(button) === nameOf(focused))?.focus({ preventScroll: true });
}

export function keepingScroll(draw: () => void): void {
  const places = Array.from(document.querySelectorAll(SCROLLERS), (element) => ({
    element,
    top: element.scrollTop,
  }));
  draw();
  for (const { element, top } of places) if (element.scrollTop !== top) element.scrollTop = top;
}

/**
 * Takes the click that makes this one a double click, wherever it lands. By then the first may have moved
 * something else under the pointer.
 */
export function onSecondClick(first: MouseEvent, action: () => void): void {
  if (first.detail !== 1) return;
  const take = (second: MouseEvent): void => {
    if (second.detail !== 2) return;
    second.preventDefault();
    second.stopPropagation();
    action();
  };
  addEventListener("click", take, { capture: true, once: true });
}
