#include "symbolizer/worker/suspects.h"

#include <algorithm>
#include <array>
#include <utility>

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxRecords = 4096;
// A trial that fails costs the worker all that it has parsed.
constexpr std::array<std::chrono::seconds, 6> kPauses = {2s, 15s, 1min, 4min, 15min, 1h};

}  // namespace

Suspects::Record Suspects::look_up(uint64_t id, Time now, size_t room) {
  const auto found = records_.find(id);
  if (found == records_.end()) return {};
  Record& record = found->second;
  if (now >= record.until || (record.room != 0 && room > record.room + record.room / 2)) record.strikes = 0;
  return record;
}

Suspects::Record& Suspects::record_of(uint64_t id) {
  if (records_.size() >= kMaxRecords && !records_.contains(id)) records_.erase(records_.begin());
  return records_[id];
}

void Suspects::outgrew(uint64_t id, Time now, size_t room) {
  if (std::exchange(record_of(id).outgrown_until, now + 1min) <= now) return;
  strike(id, {"its symbols do not fit in the symbolizer's memory", "raise budget.memory", ENOMEM}, now, room);
}

void Suspects::strike(uint64_t id, const Error& error, Time now, size_t room) {
  Record& record = record_of(id);
  if (record.strikes++ == 0) ++record.trials;
  record.last = error;
  // Signals from outside are rarely the file's doing, though the kernel's OOM killer may be.
  const size_t step = record.trials - (error.code == EINTR ? 1 : 0);
  record.until = now + kPauses[std::min(step, kPauses.size() - 1)];
  record.room = error.code == ENOMEM ? room : 0;
}

size_t Suspects::size() const {
  return std::ranges::count_if(records_, [](const auto& item) { return item.second.strikes > 0; });
}

}  // namespace wick
