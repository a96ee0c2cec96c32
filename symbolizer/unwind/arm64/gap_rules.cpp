#include "symbolizer/unwind/arm64/gap_rules.h"

#include <algorithm>
#include <map>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/arm64/frame_effects.h"
#include "symbolizer/unwind/unwind_limits.h"

namespace wick::arm64 {
namespace {

using Kind = Transfer::Kind;

constexpr uint32_t kNop = 0xd503201f;
constexpr uint32_t kBtiC = 0xd503245f;
constexpr uint32_t kSystemCall = 0xd4000001;     // svc #0
constexpr uint32_t kSigreturnToX8 = 0xd2801168;  // mov x8, #139
constexpr uint32_t kLongestPadding = 64;
constexpr uint32_t kLongestCloneTail = 64;
constexpr size_t kMostClones = 4;

// 0, which traps, beyond the file.
uint32_t instruction_at(Bytes file, uint64_t offset) {
  return offset < file.size() ? ByteReader(file.subspan(offset)).read<uint32_t>() : 0;
}

// ldr x17, [x16, N]
bool loads_plt_target(uint32_t instruction) { return (instruction & 0xffc003ff) == 0xf9400211; }

// paciasp or bti c.
bool opens_function(uint32_t instruction) { return instruction == 0xd503233f || instruction == kBtiC; }

class GapFiller {
 public:
  GapFiller(Bytes file, const CodeLayout& layout, const RuleMap& cfi)
      : file_(file), layout_(layout), cfi_(cfi) {}

  std::vector<RuleRange> run() {
    for (const CodeRange section : layout_.sections) {
      const bool is_large = section.size() > unwind_limits::kFullyReadCodeBytes;
      for (const CodeRange gap : cfi_.gaps(section)) {
        if (gap.size() > unwind_limits::kArm64GapBytes || gap.begin % kInstructionSize != 0) continue;
        if (!is_large || gap.size() >= kLongestPadding) sweep(gap);
      }
    }
    std::vector<RuleRange> ranges;
    ranges.reserve(inferred_.size());
    for (const auto& [offset, rule] : inferred_)
      ranges.push_back({{offset, offset + kInstructionSize}, rule});
    return ranges;
  }

 private:
  [[nodiscard]] uint32_t at(uint64_t offset) const { return instruction_at(file_, offset); }

  [[nodiscard]] bool starts_function(uint32_t offset) const {
    return opens_function(at(offset)) ||
           std::ranges::binary_search(layout_.functions, offset, {}, &FunctionStart::offset);
  }

  bool spend() {
    if (budget_ == 0) return false;
    --budget_;
    return true;
  }

  // Each block that nothing has reached may be a function.
  void sweep(CodeRange gap) {
    bool is_block_start = true;
    for (uint32_t offset = gap.begin; gap.end - offset >= kInstructionSize && spend();
         offset += kInstructionSize) {
      const uint32_t instruction = at(offset);
      if (instruction == kNop || instruction == 0) continue;
      if (instruction == kSigreturnToX8 && at(offset + kInstructionSize) == kSystemCall) {
        add_trampoline(offset, gap);
      } else if (offset == layout_.process_start) {
        add_process_start({offset, gap.end});
      } else if ((is_block_start || starts_function(offset)) && !inferred_.contains(offset)) {
        add_function(offset, gap);
      }
      is_block_start = inferred_.contains(offset) || !transfer_of(instruction).falls_through();
    }
  }

  // A return address is looked up one byte early, so a nop stands before the trampoline.
  void add_trampoline(uint32_t offset, CodeRange gap) {
    for (const uint32_t part : {offset - kInstructionSize, offset, offset + kInstructionSize}) {
      if (gap.holds(part) && (part >= offset || at(part) == kNop))
        inferred_[part] = {.kind = WICK_RULE_SIGNAL};
    }
  }

  // A linker may also name an ordinary function as the entry, for want of a better one.
  void add_process_start(CodeRange rest) {
    uint32_t last = rest.begin;
    while (rest.holds(last + kInstructionSize) && transfer_of(at(last)).falls_through() &&
           !starts_function(last + kInstructionSize)) {
      last += kInstructionSize;
    }
    if (transfer_of(at(last)).kind == Kind::kReturn) return add_function(rest.begin, rest);
    for (uint32_t offset = rest.begin; offset <= last; offset += kInstructionSize)
      inferred_[offset] = {.kind = WICK_RULE_ROOT};
  }

  // The frame at each instruction that `start` leads to within the gap, if it is a function's entry.
  std::map<uint32_t, Frame> follow(uint32_t start, CodeRange gap) {
    std::map<uint32_t, Frame> frames{{start, {}}};
    std::vector<uint32_t> pending{start};
    const auto reach = [&](int64_t offset, const Frame& frame) {
      if (!gap.holds(offset)) return;
      const auto [known, is_new] = frames.try_emplace(offset, frame);
      const Frame before = known->second;
      known->second.meet(frame);
      if (is_new || known->second != before) pending.push_back(offset);
    };
    while (!pending.empty()) {
      const uint32_t offset = pending.back();
      pending.pop_back();
      Frame frame = frames[offset];
      const Transfer transfer = transfer_of(at(offset));
      if (!spend() || transfer.kind == Kind::kUnknown || !frame.as_row()) return {};
      frame.execute(at(offset));
      if (transfer.kind == Kind::kBranch || transfer.kind == Kind::kJump)
        reach(offset + transfer.distance, frame);
      const bool never_returns = transfer.kind == Kind::kCall && starts_function(offset + kInstructionSize);
      if (transfer.falls_through() && !never_returns) reach(offset + kInstructionSize, frame);
    }
    return frames;
  }

  // All or nothing. The proof that `start` is an entry is that every return finds the registers as they were
  // there, and that there is one; or that it is a PLT stub.
  void add_function(uint32_t start, CodeRange gap) {
    const std::map<uint32_t, Frame> frames = follow(start, gap);
    bool is_proven = false;
    for (const auto& [offset, frame] : frames) {
      const Kind kind = transfer_of(at(offset)).kind;
      if (kind == Kind::kReturn && !frame.is_gone()) return;
      is_proven |= kind == Kind::kReturn || (loads_plt_target(at(offset)) && frames.size() <= kLongestStub);
    }
    if (!is_proven) return;
    for (const auto& [offset, frame] : frames) {
      if (const std::optional<FrameState> row = frame.as_row())
        inferred_.emplace(offset, kArm64.to_rule(*row, WICK_ARM64_LR));
    }
  }

  static constexpr size_t kLongestStub = 6;  // In instructions.

  Bytes file_;
  const CodeLayout& layout_;
  const RuleMap& cfi_;
  std::map<uint32_t, wick_rule> inferred_;  // By instruction.
  size_t budget_ = unwind_limits::kArm64Instructions;
};

// glibc's clone has one rule from its system call to the branch by which the new thread leaves for `root`.
std::optional<RuleRange> match_clone(Bytes file, const RuleMap& rules, uint32_t root) {
  uint32_t end = 0;
  for (uint32_t back = kInstructionSize; back <= std::min(root, kLongestCloneTail);
       back += kInstructionSize) {
    const uint32_t offset = root - back;
    const Transfer transfer = transfer_of(instruction_at(file, offset));
    if (transfer.kind == Kind::kBranch && transfer.distance == back) end = offset + kInstructionSize;
    if (end == 0 || instruction_at(file, offset) != kSystemCall) continue;
    wick_rule rule = rules.at(offset);
    rule.flags |= WICK_ROOT_IF_AX_ZERO;
    if (rule.kind == WICK_RULE_CFA) return RuleRange{{offset, end}, rule};
  }
  return std::nullopt;
}

// glibc's fibers return to `mov x0, x19; cbnz x0, setcontext; b exit`, or to a `nop` or `bti c` just before
// it. A return address is looked up one byte early.
void plant_fiber_root(Bytes file, CodeRange section, RuleMap& rules) {
  constexpr wick_rule kPlanted{.flags = WICK_PLANTED, .kind = WICK_RULE_ROOT};
  for (uint64_t at = section.begin + 2 * uint64_t{kInstructionSize}; at < section.end;
       at += kInstructionSize) {
    if (instruction_at(file, at) != 0xaa1303e0 || (instruction_at(file, at + 4) & 0xff00001f) != 0xb5000000 ||
        transfer_of(instruction_at(file, at + 8)).kind != Kind::kJump) {
      continue;
    }
    const uint32_t before = instruction_at(file, at - kInstructionSize);
    const auto start = static_cast<uint32_t>(before == kNop || before == kBtiC ? at - kInstructionSize : at);
    if (rules.at(at).kind != WICK_RULE_ROOT && rules.at(start - 1).kind != WICK_RULE_NONE) continue;
    for (auto end = static_cast<uint32_t>(at); end >= start; end -= kInstructionSize)
      rules.replace({{end - 1, end}, kPlanted});
    return;
  }
}

}  // namespace

void infer_rules(Bytes file, const CodeLayout& layout, RuleMap& rules) {
  size_t clones = 0;
  for (const uint32_t root : rules.roots()) {
    const std::optional<RuleRange> clone = match_clone(file, rules, root);
    if (clone && ++clones <= kMostClones) rules.replace(*clone);
  }
  const std::vector<RuleRange> inferred = GapFiller(file, layout, rules).run();
  if (layout.may_hold_libc && !layout.sections.empty())
    plant_fiber_root(file, std::ranges::max(layout.sections, {}, &CodeRange::size), rules);
  rules.fill(inferred);
}

}  // namespace wick::arm64
