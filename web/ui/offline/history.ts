// Episodes, and the time in which samples could be taken.
import type { Episode, Scope } from "../answers";
import { SECOND } from "../format";
import type { Part } from "./part";

const WINDOW_CHANGE_NS = 100e6;

/** The kinds of episode in which nothing was recorded. */
export const HOLES = ["pause", "gap", "suspend"];

export const endOf = (episode: Episode): number => episode.start_ns + episode.duration_ns;

export function between(start: number, end: number, kind = ""): Episode {
  return { kind, start_ns: start, duration_ns: end - start, text: "" };
}

/** In order of time, with those that say the same and touch made one. */
export function join(episodes: Episode[], slack = 1000): Episode[] {
  const joined: Episode[] = [];
  const latest = new Map<string, Episode>();
  for (const episode of [...episodes].sort((a, b) => a.start_ns - b.start_ns)) {
    const key = `${episode.kind} ${episode.text}`;
    const last = latest.get(key);
    if (last && episode.start_ns - endOf(last) <= slack) {
      last.duration_ns = Math.max(endOf(last), endOf(episode)) - last.start_ns;
    } else {
      joined.push({ ...episode });
      latest.set(key, joined.at(-1)!);
    }
  }
  return joined;
}

export function gapsBetween(spans: Episode[]): Episode[] {
  const joined = join(spans, WINDOW_CHANGE_NS);
  return joined.slice(1).map((span, i) => between(endOf(joined[i]!), span.start_ns, "gap"));
}

/** Of `due`, what lies before or after `covered`. A range is in whole seconds, and a recording is not. */
export function gapsAround(covered: Episode, due: Scope): Episode[] {
  const [since, until] = [due.since ?? Infinity, Math.min(due.until ?? 0, Math.floor(Date.now() / 1000))];
  return [
    between(since * SECOND, covered.start_ns, "gap"),
    between(endOf(covered), until * SECOND, "gap"),
  ].filter(({ duration_ns }) => duration_ns > SECOND);
}

export function cut(episodes: Episode[], span: Episode): Episode[] {
  return episodes.flatMap((episode) => {
    const [start, end] = [Math.max(episode.start_ns, span.start_ns), Math.min(endOf(episode), endOf(span))];
    return start < end || (start === end && episode.duration_ns === 0)
      ? [{ ...episode, start_ns: start, duration_ns: end - start }]
      : [];
  });
}

/** What these profiles cover, each moment once, less their pauses. */
export function recordedTime(parts: Part[]): number {
  const undated = parts.filter(({ span }) => span.start_ns === 0).map(({ span }) => span);
  const dated = parts.filter(({ span }) => span.start_ns !== 0);
  // Times count from here, so that they are exact.
  const origin = dated[0]?.profile.origin ?? 0;
  const stretches = dated.flatMap(({ profile, covered, episodes }) => {
    const shift = (profile.origin - origin) * SECOND;
    const holes = episodes
      .filter(({ kind }) => HOLES.includes(kind))
      .map((hole) => ({ ...hole, start_ns: hole.start_ns - origin * SECOND }));
    const end = covered[1] + shift;
    let from = covered[0] + shift;
    return join([...holes, between(end, end)]).flatMap((hole) => {
      const stretch = between(from, Math.min(hole.start_ns, end));
      from = Math.max(from, endOf(hole));
      return stretch.duration_ns > 0 ? [stretch] : [];
    });
  });
  return [...undated, ...join(stretches)].reduce((sum, stretch) => sum + stretch.duration_ns, 0);
}
