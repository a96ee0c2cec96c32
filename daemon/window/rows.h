// Turns counts into the rows of one profile: a stack, labels and a value for each column.
// Runs on the window's thread.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "daemon/window/locations.h"
#include "daemon/window/lock_names.h"
#include "daemon/window/window.h"
#include "profile/lacks.h"
#include "profile/own_labels.h"

namespace wick {

class Rows {
 public:
  Rows(ProfileBuilder& builder, SymbolCache& symbols)
      : builder_(builder), locations_(builder, symbols), locks_(symbols) {}

  // Adds the columns that are missing.
  void set(const WindowSettings& settings);

  // Likewise, for a combination of wick_trace_flag.
  void set_traces(uint32_t flags);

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
  bool label_trace(const Count& count);
  size_t column_of(size_t kind);
  const std::vector<size_t>& trace_columns(size_t kind);
  void set_values(const Count& count);

  ProfileBuilder& builder_;
  Locations locations_;
  LockNames locks_;
  StringId pid_ = builder_.string("pid");
  StringId tid_ = builder_.string("tid");
  StringId host_uid_ = builder_.string(kHostUidLabel);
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
  Key rank_{builder_.string("rank")};
  std::vector<Label> configured_labels_;
  std::array<std::optional<size_t>, WICK_KIND_EVENT> time_columns_;
  std::vector<size_t> counter_columns_;
  std::vector<size_t> event_columns_;
  std::map<size_t, std::vector<size_t>> trace_columns_;  // By kind.
  std::vector<Label> labels_;                            // Of the row that is being made.
  std::vector<int64_t> values_;
};

}  // namespace wick
