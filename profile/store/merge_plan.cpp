#include "profile/store/merge_plan.h"

#include <algorithm>

#include "profile/store/sources.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using Run = std::span<const StoredProfile>;

constexpr std::chrono::seconds kMinuteDetail = 1min;
constexpr std::chrono::seconds kHourDetail = 1h;
constexpr std::chrono::days kSecondsLast{1};
constexpr std::chrono::days kMinutesLast{7};

// A row would otherwise spread over time in which the daemon did not run.
constexpr std::chrono::seconds kMaxGap = 1min;

// Of a merge's usual input, when room is short. A sum that outgrows its memory is resampled again and again,
// so with windows of a busy host, smaller merges free bytes two fifths faster.
constexpr uint64_t kUrgentShare = 4;

// The stretches of files that may become one, for which `takes` holds.
template <typename Takes>
std::vector<Run> find_runs(Run profiles, const MergeRules& rules, const Takes& takes) {
  std::vector<Run> runs;
  bool is_open = false;
  WallTime end;
  for (const StoredProfile& profile : profiles) {
    if (profile.merges >= kMaxMerges || !takes(profile) || rules.is_exempt(profile)) {
      is_open = false;
    } else if (is_open && profile.hour() == runs.back()[0].hour() && profile.start - end <= kMaxGap &&
               runs.back().size() < kMaxSources) {
      runs.back() = Run(runs.back().data(), runs.back().size() + 1);
      end = std::max(end, profile.end());
    } else {
      runs.emplace_back(&profile, 1);
      is_open = true;
      end = profile.end();
    }
  }
  return runs;
}

bool is_window(const StoredProfile& profile) { return profile.detail < kMinuteDetail; }
bool is_hourly(const StoredProfile& profile) { return profile.detail >= kHourDetail; }

// Since the end of its hour, so that all files of an hour are due together.
std::chrono::nanoseconds age_of(const StoredProfile& profile, WallTime now) {
  return std::min(now - profile.end(), now - profile.hour() - 1h);
}

MergePlan to_hours(Run run) { return {{run.begin(), run.end()}, kHourDetail}; }

MergePlan to_minutes(Run run, uint64_t max_bytes) {
  MergePlan plan{.detail = kMinuteDetail};
  uint64_t bytes = 0;
  for (const StoredProfile& profile : run) {
    if ((bytes += profile.bytes) > max_bytes && !plan.inputs.empty()) break;
    plan.inputs.push_back(profile);
  }
  return plan;
}

// The least rewritten first, so that a large file is not rewritten for each small one that follows it.
std::optional<MergePlan> join_hourly(Run profiles, const MergeRules& rules) {
  for (uint32_t merges = 1; merges < kMaxMerges; ++merges) {
    const auto takes = [merges](const StoredProfile& p) { return is_hourly(p) && p.merges <= merges; };
    for (const Run run : find_runs(profiles, rules, takes)) {
      if (run.size() > 1) return to_hours(run);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<MergePlan> plan_by_age(std::span<const StoredProfile> profiles, const MergeRules& rules) {
  const auto past_a_week = [&](const StoredProfile& p) { return age_of(p, rules.now) >= kMinutesLast; };
  for (const Run run : find_runs(profiles, rules, past_a_week)) {
    if (run.size() > 1 || !is_hourly(run[0])) return to_hours(run);
  }
  const std::vector<Run> runs = find_runs(profiles, rules, [&](const StoredProfile& p) {
    return is_window(p) && age_of(p, rules.now) >= kSecondsLast;
  });
  if (runs.empty()) return std::nullopt;
  return to_minutes(runs[0], rules.max_input_bytes);
}

std::optional<MergePlan> plan_for_room(std::span<const StoredProfile> profiles, const MergeRules& rules) {
  const std::vector<Run> windows = find_runs(profiles, rules, is_window);
  const std::vector<Run> minutes =
      find_runs(profiles, rules, [](const StoredProfile& p) { return !is_window(p) && !is_hourly(p); });
  if (windows.empty() && minutes.empty()) return join_hourly(profiles, rules);
  const auto age = [&](const std::vector<Run>& runs) { return rules.now - runs[0][0].start; };
  if (windows.empty() || (!minutes.empty() && age(minutes) / (kMinutesLast / kSecondsLast) > age(windows))) {
    return to_hours(minutes[0]);
  }
  return to_minutes(windows[0], rules.max_input_bytes / kUrgentShare);
}

}  // namespace wick
