// Hands out stretches of the memory that holds all unwind tables.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "bpf/shared.h"

namespace wick {

// Null unless the table is that of a runtime's file.
inline const wick_runtime_facts* facts_in(const wick_pool& pool, const wick_table& table) {
  return table.runtime != 0
             ? reinterpret_cast<const wick_runtime_facts*>(pool.words + table.start + table.runtime)
             : nullptr;
}

class TablePool {
 public:
  explicit TablePool(std::span<uint32_t> words);

  // Copies a table in and returns its position, or nothing if no free stretch is long enough.
  std::optional<uint32_t> insert(std::span<const uint32_t> table);

  // The caller makes sure that nobody is still reading it.
  void erase(uint32_t position) { used_.erase(position); }

  // A table takes so many words, and never begins past end().
  static size_t room_for(size_t words) { return (words / WICK_POOL_LINE_WORDS + 1) * WICK_POOL_LINE_WORDS; }
  [[nodiscard]] size_t end() const { return used_.rbegin()->second; }

  [[nodiscard]] wick_pool view() const { return {words_.data(), words_.size()}; }

 private:
  std::span<uint32_t> words_;
  std::map<uint32_t, uint32_t> used_;  // Start to end, in whole cache lines.
};

}  // namespace wick
