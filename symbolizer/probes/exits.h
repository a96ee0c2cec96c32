// The ways out of one function's instructions, on the CPU that Wick was built for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace wick {

struct Jump {
  uint32_t from = 0;
  uint64_t to = 0;
};

struct Exits {
  std::vector<uint32_t> returns;
  std::vector<Jump> jumps;  // All direct ones, and branches.
};

// `code` lies at that file offset. Nothing unless it is instructions from end to end.
std::optional<Exits> find_exits(std::span<const uint8_t> code, uint32_t offset);

// The kernel emulates a few instructions under a uprobe, and single-steps the rest at several times the cost.
// Returns how far into a function one of the first kind lies, if nothing before it changes a register.
std::optional<uint32_t> find_emulated_entry(std::span<const uint8_t> code);

}  // namespace wick
