// A file's code while its gaps are being filled: the bytes, the rules from CFI, and the rules inferred so
// far. All decoding goes through here and draws on one budget, which bounds the whole analysis.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "symbolizer/unwind/code_layout.h"
#include "symbolizer/unwind/rule_map.h"
#include "symbolizer/unwind/unwind_limits.h"
#include "symbolizer/unwind/x86_64/instruction.h"

namespace wick {

class CodeMap {
 public:
  // All three must outlive the map.
  CodeMap(Bytes file, const CodeLayout& layout, const RuleMap& cfi)
      : file_(file), layout_(layout), cfi_(cfi) {}

  [[nodiscard]] Bytes bytes(CodeRange code) const { return file_.subspan(code.begin, code.size()); }

  // Empty if `offset` is not in an executable segment.
  [[nodiscard]] CodeRange segment_of(uint32_t offset) const;

  [[nodiscard]] bool starts_function(uint32_t offset) const;
  [[nodiscard]] uint32_t next_function(uint32_t after) const;  // UINT32_MAX if there is none.
  [[nodiscard]] const wick_rule& rule_at(uint32_t offset) const;
  [[nodiscard]] bool has_rule(uint32_t offset) const { return rule_at(offset).kind != WICK_RULE_NONE; }

  // The first offset from `offset` up to `end` that has no inferred rule.
  [[nodiscard]] uint32_t skip_inferred(uint32_t offset, uint32_t end) const;

  // Nothing if no valid instruction lies between `offset` and `end`, or if the budget is spent.
  std::optional<Instruction> decode(uint32_t offset, uint32_t end);

  // The first offset from `offset` up to `end` that is not alignment or that has a rule.
  uint32_t skip_padding(uint32_t offset, uint32_t end);

  [[nodiscard]] bool budget_spent() const { return decoded_ >= budget_; }

  // How many more calls of a function were followed by another frame than by code that only they lead to.
  [[nodiscard]] int doubts_of_return(int64_t callee) const;
  void note_call(uint32_t callee, bool returns) { doubts_[callee] += returns ? -1 : 1; }

  void add(const RuleRange& range);
  [[nodiscard]] std::vector<RuleRange> inferred() const;

 private:
  [[nodiscard]] const RuleRange* inferred_at(uint32_t offset) const;

  Bytes file_;
  const CodeLayout& layout_;
  const RuleMap& cfi_;
  std::map<uint32_t, RuleRange> inferred_;  // By first offset.
  std::map<int64_t, int> doubts_;
  size_t decoded_ = 0;
  size_t budget_ = unwind_limits::kFirstDecodedInstructions;
};

}  // namespace wick
