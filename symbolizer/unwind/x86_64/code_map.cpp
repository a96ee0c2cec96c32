#include "symbolizer/unwind/x86_64/code_map.h"

#include <algorithm>

#include "symbolizer/elf/sign_of_life.h"

namespace wick {

CodeRange CodeMap::segment_of(uint32_t offset) const {
  const auto found =
      std::ranges::find_if(layout_.segments, [&](CodeRange code) { return code.holds(offset); });
  return found != layout_.segments.end() ? *found : CodeRange{};
}

bool CodeMap::starts_function(uint32_t offset) const {
  return std::ranges::binary_search(layout_.functions, offset, {}, &FunctionStart::offset);
}

uint32_t CodeMap::next_function(uint32_t after) const {
  const auto next = std::ranges::upper_bound(layout_.functions, after, {}, &FunctionStart::offset);
  return next != layout_.functions.end() ? next->offset : UINT32_MAX;
}

const RuleRange* CodeMap::inferred_at(uint32_t offset) const {
  const auto after = inferred_.upper_bound(offset);
  if (after == inferred_.begin()) return nullptr;
  const RuleRange& range = std::prev(after)->second;
  return range.code.holds(offset) ? &range : nullptr;
}

const wick_rule& CodeMap::rule_at(uint32_t offset) const {
  const RuleRange* range = inferred_at(offset);
  return range != nullptr ? range->rule : cfi_.at(offset);
}

uint32_t CodeMap::skip_inferred(uint32_t offset, uint32_t end) const {
  while (offset < end) {
    const RuleRange* range = inferred_at(offset);
    if (range == nullptr) return offset;
    offset = range->code.end;
  }
  return end;
}

std::optional<Instruction> CodeMap::decode(uint32_t offset, uint32_t end) {
  if (budget_spent() || offset >= end) return std::nullopt;
  if (++decoded_ % 4096 == 0) give_sign_of_life();
  return decode_instruction(bytes({offset, end}), offset);
}

uint32_t CodeMap::skip_padding(uint32_t offset, uint32_t end) {
  while (offset < end && !has_rule(offset) && !budget_spent()) {
    // Linkers fill the space between sections with zeros, and no function starts with one.
    if (file_[offset] == 0) {
      ++decoded_;
      ++offset;
      continue;
    }
    const std::optional<Instruction> instruction = decode(offset, end);
    if (!instruction || !instruction->is_padding) break;
    offset = instruction->end;
  }
  return offset;
}

int CodeMap::doubts_of_return(int64_t callee) const {
  const auto found = doubts_.find(callee);
  return found != doubts_.end() ? found->second : 0;
}

void CodeMap::add(const RuleRange& range) {
  inferred_.emplace(range.code.begin, range);
  budget_ = std::min(budget_ + range.code.size() * unwind_limits::kDecodedPerUnderstoodByte,
                     unwind_limits::kDecodedInstructions);
}

std::vector<RuleRange> CodeMap::inferred() const {
  std::vector<RuleRange> ranges;
  ranges.reserve(inferred_.size());
  for (const auto& [offset, range] : inferred_) ranges.push_back(range);
  return ranges;
}

}  // namespace wick
