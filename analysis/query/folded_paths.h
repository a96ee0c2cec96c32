// Folds the stacks of a section of a summary, one after another. They are then no longer in order.
#pragma once

#include "analysis/query/stack_folder.h"
#include "summaries/section.h"

namespace wick {

class FoldedPaths {
 public:
  // Null if the level can fold nothing in the section. The tables must outlive it.
  static std::unique_ptr<FoldedPaths> make(const SectionTables& tables, FrameLevel level);

  FoldedPaths(const SectionTables& tables, FrameLevel level);

  // The section's, and a frame for each inlined call that may come to stand for the function around it.
  [[nodiscard]] const SectionTables& tables() const { return tables_; }

  // Takes a path that has `shared` frames of the one before. Both become those of the folded paths, and stay
  // valid until the next call. Returns whether the path has lost a frame.
  bool fold(FramePath& path, size_t& shared);

 private:
  [[nodiscard]] uint32_t frame_at(FramePath stack, size_t depth, size_t after_last_kept) const;

  FrameLevel level_;
  SectionTables tables_;
  std::vector<FrameRole> roles_;
  std::vector<uint32_t> outermost_;  // By frame: the same as if it were not inlined.
  StackFolder folder_{roles_};
  std::vector<uint32_t> path_;
  bool was_folded_ = false;
};

}  // namespace wick
