// What an A64 instruction does to the flow of control, and to sp, x29 and x30. A write to one of the three
// that is not understood makes it unknown.
#pragma once

#include <cstdint>
#include <optional>

#include "symbolizer/unwind/frame_state.h"

namespace wick::arm64 {

constexpr uint32_t kInstructionSize = 4;

struct Transfer {
  enum class Kind : uint8_t {
    kNext,
    kCall,
    kBranch,  // By `distance`, or to the next instruction.
    kJump,    // By `distance`.
    kComputedJump,
    kReturn,
    kTrap,
    kUnknown,
  };

  Kind kind = Kind::kNext;
  int64_t distance = 0;

  [[nodiscard]] bool falls_through() const { return kind <= Kind::kBranch; }
};

Transfer transfer_of(uint32_t instruction);

// What is known just before an instruction runs. It starts as at a function's entry. Places count from the
// CFA.
class Frame {
 public:
  bool operator==(const Frame&) const = default;

  void execute(uint32_t instruction);

  // Keeps what holds on both paths. Facts are only dropped, so an analysis comes to an end.
  void meet(const Frame& other);

  // Whether sp, x29 and x30 are as they were at the entry.
  [[nodiscard]] bool is_gone() const { return sp_ == 0 && !fp_.is_changed && !lr_.is_changed; }

  // Nothing if the caller cannot be found.
  [[nodiscard]] std::optional<FrameState> as_row() const;

 private:
  struct CallersValue {
    std::optional<int64_t> slot;
    bool is_changed = false;  // The register no longer holds it.

    bool operator==(const CallersValue&) const = default;
  };

  [[nodiscard]] std::optional<int64_t> place_of(uint32_t base, int64_t offset) const;
  CallersValue* tracked(uint32_t reg);
  void write(uint32_t reg, std::optional<int64_t> place = std::nullopt);  // 31 is sp.
  void write_unless_zero(uint32_t reg);                                   // 31 is the zero register.
  void move(uint32_t reg, bool is_load, std::optional<int64_t> slot);
  void execute_pair(uint32_t instruction);
  void execute_single(uint32_t instruction);
  void execute_memory(uint32_t instruction);

  std::optional<int64_t> sp_ = 0;
  std::optional<int64_t> fp_place_;  // Where x29 points.
  CallersValue fp_;
  CallersValue lr_;
};

}  // namespace wick::arm64
