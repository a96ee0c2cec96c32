// Where to put probes in order to see a function's calls: its entry, and every return instruction that it can
// reach, through tail calls and cold parts too.
//
// A probe in the middle of an instruction would break the program. So code is only ever decoded from the
// start of a function to its end, and counts only if the last instruction ends exactly there.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "symbolizer/unwind/rule_map.h"

namespace wick {

class ElfFile;

constexpr size_t kMaxFoundFunctions = 1024;
constexpr size_t kMaxReturns = 128;  // Of one function.
constexpr size_t kMaxFunctionParts = 64;

// Places are file offsets.
struct FunctionSites {
  uint32_t name = 0;              // Among those that were asked for.
  uint32_t entry = 0;             // Or just after it, with the arguments still in place.
  bool is_entry_stepped = false;  // Otherwise the kernel emulates that instruction, which is cheaper.
  std::vector<uint32_t> returns;  // These three are empty if its code could not be followed.
  std::vector<uint32_t> memsets;  // Tail calls of memset, which returns its first argument. calloc ends so.
  std::vector<CodeRange> parts;
};

#ifdef __aarch64__
constexpr bool kIsReturnStepped = false;
#else
constexpr bool kIsReturnStepped = true;
#endif

// One for each version of each of these functions that the file defines. None in a file for another CPU.
//
// Files without symbols are known by other marks: a name such as .go.buildinfo stands for that section, and
// one such as "text for that text among the constants. These are found without any places.
std::vector<FunctionSites> find_functions(const ElfFile& file, std::span<const std::string> names);

}  // namespace wick
