// What is known about a frame just before an instruction runs, whichever path led there. Facts are only
// dropped when paths meet, so an analysis that repeats until nothing changes comes to an end.
//
// An address in the frame is known by its depth below the CFA. When sp moves by an unknown distance, as when
// the stack is realigned, it gets a made-up depth far beyond all true ones, from which later depths count.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "bpf/unwind/rule.h"
#include "symbolizer/unwind/x86_64/instruction.h"

namespace wick {

class StackState {
 public:
  // A function's first instruction sees only its return address: a depth of 8.
  explicit StackState(int32_t depth = 8) { depths_[WICK_SP] = depth; }

  bool operator==(const StackState&) const = default;

  // Each returns false if the caller can no longer be found, and the state is then meaningless.
  [[nodiscard]] bool execute(const Instruction& instruction);
  [[nodiscard]] bool merge(const StackState& other);

  // The same frame with bp and bx each in one place only, in every way. A return proves such a place right.
  [[nodiscard]] std::array<StackState, 4> narrowings() const;

  [[nodiscard]] bool only_return_address_left() const { return depths_[WICK_SP] == 8 && !return_register_; }
  // For a call. An unknown sp is neither.
  [[nodiscard]] bool is_aligned() const { return true_depth(WICK_SP).value_or(1) % 16 == 0; }
  [[nodiscard]] bool is_misaligned() const { return true_depth(WICK_SP).value_or(0) % 16 != 0; }
  [[nodiscard]] bool registers_restored() const { return bp_.in_register && bx_.in_register; }
  [[nodiscard]] Instruction::SystemCall system_call() const { return system_call_; }  // The one in ax.

  [[nodiscard]] wick_rule to_rule() const;

  // Whether `rule` finds the caller from this state.
  [[nodiscard]] bool agrees_with(const wick_rule& rule) const;

 private:
  // Where the caller's value of a register is. It may be in both places, or in neither.
  struct Preserved {
    bool in_register = true;
    int32_t slot = 0;  // At CFA + slot; 0: not on the stack.

    bool operator==(const Preserved&) const = default;
  };

  // A word at a made-up depth that holds an address of true depth. It leads back from a realigned stack.
  struct Link {
    int32_t slot = 0;  // As in Preserved.
    int32_t depth = 0;

    bool operator==(const Link&) const = default;
  };

  using Register = Instruction::Register;
  using Depth = std::optional<int32_t>;  // The CFA minus an address.

  [[nodiscard]] Depth depth_of(Register base, int64_t displacement) const;
  [[nodiscard]] Depth true_depth(Register reg) const;
  [[nodiscard]] bool has_frame_record() const { return bp_.slot != 0 && true_depth(WICK_BP) == -bp_.slot; }
  [[nodiscard]] Register cfa_register() const;  // kOther if there is none.
  [[nodiscard]] uint16_t locate(const Preserved& value, int16_t& offset, uint16_t from_bp,
                                uint16_t lost) const;
  [[nodiscard]] bool finds_caller() const;
  Preserved* preserved(Register reg);
  void assign(Register reg, Depth depth);
  void make_up_sp();
  void load(Register reg, Depth from);
  void store(Register reg, Depth to, int64_t width);
  void push(Register reg);
  void pop(Register reg);
  void forget_slots(int64_t begin, int64_t end);

  std::array<Depth, Instruction::kRegisters> depths_;  // Of the registers that point into this frame.
  Preserved bp_;
  Preserved bx_;
  Link link_;
  std::optional<Register> return_register_;  // While it holds the return address, as in vfork.
  Instruction::SystemCall system_call_ = Instruction::SystemCall::kReturns;
};

}  // namespace wick
