// Names that mean the same on both sides of a comparison.
//
// Code without a file lies at other addresses in each process, and a JIT compiler moves it within one. So
// its addresses are left out: all of "[anon]+0x7f12..." are the one row "[anon]".
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "analysis/reports/name_table.h"

namespace wick {

std::string_view compared_function(std::string_view name);

class ComparedNames {
 public:
  // For naming frames as in any other report.
  NameTable& exact() { return exact_; }

  // For each id in exact(), the id in table(). Valid until the next call.
  std::span<const uint32_t> by_exact_id();

  uint32_t id(std::string_view name) { return table_.id(name); }
  [[nodiscard]] const NameTable& table() const { return table_; }

 private:
  NameTable exact_;
  NameTable table_;
  std::vector<uint32_t> ids_;
};

// From a name in the baseline to the new side's name for it.
using Renames = absl::flat_hash_map<std::string, std::string>;

// A lambda's name has its line, which any edit above it moves. Of a function's lambdas, those that only one
// side has are paired in the order of their lines, if both sides have equally many.
Renames moved_lambdas(const NameTable& base, const NameTable& now);

}  // namespace wick
