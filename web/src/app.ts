// Joins the URL, the source and the views: each change of the first two draws the page anew.
import type { About, Profile, Range, Scope, Source, Timeline } from "./answers";
import { laneColours } from "./colours";
import { fill, h, onKey } from "./dom";
import { SECOND } from "./format";
import { Loader } from "./loader";
import type { Scene, View, Viewer } from "./scene";
import { type Changes, State } from "./state";
import { CallTreeView } from "./views/call_tree";
import { CompareView } from "./views/compare";
import { FlameView } from "./views/flame_view";
import { Groups } from "./views/groups";
import { Header } from "./views/header";
import { Help } from "./views/help";
import { Overview } from "./views/overview";
import { Pane } from "./views/pane";
import { Quality } from "./views/quality";
import { RangeBar } from "./views/range_bar";
import { SourceView } from "./views/source";
import { Tabs } from "./views/tabs";
import { TimelineView } from "./views/timeline";

const OPENING_SECONDS = 300;
const FOLLOW_EVERY_MS = 3000;

export class App implements Viewer {
  private readonly loaders: Loader<unknown>[] = [];
  private readonly about = this.loader<About>("about");
  private readonly timeline = this.loader<Timeline>("timeline");
  private readonly profile = this.loader<Profile>("profile");
  private readonly prefersDark = matchMedia("(prefers-color-scheme: dark)");
  private contents: Profile | undefined;
  /** How far the daemon's clock is ahead of the browser's. */
  private skewMs: number | undefined;
  /** While following: the end of the timeline. */
  private present: number | undefined;
  private state = new State(location.hash);
  private draw: () => void = () => undefined;

  constructor(readonly source: Source) {}

  readonly go = (changes: Changes, how?: "replace"): void => {
    const fragment = this.state.with(changes);
    if (fragment === this.state.with({})) return;
    this.state = new State(fragment);
    history[how === "replace" ? "replaceState" : "pushState"](null, "", fragment);
    this.draw();
  };

  loader<Answer>(pane: string): Loader<Answer> {
    const loader = new Loader<Answer>(pane, () => this.draw());
    this.loaders.push(loader);
    return loader;
  }

  start(): void {
    const page = new Pane(this.go, "page");
    fill(document.body, page.element);
    // The views are made after the first scene has sent its queries, while the server works on them.
    let show: ((scene: Scene) => void) | undefined;
    this.draw = (): void => {
      document.documentElement.dataset["theme"] =
        this.state.text("theme") || (this.prefersDark.matches ? "dark" : "light");
      const about = page.show(this.about.want("about", (asking) => this.source.about(asking)));
      const scene = about && this.scene(about);
      if (scene) (show ??= this.makeViews(page))(scene);
      document.body.setAttribute("aria-busy", String(this.isBusy()));
    };
    addEventListener("popstate", () => {
      this.state = new State(location.hash);
      this.draw();
    });
    this.prefersDark.addEventListener("change", this.draw);
    setInterval(() => this.follow(), FOLLOW_EVERY_MS);
    this.draw();
  }

  /** Returns what shows a scene in them. */
  private makeViews(page: Pane): (scene: Scene) => void {
    const views = new Map<string, [title: string, view: View]>([
      ["", ["Overview", new Overview(this)]],
      ["flame", ["Flame graph", new FlameView(this)]],
      ["top-down", ["Top-down", new CallTreeView(this, "topDown")]],
      ["bottom-up", ["Bottom-up", new CallTreeView(this, "bottomUp")]],
      ["source", ["Source", new SourceView(this)]],
      ["compare", ["Compare", new CompareView(this)]],
    ]);
    const help = new Help();
    const [header, rangeBar] = [new Header(this, help), new RangeBar(this)];
    const tabs = new Tabs(
      this,
      Array.from(views, ([name, [title]]) => [name, title]),
    );
    const [timeline, groups, quality] = [
      new TimelineView(this, this.timeline),
      new Groups(this),
      new Quality(this),
    ];
    const main = h("main");
    page.hold(
      header.element,
      rangeBar.element,
      timeline.element,
      tabs.element,
      h("div", { class: "body" }, groups.element, main),
      quality.element,
    );
    document.body.append(help.element);
    addEventListener("keydown", (event) => {
      if (
        event.target instanceof Element &&
        event.target.closest("input:not([type=checkbox]), select, dialog")
      )
        return;
      onKey(event, { ...header.keys(), ...rangeBar.keys(), ...tabs.keys() });
    });
    return (scene) => {
      const [, view] = views.get(scene.state.text("view")) ?? views.get("")!;
      if (main.firstChild !== view.element) fill(main, view.element);
      for (const part of [header, rangeBar, timeline, tabs, groups, quality, view]) part.show(scene);
    };
  }

  private isBusy(): boolean {
    return this.loaders.some((loader) => loader.isLoading);
  }

  private now(about: About): number | undefined {
    if (about.files.length > 0 || about.now_ns === undefined) return undefined;
    this.skewMs ??= about.now_ns / 1e6 - Date.now();
    return Math.ceil((Date.now() + this.skewMs) / 1000);
  }

  private follow(): void {
    if (!this.state.has("follow") || document.hidden || this.isBusy()) return;
    this.present = undefined;
    this.draw();
  }

  /** What the timeline is asked for. The daemon's range is put in the URL, so that a reload shows the same. */
  private window(now: number | undefined): Scope {
    const [from, to, length] = [
      this.state.number("from"),
      this.state.number("to"),
      this.state.number("follow"),
    ];
    if (now === undefined) return { since: from, until: to };
    if (length) {
      this.present ??= now;
      return { since: Math.max(0, this.present - length), until: this.present };
    }
    this.present = undefined;
    const until = to ?? now;
    const since = from ?? until - OPENING_SECONDS;
    if (from === undefined || to === undefined) {
      const fragment = this.state.with({ from: since, to: until });
      this.state = new State(fragment);
      history.replaceState(null, "", fragment);
    }
    return { since, until };
  }

  private span(window: Scope): Range | undefined {
    const { start_ns, duration_ns } = this.timeline.value ?? {};
    const since = window.since ?? (start_ns ? Math.floor(start_ns / SECOND) : undefined);
    const until = window.until ?? (start_ns ? Math.ceil((start_ns + duration_ns!) / SECOND) : undefined);
    return since === undefined || until === undefined
      ? undefined
      : { since, until: Math.max(until, since + 1) };
  }

  /** Unless one was chosen, the stretch before the selection. */
  private baseline({ since, until }: Scope): Scope | undefined {
    const [range, file] = [this.state.range("base_since", "base_until"), this.state.number("base_file")];
    if (this.state.text("view") !== "compare") return undefined;
    if (range || file !== undefined) return { ...range, file: file ?? this.state.number("file") };
    if (since === undefined || until === undefined) return undefined;
    return { since: Math.max(0, 2 * since - until), until: since, file: this.state.number("file") };
  }

  private scene(about: About): Scene {
    const now = this.now(about);
    const window = this.window(now);
    const { state, source } = this;
    const [whole, query] = [state.query(window), state.query(state.range("since", "until") ?? window)];
    this.profile.want([query, state.group], (asking) => source.profile(query, state.group, asking));
    this.timeline.want([whole, state.group], (asking) => source.timeline(whole, state.group, asking));
    if (this.profile.value?.profiles) this.contents = this.profile.value;
    const colours = laneColours(this.timeline.value?.lanes.map(({ name }) => name) ?? []);
    const { profile, contents } = this;
    return {
      state,
      about,
      now,
      span: this.span(window),
      query,
      baseline: this.baseline(query),
      profile,
      contents,
      colours,
    };
  }
}
