#include "daemon/containers/search_queue.h"

#include <algorithm>

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kFirstPause = 100ms;
constexpr int kMostSearches = 11;  // The last comes after 102 s.
constexpr int kTimePerCost = 200;
constexpr auto kMostSavedTime = 60s;

}  // namespace

bool SearchQueue::add(ContainerIds ids, std::shared_ptr<NameSlot> slot, Time now) {
  if (waiting_.size() >= kMostWaiting) return false;
  waiting_.emplace(now, Waiting{{std::move(ids)}, std::move(slot)});
  return true;
}

std::optional<SearchQueue::Time> SearchQueue::next_search() const {
  if (waiting_.empty()) return std::nullopt;
  return std::max(waiting_.begin()->first, paid_until_);
}

SearchQueue::Batch SearchQueue::take_due(Time now) {
  Batch batch;
  while (now >= paid_until_ && !waiting_.empty() && waiting_.begin()->first <= now) {
    Waiting due = std::move(waiting_.extract(waiting_.begin()).mapped());
    due.wanted.problem.reset();
    batch.wanted.push_back(std::move(due.wanted));
    batch.slots.emplace_back(std::move(due.slot), due.searches + 1);
  }
  return batch;
}

std::vector<WantedNames> SearchQueue::finish(Batch batch, std::chrono::nanoseconds cost, Time now) {
  paid_until_ = std::max(paid_until_, now - kMostSavedTime) + cost * kTimePerCost;
  std::vector<WantedNames> unnamed;
  for (size_t i = 0; i < batch.wanted.size(); ++i) {
    WantedNames& wanted = batch.wanted[i];
    auto& [slot, searches] = batch.slots[i];
    // A task is only a guess, and its files are older than its cgroup.
    const bool is_done = wanted.names.has_all_for(wanted.ids) || !wanted.ids.task.empty();
    slot->set(wanted.names, is_done || searches == kMostSearches);
    if (is_done) continue;
    if (searches == kMostSearches) {
      unnamed.push_back(std::move(wanted));
    } else {
      waiting_.emplace(now + kFirstPause * (1 << (searches - 1)),
                       Waiting{std::move(wanted), std::move(slot), searches});
    }
  }
  return unnamed;
}

}  // namespace wick
