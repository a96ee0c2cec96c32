// Turns counts into the rows of one profile: a stack, labels and a value for each column.
// Runs on the window's thread.
#pragma once

#include <span>
#include <vector>

#include "daemon/window/locations.h"
#include "daemon/window/lock_names.h"
#include "daemon/window/window.h"
#include "profile/lacks.h"
#include "profile/schema.h"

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
  const std::vector<size_t>& columns_of(size_t kind);
  void set_values(const Count& count);

  ProfileBuilder& builder_;
  Locations locations_;
  LockNames locks_;
  StringId pid_ = builder_.string(kLabels.pid);
  StringId tid_ = builder_.string(kLabels.tid);
  StringId host_uid_ = builder_.string(kLabels.host_uid);
  Key comm_{builder_.string(kLabels.comm)};
  Key thread_{builder_.string(kLabels.thread)};
  Key exe_{builder_.string(kLabels.exe)};
  Key cgroup_{builder_.string(kLabels.cgroup)};
  Key unit_{builder_.string(kLabels.unit)};
  Key container_{builder_.string(kLabels.container)};
  Key pod_{builder_.string(kLabels.pod)};
  Key unwind_{builder_.string(kLabels.unwind)};
  Key lacks_{builder_.string(kLabels.jit_lacks)};
  Key wait_{builder_.string(kLabels.wait)};
  Key waker_{builder_.string(kLabels.waker)};
  Key preempted_by_{builder_.string(kLabels.preempted_by)};
  Key interrupt_{builder_.string(kLabels.interrupt)};
  Key rank_{builder_.string(kLabels.rank)};
  std::vector<Label> configured_labels_;
  absl::flat_hash_map<size_t, std::vector<size_t>> columns_;  // By wick_kind.
  std::vector<size_t> counter_columns_;
  std::vector<Label> labels_;  // Of the row that is being made.
  std::vector<int64_t> values_;
};

}  // namespace wick
