#include "symbolizer/probes/exits.h"

#include <cstring>

#include "symbolizer/unwind/x86_64/instruction.h"

namespace wick {

#ifdef __aarch64__

std::optional<Exits> find_exits(std::span<const uint8_t> code, uint32_t offset) {
  if (code.size() % 4 != 0) return std::nullopt;
  Exits exits;
  for (uint32_t at = 0; at < code.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &code[at], sizeof(word));
    const auto add_target = [&](int lowest_bit, int bits) {
      const int64_t words = static_cast<int32_t>(word << (32 - lowest_bit - bits)) >> (32 - bits);
      exits.jumps.push_back({offset + at, static_cast<uint64_t>(offset + at + 4 * words)});
    };
    if ((word & 0xfffffbff) == 0xd65f0bff) return std::nullopt;  // The kernel cannot probe retaa and retab.
    if ((word & 0xfffffc1f) == 0xd65f0000) exits.returns.push_back(offset + at);
    if ((word & 0xfc000000) == 0x14000000) add_target(0, 26);  // b
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
      add_target(5, 19);                                       // b.cond, cbz
    if ((word & 0x7e000000) == 0x36000000) add_target(5, 14);  // tbz
  }
  return exits;
}

std::optional<uint32_t> find_emulated_entry(std::span<const uint8_t> /*code*/) { return std::nullopt; }

#else

std::optional<Exits> find_exits(std::span<const uint8_t> code, uint32_t offset) {
  using Flow = Instruction::Flow;
  Exits exits;
  for (uint32_t at = offset; at < offset + code.size();) {
    const std::optional<Instruction> instruction = decode_instruction(code.subspan(at - offset), at);
    if (!instruction) return std::nullopt;
    if (instruction->flow == Flow::kReturn) exits.returns.push_back(at);
    if ((instruction->flow == Flow::kJump || instruction->flow == Flow::kBranch) && instruction->target)
      exits.jumps.push_back({at, static_cast<uint64_t>(*instruction->target)});
    at = instruction->end;
  }
  return exits;
}

std::optional<uint32_t> find_emulated_entry(std::span<const uint8_t> code) {
  constexpr size_t kEnoughBytes = 16;
  if (code.size() < kEnoughBytes) return std::nullopt;
  uint32_t at = std::memcmp(code.data(), "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;     // endbr64
  if (code[at] == 0x48 && code[at + 1] == 0x85 && code[at + 2] >= 0xc0) at += 3;  // test of two registers
  const bool is_push = (code[at + (code[at] == 0x41 ? 1 : 0)] & 0xf8) == 0x50;
  const bool is_branch = code[at] >> 4 == 7 || (code[at] == 0x0f && code[at + 1] >> 4 == 8);
  return is_push || is_branch || code[at] == 0xe9 || code[at] == 0xeb ? std::optional(at) : std::nullopt;
}

#endif

}  // namespace wick
