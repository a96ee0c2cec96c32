// Where a binary's functions lie, and their instructions.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/binary.h"
#include "analysis/code/disassembler.h"

namespace wick {

inline constexpr uint64_t max_function_bytes = 1 << 20;

struct FunctionExtent {
  std::string symbol;                 // Empty in a stripped file.
  std::vector<NumberedRange> pieces;  // The entry's, then those that the compiler moved away as cold.

  [[nodiscard]] uint64_t entry() const { return pieces.front().start; }
};

class FunctionCode {
 public:
  // Both must outlive this.
  FunctionCode(Binary& binary, const Disassembler& disassembler);

  // By the symbol table, or else by the records for unwinding, which stripping leaves.
  std::optional<FunctionExtent> extent_at(uint64_t address);

  // Never empty. Fails on a function that is too large, or not in the file.
  Result<std::vector<MachineInstruction>> decode(const FunctionExtent& extent);

  // The function that an instruction calls or jumps to, directly or through a pointer in the file.
  std::string callee_of(const MachineInstruction& instruction);

 private:
  // The symbols NAME and NAME.cold. Several source files may each have a function of that name.
  struct Namesakes {
    std::vector<NumberedRange> hot;
    std::vector<NumberedRange> cold;
  };

  void join_cold_pieces(const Namesakes& namesakes);
  [[nodiscard]] std::vector<MachineInstruction> decode_piece(const NumberedRange& piece) const;

  Binary& binary_;
  const Disassembler& disassembler_;
  std::map<std::string_view, Namesakes> split_;            // Until they are joined.
  std::map<uint32_t, std::vector<NumberedRange>> pieces_;  // Of joined functions, by the number of any piece.
};

}  // namespace wick
