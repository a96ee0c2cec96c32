#include "symbolizer/unwind/go_rules.h"

#include <algorithm>

#include "symbolizer/go/go_function.h"
#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/unwind_limits.h"

namespace wick {
namespace {

// A rule adds the return address to it. reflect has functions with frames of 1 GiB.
constexpr int32_t kMaxFrameSize = INT32_MAX - 16;

// Below mcall and morestack runs the scheduler, while the goroutine that called them may already be on
// another thread. The runtime also ends its tracebacks at its signal handler, from which a rule can go on.
bool is_root(const GoFunction& function) {
  const std::string_view name = function.name();
  return name == "runtime.mcall" || name == "runtime.morestack" ||
         (function.is_top_frame() && name != "runtime.sigtramp");
}

// The signal handler makes it look as if the interrupted instruction had called these.
bool is_injected(std::string_view name) {
  return name == "runtime.asyncPreempt" || name == "runtime.sigpanic";
}

// Real stretches are never empty, so the work is bounded by the function's size. False if it had to stop
// early.
bool read_stretches(const GoFunction& function, GoCode& code) {
  for (GoValues sizes = function.frame_sizes(); sizes.next();) {
    if (sizes.begin() == sizes.end() || sizes.end() > code.bytes.size()) return false;
    if (sizes.value() < 0 || sizes.value() > kMaxFrameSize) return false;
    code.stretches.push_back(
        {{static_cast<uint32_t>(sizes.begin()), static_cast<uint32_t>(sizes.end())}, sizes.value()});
  }
  return true;
}

std::vector<RuleRange> rules_of(const GoFunction& function, Bytes bytes, const Architecture& architecture) {
  const CodeRange whole{0, static_cast<uint32_t>(bytes.size())};
  if (is_root(function)) return {{whole, {.kind = WICK_RULE_ROOT}}};
  if (function.is_signal_trampoline()) return {{whole, {.kind = WICK_RULE_SIGNAL}}};
  GoCode code{function.name(), bytes, function.writes_sp()};
  const bool is_complete = read_stretches(function, code);
  if (code.stretches.empty()) return {};  // C code that Go's own linker has placed.
  std::vector<RuleRange> rules = architecture.go_rules(code);
  // Padding is never run, and would cost rows.
  rules.back().code.end = whole.end;
  if (!is_complete)
    override_rule(rules, {{code.stretches.back().code.end, whole.end}, {.kind = WICK_RULE_UNSUPPORTED}});
  if (is_injected(code.name)) {
    for (RuleRange& range : rules) range.rule.flags |= WICK_RA_INTERRUPTED;
  }
  return rules;
}

}  // namespace

std::vector<RuleRange> read_go_rules(const ElfFile& file, const Architecture& architecture) {
  const std::optional<GoModule> module = find_go_module(file);
  if (!module) return {};
  const Segment& segment = *code_segment(file.segments(), ElfAddress{module->text});
  std::vector<RuleRange> rules;
  uint64_t covered = 0;
  for (uint32_t i = 0; i < module->function_count && rules.size() <= unwind_limits::kRows; ++i) {
    const GoFunction function(*module, i);
    const uint64_t entry = raw(segment.to_offset(function.entry()));
    if (!segment.holds(function.entry()) || entry < covered || function.padded_size() == 0) continue;
    covered = std::min(entry + function.padded_size(), raw(segment.offset) + segment.size);
    const size_t first = rules.size();
    for (RuleRange range : rules_of(function, file.bytes().subspan(entry, covered - entry), architecture)) {
      range.code.begin += entry;
      range.code.end += entry;
      rules.push_back(range);
    }
    // A return address is looked up one byte early.
    if (function.is_signal_trampoline() && first > 0 && rules[first - 1].code.end == entry)
      rules[first - 1].code.end = --rules[first].code.begin;
  }
  return rules;
}

void override_rule(std::vector<RuleRange>& rules, const RuleRange& part) {
  std::vector<RuleRange> changed;
  const auto add = [&](uint32_t begin, uint32_t end, const wick_rule& rule) {
    if (begin < end) changed.push_back({{begin, end}, rule});
  };
  for (const auto& [code, rule] : rules) {
    add(code.begin, std::min(code.end, part.code.begin), rule);
    add(std::max(code.begin, part.code.begin), std::min(code.end, part.code.end), part.rule);
    add(std::max(code.begin, part.code.end), code.end, rule);
  }
  rules = std::move(changed);
}

}  // namespace wick
