// The rule at every file offset, as sorted rows. Neighbouring rows always differ, each distinct rule is kept
// once, and the first and the last row have WICK_RULE_NONE.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <vector>

#include "bpf/unwind/rule.h"
#include "symbolizer/unwind/unwind_table.h"

namespace wick {

// The file offsets from `begin` up to, and not including, `end`.
struct CodeRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  [[nodiscard]] bool holds(uint64_t offset) const { return offset >= begin && offset < end; }
  [[nodiscard]] uint32_t size() const { return end - begin; }
};

struct RuleRange {
  CodeRange code;
  wick_rule rule{};
};

class RuleMap {
 public:
  RuleMap();

  void reserve(size_t rows) { rows_.reserve(rows); }

  // Ranges come in order: the part of `code` before the end of an earlier range is dropped.
  void append(CodeRange code, const wick_rule& rule);

  // Gives rules to code that has none. Where `ranges` overlap, the one that starts first wins.
  void fill(std::vector<RuleRange> ranges);

  // Takes as long as `fill`.
  void replace(const RuleRange& range);

  // Whether there are more rows than a table may have. Later ranges are then dropped.
  [[nodiscard]] bool overflowed() const;

  [[nodiscard]] const wick_rule& at(uint32_t offset) const;

  // All code that has a rule, in order.
  [[nodiscard]] std::vector<RuleRange> ranges() const;

  // The parts of `code` that have no rule, in order.
  [[nodiscard]] std::vector<CodeRange> gaps(CodeRange code) const;

  // Where each stretch with WICK_RULE_ROOT begins, in order.
  [[nodiscard]] std::vector<uint32_t> roots() const;

  [[nodiscard]] UnwindTable to_table() const;

 private:
  struct Row {
    uint32_t begin = 0;
    uint32_t rule = 0;
  };

  uint32_t number_of(const wick_rule& rule);
  void append_numbered(CodeRange code, uint32_t rule);
  [[nodiscard]] size_t row_at(uint32_t offset) const;

  std::vector<Row> rows_;
  std::vector<wick_rule> rules_;
  absl::flat_hash_map<std::array<uint64_t, 2>, uint32_t> numbers_;
};

}  // namespace wick
