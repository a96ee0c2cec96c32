// What each part of the page is drawn from.
import type { About, Profile, Query, Range, Scope, Source } from "./answers";
import type { Loader } from "./loader";
import type { Go, State } from "./state";

/** The same for the life of the page. */
export interface Viewer {
  source: Source;
  go: Go;
  /** Counted among what the page is waiting for. */
  loader<Answer>(pane: string): Loader<Answer>;
}

export interface Scene {
  state: State;
  about: About;
  /** What the timeline spans, once that is known. */
  span: Range | undefined;
  /** What the views below it show: the dragged range, or else its span. */
  query: Query;
  /** Only while comparing. */
  baseline: Scope | undefined;
  profile: Loader<Profile>;
  /** The last answer that had any profile, for the menus. */
  contents: Profile | undefined;
  /** Of the timeline's lanes. */
  colours: Map<string, string>;
}

export interface View {
  readonly element: HTMLElement;
  show(scene: Scene): void;
}
