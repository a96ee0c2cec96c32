// A function's name that is shortened to fit the cell or the heading that it stands in. Its tip has all of it.
import { fill, h } from "../dom";
import { shorterNames } from "../short_names";
import { shortenFor } from "./canvas";

const TAG = "wick-name";
const ruler = h("canvas").getContext("2d")!;
const namesByHolder = new Map<Element, FittedName>();

// All are measured before any is changed, or each change would cost a layout.
const observer = new ResizeObserver((entries) => {
  const names = entries.flatMap(({ target }) => namesByHolder.get(target) ?? []);
  const forms = names.map((name) => name.fitted());
  names.forEach((name, i) => fill(name, forms[i]));
});

class FittedName extends HTMLElement {
  whole = "";
  private holder: Element | undefined;

  connectedCallback(): void {
    this.holder = this.closest("td, .title") ?? undefined;
    if (!this.holder) return;
    namesByHolder.set(this.holder, this);
    observer.observe(this.holder);
  }

  disconnectedCallback(): void {
    if (!this.holder || namesByHolder.get(this.holder) !== this) return;
    namesByHolder.delete(this.holder);
    observer.unobserve(this.holder);
  }

  fitted(): string {
    const holder = this.holder!;
    const right = holder.getBoundingClientRect().right - parseFloat(getComputedStyle(holder).paddingRight);
    const room = right - this.getBoundingClientRect().left;
    const { fontWeight, fontSize, fontFamily } = getComputedStyle(this);
    ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
    return shortenFor(ruler, this.whole, room);
  }
}
customElements.define(TAG, FittedName);

export function fittedName(name: string): HTMLElement {
  if (shorterNames(name).length === 0) return h("span", { title: name }, name);
  const element = new FittedName();
  element.whole = name;
  fill(element, name);
  return h("span", { title: name }, element);
}
