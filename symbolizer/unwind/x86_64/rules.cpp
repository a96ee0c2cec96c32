// The two kinds of x86, and the rules for the frames of a Go function.
#include <elf.h>

#include <algorithm>
#include <optional>
#include <string>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/go_rules.h"
#include "symbolizer/unwind/x86_64/cfi_rows.h"
#include "symbolizer/unwind/x86_64/gap_rules.h"

namespace wick {
namespace {

void infer_rules(Bytes file, const CodeLayout& layout, RuleMap& rules) {
  const InferredRules inferred = infer_gap_rules(file, layout, rules);
  rules.fill(inferred.gaps);
  for (const RuleRange& root : inferred.fiber_roots) rules.replace(root);
}

std::vector<CodeRange> infer_functions(Bytes file, const CodeLayout& layout, const RuleMap& rules) {
  return infer_gap_rules(file, layout, rules).functions;
}

using namespace std::string_view_literals;

// Go saves no register for its caller but bp.
wick_rule from_sp(int32_t frame_size, bool bp_is_saved) {
  return {.cfa_offset = frame_size + 8,
          .bp_offset = static_cast<int16_t>(bp_is_saved ? -16 : 0),
          .flags = WICK_BX_LOST,
          .kind = WICK_RULE_CFA,
          .cfa_register = WICK_SP};
}

constexpr wick_rule kFromBp{.cfa_offset = 16,
                            .bp_offset = -16,
                            .flags = WICK_BX_LOST,
                            .kind = WICK_RULE_CFA,
                            .cfa_register = WICK_BP};

// The instruction `opcode` with a register and [rsp + offset] as its operands.
std::string with_stack_slot(char opcode, int number, int32_t offset) {
  const int size = offset == 0 ? 0 : offset <= INT8_MAX ? 1 : 4;
  const int mode = size == 4 ? 2 : size;
  std::string bytes{'\x48', opcode, static_cast<char>(mode << 6 | number << 3 | 4), '\x24'};
  return bytes.append(reinterpret_cast<const char*>(&offset), size);
}
constexpr char kStore = '\x89';
constexpr char kLoadAddress = '\x8d';
constexpr int kRbp = 5;
constexpr int kRdi = 7;

// From where bp is saved under the return address, and from where it points there.
struct Prologue {
  uint32_t saved = 0;
  uint32_t set = 0;
};

std::optional<Prologue> find_prologue(const GoCode& code) {
  const auto first = std::ranges::find_if(code.stretches, [](const auto& s) { return s.frame_size != 0; });
  if (first == code.stretches.end() || first->code.begin == 0) return std::nullopt;
  const uint32_t at = first->code.begin;
  // From Go 1.21: push %rbp; mov %rsp, %rbp
  if (as_text(code.bytes).substr(at - 1).starts_with("\x55\x48\x89\xe5")) return Prologue{at, at + 3};
  // sub $N, %rsp; mov %rbp, N-8(%rsp); lea N-8(%rsp), %rbp
  const std::string save = with_stack_slot(kStore, kRbp, first->frame_size - 8);
  if (!as_text(code.bytes)
           .substr(at)
           .starts_with(save + with_stack_slot(kLoadAddress, kRbp, first->frame_size - 8)))
    return std::nullopt;
  const auto size = static_cast<uint32_t>(save.size());
  return Prologue{at + size, at + 2 * size};
}

// A callback may move the goroutine's stack, which leaves bp pointing at the old one. So asmcgocall notes the
// goroutine and its own depth in that stack, just before it calls C.
void follow_goroutine(const GoCode& code, bool has_frame, std::vector<RuleRange>& rules) {
  constexpr std::string_view kAlignAndSaveGoroutine = "\x48\x83\xe4\xf0\x48\x89\x7c\x24";
  constexpr std::string_view kComputeDepth = "\x48\x8b\x7f\x08\x48\x29\xd7";
  const std::string_view text = as_text(code.bytes);
  size_t at = text.find(kAlignAndSaveGoroutine);
  if (at == std::string_view::npos || (at += kAlignAndSaveGoroutine.size()) == text.size()) return;
  const uint8_t slot = code.bytes[at++];
  const std::string save_depth = std::string(kComputeDepth) + with_stack_slot(kStore, kRdi, slot - 8);
  if (!text.substr(at).starts_with(save_depth)) return;
  auto call = static_cast<uint32_t>(at + save_depth.size());
  constexpr std::string_view kPassArgument =
      "\x48\x89\xdf\x48\x89\xd9";  // Later versions leave it to a callee.
  if (text.substr(call).starts_with(kPassArgument)) call += kPassArgument.size();
  wick_rule rule = from_sp(has_frame ? 8 : 0, has_frame);
  rule.flags |= WICK_SP_OF_GOROUTINE;
  rule.cfa_addend = slot;
  override_rule(rules, {{call, call + (text.substr(call).starts_with('\xe8') ? 5 : 2)}, rule});
}

// The parent returns before the instruction at which the new thread takes up its stack.
std::vector<RuleRange> clone_rules(const GoCode& code) {
  std::vector<RuleRange> rules{{{0, code.stretches.back().code.end}, from_sp(0, false)}};
  const size_t call = as_text(code.bytes).find("\x0f\x05");
  const size_t child = as_text(code.bytes).find("\xc3\x48\x89\xf4"sv, call);
  if (child == std::string_view::npos) return rules;
  wick_rule either = from_sp(0, false);
  either.flags |= WICK_ROOT_IF_AX_ZERO;
  override_rule(rules, {{static_cast<uint32_t>(call), static_cast<uint32_t>(child + 1)}, either});
  override_rule(rules, {{static_cast<uint32_t>(child + 1), UINT32_MAX}, {.kind = WICK_RULE_ROOT}});
  return rules;
}

std::vector<RuleRange> go_rules(const GoCode& code) {
  if (code.name == "runtime.clone") return clone_rules(code);
  const std::optional<Prologue> prologue = find_prologue(code);
  std::vector<RuleRange> rules;
  for (const auto& [range, size] : code.stretches) {
    if (!prologue || size == 0) {
      // Before Go 1.21 systemstack has no frame. bp is then its caller's, which goes missing.
      rules.push_back({range, code.writes_sp && !prologue ? kFromBp : from_sp(size, false)});
      continue;
    }
    const uint32_t saved = std::clamp(prologue->saved, range.begin, range.end);
    const uint32_t set = code.writes_sp ? std::clamp(prologue->set, range.begin, range.end) : range.end;
    if (range.begin < saved) rules.push_back({{range.begin, saved}, from_sp(size, false)});
    if (saved < set) rules.push_back({{saved, set}, from_sp(size, true)});
    if (set < range.end) rules.push_back({{set, range.end}, kFromBp});
  }
  if (code.name == "runtime.asmcgocall") follow_goroutine(code, prologue.has_value(), rules);
  return rules;
}

}  // namespace

constinit const Architecture kX86_64{
    .elf_machine = EM_X86_64,
    .sp_column = WICK_SP,
    .bp_column = WICK_BP,
    .bx_column = WICK_BX,
    .cfa_from_expression = [](Bytes bytes) { return kLongMode.cfa_from_expression(bytes); },
    .saved_from_expression = [](Bytes bytes) { return kLongMode.saved_from_expression(bytes); },
    .to_rule = [](const FrameState& state, uint64_t) { return kLongMode.to_rule(state); },
    .infer_rules = infer_rules,
    .infer_functions = infer_functions,
    .go_rules = go_rules,
};

constinit const Architecture kI386{
    .elf_machine = EM_386,
    .word_size = kCompatibilityMode.word_size,
    .sp_column = kCompatibilityMode.column_of(WICK_SP),
    .bp_column = kCompatibilityMode.column_of(WICK_BP),
    .bx_column = kCompatibilityMode.column_of(WICK_BX),
    .cfa_from_expression = [](Bytes bytes) { return kCompatibilityMode.cfa_from_expression(bytes); },
    .saved_from_expression = [](Bytes bytes) { return kCompatibilityMode.saved_from_expression(bytes); },
    .to_rule = [](const FrameState& state, uint64_t) { return kCompatibilityMode.to_rule(state); },
};

}  // namespace wick
