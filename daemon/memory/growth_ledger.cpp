#include "daemon/memory/growth_ledger.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kLeastGrowth = 64 << 10;
constexpr uint64_t kLargestPage = 64 << 10;  // That is not a huge one.

// Of all processes together. Each takes up to a kilobyte.
constexpr size_t kMostPages = 2048;

// A site's peak is remembered this long after its last sample.
constexpr auto kSiteMemory = 10min;

// Samples can stand for this much more than their weight: a fault may bring several pages.
constexpr int64_t kMostPerWeight = 16;
// Growth that they cannot stand for waits for further samples, unless it is larger than this for this long.
constexpr int64_t kMostUnexplained = 2 << 20;
constexpr auto kPatience = 5s;

constexpr auto kLongestCheck = 3s;

Count as_growth(Count count, int64_t bytes) {
  count.key.kind = WICK_KIND_RSS_GROWTH;
  count.value = {.amount = static_cast<uint64_t>(bytes)};
  count.stall = {};
  return count;
}

}  // namespace

GrowthLedger::Process& GrowthLedger::read(uint32_t pid, int64_t size, Clock::time_point now) {
  const auto [found, is_new] = processes_.try_emplace(pid);
  Process& process = found->second;
  if (is_new) process.floors.fill(process.level = size);
  const Reading reading{size, ++serial_};
  if (process.low ? size <= process.low->size : size < process.latest.size) process.low = reading;
  process.latest = reading;
  process.last_seen = now;
  return process;
}

void GrowthLedger::release(Process& process, std::map<uint64_t, Page>::iterator page) {
  if (const auto site = process.sites.find(page->second.site); site != process.sites.end()) {
    site->second.live -= page->second.weight;
    site->second.seen = std::min(site->second.seen, site->second.live);
    site->second.has_released = true;
  }
  process.pages.erase(page);
  --pages_;
}

void GrowthLedger::note_fault(const wick_fault_record& fault, std::optional<Count> count,
                              Clock::time_point now) {
  Process& process = read(fault.pid, static_cast<int64_t>(fault.anonymous), now);
  if (!count && fault.bytes <= kLargestPage)
    process.unsampled += static_cast<int64_t>(fault.bytes * WICK_FAULT_STRIDE);
  // A page that faults was not resident, and nor was a huge page around it.
  auto next = process.pages.upper_bound(fault.address);
  if (next != process.pages.begin()) {
    const auto& [address, page] = *std::prev(next);
    if (fault.address < address + page.bytes) release(process, std::prev(next));
  }
  // Small pages around it show that a fault is no huge one.
  if (!count || (next != process.pages.end() && next->first < fault.address + fault.bytes)) return;
  process.pages[fault.address] = {.bytes = fault.bytes,
                                  .weight = static_cast<int64_t>(fault.weight),
                                  .serial = serial_,
                                  .taken = now,
                                  .count = std::make_unique<Count>(std::move(*count))};
  if (++pages_ > kMostPages) make_room(now);
}

// A quarter of the samples are taken to stay for good: the oldest, and first those of processes that are not
// growing.
void GrowthLedger::make_room(Clock::time_point now) {
  const auto worth = [](const Process& process, const Page& page) {
    return std::pair(process.latest.size - process.level >= kLeastGrowth, page.serial);
  };
  std::vector<std::pair<bool, uint64_t>> all;
  all.reserve(pages_);
  for (const auto& [pid, process] : processes_) {
    for (const auto& [address, page] : process.pages) all.push_back(worth(process, page));
  }
  const auto last = all.begin() + std::ssize(all) / 4;
  std::ranges::nth_element(all, last);
  for (auto& [pid, process] : processes_) {
    const Process& owner = process;
    pages_ -=
        std::erase_if(process.pages, [&](const auto& entry) { return worth(owner, entry.second) <= *last; });
    absl::flat_hash_set<uint64_t> used;
    for (const auto& [address, page] : process.pages) used.insert(page.site);
    absl::erase_if(process.sites, [&](const auto& entry) {
      return !used.contains(entry.first) && now - entry.second.last_used > 3 * kPatience;
    });
  }
}

void GrowthLedger::note_sizes(std::span<const Count> sizes, Clock::time_point now) {
  for (const Count& count : sizes) {
    if (count.key.kind != WICK_KIND_RSS) continue;
    Process& process = read(count.key.pid, static_cast<int64_t>(facts_of(count).anonymous), now);
    if (!process.pages.empty() || process.latest.size > process.level) process.identity = count;
  }
  absl::erase_if(processes_, [&](const auto& entry) {
    const bool is_gone = entry.second.last_seen < now - 2s;
    if (is_gone) pages_ -= entry.second.pages.size();
    return is_gone;
  });
}

// What a process has just taken is held against it only if it was growing before, or was killed for it.
void GrowthLedger::note_exit(const Count& exit, std::vector<Count>& growth) {
  auto ended = processes_.extract(exit.key.pid);
  if (!ended) return;
  Process& process = ended.mapped();
  pages_ -= process.pages.size();
  const wick_process_facts facts = facts_of(exit);
  const bool was_killed = (facts.status & WICK_OOM_KILLED) != 0;
  if (!was_killed && !process.last_credited) return;
  process.floor = was_killed ? process.latest : process.low.value_or(process.latest);
  if (was_killed) process.floor.size = std::max(process.floor.size, static_cast<int64_t>(facts.anonymous));
  const auto is_new_leak = [&](const Page& page) {
    if (!page.count || page.serial > process.floor.serial) return false;
    const auto site = process.sites.find(page.count->user ? page.count->user->hash : 0);
    // Nobody can check these pages any more, so only a fault at its address shows that one was given back.
    return !process.last_credited || (site != process.sites.end() && site->second.paid > 0);
  };
  for (auto& [address, page] : process.pages) {
    if (is_new_leak(page)) join_site(process, page);
  }
  divide(process, std::nullopt, growth);
}

std::vector<ProcessCheck> GrowthLedger::due(Clock::time_point now) {
  std::vector<ProcessCheck> checks;
  for (auto& [pid, process] : processes_) {
    // One that is wedged holds up the others of its batch.
    const bool is_overdue = process.asked && now - *process.asked > kLongestCheck && !process.was_asked_alone;
    if (process.asked && !is_overdue) continue;
    process.floor = std::exchange(process.low, std::nullopt).value_or(process.latest);
    std::ranges::rotate(process.floors, process.floors.begin() + 1);
    process.floors.back() = process.floor.size;
    const int64_t level = std::min(process.level, std::ranges::max(process.floors));
    if (std::exchange(process.level, level) - level > kMostUnexplained) {
      for (auto& [address, page] : process.pages) page.next_check = now;
    }
    if (process.floor.size - process.level < kLeastGrowth) {
      process.asked.reset();
      process.unexplained_since.reset();
      for (auto& [hash, site] : process.sites) site.above_since.reset();
      continue;
    }
    process.asked = now;
    process.was_asked_alone = is_overdue;
    ProcessCheck& check =
        checks.emplace_back(ProcessCheck{pid, process.identity ? process.identity->key.tid : pid});
    check.is_apart = is_overdue;
    for (const auto& [address, page] : process.pages) {
      if (page.serial <= process.floor.serial && page.next_check <= now)
        check.pages.push_back({address, page.bytes, page.serial});
    }
  }
  return checks;
}

void GrowthLedger::join_site(Process& process, Page& page) {
  const std::unique_ptr<Count> count = std::move(page.count);
  page.site = count->user ? count->user->hash : 0;
  Site& site = process.sites[page.site];
  site.live += page.weight;
  if (page.taken < site.last_used) return;
  site.last_used = page.taken;
  site.latest = *count;
}

void GrowthLedger::settle(const ProcessCheck& check, Clock::time_point now, std::vector<Count>& growth) {
  const auto found = processes_.find(check.pid);
  if (found == processes_.end() || !std::exchange(found->second.asked, std::nullopt)) return;
  Process& process = found->second;
  // Where pages cannot be looked at, only a fault at its address shows that one was given back.
  process.failed_checks = check.was_read || check.pages.empty() ? 0 : process.failed_checks + 1;
  if (process.failed_checks == 1) return;
  bool awaits_stacks = false;
  for (const PageCheck& checked : check.pages) {
    const auto entry = process.pages.find(checked.address);
    if (entry == process.pages.end() || entry->second.serial != checked.serial) continue;
    Page& page = entry->second;
    if (check.was_read && !checked.is_resident) {
      release(process, entry);
    } else if (page.count && page.count->user && page.count->user->end == WICK_END_NOT_YET) {
      awaits_stacks = true;
    } else {
      if (page.count) join_site(process, page);
      page.next_check = now + (now - page.taken) / 2;
    }
  }
  if (awaits_stacks) return;
  divide(process, now, growth);
  credit_the_rest(process, now, growth);
  absl::erase_if(process.sites, [&](const auto& entry) {
    return entry.second.live <= 0 && now - entry.second.last_used > kSiteMemory;
  });
}

// Without a time, no site has to wait.
void GrowthLedger::divide(Process& process, std::optional<Clock::time_point> now,
                          std::vector<Count>& growth) {
  const int64_t amount = process.floor.size - process.level;
  int64_t above = 0;
  bool has_refill = false;
  for (auto& [hash, site] : process.sites) {
    above += std::max<int64_t>(site.live - site.paid, 0);
    has_refill |= std::min(site.live, site.paid) > std::exchange(site.seen, site.live);
    if (site.live <= site.paid) site.above_since.reset();
  }
  // Memory that a site takes back up to its peak is in the amount, so then the weights are all that is known.
  const double scale =
      std::min(static_cast<double>(amount) / static_cast<double>(std::max<int64_t>(above, 1)),
               has_refill ? 1.0 : double{kMostPerWeight});
  int64_t held_back = 0;
  int64_t most = 0;
  for (auto& [hash, site] : process.sites) {
    const int64_t share = std::llround(static_cast<double>(site.live - site.paid) * scale);
    if (site.live <= site.paid || share <= 0) continue;
    if (now && !site.above_since) site.above_since = now;
    const bool is_proven = site.paid > 0 && !site.has_released;
    if (now && !is_proven && *now - *site.above_since < kHold - 500ms) {
      held_back += share;
      continue;
    }
    growth.push_back(as_growth(site.latest, share));
    process.level += share;
    process.unsampled = 0;
    site.paid = site.live;
    site.above_since.reset();
    if (share > most) process.last_credited = hash;
    most = std::max(most, share);
  }
  if (has_refill) process.level = std::max(process.level, process.floor.size - held_back);
  if (above > 0 && scale < kMostPerWeight) process.unexplained_since.reset();
}

void GrowthLedger::credit_the_rest(Process& process, Clock::time_point now, std::vector<Count>& growth) {
  const int64_t rest = process.floor.size - process.level;
  if (rest <= kMostUnexplained || !process.identity) return;
  if (!process.unexplained_since) process.unexplained_since = now;
  if (now - *process.unexplained_since < kPatience) return;
  // The faults after a site's last sample are in no weight.
  const auto last = process.sites.find(process.last_credited.value_or(0));
  const int64_t unsampled = std::exchange(process.unsampled, 0);
  const bool is_tail = last != process.sites.end() &&
                       rest <= std::max(last->second.paid / 4, 2 * unsampled) &&
                       now - last->second.last_used < 3 * kPatience;
  Count& count = growth.emplace_back(as_growth(is_tail ? last->second.latest : *process.identity, rest));
  if (!is_tail) count.untraced = kNoFaultSeen;
  process.level += rest;
  process.unexplained_since.reset();
}

void GrowthLedger::clear() {
  processes_.clear();
  pages_ = 0;
}

}  // namespace wick
