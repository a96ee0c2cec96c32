// Adds up the folded stacks of a section of a summary. One folded call comes from many places in the
// section's order, so it is known to be light only at the end.
#pragma once

#include "analysis/reports/call_nodes.h"
#include "analysis/reports/summed_calls.h"

namespace wick {

class FoldedCalls {
 public:
  // The tables must outlive it.
  explicit FoldedCalls(const SectionTables& tables) : tables_(tables) {}

  // For each stack of the section, before add(). `shared` frames are those of the one before.
  void move_on(size_t shared) { path_.resize(std::min(path_.size(), shared)); }

  // `root` is a name in SummedCalls::roots. A stack that lacks its end adds to no self.
  void add(uint32_t root, FramePath path, int64_t weight, bool has_end);

  [[nodiscard]] size_t size() const { return calls_.nodes.size(); }

  // Appends those with at least that total.
  void finish(int64_t least, SummedCalls& into) &&;

 private:
  const SectionTables& tables_;
  CallNodes calls_;             // Below the roots, their names are the section's strings.
  std::vector<uint32_t> path_;  // Nodes of the last stack, from its root.
};

}  // namespace wick
