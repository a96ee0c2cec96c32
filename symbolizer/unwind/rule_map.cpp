#include "symbolizer/unwind/rule_map.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "symbolizer/unwind/unwind_limits.h"

namespace wick {
namespace {

constexpr uint32_t kNoRule = 0;
constexpr uint32_t kUnsupportedRule = 1;

static_assert(sizeof(wick_rule) == WICK_RULE_WORDS * sizeof(uint32_t));
static_assert(std::has_unique_object_representations_v<wick_rule>, "rules are compared by their bytes");
static_assert(unwind_limits::kRules <= 1U << (32 - WICK_BUCKET_BITS));

}  // namespace

RuleMap::RuleMap() : rows_{{0, kNoRule}} {
  number_of({.kind = WICK_RULE_NONE});
  number_of({.kind = WICK_RULE_UNSUPPORTED});
}

uint32_t RuleMap::number_of(const wick_rule& rule) {
  const auto key = std::bit_cast<std::array<uint64_t, 2>>(rule);
  if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
  if (rules_.size() == unwind_limits::kRules) return kUnsupportedRule;
  rules_.push_back(rule);
  return numbers_[key] = static_cast<uint32_t>(rules_.size() - 1);
}

void RuleMap::append(CodeRange code, const wick_rule& rule) { append_numbered(code, number_of(rule)); }

void RuleMap::append_numbered(CodeRange code, uint32_t rule) {
  const uint32_t covered = rows_.back().begin;
  code.begin = std::max(code.begin, covered);
  if (code.begin >= code.end || rule == kNoRule || overflowed()) return;
  if (code.begin != covered || rows_.size() == 1) {
    rows_.push_back({code.begin, rule});
  } else if (rows_[rows_.size() - 2].rule != rule) {
    rows_.back().rule = rule;
  } else {
    rows_.pop_back();
  }
  rows_.emplace_back().begin = code.end;
}

void RuleMap::fill(std::vector<RuleRange> ranges) {
  if (ranges.empty()) return;
  std::ranges::sort(ranges, {}, [](const RuleRange& range) { return range.code.begin; });
  const std::vector<Row> old = std::exchange(rows_, {{0, kNoRule}});
  rows_.reserve(old.size() + 2 * ranges.size());
  auto range = ranges.begin();
  for (size_t i = 0; i < old.size(); ++i) {
    const CodeRange row{old[i].begin, i + 1 < old.size() ? old[i + 1].begin : UINT32_MAX};
    if (old[i].rule != kNoRule) {
      append_numbered(row, old[i].rule);
      continue;
    }
    for (; range != ranges.end() && range->code.begin < row.end; ++range) {
      append({range->code.begin, std::min(range->code.end, row.end)}, range->rule);
      if (range->code.end > row.end) break;
    }
  }
}

void RuleMap::replace(const RuleRange& range) {
  const std::vector<Row> old = std::exchange(rows_, {{0, kNoRule}});
  for (size_t i = 0; i < old.size(); ++i) {
    const CodeRange row{old[i].begin, i + 1 < old.size() ? old[i + 1].begin : UINT32_MAX};
    if (row.holds(range.code.begin)) {
      append_numbered({row.begin, range.code.begin}, old[i].rule);
      append(range.code, range.rule);
    }
    append_numbered(row, old[i].rule);
  }
}

bool RuleMap::overflowed() const { return rows_.size() > unwind_limits::kRows; }

size_t RuleMap::row_at(uint32_t offset) const {
  return std::ranges::upper_bound(rows_, offset, {}, &Row::begin) - rows_.begin() - 1;
}

const wick_rule& RuleMap::at(uint32_t offset) const { return rules_[rows_[row_at(offset)].rule]; }

std::vector<RuleRange> RuleMap::ranges() const {
  std::vector<RuleRange> found;
  for (size_t i = 0; i + 1 < rows_.size(); ++i) {
    if (rows_[i].rule != kNoRule)
      found.push_back({{rows_[i].begin, rows_[i + 1].begin}, rules_[rows_[i].rule]});
  }
  return found;
}

std::vector<CodeRange> RuleMap::gaps(CodeRange code) const {
  std::vector<CodeRange> found;
  for (size_t i = row_at(code.begin); i < rows_.size() && rows_[i].begin < code.end; ++i) {
    if (rows_[i].rule != kNoRule) continue;
    const uint32_t end = i + 1 < rows_.size() ? rows_[i + 1].begin : code.end;
    found.push_back({std::max(rows_[i].begin, code.begin), std::min(end, code.end)});
  }
  return found;
}

std::vector<uint32_t> RuleMap::roots() const {
  std::vector<uint32_t> found;
  for (const Row& row : rows_) {
    if (rules_[row.rule].kind == WICK_RULE_ROOT) found.push_back(row.begin);
  }
  return found;
}

UnwindTable RuleMap::to_table() const {
  UnwindTable table;
  if (rows_.size() == 1) {
    table.words.resize(WICK_RULE_WORDS);
    return table;
  }
  wick_table& layout = table.layout;
  layout.index = static_cast<uint32_t>(rules_.size() * WICK_RULE_WORDS);
  layout.first_bucket = rows_[1].begin >> WICK_BUCKET_BITS;
  layout.buckets = (rows_.back().begin >> WICK_BUCKET_BITS) - layout.first_bucket + 1;

  const uint32_t first_row = layout.index + layout.buckets + 1;
  table.words.resize(first_row + rows_.size());
  std::memcpy(table.words.data(), rules_.data(), rules_.size() * sizeof(wick_rule));
  uint32_t row = 1;
  for (uint32_t bucket = 0; bucket <= layout.buckets; ++bucket) {
    table.words[layout.index + bucket] = first_row + row;
    for (; row < rows_.size() && rows_[row].begin >> WICK_BUCKET_BITS == layout.first_bucket + bucket;
         ++row) {
      table.words[first_row + row] =
          rows_[row].rule << WICK_BUCKET_BITS | (rows_[row].begin & WICK_BUCKET_MASK);
    }
  }
  return table;
}

}  // namespace wick
