// A part of the page that waits for an answer, and says so when that is late, empty or an error.
import type { Header, Query } from "../answers";
import { button, type Child, div, Drawn, fill, h } from "../dom";
import { metricName } from "../format";
import type { Loader } from "../loader";
import { type Go, NO_FILTERS, NO_SELECTION } from "../state";

const sentence = (text: string): string => text.replace(/^[a-z]/, (letter) => letter.toUpperCase());

export class Pane {
  readonly element: HTMLElement;
  private readonly content: HTMLElement;
  private readonly notice = h("div", { class: "notice", role: "status" });
  private readonly drawn = new Drawn();

  constructor(
    private readonly go: Go,
    name: string,
    ...children: Child[]
  ) {
    this.content = div(`content ${name}`, ...children);
    this.element = h("section", { class: "pane" }, this.content, this.notice);
  }

  hold(...children: Child[]): void {
    fill(this.content, ...children);
  }

  /** The answer, if there is one to draw. */
  show<Answer>(loader: Loader<Answer>): Answer | undefined {
    const { value, failure, isLoading } = loader;
    if (failure) {
      const actions = [
        button("Try again", "", () => loader.retry()),
        button("Go back", "", () => history.back()),
      ];
      this.say(sentence(failure.message), [sentence(failure.fix)], actions, "failure");
    } else {
      this.say(value === undefined ? "Loading…" : "");
    }
    this.element.classList.toggle("loading", isLoading);
    return value;
  }

  /** Likewise, unless no sample was selected. */
  showSamples<Answer extends Header>(loader: Loader<Answer>, query: Query): Answer | undefined {
    const answer = loader.value;
    if (!answer || answer.records > 0) return this.show(loader);
    this.element.classList.toggle("loading", loader.isLoading);
    const isFiltered =
      query.labels.length > 0 || query.noParked || query.focus + query.ignore + query.hide !== "";
    const details = (answer.warnings ?? []).map(sentence);
    if (answer.profiles === 0) {
      const reset = (): void => this.go({ ...NO_SELECTION, from: "", to: "" });
      this.say("Nothing was recorded in this range", details, [button("Reset the range", "", reset)]);
    } else if (isFiltered) {
      this.say("No sample passes the filters", details, [
        button("Clear the filters", "", () => this.go(NO_FILTERS)),
      ]);
    } else {
      const wall = button("Show waiting time too", "", () => this.go({ metric: "wall" }));
      this.say(
        `There is nothing under ${metricName(answer.metric)} in this range`,
        details,
        answer.metric === "cpu" ? [wall] : [],
      );
    }
    return undefined;
  }

  /** In place of the content, or nothing if `title` is empty. */
  say(title: string, details: string[] = [], actions: Child[] = [], kind = ""): void {
    this.element.classList.remove("loading");
    if (!this.drawn.isStale(title, ...details)) return;
    this.content.hidden = title !== "";
    this.notice.hidden = title === "";
    this.notice.className = `notice ${kind}`;
    fill(
      this.notice,
      h("strong", {}, title),
      details.map((text) => h("p", {}, text)),
      h("div", {}, actions),
    );
  }
}
