// The rules of x86-64: for a row of CFI, and for the frames of a Go function.
#include <dwarf.h>
#include <elf.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/go_rules.h"
#include "symbolizer/unwind/x86_64/gap_rules.h"

namespace wick {
namespace {

constexpr uint8_t kPcColumn = 16;
constexpr wick_rule kUnsupported{.kind = WICK_RULE_UNSUPPORTED};

// Moves past `operations` only if all of them come next.
bool accept_all(ByteReader& reader, std::initializer_list<uint8_t> operations) {
  ByteReader ahead = reader;
  for (const uint8_t operation : operations) {
    if (!ahead.accept(operation)) return false;
  }
  reader = ahead;
  return true;
}

// Moves past one of `count` consecutive opcodes, and returns its distance from the first.
std::optional<uint8_t> accept_one_of(ByteReader& reader, uint8_t first, uint8_t count) {
  ByteReader ahead = reader;
  const auto distance = static_cast<uint8_t>(ahead.byte() - first);
  if (distance >= count) return std::nullopt;
  reader = ahead;
  return distance;
}

// + ((pc & 15) >= N) << 3
bool read_plt_term(ByteReader& reader, Cfa& cfa) {
  const std::optional<uint8_t> pushed_from = accept_one_of(reader, DW_OP_lit0, 16);
  cfa.kind = Cfa::Kind::kPlt;
  cfa.pushed_from = pushed_from.value_or(0);
  return pushed_from && accept_all(reader, {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus});
}

// [[+ index * 8] deref [+ addend]]
bool read_deref_terms(ByteReader& reader, Cfa& cfa) {
  if (reader.at_end()) return true;
  cfa.kind = Cfa::Kind::kDeref;
  if (const std::optional<uint8_t> index = accept_one_of(reader, DW_OP_breg0, WICK_REGISTERS)) {
    if (!accept_all(reader, {0, DW_OP_lit8, DW_OP_mul, DW_OP_plus})) return false;
    cfa.kind = Cfa::Kind::kIndexed;
    cfa.index = *index;
  }
  if (!reader.accept(DW_OP_deref)) return false;
  if (reader.accept(DW_OP_plus_uconst)) cfa.addend = static_cast<int64_t>(reader.uleb());
  return true;
}

// Returns the flags for bp or bx, and sets its offset.
uint16_t translate(const Saved& saved, int16_t& offset, uint16_t from_bp, uint16_t lost) {
  if (saved.kind == Saved::Kind::kUnchanged) return 0;
  const bool at_bp = saved.kind == Saved::Kind::kAtBp;
  const bool at_cfa = saved.kind == Saved::Kind::kAtCfa && saved.value != 0;
  if (!(at_bp || at_cfa) || !std::in_range<int16_t>(saved.value)) return lost;
  offset = static_cast<int16_t>(saved.value);
  return at_bp ? from_bp : 0;
}

// longjmp holds its target's sp and pc in registers, and its CFA is the jump buffer.
wick_rule jump_rule(const FrameState& state) {
  if (!state.sp.is_in_one_of(WICK_REGISTERS) || !state.return_address.is_in_one_of(WICK_REGISTERS))
    return kUnsupported;
  return {.flags = WICK_RA_IN_REGISTER | WICK_BP_LOST | WICK_BX_LOST,
          .kind = WICK_RULE_CFA,
          .cfa_register = static_cast<uint8_t>(state.sp.value),
          .ra_register = static_cast<uint8_t>(state.return_address.value)};
}

Cfa cfa_from_expression(Bytes expression) {
  ByteReader reader(expression);
  const std::optional<uint8_t> base = accept_one_of(reader, DW_OP_breg0, WICK_REGISTERS);
  if (!base) return {};
  Cfa cfa{.kind = Cfa::Kind::kRegister, .base = *base, .offset = reader.sleb()};
  const bool known = accept_all(reader, {DW_OP_breg0 + kPcColumn, 0, DW_OP_lit15, DW_OP_and})
                         ? read_plt_term(reader, cfa)
                         : read_deref_terms(reader, cfa);
  return known && reader.at_end() && !reader.failed() ? cfa : Cfa{};
}

Saved saved_from_expression(Bytes expression) {
  ByteReader reader(expression);
  if (!reader.accept(DW_OP_breg6)) return {Saved::Kind::kUnknown};
  const int64_t offset = reader.sleb();
  return {reader.at_end() && !reader.failed() ? Saved::Kind::kAtBp : Saved::Kind::kUnknown, offset};
}

wick_rule to_rule(const FrameState& state, uint64_t /*return_address_column*/) {
  if (state.return_address.kind == Saved::Kind::kUndefined) return {.kind = WICK_RULE_ROOT};
  if (!state.sp_is_cfa()) return jump_rule(state);

  const Cfa& cfa = state.cfa;
  if (cfa.kind == Cfa::Kind::kUnknown || cfa.base >= WICK_REGISTERS || !std::in_range<int32_t>(cfa.offset) ||
      !std::in_range<int16_t>(cfa.addend)) {
    return kUnsupported;
  }
  wick_rule rule{.cfa_offset = static_cast<int32_t>(cfa.offset),
                 .cfa_addend = static_cast<int16_t>(cfa.addend),
                 .kind = WICK_RULE_CFA,
                 .cfa_register = static_cast<uint8_t>(cfa.base),
                 .index_register = cfa.index};
  if (cfa.kind == Cfa::Kind::kDeref) rule.flags = WICK_CFA_DEREF;
  if (cfa.kind == Cfa::Kind::kIndexed) rule.flags = WICK_CFA_DEREF | WICK_CFA_INDEXED;

  // There lies the callee's return address, which would lead back to this frame.
  const bool is_below_sp = cfa.kind == Cfa::Kind::kRegister && cfa.base == WICK_SP && cfa.offset < 8;
  if (state.return_address.is_in_one_of(WICK_REGISTERS)) {
    rule.flags |= WICK_RA_IN_REGISTER;
    rule.ra_register = static_cast<uint8_t>(state.return_address.value);
  } else if (state.return_address.kind != Saved::Kind::kAtCfa || state.return_address.value != -8 ||
             is_below_sp) {
    return kUnsupported;
  }

  // At the `ret` of a realigned function GCC still counts from bp, which by then is the caller's.
  const bool frame_is_gone = cfa.kind == Cfa::Kind::kRegister && cfa.base == WICK_SP && cfa.offset == 8;
  if (frame_is_gone && state.bp.kind == Saved::Kind::kAtBp) return rule;

  rule.flags |= translate(state.bp, rule.bp_offset, WICK_BP_FROM_BP, WICK_BP_LOST);
  rule.flags |= translate(state.bx, rule.bx_offset, WICK_BX_FROM_BP, WICK_BX_LOST);
  return rule;
}

void infer_rules(Bytes file, const CodeLayout& layout, RuleMap& rules) {
  rules.fill(infer_gap_rules(file, layout, rules));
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
    .cfa_from_expression = cfa_from_expression,
    .saved_from_expression = saved_from_expression,
    .to_rule = to_rule,
    .infer_rules = infer_rules,
    .go_rules = go_rules,
};

}  // namespace wick
