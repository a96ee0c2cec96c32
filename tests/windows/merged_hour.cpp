#include "tests/windows/merged_hour.h"

#include "base/fd.h"
#include "profile/store/merge_plan.h"
#include "tests/windows/calendar.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMergeMemory = size_t{32} << 20;
constexpr size_t kMaxFileBytes = kMergeMemory / 8;

}  // namespace

std::vector<MergedFile> merged_at(std::chrono::hours age, std::vector<MergedFile> files) {
  const MergeRules rules{kModelHour + age, kMaxFileBytes, [](const StoredProfile&) { return false; }};
  while (true) {
    std::vector<StoredProfile> profiles(files.size());
    std::ranges::transform(files, profiles.begin(), &MergedFile::profile);
    const std::optional<MergePlan> plan = plan_by_age(profiles, rules);
    if (!plan) return files;
    const auto first = std::ranges::find(files, plan->inputs[0], &MergedFile::profile);
    const auto last = first + std::ssize(plan->inputs);
    Coarsener coarsener(plan->detail, kMergeMemory, [] { return true; });
    for (const MergedFile& file : std::span(first, last)) {
      const Result<> added = coarsener.add(file.profile, memory_file(file.bytes).value().get());
      if (!added) throw std::runtime_error(added.error().message);
    }
    *first = std::move(coarsener).finish(kMaxFileBytes);
    files.erase(first + 1, last);
  }
}

MergedFile file_like(StoredProfile model, WallTime start, std::string bytes) {
  model.start = start;
  if (model.merges > 0) {
    Sources sources;
    for (WallTime time = start; time < model.end();) {
      const TimeSpan window = window_at(std::chrono::floor<std::chrono::minutes>(time));
      sources.push_back(read_sources({.start = window.first, .duration = window.length()}, -1).value()[0]);
      time = window.last;
    }
    std::ranges::sort(sources);
    model.sources_crc = add_sources(bytes, sources);
  }
  model.bytes = bytes.size();
  model.name = profile_name(model);
  return {std::move(model), std::move(bytes)};
}

}  // namespace wick
