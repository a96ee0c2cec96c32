// Which record of a perf map or a jitdump describes each address. Where two overlap, the later one wins.
//
// Names and lines stay in the file, and are read when an address is asked for. Few ever are.
#pragma once

#include <absl/container/btree_map.h>

#include <cstddef>
#include <cstdint>

namespace wick {

struct CodeRecord {
  uint64_t start = 0;  // Of the code, also where a later record has taken that part.
  uint64_t end = 0;
  uint32_t place = 0;  // In the file.
  uint32_t lines = 0;  // The place of its line record, or 0.
};

class CodeRanges {
 public:
  // Past it, the older half is forgotten.
  static constexpr size_t kMaxRanges = size_t{1} << 18;

  void add(const CodeRecord& record);

  // Null if there is none. Valid until add().
  [[nodiscard]] const CodeRecord* find(uint64_t address) const;

  [[nodiscard]] size_t bytes() const { return ranges_.size() * 48; }

 private:
  void forget_older_half();

  absl::btree_map<uint64_t, CodeRecord> ranges_;  // By their first address. None overlap.
};

}  // namespace wick
