// Where a binary's functions lie, and their instructions.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/binary.h"
#include "analysis/code/disassembler.h"

namespace wick {

inline constexpr uint64_t kMaxFunctionBytes = 1 << 20;

struct FunctionExtent {
  std::string symbol;                 // Empty in a stripped file.
  std::vector<NumberedRange> pieces;  // The entry's, then those that the compiler moved away as cold.

  [[nodiscard]] uint64_t entry() const { return pieces.front().start; }
};

class FunctionCode {
 public:
  // Both must outlive this.
  FunctionCode(Binary& binary, const Disassembler& disassembler)
      : binary_(binary), disassembler_(disassembler) {}

  // One for each address.
  std::vector<std::optional<FunctionExtent>> extents_at(std::span<const uint64_t> addresses);

  // Never empty. Fails on a function that is too large, or not in the file.
  Result<std::vector<MachineInstruction>> decode(const FunctionExtent& extent);

  // The function that an instruction calls or jumps to, directly or through a pointer in the file.
  std::string callee_of(const MachineInstruction& instruction);

 private:
  void join_cold_pieces(const FunctionBounds& namesakes);
  [[nodiscard]] std::vector<MachineInstruction> decode_piece(const NumberedRange& piece) const;

  Binary& binary_;
  const Disassembler& disassembler_;
  std::set<std::string> joined_;                           // The symbols.
  std::map<uint32_t, std::vector<NumberedRange>> pieces_;  // Of joined functions, by the number of any piece.
};

}  // namespace wick
