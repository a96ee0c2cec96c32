#include "analysis/query/whole_run.h"

#include <algorithm>

#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// A recording is up to so much longer than its --duration.
constexpr auto kMostOverrun = 100ms;

bool is_of_whole_host(const Profile& profile) {
  for (LabelSetId labels = 0; labels < profile.label_sets.size(); ++labels) {
    const Label* const comm = find_label(profile, labels, kLabels.comm);
    const std::string& name = profile.strings[comm != nullptr ? comm->text : 0];
    if (name == "wickd" || name.starts_with("kworker/")) return true;
  }
  return false;
}

bool is_starting(const Profile& profile, StackId stack) {
  return std::ranges::any_of(profile.stacks[stack], [&](LocationId at) {
    return std::ranges::any_of(profile.locations[at].lines, [&](const Line& line) {
      const std::string& name = profile.strings[profile.functions[line.function].name];
      return name.starts_with("wick::HeldCommand::fork") || name.ends_with("execve") || name == "_dl_start";
    });
  });
}

// Any service may start programs, so only the process with the lowest id counts.
bool shows_start(const Profile& profile) {
  std::vector<int64_t> pids(profile.label_sets.size(), INT64_MAX);
  for (LabelSetId labels = 0; labels < pids.size(); ++labels) {
    if (const Label* const pid = find_label(profile, labels, kLabels.pid)) pids[labels] = pid->number;
  }
  if (pids.empty()) return false;
  const int64_t first = std::ranges::min(pids);
  std::vector<bool> is_seen(profile.stacks.size());
  return std::ranges::any_of(profile.samples, [&](const Sample& sample) {
    if (pids[sample.labels] != first || is_seen[sample.stack]) return false;
    is_seen[sample.stack] = true;
    return is_starting(profile, sample.stack);
  });
}

}  // namespace

std::optional<uint32_t> guess_runs(const Profile& profile) {
  if (is_of_whole_host(profile)) return 0;
  const bool may_be_timed = profile.duration >= 1s && profile.duration % 1s < kMostOverrun;
  if (may_be_timed || !shows_start(profile)) return std::nullopt;
  return 1;
}

}  // namespace wick
