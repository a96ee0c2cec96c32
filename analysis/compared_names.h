// Names that mean the same on both sides of a comparison.
//
// Code without a file lies at other addresses in each process, and a JIT compiler moves it within one. So
// its addresses are left out: all of "[anon]+0x7f12..." are the one row "[anon]". Likewise the line in a
// lambda's name, which any edit above it moves.
#pragma once

#include <span>
#include <vector>

#include "analysis/name_table.h"

namespace wick {

class ComparedNames {
 public:
  // For naming frames as in any other report.
  NameTable& exact() { return exact_; }

  // For each id in exact(), the id in table(). Valid until the next call.
  std::span<const uint32_t> by_exact_id();

  [[nodiscard]] const NameTable& table() const { return table_; }

 private:
  NameTable exact_;
  NameTable table_;
  std::vector<uint32_t> ids_;
};

}  // namespace wick
