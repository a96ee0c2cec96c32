#include "profile/import/perf_mappings.h"

#include <algorithm>
#include <functional>

#include "profile/import/lines.h"

namespace wick {
namespace {

// Past this, all are forgotten. Frames then lack an address, and none gets a wrong one.
constexpr size_t kMostEntries = 1'000'000;
constexpr int kMostAncestors = 32;

// Takes the text up to `end`, and that too.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(taken.size() + end.size(), text.size()));
  return taken;
}

size_t hash_of(std::string_view file) { return std::hash<std::string_view>()(file); }

}  // namespace

void PerfMappings::take(std::string_view record) {
  if (ranges_.size() + parents_.size() >= kMostEntries) *this = {};
  if (record.starts_with("PERF_RECORD_MMAP")) take_mmap(record);
  if (record.starts_with("PERF_RECORD_FORK")) take_fork(record);
}

// "PERF_RECORD_MMAP2 7/8: [0x5000(0x2000) @ 0x1000 fe:00 12 0]: r-xp /bin/app"
void PerfMappings::take_mmap(std::string_view record) {
  take_word(record);
  take_until(record, " ");
  const std::optional<int64_t> pid = decimal_of(take_until(record, "/"));
  take_until(record, "[");
  const std::optional<uint64_t> start = hex_of(take_until(record, "("));
  const std::optional<uint64_t> size = hex_of(take_until(record, ") @ "));
  std::string_view source = take_until(record, "]: ");
  const std::optional<uint64_t> offset = hex_of(take_word(source));
  take_until(record, " ");
  if (!pid || !start || !size || !offset || *size > UINT64_MAX - *start) return;
  ranges_.erase(ranges_.lower_bound({*pid, *start}), ranges_.lower_bound({*pid, *start + *size}));
  ranges_[{*pid, *start}] = {*size, *offset, hash_of(record)};
}

// "PERF_RECORD_FORK(PID:TID):(PID:TID)", the child first.
void PerfMappings::take_fork(std::string_view record) {
  take_until(record, "(");
  const std::optional<int64_t> pid = decimal_of(take_until(record, ":"));
  const std::optional<int64_t> tid = decimal_of(take_until(record, "):("));
  const std::optional<int64_t> parent = decimal_of(take_until(record, ":"));
  if (!pid || !tid || !parent) return;
  // An earlier process may have had this id.
  ranges_.erase(ranges_.lower_bound({*tid, 0}), ranges_.upper_bound({*tid, UINT64_MAX}));
  parents_[*tid] = pid == tid ? *parent : *pid;
}

std::optional<uint64_t> PerfMappings::offset_of(int64_t task, std::string_view file, uint64_t address) const {
  for (int i = 0; i < kMostAncestors; ++i) {
    if (const auto after = ranges_.upper_bound({task, address}); after != ranges_.begin()) {
      const auto& [key, range] = *std::prev(after);
      const uint64_t distance = address - key.second;
      if (key.first == task && distance < range.size && range.file_hash == hash_of(file))
        return distance + range.offset;
    }
    const auto parent = parents_.find(task);
    if (parent == parents_.end()) break;
    task = parent->second;
  }
  return std::nullopt;
}

}  // namespace wick
