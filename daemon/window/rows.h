// Turns counts into the rows of one profile: a stack, labels and a value for each column.
// Runs on the window's thread.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "daemon/window/locations.h"
#include "daemon/window/lock_names.h"
#include "daemon/window/window.h"
#include "profile/schema.h"

namespace wick {

// Where a count's amount lies: exactly for a stall, and else to the second.
TimeSpan stretch_of(const Count& count);

class Rows {
 public:
  Rows(ProfileBuilder& builder, SymbolCache& symbols);

  // Adds the columns that are missing.
  void set(const WindowSettings& settings);

  // Likewise, for a combination of wick_trace_flag.
  void set_traces(uint32_t flags);

  // Names what is new in these counts. The next two take counts that have been learnt.
  void learn(std::span<const Count> counts) { locations_.learn(counts); }

  // The stack, labels and times of a count, or nothing if it makes no row.
  std::optional<Sample> describe(const Count& count);

  // A count that has no stack of its own can be given one.
  void add(const Count& count, std::optional<StackId> stack = std::nullopt);
  // With a row that describe() gave for it.
  void add(const Count& count, const Sample& row);

  // No earlier row reaches into `second` or a later one.
  [[nodiscard]] size_t first_row_of(UnixSecond second) const;

  // No row before this one has been added to since the last call. Nothing if there were only new rows.
  std::optional<size_t> take_first_changed();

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

  void add_by_slot(Sample row, const wick_count& count);
  void add_row(const Sample& row, std::span<const int64_t> values);
  void note_new_row(size_t index);
  void add_label(Key& key, std::string_view text);
  void add_number(const LabelSpec& key, uint64_t number);
  void label_thread(const Count& count);
  void label_place(const Count& count);
  void label_cgroup(const Cgroup& cgroup);
  void label_process(const Count& count);
  void label_wait(const Count& count, const KernelStack& kernel);
  void label_stall(const Count& count);
  bool label_trace(const Count& count);
  const std::vector<size_t>& columns_of(size_t kind);
  void set_values(const Count& count);

  ProfileBuilder& builder_;
  Locations locations_;
  LockNames locks_;
  StringId pid_ = builder_.string(kLabels.pid);
  StringId tid_ = builder_.string(kLabels.tid);
  StringId host_uid_ = builder_.string(kLabels.host_uid);
  StringId began_us_ = builder_.string(kLabels.began_us);
  StringId waker_pid_ = builder_.string(kLabels.waker_pid);
  StringId waker_tid_ = builder_.string(kLabels.waker_tid);
  Key comm_{builder_.string(kLabels.comm)};
  Key thread_{builder_.string(kLabels.thread)};
  Key exe_{builder_.string(kLabels.exe)};
  Key cgroup_{builder_.string(kLabels.cgroup)};
  Key unit_{builder_.string(kLabels.unit)};
  Key container_{builder_.string(kLabels.container)};
  Key pod_{builder_.string(kLabels.pod)};
  Key container_name_{builder_.string(kLabels.container_name)};
  Key pod_name_{builder_.string(kLabels.pod_name)};
  Key namespace_{builder_.string(kLabels.pod_namespace)};
  Key unwind_{builder_.string(kLabels.unwind)};
  Key lacks_{builder_.string(kLabels.jit_lacks)};
  Key wait_{builder_.string(kLabels.wait)};
  Key waker_{builder_.string(kLabels.waker)};
  Key preempted_by_{builder_.string(kLabels.preempted_by)};
  Key interrupt_{builder_.string(kLabels.interrupt)};
  Key rank_{builder_.string(kLabels.rank)};
  Key file_{builder_.string(kLabels.file)};
  Key peer_{builder_.string(kLabels.peer)};
  Key peer_role_{builder_.string(kLabels.peer_role)};
  Key stall_{builder_.string(kLabels.stall)};
  Key ongoing_{builder_.string(kLabels.ongoing)};
  Key lock_{builder_.string(kLabels.lock)};
  Key lock_kind_{builder_.string(kLabels.lock_kind)};
  Key mpi_call_{builder_.string(kLabels.mpi_call)};
  std::vector<Label> configured_labels_;
  absl::flat_hash_map<size_t, std::vector<size_t>> columns_;  // By wick_kind.
  std::vector<size_t> counter_columns_;
  std::vector<Label> labels_;  // Of the row that is being made.
  std::vector<int64_t> values_;
  std::vector<int64_t> slot_values_;
  std::map<UnixSecond, size_t> first_rows_;  // Each row that reaches further than all before it.
  std::optional<UnixSecond> oldest_changed_;
};

}  // namespace wick
