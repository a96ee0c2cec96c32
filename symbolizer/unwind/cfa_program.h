// Runs DWARF call frame instructions, one row at a time. Any bytes are safe: from an instruction that cannot
// be understood to the end of the code, the state is unknown.
#pragma once

#include <cstdint>
#include <vector>

#include "symbolizer/unwind/architecture.h"
#include "symbolizer/unwind/eh_frame.h"

namespace wick {

// The state in which each of the CIE's FDEs starts.
FrameState initial_state(const Architecture& architecture, const Cie& cie);

class CfaProgram {
 public:
  static constexpr uint64_t kToTheEnd = UINT64_MAX;

  // The first three must outlive the program.
  CfaProgram(const Architecture& architecture, const Cie& cie, const FrameState& initial,
             ByteReader instructions, ElfAddress start)
      : architecture_(architecture),
        cie_(cie),
        initial_(initial),
        reader_(instructions),
        location_(raw(start)),
        state_(initial) {}

  // Moves to the next row, and returns how many bytes of code it covers. The last covers kToTheEnd.
  uint64_t next_row();

  [[nodiscard]] const FrameState& state() const { return state_; }

 private:
  // Each returns the number of bytes by which the instruction advances the location.
  uint64_t execute(uint8_t opcode);
  uint64_t set_location();

  void change_cfa(uint8_t opcode);
  void change_register(uint8_t opcode);
  void save(uint64_t column, Saved saved);
  void restore(uint64_t column);
  void remember_state();
  void restore_state();
  [[nodiscard]] Saved FrameState::* tracked(uint64_t column) const;
  [[nodiscard]] int64_t scaled(uint64_t factor) const;

  const Architecture& architecture_;
  const Cie& cie_;
  const FrameState& initial_;
  ByteReader reader_;
  uint64_t location_;
  FrameState state_;
  std::vector<FrameState> remembered_;
};

}  // namespace wick
