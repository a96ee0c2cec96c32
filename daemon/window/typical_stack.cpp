#include "daemon/window/typical_stack.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "profile/look_up.h"
#include "profile/schema.h"

namespace wick {
namespace {

// By function, since a busy loop has many addresses. Code without a name goes by its location.
using Frame = int64_t;
constexpr Frame kPastTheLeaf = INT64_MAX;

struct Path {
  StackId stack = 0;
  int64_t samples = 0;
  std::vector<Frame> frames;  // The root first.

  [[nodiscard]] Frame at(size_t depth) const { return depth < frames.size() ? frames[depth] : kPastTheLeaf; }
};

std::vector<Frame> frames_of(const Profile& profile, StackId stack) {
  std::vector<Frame> frames;
  for (const LocationId location : std::views::reverse(profile.stacks[stack])) {
    const std::vector<Line>& lines = profile.locations[location].lines;
    if (lines.empty()) frames.push_back(-1 - Frame{location});
    for (const Line& line : std::views::reverse(lines)) frames.push_back(line.function);
  }
  return frames;
}

std::optional<StackId> heaviest(const Profile& profile, const std::map<StackId, int64_t>& samples) {
  if (samples.empty()) return std::nullopt;
  std::vector<Path> paths;
  paths.reserve(samples.size());
  for (const auto& [stack, count] : samples) paths.push_back({stack, count, frames_of(profile, stack)});
  for (size_t depth = 0; paths.size() > 1; ++depth) {
    std::map<Frame, int64_t> callees;
    for (const Path& path : paths) callees[path.at(depth)] += path.samples;
    const Frame callee = std::ranges::max_element(callees, {}, &decltype(callees)::value_type::second)->first;
    std::erase_if(paths, [&](const Path& path) { return path.at(depth) != callee; });
    if (callee == kPastTheLeaf) break;
  }
  return std::ranges::max_element(paths, {}, &Path::samples)->stack;
}

int64_t tid_of(const Profile& profile, LabelSetId labels) {
  for (const Label& label : profile.label_sets[labels]) {
    if (label.text == 0 && profile.strings[label.key] == kLabels.tid) return label.number;
  }
  return -1;
}

}  // namespace

std::vector<std::optional<StackId>> typical_stacks(const Profile& profile, size_t first_row,
                                                   std::span<const ThreadStretch> wanted) {
  absl::flat_hash_map<int64_t, std::vector<size_t>> by_thread;
  for (size_t i = 0; i < wanted.size(); ++i) by_thread[wanted[i].tid].push_back(i);
  const size_t column = column_index(profile, kColumns.samples);
  std::vector<std::map<StackId, int64_t>> samples(wanted.size());
  for (size_t index = first_row; index < profile.samples.size(); ++index) {
    const int64_t count = profile.values_of(index)[column];
    if (count <= 0) continue;
    const Sample& row = profile.samples[index];
    const auto thread = by_thread.find(tid_of(profile, row.labels));
    if (thread == by_thread.end()) continue;
    const TimeSpan own = row.stretch();
    for (const size_t i : thread->second) {
      if (own.first < wanted[i].stretch.last && wanted[i].stretch.first < own.last)
        samples[i][row.stack] += count;
    }
  }
  std::vector<std::optional<StackId>> stacks(wanted.size());
  std::ranges::transform(samples, stacks.begin(), [&](const auto& own) { return heaviest(profile, own); });
  return stacks;
}

}  // namespace wick
