// The bottom line: how much stands behind the picture, and what is missing from it.
import type { Episode, Header, Profile } from "../answers";
import { button, type Child, Drawn, fill, h } from "../dom";
import { amount, count, counted, dotted, episodeName, metricName, percent } from "../format";
import type { Scene, View, Viewer } from "../scene";

const FEW_SAMPLES = 100;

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

/** "nothing lost" only if all of the range was recorded too. */
export function lostText({ lost, skipped, episodes }: Header): string {
  const causes = Object.entries(lost).map(([cause, number]) => `${cause} ${count(number)}`);
  if (skipped) causes.push(counted(skipped, "unreadable file"));
  const hasGap = episodes.some(({ kind }) => kind === "gap");
  const lostFact = causes.length > 0 && `lost: ${causes.join(", ")}`;
  return dotted(lostFact, hasGap && episodesText("gap", episodes)) || "nothing lost";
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

  show({ profile: { value, failure } }: Scene): void {
    const otherwise = value ? "No samples" : failure ? "No answer" : "Loading…";
    if (this.drawn.isStale(value, otherwise))
      fill(this.element, value?.profiles ? this.facts(value) : fact(otherwise));
  }

  private facts(profile: Profile): Child[] {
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
      fact(
        lost,
        [
          "Counted over every profile that overlaps the range, including its part outside the range.",
          ...(profile.warnings ?? []),
        ].join(" "),
        lost !== "nothing lost",
      ),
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
      uncertainty > 0 &&
        fact(
          `graphs and trees omit calls of up to ${amount(uncertainty, unit)}`,
          "The tree reached its memory limit. The table is exact.",
          true,
        ),
      ...profile.jit_lacks.map(({ processes, effect, fix }) =>
        fact(`${processes[0] ?? ""}: ${effect}`, `Fix: ${fix}`, true),
      ),
    ];
  }
}
