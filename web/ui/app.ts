// Joins the URL, the source and the views: each change of the first two draws the page anew.
import type { About, Profile, Range, Scope, Source, Timeline } from "./answers";
import { laneColours } from "./colours";
import { button, div, fill, h } from "./dom";
import { SECOND } from "./format";
import type { Findings } from "./incidents";
import { listenToKeys } from "./keyboard";
import { Loader } from "./loader";
import { keepingFocus, keepingScroll, Press } from "./place";
import { toMicrosecond } from "./ranges";
import type { Scene, View, Viewer } from "./scene";
import { type Changes, State } from "./state";
import { CallTreeView } from "./views/call_tree";
import { CompareView } from "./views/compare";
import { FindingsInBrief, FindingsView } from "./views/findings";
import { FlameView } from "./views/flame_view";
import { Groups } from "./views/groups";
import { Header } from "./views/header";
import { HeatMapView } from "./views/heat_map";
import { helpDialog } from "./views/help";
import { LanesView } from "./views/lanes";
import { Overview } from "./views/overview";
import { Pane } from "./views/pane";
import { Quality } from "./views/quality";
import { RangeBar } from "./views/range_bar";
import { SourceView } from "./views/source";
import { StallList } from "./views/stall_list";
import { Tabs } from "./views/tabs";
import { TimelineView } from "./views/timeline";

const OPENING_SECONDS = 300;
const REFRESH_EVERY_MS = 3000;
const READ_WITH_ARROWS = ["top-down", "bottom-up", "source", "stalls", "findings"];

export class App implements Viewer {
  private readonly loaders: Loader<unknown>[] = [];
  private readonly about = this.loader<About>("about");
  private readonly timeline = this.loader<Timeline>("timeline");
  private readonly profile = this.loader<Profile>("profile");
  private readonly prefersDark = matchMedia("(prefers-color-scheme: dark)");
  private readonly press = new Press();
  private contents: Profile | undefined;
  /** Whether the page, and not the user, caused the latest queries. Their answers must not scroll anything. */
  private isRefreshing = false;
  private isUrlBehind = false;
  /** While following: the end of the timeline. */
  private present: number | undefined;
  private state = new State(location.hash);
  private draw: () => void = () => undefined;

  constructor(readonly source: Source) {}

  readonly go = (changes: Changes, how?: "replace"): void => {
    const fragment = this.state.with(changes);
    if (fragment === this.state.with({})) return;
    this.setUrl(fragment, how);
    this.isRefreshing = false;
    this.draw();
  };

  loader<Answer>(pane: string): Loader<Answer> {
    const retry = (): void => {
      for (const one of this.loaders) one.forgetFailure();
      this.draw();
    };
    const loader = new Loader<Answer>(pane, () => this.press.whenUp(this.draw), retry);
    this.loaders.push(loader);
    return loader;
  }

  start(): void {
    const page = new Pane(this.go, "page");
    fill(document.body, page.element);
    // The views are made after the first scene has sent its queries, while the server works on them.
    let show: ((scene: Scene) => void) | undefined;
    const draw = (): void => {
      document.documentElement.dataset["theme"] =
        this.state.text("theme") || (this.prefersDark.matches ? "dark" : "light");
      this.about.want("about", (asking) => this.source.about(asking));
      const { mistake } = this.state;
      if (mistake) {
        const leaveOut = button("Leave it out", "", () => this.go(this.state.mistake?.without ?? {}));
        const help = "Times are in Unix seconds, as `date +%s` prints them.";
        page.say(`In this link, ${mistake.text}`, [help], [leaveOut], "failure");
      }
      const about = mistake ? undefined : page.show(this.about);
      const scene = about && this.scene(about);
      if (scene) (show ??= this.makeViews(page))(scene);
      document.body.setAttribute("aria-busy", String(this.isBusy()));
    };
    this.draw = (): void => keepingFocus(this.isRefreshing ? (): void => keepingScroll(draw) : draw);
    addEventListener("popstate", () => {
      this.state = new State(location.hash);
      this.isRefreshing = this.isUrlBehind = false;
      this.draw();
    });
    this.prefersDark.addEventListener("change", this.draw);
    setInterval(() => this.refresh(), REFRESH_EVERY_MS);
    this.draw();
  }

  /** Returns what shows a scene in them. */
  private makeViews(page: Pane): (scene: Scene) => void {
    const findings = this.loader<Findings>("findings");
    const views = new Map<string, [title: string, view: View]>([
      ["", ["Overview", new Overview(this)]],
      ["flame", ["Flame graph", new FlameView(this)]],
      ["top-down", ["Top-down", new CallTreeView(this, "topDown")]],
      ["bottom-up", ["Bottom-up", new CallTreeView(this, "bottomUp")]],
      ["source", ["Source", new SourceView(this)]],
      ["compare", ["Compare", new CompareView(this)]],
      ["heat", ["Heat map", new HeatMapView(this)]],
      ["threads", ["Threads", new LanesView(this)]],
      ["stalls", ["Stalls", new StallList(this)]],
      ["findings", ["Findings", new FindingsView(this, findings)]],
    ]);
    const help = helpDialog();
    const [header, rangeBar] = [new Header(this, help), new RangeBar(this)];
    const titles = Array.from(views, ([name, [title]]): [string, string] => [name, title]);
    const tabs = new Tabs(this, titles);
    const timeline = new TimelineView(this, this.timeline);
    const [brief, groups, quality] = [
      new FindingsInBrief(this, findings),
      new Groups(this),
      new Quality(this),
    ];
    const main = h("main");
    page.hold(
      header.element,
      rangeBar.element,
      timeline.element,
      tabs.element,
      brief.element,
      div("body", groups.element, main),
      quality.element,
    );
    document.body.append(help);
    listenToKeys(
      () => (this.state.mistake ? {} : { ...header.keys(), ...rangeBar.keys(), ...tabs.keys() }),
      () => (READ_WITH_ARROWS.includes(this.state.text("view")) ? main : undefined),
    );
    return (scene) => {
      const [, view] = views.get(scene.state.text("view")) ?? views.get("")!;
      if (main.firstChild !== view.element) fill(main, view.element);
      for (const part of [header, rangeBar, timeline, tabs, brief, groups, quality, view]) part.show(scene);
    };
  }

  private isBusy(): boolean {
    return this.loaders.some((loader) => loader.isLoading);
  }

  /** Browsers refuse a page that changes its URL too often, as a held key does. The next refresh catches up. */
  private setUrl(fragment: string, how?: "replace"): void {
    this.state = new State(fragment);
    try {
      history[how === "replace" ? "replaceState" : "pushState"](null, "", fragment);
    } catch {
      // Firefox and Safari throw, and Chromium does nothing.
    }
    this.isUrlBehind = location.hash.slice(1) !== fragment.slice(1);
  }

  /** Follows the present, and asks again where the range was not over or the daemon was away. */
  private refresh(): void {
    if (this.isUrlBehind) this.setUrl(this.state.with({}), "replace");
    if (document.hidden || this.isBusy() || this.press.isDown) return;
    if (this.state.has("follow") && (this.timeline.isResting || this.profile.isResting)) return;
    const expired = this.loaders.filter((loader) => loader.expire());
    if (expired.length === 0 && !this.state.has("follow")) return;
    this.present = undefined;
    this.isRefreshing = true;
    this.draw();
  }

  /** What the timeline is asked for. The daemon's range is put in the URL, so that a reload shows the same. */
  private window(): Scope {
    const now = this.source.now();
    const [from, to] = [this.state.second("from"), this.state.second("to")];
    const length = this.state.second("follow");
    if (now === undefined) return { since: from, until: to };
    if (length) {
      this.present ??= now;
      return { since: Math.max(0, this.present - length), until: this.present };
    }
    this.present = undefined;
    const until = to ?? Math.max(now, (from ?? 0) + 1);
    const since = from ?? Math.max(0, until - OPENING_SECONDS);
    if (from === undefined || to === undefined)
      this.setUrl(this.state.with({ from: since, to: until }), "replace");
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

  /** Unless one was chosen, the period before the selection. */
  private baseline({ since, until }: Scope): Scope | undefined {
    const [range, file] = [this.state.range("base_since", "base_until"), this.state.number("base_file")];
    if (this.state.text("view") !== "compare") return undefined;
    if (range || file !== undefined) return { ...range, file: file ?? this.state.number("file") };
    if (since === undefined || until === undefined) return undefined;
    const earlier = Math.max(0, toMicrosecond(2 * since - until));
    return { since: earlier, until: since, file: this.state.number("file") };
  }

  private scene(about: About): Scene {
    const window = this.window();
    const { state, source } = this;
    const [whole, query] = [state.query(window), state.query(state.range("since", "until") ?? window)];
    this.profile.want([query, state.group], (asking) => source.profile(query, state.group, asking));
    this.timeline.want([whole, state.group], (asking) => source.timeline(whole, state.group, asking));
    if (this.profile.value?.profiles) this.contents = this.profile.value;
    const colours = laneColours(this.timeline.value?.lanes.map(({ name }) => name) ?? []);
    const { profile, contents } = this;
    const baseline = this.baseline(query);
    return { state, about, span: this.span(window), query, baseline, profile, contents, colours };
  }
}
