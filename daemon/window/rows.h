// Turns counts into the rows of one profile: a stack, labels and a value for each column.
// Runs on the window's thread.
#pragma once

#include <span>
#include <vector>

#include "daemon/window/locations.h"
#include "daemon/window/window.h"

namespace wick {

class Rows {
 public:
  Rows(ProfileBuilder& builder, SymbolCache& symbols) : builder_(builder), locations_(builder, symbols) {}

  // Adds the columns that are missing.
  void set(const WindowSettings& settings);

  void add(std::span<const Count> counts);

 private:
  void add(const Count& count);
  void add_label(std::string_view key, std::string_view text);
  void label_thread(const Count& count);
  void label_wait(const Count& count, const KernelStack& kernel);
  size_t column_of(size_t kind);

  ProfileBuilder& builder_;
  Locations locations_;
  std::vector<Label> configured_labels_;
  std::vector<size_t> counter_columns_;
  std::vector<size_t> event_columns_;
  std::vector<Label> labels_;  // Of the row that is being made.
  std::vector<int64_t> values_;
};

}  // namespace wick
