// What is known about a frame just before an instruction runs, whichever path led there. Facts are only
// dropped when paths meet, so an analysis that repeats until nothing changes comes to an end.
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
  explicit StackState(int64_t depth = 8) : sp_depth_(depth) {}

  bool operator==(const StackState&) const = default;

  // Each returns false if the CFA can no longer be found, and the state is then meaningless.
  [[nodiscard]] bool execute(const Instruction& instruction);
  [[nodiscard]] bool merge(const StackState& other);

  // The same frame with bp and bx each in one place only, in every way. A return proves such a place right.
  [[nodiscard]] std::array<StackState, 4> narrowings() const;

  [[nodiscard]] bool only_return_address_left() const { return sp_depth_ == 8; }
  [[nodiscard]] bool is_misaligned() const { return sp_depth_.value_or(0) % 16 != 0; }  // For a call.
  [[nodiscard]] bool registers_restored() const { return bp_.in_register && bx_.in_register; }

  [[nodiscard]] wick_rule to_rule() const;

  // Whether `rule` finds the caller from this state.
  [[nodiscard]] bool agrees_with(const wick_rule& rule) const;

 private:
  // Where the caller's value of a register is. It may be in both places, or in neither.
  struct Preserved {
    bool in_register = true;
    int16_t slot = 0;  // At CFA + slot; 0: not on the stack.

    bool operator==(const Preserved&) const = default;
  };

  using Register = Instruction::Register;
  using Depth = std::optional<int64_t>;  // The CFA minus an address.

  [[nodiscard]] Depth depth_of(Register base, int64_t displacement) const;
  [[nodiscard]] bool finds_cfa() const;
  Preserved* preserved(Register reg);
  void assign(Register reg, Depth depth);
  void load(Register reg, Depth from);
  void store(Register reg, Depth to, int64_t width);
  void pop(Register reg);
  void forget_slots(int64_t begin, int64_t end);

  Depth sp_depth_;
  Depth bp_depth_;  // While bp points into this frame.
  Preserved bp_;
  Preserved bx_;
  bool about_to_clone_ = false;
};

}  // namespace wick
