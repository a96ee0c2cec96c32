// Answers from the samples that a report carries.
import type * as answers from "../answers";
import type { Asking, Comparing, Query } from "../answers";
import type { Chain, Findings } from "../incidents";
import { annotate } from "./annotate";
import { compare } from "./compare";
import { chain, events, findings } from "./incidents";
import { Selection } from "./selection";
import type { Snapshot } from "./snapshot";
import { framesOf } from "./stacks";
import { heatMap, lanes, stalls, withoutFilters } from "./stalls";
import { timeline } from "./timeline";
import { top } from "./top";
import { TreeBuilder } from "./tree";

const distinct = (names: string[]): string[] => [...new Set(names)].filter((name) => name !== "").sort();

export class Saved implements answers.Source {
  private last: { key: string; selection: Selection } | undefined;

  constructor(private readonly snapshot: Promise<Snapshot>) {}

  now(): undefined {
    return undefined;
  }

  async about(): Promise<answers.About> {
    const { files, filters, note, frames } = await this.snapshot;
    return { files, filters, note, frames };
  }

  async timeline(query: Query, group: string, asking: Asking): Promise<answers.Timeline> {
    const selection = await this.select(query, asking);
    return { ...timeline(selection, group), events: events(selection.snapshot.incidents, query) };
  }

  async profile(query: Query, group: string, asking: Asking): Promise<answers.Profile> {
    const selection = await this.select(query, asking);
    const { names, label_sets, jit_lacks } = selection.snapshot;
    const profiles = selection.parts.map((part) => part.profile);
    let folded = false;
    selection.forEach(
      (part, sample) => (folded ||= selection.stacks.of(part, sample) !== part.profile.stacks[sample]),
    );
    return {
      ...selection.header,
      folded,
      rows: top(selection, "function"),
      groups: top(selection, `label:${group}`),
      tree: new TreeBuilder([selection], group).columns(),
      uncertainty: 0,
      columns: distinct(profiles.flatMap(({ columns }) => columns.map(({ name }) => name))),
      labels: distinct(
        label_sets.flatMap((labels) => labels.filter((_, i) => i % 2 === 0).map((key) => names[key]!)),
      ),
      hosts: distinct(profiles.map(({ host }) => host)),
      jit_lacks,
    };
  }

  async top(query: Query, by: string, asking: Asking): Promise<answers.Top> {
    const selection = await this.select(query, asking);
    return { ...selection.header, rows: top(selection, by) };
  }

  async compare(query: Query, comparing: Comparing, asking: Asking): Promise<answers.Comparison> {
    const now = await this.select(query, asking);
    const { since, until, file } = comparing.base;
    let base;
    try {
      base = new Selection(now.snapshot, { ...query, metric: now.header.metric, since, until, file });
    } catch (error) {
      // The baseline lacks the metric. As in web/server/queries.cpp, a leak that nobody chose gives way.
      if (query.metric || now.snapshot.metric || !now.header.level) throw error;
      return this.compare({ ...query, metric: "cpu" }, comparing, asking);
    }
    return compare(base, now, comparing);
  }

  async annotate(query: Query, name: string, asking: Asking): Promise<answers.Annotation> {
    return annotate(await this.select(query, asking), name);
  }

  async heatMap(query: Query, asking: Asking): Promise<answers.HeatMap> {
    const { snapshot, header } = await this.select(withoutFilters(query), asking);
    return heatMap(snapshot.stalls, query, header);
  }

  async lanes(query: Query): Promise<answers.Lanes> {
    return lanes((await this.snapshot).stalls, query);
  }

  async stalls(query: Query, choice: answers.StallChoice): Promise<answers.Stalls> {
    const snapshot = await this.snapshot;
    return stalls(snapshot.stalls, { ...query, frames: framesOf(snapshot, query) }, choice);
  }

  async findings(query: Query): Promise<Findings> {
    return findings((await this.snapshot).incidents, query);
  }

  async chain(stall: answers.Stall): Promise<Chain | null> {
    return chain((await this.snapshot).incidents, stall);
  }

  private async select(query: Query, { signal }: Asking): Promise<Selection> {
    const snapshot = await this.snapshot;
    await new Promise((resolve) => setTimeout(resolve)); // So that the page can show that it is busy.
    signal.throwIfAborted();
    const key = JSON.stringify(query);
    if (this.last?.key !== key) this.last = { key, selection: new Selection(snapshot, query) };
    return this.last.selection;
  }
}
