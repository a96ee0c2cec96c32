#include "web/server/query_slots.h"

#include <absl/cleanup/cleanup.h>

namespace wick {

Result<std::string> QuerySlots::run(const std::string& pane,
                                    const std::function<Result<std::string>(const CheckWanted&)>& work) {
  std::unique_lock lock(mutex_);
  const uint64_t ticket = ++tickets_;
  if (!pane.empty()) latest_[pane] = ticket;
  const auto is_replaced = [&] {
    return !pane.empty() && (!latest_.contains(pane) || latest_[pane] != ticket);
  };
  const auto replaced = [] { return Failure({"this query was replaced by a newer one", "", ECANCELED}); };
  changed_.notify_all();
  changed_.wait(lock, [&] { return running_ < kMostRunning || is_replaced(); });
  if (is_replaced()) return replaced();

  ++running_;
  lock.unlock();
  const absl::Cleanup free_slot = [&] {
    const std::scoped_lock ending(mutex_);
    --running_;
    if (!is_replaced()) latest_.erase(pane);
    changed_.notify_all();
  };
  return work([&]() -> Result<> {
    const std::scoped_lock checking(mutex_);
    if (is_replaced()) return replaced();
    return {};
  });
}

}  // namespace wick
