#include "summaries/plan.h"

#include <algorithm>

#include "summaries/merge.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// A query decodes so much in a twentieth of a second.
constexpr uint64_t kBatchBytes = 2 << 20;
constexpr size_t kBatchFiles = 32;
constexpr auto kLongestWait = 10min;

constexpr size_t kAtOnce = 6;
constexpr size_t kMostAtOnce = 16;

// The rows of a file that has gone stay for at most so long.
constexpr auto kLongestStale = 6h;

int tier_of(const KnownSummary& summary) {
  std::chrono::seconds covered{};
  for (const size_t file : summary.live)
    covered += floor<std::chrono::seconds>(summary.head.files[file].file.duration);
  return covered < 30min ? 0 : covered < 3h ? 1 : 2;
}

}  // namespace

bool is_stale(const KnownSummary& summary, const SummaryRules& rules) {
  uint64_t all = 0;
  uint64_t live = 0;
  for (const SummarizedFile& entry : summary.head.files) all += entry.file.bytes;
  for (const size_t file : summary.live) live += summary.head.files[file].file.bytes;
  return summary.live.size() < summary.head.files.size() &&
         (rules.is_last_run || 3 * live < 2 * all ||
          abs(rules.now - summary.stored.modified) > kLongestStale);
}

size_t plan_batch(std::span<const StoredProfile> lacking, const SummaryRules& rules) {
  uint64_t bytes = 0;
  for (size_t count = 1; count <= lacking.size(); ++count) {
    bytes += lacking[count - 1].bytes;
    if (bytes >= kBatchBytes || count == kBatchFiles) return count;
  }
  const bool is_due = !lacking.empty() && (rules.is_settled || rules.now - lacking[0].end() > kLongestWait);
  return is_due ? lacking.size() : 0;
}

std::vector<size_t> plan_summary_merge(std::span<const KnownSummary> summaries, const SummaryRules& rules) {
  std::vector<std::tuple<size_t, size_t, int>> order;  // The smallest first.
  order.reserve(summaries.size());
  for (size_t i = 0; i < summaries.size(); ++i) {
    if (is_stale(summaries[i], rules)) return {i};
    order.emplace_back(merge_memory(summaries[i].head), i, rules.is_settled ? 0 : tier_of(summaries[i]));
  }
  std::ranges::sort(order);
  for (const auto& [least, first, first_tier] : order) {
    std::vector<size_t> group;
    size_t alike = 0;
    size_t memory = 0;
    for (const auto& [more, other, tier] : order) {
      if (tier != first_tier || summaries[other].head.columns != summaries[first].head.columns) continue;
      if (++alike <= kMostAtOnce && (memory += more) <= rules.memory) group.push_back(other);
    }
    if (group.size() > 1 && (rules.is_settled || alike >= kAtOnce)) return group;
  }
  return {};
}

}  // namespace wick
