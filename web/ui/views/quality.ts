// The bottom line: how much stands behind the picture, and what is missing from it.
import type { Episode, Header, Profile } from "../answers";
import { button, type Child, Drawn, fill, h } from "../dom";
import { amount, count, counted, dotted, episodeName, metricName, percent } from "../format";
import type { Scene, View, Viewer } from "../scene";
import { chooseFrames } from "../state";

const FEW_SAMPLES = 100;

/** Stalls that are in the totals, but are not listed singly. cli/common/header_text.cpp has the same. */
const SUMMED_STALLS = new Map([
  ["thinned_stalls", ["stall", "They came too often from one place."]],
  ["thinned_idle_waits", ["idle wait", "Their threads were waiting as usual."]],
  ["crowded_waits", ["crowded wait", "Hundreds of threads were waiting in one place."]],
  ["folded_stalls", ["stall", "Resampling or merging summed them."]],
]);

const MISSING_WAITS = Object.entries({
  open_waits: "the recording was cut off, so waits that began in its last seconds are missing",
  resumes: "a few waits were not seen to end, and are missing",
});

const fact = (text: string, title = "", isWarning = false): HTMLElement =>
  h("span", { title, class: isWarning && "warning" }, text);

/** Only running time rests on the CPU samples. */
export function samplesText({ metric, samples, records }: Header): string {
  return (metric === "cpu" || metric === "samples") && samples > 0
    ? counted(samples, "sample")
    : counted(records, "record");
}

export function wholeText({ whole, total }: Header): string {
  // Rounded down, so that 100% means every stack.
  return total > 0 ? `${(Math.floor(1000 * (whole / total)) / 10).toFixed(1)}% in whole stacks` : "";
}

function episodesText(kind: string, episodes: Episode[]): string {
  const length = episodes.reduce((sum, one) => sum + (one.kind === kind ? one.duration_ns : 0), 0);
  return `${episodeName(kind)} for ${amount(length, "nanoseconds")}`;
}

/** "nothing lost" only if all of the range was recorded too, and nothing was summed or estimated. */
export function lostText(header: Header): string {
  const { lost, skipped, episodes } = header;
  const causes = Object.entries(lost)
    .filter(([cause]) => !SUMMED_STALLS.has(cause))
    .map(([cause, number]) => `${cause} ${count(number)}`);
  if (skipped) causes.push(counted(skipped, "unreadable file"));
  const hasGap = episodes.some(({ kind }) => kind === "gap");
  const lostFact = causes.length > 0 && `lost: ${causes.join(", ")}`;
  const isExact = estimateFacts(header).length === 0 && !episodes.some(({ kind }) => kind === "resampled");
  return dotted(lostFact, hasGap && episodesText("gap", episodes)) || (isExact ? "nothing lost" : "");
}

/** Each with its explanation. */
export function estimateFacts({ lost, waits_estimated_below_ns, spread, total }: Header): [string, string][] {
  const facts = Object.entries(lost).flatMap(([cause, number]): [string, string][] => {
    const [noun, why] = SUMMED_STALLS.get(cause) ?? [];
    return noun ? [[`${counted(number, noun)} only in the totals`, `${cause}: ${why}`]] : [];
  });
  if (waits_estimated_below_ns) {
    const length = amount(waits_estimated_below_ns, "nanoseconds");
    facts.push([
      `waits under ${length} are estimates`,
      "They are sampled, and longer ones are all measured.",
    ]);
  }
  if (spread)
    facts.push([
      `${percent(spread, total)} is an estimate`,
      "It is known only to the second, which the range cuts.",
    ]);
  return facts;
}

function episodeFacts({ episodes }: Header): HTMLElement[] {
  const stretches = episodes.filter(({ kind, duration_ns }) => kind !== "gap" && duration_ns > 0);
  return Array.from(new Set(stretches.map(({ kind }) => kind)), (kind) =>
    fact(episodesText(kind, stretches), "", kind !== "boost"),
  );
}

export class Quality implements View {
  readonly element = h("footer", { class: "quality", "aria-label": "Data quality" });
  private readonly drawn = new Drawn();

  constructor(private readonly viewer: Viewer) {}

  show({ state, profile: { value, failure } }: Scene): void {
    const otherwise = value ? "No samples" : failure ? "No answer" : "Loading…";
    if (this.drawn.isStale(value, otherwise, state.has("search")))
      fill(this.element, value?.profiles ? this.facts(value, state.has("search")) : fact(otherwise));
  }

  private facts(profile: Profile, isSearching: boolean): Child[] {
    const { metric, unit, total, whole, samples, parked, parked_left_out, uncertainty } = profile;
    const isFew = metric === "cpu" && samples > 0 && samples < FEW_SAMPLES;
    const lost = lostText(profile);
    const leaveOut = (): void => this.viewer.go({ no_parked: true });
    return [
      h("b", { "data-value": total }, `${metricName(metric)}: ${amount(total, unit)}`),
      fact(samplesText(profile) + (isFew ? ", too few for reliable percentages" : ""), "", isFew),
      total > 0 &&
        fact(
          wholeText(profile),
          "Group by unwind to see why the others are incomplete",
          whole < 0.95 * total,
        ),
      lost !== "" &&
        fact(
          lost,
          [
            "Counted over every profile that overlaps the range, including its part outside the range.",
            ...MISSING_WAITS.filter(([cause]) => profile.lost[cause]).map((loss) => `${loss.join(": ")}.`),
            ...(profile.warnings ?? []),
          ].join(" "),
          lost !== "nothing lost",
        ),
      ...estimateFacts(profile).map(([text, why]) => fact(text, why)),
      profile.earlier_snapshots === true &&
        fact("earlier snapshots are left out", "They do not add up. Select one on the timeline to see it."),
      ...episodeFacts(profile),
      Boolean(parked) &&
        h(
          "span",
          {},
          `${percent(parked!, total)} is threads waiting for work `,
          button("Leave out", "", leaveOut),
        ),
      Boolean(parked_left_out) &&
        fact(`${amount(parked_left_out!, "nanoseconds")} of parked threads is left out`),
      profile.folded === true &&
        h(
          "span",
          { class: isSearching && "warning" },
          isSearching ? "the search misses folded frames " : "some frames are folded ",
          button("Show all", "", () => this.viewer.go(chooseFrames("all"))),
        ),
      uncertainty > 0 &&
        fact(
          `graphs and trees omit calls of up to ${amount(uncertainty, unit)}`,
          "The whole tree is too large, so its lightest calls are in [light calls]. The table is exact.",
          true,
        ),
      ...profile.jit_lacks.map(({ processes: [first = "", ...rest], effect, fix }) =>
        fact(`${first}${rest.length > 0 ? ` and ${rest.length} more` : ""}: ${effect}`, `Fix: ${fix}`, true),
      ),
    ];
  }
}
