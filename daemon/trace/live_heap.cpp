#include "daemon/trace/live_heap.h"

#include <unistd.h>

namespace wick {

void LiveHeap::note(const Count& count) {
  sites_.try_emplace(Site{count.key.user_stack, count.key.tid}, count);
}

std::optional<LiveHeap::Site> LiveHeap::unmap(uint32_t program, uint64_t address, uint64_t size) {
  const uint64_t page = ::getpagesize();
  const uint64_t end = address + (size + page - 1) / page * page;
  std::optional<Site> first;
  auto region = regions_.lower_bound({program, address});
  if (region != regions_.begin()) --region;
  while (size > 0 && region != regions_.end() && region->first < Place{program, end}) {
    const auto [place, old] = *region;
    if (place.first != program || old.end <= address) {
      ++region;
      continue;
    }
    if (place.second <= address) first = old.site;
    region = regions_.erase(region);
    if (place.second < address) regions_[place] = {address, old.site};
    if (old.end > end) regions_[{program, end}] = old;
  }
  return first;
}

void LiveHeap::note(const wick_trace_record& record) {
  std::optional<Site> site = Site{record.stack, record.tid};
  if (record.what != WICK_MAPPED) site = unmap(record.program, record.old_address, record.old_size);
  if (record.what == WICK_UNMAPPED) return;
  unmap(record.program, record.address, record.size);
  if (site) regions_[{record.program, record.address}] = {record.address + record.size, *site};
}

std::vector<Count> LiveHeap::take(const std::function<bool(uint32_t program)>& has_ended) {
  absl::flat_hash_map<Site, wick_count> ended;
  absl::flat_hash_map<Site, Count> kept;
  const auto sort_out = [&](uint32_t program, const Site& site, uint64_t bytes, uint64_t objects) {
    if (!has_ended(program)) {
      if (const auto known = sites_.find(site); known != sites_.end()) kept.insert(*known);
      return false;
    }
    ended[site].amount += bytes;
    ended[site].counters[WICK_HOW_MANY] += objects;
    return true;
  };
  scan_blocks_([&](uint32_t program, const wick_block& block) {
    return sort_out(program, {block.stack, block.tid}, block.bytes, block.objects);
  });
  std::erase_if(regions_, [&](const auto& item) {
    const auto& [place, region] = item;
    return sort_out(place.first, region.site, region.end - place.second, 1);
  });

  static const auto unknown = std::make_shared<const Stack>(Stack{.end = WICK_END_RING_FULL});
  std::vector<Count> counts;
  for (const auto& [site, value] : ended) {
    const auto known = sites_.find(site);
    Count& count = counts.emplace_back(
        known != sites_.end() ? known->second : Count{.key = {.tid = site.second}, .user = unknown});
    count.key.kind = WICK_KIND_LIVE_HEAP;
    count.value = value;
  }
  sites_ = std::move(kept);
  sites_kept_ = sites_.size();
  return counts;
}

}  // namespace wick
