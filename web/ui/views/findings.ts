// What was wrong in the selection: in a line each above the overview, and in full as a view.
import { button, type Child, div, Drawn, fill, h, span } from "../dom";
import { amount, clock, counted, SECOND, stretch } from "../format";
import type { Finding, Findings } from "../incidents";
import type { Loader } from "../loader";
import type { Scene, View, Viewer } from "../scene";
import { type Changes, NO_FILTERS } from "../state";
import { drawChain, sourceButton } from "./chain";
import { MemoryChart } from "./memory_chart";
import { Pane } from "./pane";
import { stallNotes, withoutMetric } from "./stall_choice";

const IN_BRIEF = 3;
/** Explaining more takes seconds, which would slow down the next zoom. */
const LONGEST_UNASKED_SECONDS = 6 * 3600;
const NOT_RECORDED = "Nothing was recorded in this range";

function ask(viewer: Viewer, loader: Loader<Findings>, scene: Scene): Loader<Findings> {
  const query = withoutMetric(scene.query);
  return loader.want(query, (asking) => viewer.source.findings(query, asking));
}

function whenText({ start_ns, duration_ns }: Finding): string {
  const [since, until] = [Math.floor(start_ns / SECOND), Math.ceil((start_ns + duration_ns) / SECOND)];
  return duration_ns === 0 ? clock(since) : stretch(since, until);
}

const pastText = ({ past_ns }: Findings): string =>
  past_ns < 5 * SECOND ? "the range's own start" : `the ${amount(past_ns, "nanoseconds")} before`;

/** The viewer's form of the finding's command. A report does not have the past to compare with. */
function evidenceOf({ evidence }: Finding, isReport: boolean): Changes {
  const { command, options, base } = evidence;
  const compares = base !== null && !isReport;
  return {
    ...NO_FILTERS,
    since: evidence.since_ns / SECOND,
    until: evidence.until_ns / SECOND,
    label: ["comm", "pid"].filter((key) => key in options).map((key) => `${key}=${options[key]!}`),
    metric: options["metric"] ?? "",
    no_parked: "no-parked" in options,
    parked: "all" in options,
    view: command === "why" ? "stalls" : compares ? "compare" : "flame",
    ...(compares && { base_since: base.since_ns / SECOND, base_until: base.until_ns / SECOND }),
  };
}

const noteOf = ({ about }: Scene): Child =>
  about.note &&
  h(
    "blockquote",
    { "aria-label": "Note" },
    about.note.split("\n").map((line) => h("p", {}, line)),
  );

/** For a selection, and for a report, whose whole range was selected by its author. */
export class FindingsInBrief implements View {
  readonly element = h("section", { class: "brief", "aria-label": "Findings in brief", hidden: true });
  private readonly drawn = new Drawn();

  constructor(
    private readonly viewer: Viewer,
    private readonly loader: Loader<Findings>,
  ) {}

  show(scene: Scene): void {
    const selection = scene.state.range("since", "until");
    const isLong = selection !== undefined && selection.until - selection.since > LONGEST_UNASKED_SECONDS;
    const isSelected = scene.state.has("since") && !isLong;
    const isWanted = !scene.state.has("view") && (isSelected || scene.about.filters !== undefined);
    const answer = isWanted ? ask(this.viewer, this.loader, scene).value : undefined;
    this.element.hidden = !isWanted || !(isSelected || answer?.findings.length || scene.about.note);
    this.element.classList.toggle("loading", this.loader.isLoading);
    if (!this.drawn.isStale(answer, this.loader.failure)) return;
    const open = (): void => this.viewer.go({ view: "findings" });
    const lines = (answer?.findings ?? [])
      .slice(0, IN_BRIEF)
      .map((one) =>
        h(
          "button",
          { type: "button", title: one.summary, click: open },
          span("badge", one.kind),
          span("hint", whenText(one)),
          span("text", one.summary),
        ),
      );
    const otherwise =
      answer?.profiles === 0
        ? `${NOT_RECORDED}.`
        : answer
          ? `Nothing stands out against ${pastText(answer)}.`
          : (this.loader.failure?.message ?? "Looking for causes…");
    fill(this.element, noteOf(scene), lines.length > 0 ? lines : div("hint", otherwise));
  }
}

export class FindingsView implements View {
  private readonly drawn = new Drawn();
  private readonly list = div("list");
  private readonly memory = new MemoryChart();
  private readonly page = h(
    "div",
    { class: "findings", tabindex: 0, role: "group", "aria-label": "Findings" },
    this.list,
    this.memory.element,
  );
  private readonly pane = new Pane(this.viewer.go, "column", this.page);
  readonly element = this.pane.element;

  constructor(
    private readonly viewer: Viewer,
    private readonly loader: Loader<Findings>,
  ) {}

  show(scene: Scene): void {
    const answer = ask(this.viewer, this.loader, scene).value;
    if (answer?.profiles === 0) this.pane.say(NOT_RECORDED);
    else this.pane.show(this.loader);
    if (!answer || !this.drawn.isStale(answer, scene.state.text("theme"))) return;
    const { findings, all_findings, start_ns, duration_ns } = answer;
    const heading =
      findings.length === 0
        ? "Nothing stands out"
        : (findings.length < all_findings ? `The worst ${findings.length} of ` : "") +
          counted(all_findings, "finding");
    fill(
      this.list,
      noteOf(scene),
      h("h2", {}, heading, span("hint", ` against ${pastText(answer)}`)),
      stallNotes(answer).map((note) => div("warning", note)),
      findings.map((finding) => this.draw(finding, scene.about.filters !== undefined)),
    );
    this.memory.show(answer.sizes, { since: start_ns / SECOND, until: (start_ns + duration_ns) / SECOND });
  }

  private draw(finding: Finding, isReport: boolean): HTMLElement {
    const { go } = this.viewer;
    const evidence = evidenceOf(finding, isReport);
    const hasView = finding.evidence.command !== "processes";
    return h(
      "article",
      {},
      div(
        "bar",
        span("badge", finding.kind),
        h("b", {}, whenText(finding)),
        hasView && button("Evidence", "Select what shows it", () => go(evidence)),
        hasView && !finding.chain && sourceButton(finding, evidence, go),
      ),
      h("p", {}, finding.summary),
      finding.chain !== null && drawChain(finding.chain, go),
      h("code", {}, finding.command),
    );
  }
}
