// Turns counts into the rows of one profile: a stack, labels and a value for each column.
// Runs on the window's thread.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "daemon/window/locations.h"
#include "daemon/window/window.h"
#include "profile/lacks.h"

namespace wick {

class Rows {
 public:
  Rows(ProfileBuilder& builder, SymbolCache& symbols) : builder_(builder), locations_(builder, symbols) {}

  // Adds the columns that are missing.
  void set(const WindowSettings& settings);

  void add(std::span<const Count> counts);

  // Without the profile.
  [[nodiscard]] size_t memory_bytes() const { return locations_.memory_bytes(); }

 private:
  // A label's key, and its last value: neighbouring rows mostly share theirs, and interning is a row's main
  // cost.
  struct Key {
    StringId id = 0;
    std::string last_text;
    StringId last_text_id = 0;
  };

  void add(const Count& count);
  void add_label(Key& key, std::string_view text);
  void label_thread(const Count& count);
  void label_wait(const Count& count, const KernelStack& kernel);
  size_t column_of(size_t kind);

  ProfileBuilder& builder_;
  Locations locations_;
  StringId pid_ = builder_.string("pid");
  StringId tid_ = builder_.string("tid");
  Key comm_{builder_.string("comm")};
  Key thread_{builder_.string("thread")};
  Key exe_{builder_.string("exe")};
  Key cgroup_{builder_.string("cgroup")};
  Key unit_{builder_.string("unit")};
  Key container_{builder_.string("container")};
  Key pod_{builder_.string("pod")};
  Key unwind_{builder_.string("unwind")};
  Key lacks_{builder_.string(kLacksLabel)};
  Key wait_{builder_.string("wait")};
  Key waker_{builder_.string("waker")};
  Key preempted_by_{builder_.string("preempted_by")};
  Key interrupt_{builder_.string("interrupt")};
  std::vector<Label> configured_labels_;
  std::array<std::optional<size_t>, WICK_KIND_EVENT> time_columns_;
  std::vector<size_t> counter_columns_;
  std::vector<size_t> event_columns_;
  std::vector<Label> labels_;  // Of the row that is being made.
  std::vector<int64_t> values_;
};

}  // namespace wick
