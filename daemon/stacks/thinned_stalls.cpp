#include "daemon/stacks/thinned_stalls.h"

#include <algorithm>
#include <tuple>

namespace wick {
namespace {

using namespace std::chrono_literals;

// The kernel side keeps a stall of each known place twice as often.
constexpr auto kLongestUse = 60s;
constexpr size_t kMostPlaces = 4096;

void take_after(Count& sum, const Count& kept) {
  sum.kernel = kept.kernel;
  sum.user = kept.user;
  if (sum.key.kind != WICK_KIND_BLOCKED) return;
  sum.waker = kept.waker;
  sum.key.other = kept.key.other;
  sum.key.flags |= kept.key.flags & WICK_WAITS_FOR_IO;
}

uint64_t hash_of(const std::shared_ptr<const Stack>& stack) { return stack ? stack->hash : 0; }

}  // namespace

const std::shared_ptr<const Stack>& stack_not_read() {
  static const auto stack = [] {
    auto empty = std::make_shared<Stack>();
    empty->finish(WICK_END_NOT_READ);
    return std::shared_ptr<const Stack>(std::move(empty));
  }();
  return stack;
}

void ThinnedStalls::complete(std::span<Count> counts, std::chrono::steady_clock::time_point now) {
  if (now >= next_tidying_ || last_kept_.size() > kMostPlaces) {
    // Short-lived processes leave many places behind, which no sum has needed.
    absl::erase_if(last_kept_, [now, is_full = last_kept_.size() > kMostPlaces](const auto& item) {
      return item.second.time < now - (is_full && !item.second.is_used ? 2s : kLongestUse);
    });
    next_tidying_ = now + kLongestUse / 4;
  }
  for (const Count& count : counts) {
    if (count.stall.began == 0 || count.stall.place == 0) continue;
    const auto [entry, is_new] = last_kept_.try_emplace(count.stall.place);
    const Kept& last = entry->second;
    entry->second = {now, count,
                     is_new || (last.has_one_subject && last.count.key.subject == count.key.subject),
                     last.is_used};
  }
  for (Count& count : counts) {
    if ((count.key.flags & WICK_THINNED) == 0) continue;
    const auto kept = last_kept_.find(count.key.user_stack);
    count.user = stack_not_read();
    if (kept == last_kept_.end()) continue;
    kept->second.is_used = true;
    take_after(count, kept->second.count);
    if (kept->second.has_one_subject) count.subject = kept->second.count.subject;
  }
}

void add_crowds(std::vector<Count>& counts, std::span<const wick_open_count_record> records) {
  absl::flat_hash_map<uint64_t, std::vector<size_t>> described;  // By place.
  for (size_t i = 0; i < counts.size(); ++i) described[counts[i].stall.place].push_back(i);

  struct Sum {
    size_t index = 0;
    uint64_t threads = 0;
  };
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t, uint64_t, uint32_t>, Sum> sums;
  size_t turn = 0;
  for (const wick_open_count_record& record : records) {
    if ((record.key.flags & WICK_THINNED) == 0) continue;
    const auto others = described.find(record.stall.place);
    const Count* like =
        others == described.end() ? nullptr : &counts[others->second[turn++ % others->second.size()]];
    const auto [entry, is_new] =
        sums.try_emplace({record.stall.place, like != nullptr ? hash_of(like->user) : 0,
                          like != nullptr ? hash_of(like->kernel) : 0, record.key.second},
                         Sum{counts.size()});
    if (is_new) {
      Count sum{record.key, {}, nullptr, stack_not_read()};
      sum.key.tid = 0;
      std::ranges::fill(sum.key.thread, 0);
      if (like != nullptr) {
        take_after(sum, *like);
        sum.key.other = like->key.other;
        sum.key.flags |= like->key.flags & WICK_THROTTLED;
      }
      const auto is_on_the_same = [&](size_t i) { return counts[i].key.subject == like->key.subject; };
      if (like != nullptr && std::ranges::all_of(others->second, is_on_the_same))
        sum.key.subject = like->key.subject;
      sum.stall.place = record.stall.place;
      counts.push_back(std::move(sum));
    }
    Count& sum = counts[entry->second.index];
    sum.value.amount += record.nanoseconds;
    sum.stall.end = std::max(sum.stall.end, record.stall.end);
    sum.stall.from = sum.stall.end - sum.value.amount / ++entry->second.threads;
  }
}

}  // namespace wick
