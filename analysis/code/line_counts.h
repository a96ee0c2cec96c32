// How often each line of a binary's functions ran, in the terms that clang's optimiser looks them up by.
//
// The counts are estimates, and only their ratios mean anything.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/code/binary.h"
#include "analysis/code/binary_samples.h"

namespace wick {

// It stays the same when code above the function is edited.
struct LinePlace {
  uint32_t offset = 0;         // From the function's first line, modulo 2^16.
  uint32_t discriminator = 0;  // Without the parts that unrolling adds.
  auto operator<=>(const LinePlace&) const = default;
};

struct LineCount {
  double runs = 0;
  std::map<std::string, double> callees;  // How often it called each, by mangled name.
};

// Of a function, or of one inlined call of it.
struct FunctionCounts {
  double entries = 0;       // Only of a function.
  double instructions = 0;  // That ran, with those of inlined calls.
  std::map<LinePlace, LineCount> lines;
  std::map<std::pair<LinePlace, std::string>, FunctionCounts> inlined;
};

struct LineCounts {
  // By mangled name. A count of 1 stands for one sample on each instruction.
  std::map<std::string, FunctionCounts> functions;
  bool has_discriminators = false;
  // The samples that are in no count, by the reason, which goes on from "N samples".
  std::map<std::string, double> left_out;
};

// Fails without a disassembler for the binary.
Result<LineCounts> count_lines(Binary& binary, const BinarySamples& samples);

}  // namespace wick
