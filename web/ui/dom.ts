// Making elements. Names are other people's text, so they only ever become text nodes and attribute values.

export type Child = Node | string | false | undefined;

export type Attributes = Record<string, string | number | boolean | undefined | ((event: never) => void)>;

/** With escapes for the characters that would hide, break or reorder the text around them. */
export function printable(text: string): string {
  return text.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function fill(parent: Element, ...children: (Child | Child[])[]): void {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) {
    if (child) fragment.append(typeof child === "string" ? printable(child) : child);
  }
  parent.replaceChildren(fragment);
}

/** A function is a listener for the event of that name, and `--name` sets a CSS variable. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: (Child | Child[])[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (typeof value === "function") element.addEventListener(name, value as EventListener);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, name === "title" ? printable(String(value)) : String(value));
  }
  if (children.length > 0) fill(element, ...children);
  return element;
}

type Box = (classes: string, ...children: (Child | Child[])[]) => HTMLElement;

export const div: Box = (classes, ...children) => h("div", { class: classes }, ...children);
export const span: Box = (classes, ...children) => h("span", { class: classes }, ...children);

export function button(
  label: string,
  title: string,
  click: () => void,
  attributes: Attributes = {},
): HTMLButtonElement {
  return h("button", { type: "button", title, click, ...attributes }, label);
}

export function chip(text: string, remove: () => void, kind = ""): HTMLElement {
  return span(
    `chip ${kind}`,
    h("span", { title: text }, text),
    button("×", "Remove", remove, { "aria-label": `Remove ${text}` }),
  );
}

export function press(element: HTMLElement, isPressed: boolean): void {
  element.setAttribute("aria-pressed", String(isPressed));
}

/** Tells when what a part was last drawn from has changed. */
export class Drawn {
  private inputs: unknown[] | undefined;

  isStale(...inputs: unknown[]): boolean {
    const before = this.inputs;
    this.inputs = inputs;
    return before?.length !== inputs.length || inputs.some((input, i) => input !== before[i]);
  }
}

/** A list to choose from, which stays open while the page refreshes. */
export class Menu {
  readonly element: HTMLSelectElement;
  private readonly drawn = new Drawn();

  constructor(label: string, choose: (value: string) => void) {
    const change = (): void => choose(this.element.value);
    this.element = h("select", { "aria-label": label, title: label, change });
  }

  show(choices: [value: string, label: string][], chosen: string): void {
    if (this.drawn.isStale(JSON.stringify(choices)))
      fill(
        this.element,
        choices.map(([value, label]) => h("option", { value }, label)),
      );
    if (this.element.value !== chosen) this.element.value = chosen;
  }
}

/** Runs the action of the key that was pressed, if it has one, and keeps the key from the rest of the page. */
export function onKey(event: KeyboardEvent, actions: Record<string, () => void>): void {
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  action();
}
