#include "daemon/stacks/table_pool.h"

#include <algorithm>

namespace wick {

// The first line stays zero: it is the rule of every file without a table.
TablePool::TablePool(std::span<uint32_t> words) : words_(words), used_{{0, WICK_POOL_LINE_WORDS}} {}

std::optional<uint32_t> TablePool::insert(std::span<const uint32_t> table) {
  const size_t size = room_for(table.size());
  for (auto stretch = used_.begin(); stretch != used_.end(); ++stretch) {
    const uint32_t start = stretch->second;
    const auto next = std::next(stretch);
    if ((next == used_.end() ? words_.size() : next->first) - start < size) continue;
    std::ranges::copy(table, words_.begin() + start);
    used_.emplace(start, start + size);
    return start;
  }
  return std::nullopt;
}

}  // namespace wick
