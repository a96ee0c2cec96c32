// Asks `wick web`.
import { Failure, USUAL_FRAMES } from "./answers";
import type * as answers from "./answers";
import type { Asking, Comparing, Query, Scope } from "./answers";
import type { Chain, Findings } from "./incidents";
import { stallLabels, stallRange } from "./stalls";

type Parameters = [string, string][];

/** For so long after a range has ended, samples may still be on their way into it. */
const SETTLING_SECONDS = 2;
const MOST_STALLS = 2000;
const MOST_FINDINGS = 20;

function scoped(scope: Scope, prefix = ""): Parameters {
  const time = (second?: number): string => (second === undefined ? "" : `@${second}`);
  return [
    [`${prefix}since`, time(scope.since)],
    [`${prefix}until`, time(scope.until)],
    [`${prefix}file`, String(scope.file ?? "")],
  ];
}

function filtered(query: Query): Parameters {
  return [
    ...scoped(query),
    ...query.labels.map((label): [string, string] => ["label", label]),
    ["metric", query.metric],
    ["focus", query.focus],
    ["ignore", query.ignore],
    ["hide", query.hide],
    ["no_parked", query.noParked ? "1" : ""],
    ["frames", query.frames || USUAL_FRAMES],
  ];
}

/** A column that lists only its unusual values. See web/server/tree_json.h. */
function spread<Column extends Int32Array | Float64Array>(listed: ArrayLike<number>, column: Column): Column {
  for (let i = 0, node = 0; i < listed.length; i += 2) column[(node += listed[i]!)] = listed[i + 1]!;
  return column;
}

function withWholeTree<Answer extends { tree: answers.TreeColumns }>(answer: Answer): Answer {
  const { tree } = answer;
  tree.up = spread(tree.up, new Int32Array(tree.frames.length).fill(1));
  tree.selves = tree.selves.map((listed) => spread(listed, new Float64Array(tree.frames.length)));
  return answer;
}

export class Served implements answers.Source {
  private readonly token = new URLSearchParams(location.search).get("token") ?? "";
  private readonly page = Math.random().toString(36).slice(2);
  /** How far the daemon's clock is ahead of the browser's. */
  private skewMs: number | undefined;

  now(): number | undefined {
    return this.skewMs === undefined ? undefined : Math.ceil((Date.now() + this.skewMs) / 1000);
  }

  async about(asking: Asking): Promise<answers.About> {
    const about = await this.ask<answers.About>("source", [], asking);
    if (about.files.length === 0) this.skewMs = about.now_ns! / 1e6 - Date.now();
    return about;
  }

  timeline(query: Query, group: string, asking: Asking): Promise<answers.Timeline> {
    return this.ask("timeline", [...filtered(query), ["group", group]], asking);
  }

  async profile(query: Query, group: string, asking: Asking): Promise<answers.Profile> {
    const ask = (rough: string): Promise<answers.Profile> =>
      this.ask<answers.Profile>(
        "profile",
        [...filtered(query), ["group", group], ["rough", rough]],
        asking,
      ).then(withWholeTree);
    const first = await ask(asking.preview ? "1" : "");
    if (!first.rough) return first;
    asking.preview?.(first);
    return ask("");
  }

  top(query: Query, by: string, asking: Asking): Promise<answers.Top> {
    return this.ask("top", [...filtered(query), ["by", by]], asking);
  }

  compare(query: Query, comparing: Comparing, asking: Asking): Promise<answers.Comparison> {
    const how: Parameters = [
      ["group", comparing.group],
      ["relative", comparing.isRelative ? "1" : ""],
      ["scale", comparing.scale],
      ["invert", comparing.isInverted ? "1" : ""],
    ];
    const parameters = [...filtered(query), ...scoped(comparing.base, "base_"), ...how];
    return this.ask<answers.Comparison>("compare", parameters, asking).then(withWholeTree);
  }

  annotate(query: Query, name: string, asking: Asking): Promise<answers.Annotation> {
    return this.ask("annotate", [...filtered(query), ["function", name]], asking);
  }

  heatMap(query: Query, asking: Asking): Promise<answers.HeatMap> {
    return this.ask("heatmap", filtered(query), asking);
  }

  lanes(query: Query, asking: Asking): Promise<answers.Lanes> {
    return this.ask("lanes", filtered(query), asking);
  }

  stalls(query: Query, choice: answers.StallChoice, asking: Asking): Promise<answers.Stalls> {
    const which: Parameters = [
      ["kind", choice.kind],
      ["min", choice.leastMs > 0 ? `${choice.leastMs}ms` : ""],
      ["all", choice.hasParked ? "1" : ""],
      ["limit", String(MOST_STALLS)],
    ];
    return this.ask("stalls", [...filtered(query), ...which], asking);
  }

  findings(query: Query, asking: Asking): Promise<Findings> {
    return this.ask("explain", [...filtered(query), ["limit", String(MOST_FINDINGS)]], asking);
  }

  async chain(stall: answers.Stall, { file, frames }: Query, asking: Asking): Promise<Chain | null> {
    const which: Parameters = [
      ...scoped({ ...stallRange(stall), file }),
      ...stallLabels(stall).map((label): [string, string] => ["label", label]),
      ["frames", frames || USUAL_FRAMES],
      ["kind", stall.kind],
      ["all", "1"],
      ["limit", "1"],
    ];
    return (await this.ask<{ chains: Chain[] }>("why", which, asking)).chains[0] ?? null;
  }

  private async ask<Answer>(route: string, parameters: Parameters, asking: Asking): Promise<Answer> {
    const { pane, signal } = asking;
    const settled = (this.now() ?? Infinity) - SETTLING_SECONDS;
    const isLive = parameters.some(([key, time]) => key.endsWith("until") && Number(time.slice(1)) > settled);
    asking.isProvisional = true; // Until the server has answered.
    const search = new URLSearchParams(parameters.filter(([, value]) => value !== ""));
    search.set("pane", `${this.page}.${pane}`);
    // Without a token here, a proxy in front may be adding it.
    const headers: HeadersInit = this.token ? { Authorization: `Bearer ${this.token}` } : {};
    // A function's name can be longer than a URL may be.
    const response = await fetch(`api/${route}`, { method: "POST", body: search, headers, signal }).catch(
      () => {
        throw new Failure("`wick web` does not answer", "start it again, and open the URL that it prints");
      },
    );
    if (response.ok) {
      const answer = (await response.json()) as Answer;
      asking.isProvisional = isLive;
      return answer;
    }
    if (response.headers.get("Content-Type") !== "application/json")
      throw new Failure(`the server answered ${response.status} ${response.statusText}`);
    const { error } = (await response.json()) as {
      error: { message: string; fix: string; transient: boolean };
    };
    asking.isProvisional = isLive || error.transient;
    throw new Failure(error.message, error.fix);
  }
}
