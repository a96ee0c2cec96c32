#include "analysis/query/snapshots.h"

#include <algorithm>

#include "analysis/query/gauges.h"
#include "profile/history.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

using std::chrono::seconds;

WallTime time_of(UnixSecond second) { return std::clamp(second, kNoTime, second_of(WallTime::max())); }

WallTime last_moment(const Profile& profile) {
  if (profile.start == WallTime()) return {};
  return std::max(profile.start, profile.start + profile.duration - std::chrono::nanoseconds(1));
}

bool has_several_hosts(const Profile& profile) {
  return profile.metadata.host.find(',') != std::string::npos;
}

// Files that say how many runs they hold are written with one snapshot of each host. In a file of several
// hosts, an episode does not say whose it is.
std::set<WallTime> trace_ends(const Profile& profile) {
  std::set<WallTime> ends;
  if (profile.metadata.runs || has_several_hosts(profile)) return ends;
  for (const Episode& episode : profile.metadata.episodes) {
    if (episode.kind == EpisodeKind::kGap || is_end_of_trace(episode)) ends.insert(episode.start);
  }
  return ends;
}

std::string text_of(const Profile& profile, LabelSetId labels, std::string_view key) {
  const Label* const label = find_label(profile, labels, key);
  return label != nullptr ? label_value(profile, *label) : "";
}

std::string process_of(const Profile& profile, const Sample& sample) {
  std::string process =
      text_of(profile, sample.labels, kLabels.pid) + " " + text_of(profile, sample.labels, kLabels.exe);
  // One pid at two times may be two processes there.
  const bool is_ambiguous =
      has_several_hosts(profile) && find_label(profile, sample.labels, kLabels.host) == nullptr;
  if (is_ambiguous) process += " " + std::to_string(number_of(sample.time));
  return process;
}

WallTime last_allocation(const Profile& profile) {
  const std::optional<size_t> column = find_column(profile, kColumns.alloc_space);
  UnixSecond last;
  for (size_t i = 0; column && i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (profile.values_of(i)[*column] != 0)
      last = std::max(last, sample.until > sample.time ? sample.until - seconds(1) : sample.time);
  }
  return time_of(last);
}

bool is_end_of_heap_trace(const Episode& episode) {
  return is_end_of_trace(episode) && episode.text.substr(kEndOfTraceMark.size()).starts_with("heap");
}

WallTime last_before(const std::set<WallTime>& ends, WallTime time) {
  const auto next = ends.lower_bound(time);
  return next == ends.begin() ? WallTime() : *std::prev(next);
}

}  // namespace

Readings ReadingFinder::find(const Profile& profile, bool is_window, bool is_whole) {
  std::set<WallTime> own_ends;
  std::set<WallTime>& ends = is_window ? traces_[profile.metadata.host].ends : own_ends;
  ends.merge(trace_ends(profile));
  Readings readings{.is_window = is_window};
  const bool has_levels = has_snapshot_column(profile);

  std::map<Reading, size_t> known;
  for (size_t i = 0; has_levels && i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (!has_snapshot(profile, i) ||
        readings.by_labels_and_time.contains({sample.labels, number_of(sample.time)}))
      continue;
    Reading reading{host_of(profile, sample.labels), process_of(profile, sample),
                    is_window ? WallTime() : profile.start,
                    sample.has_time() ? time_of(sample.time) : last_moment(profile)};
    reading.began = std::max(reading.began, last_before(ends, reading.taken));
    reading.taken = std::max(reading.taken, reading.began);
    const auto [entry, is_new] = known.try_emplace(reading, known.size());
    if (is_new) readings.all.push_back(std::move(reading));
    readings.by_labels_and_time[{sample.labels, number_of(sample.time)}] = entry->second;
  }
  // A run that freed everything replaces one that leaked.
  if (is_window) add_empty_traces(profile, traces_[profile.metadata.host], readings);
  if (readings.all.empty() && has_levels && !is_window && is_whole)
    readings.all.push_back({profile.metadata.host, " ", profile.start, last_moment(profile)});
  return readings;
}

// Such a trace has left only its mark. It says nothing of processes that were not seen to allocate in it.
void ReadingFinder::add_empty_traces(const Profile& window, Traces& traces, Readings& readings) const {
  for (const Reading& reading : readings.all) {
    traces.with_levels.insert(reading.began);
    traces.host = reading.host;
  }
  traces.last_allocation = std::max(traces.last_allocation, last_allocation(window));
  for (const Episode& episode : window.metadata.episodes) {
    if (!is_end_of_heap_trace(episode)) continue;
    const WallTime began = last_before(traces.ends, episode.start);
    if (traces.with_levels.contains(began) || (has_labels_ && traces.last_allocation <= began)) continue;
    readings.all.push_back({traces.host.value_or(window.metadata.host), " ", began, episode.start});
  }
}

void LatestReadings::add(const Reading& reading, size_t place) {
  WallTime& start = starts_[reading.host];
  start = std::max(start, reading.began);
  std::pair<WallTime, size_t>& last = processes_[{reading.host, reading.process}];
  last = std::max(last, {reading.taken, place});
}

// Recordings that ran at the same time, as of the ranks of a job, are parts of one snapshot.
bool LatestReadings::has(const Reading& reading, size_t place) const {
  const WallTime start = starts_.at(reading.host);
  return (reading.began == start || reading.taken > start) &&
         processes_.at({reading.host, reading.process}) == std::pair(reading.taken, place);
}

void pin_levels(Profile& profile) {
  if (!has_snapshot_column(profile)) return;
  const std::set<WallTime> ends = trace_ends(profile);
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    Sample& sample = profile.samples[i];
    if (!sample.is_spread() || !has_snapshot(profile, i)) continue;
    const auto later = ends.lower_bound(time_of(sample.until));
    const bool has_end = later != ends.begin() && *std::prev(later) >= time_of(sample.time);
    sample.time = has_end ? second_of(*std::prev(later)) : sample.until - seconds(1);
    sample.until = kNoTime;
  }
}

}  // namespace wick
