// The frames behind each stack id, including those of walks that are still waiting for an unwind table.
// Runs on the loop's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <chrono>
#include <list>
#include <memory>
#include <utility>

#include "daemon/stacks/announced.h"
#include "daemon/stacks/drain.h"
#include "daemon/stacks/stack_copy.h"
#include "runtimes/code.h"

namespace wick {

class FileTable;

class StackTable {
 public:
  explicit StackTable(FileTable& files) : files_(files) {}

  void add(const wick_stack_record& record);
  void add(const wick_page_record& record) { arriving_[record.stack].copy.add_page(record); }
  void add(const wick_mappings_record& record) { arriving_[record.stack].copy.set_mappings(record); }
  void add(const wick_runtime_record& record) { arriving_[record.id].copy.set_runtime_stack(record.stack); }
  void add(const wick_code_record& record) { add(record, record.epoch); }

  // Code that the daemon has read itself, for the next calls of walk().
  void add_read(const wick_code_record& record) { add(record, epoch_); }

  // A stack that has no id. It is finished at once, or when its tables are ready.
  std::shared_ptr<const Stack> walk(StackCopy copy);

  // Past the limit, a walk ends where it lacks a table. Copies that can be made later should leave half of it
  // to those that cannot.
  void set_waiting_limit(size_t bytes) { waiting_limit_ = bytes; }
  [[nodiscard]] bool is_half_full() const { return waiting_bytes_ > waiting_limit_ / 2; }

  // Null for WICK_NO_STACK.
  [[nodiscard]] std::shared_ptr<const Stack> find(uint64_t id) const;

  // Takes waiting walks as far as the tables now allow, and ends those that have waited too long.
  void resume_walks();
  void end_walks();

  // Call it after each drain.
  void forget_other_epochs(uint32_t epoch);

  [[nodiscard]] size_t bytes() const { return bytes_ + codes_.bytes(); }

  // Adds, for each runtime, how many stacks lack its frames or names since the last call.
  void take_losses(Losses& losses);

 private:
  struct Known {
    std::shared_ptr<Stack> stack;
    uint32_t epoch = 0;
  };
  struct Arriving {
    StackCopy copy;
    bool survived_a_drain = false;
  };
  struct Waiting {
    std::shared_ptr<Stack> stack;
    StackCopy copy;
    std::chrono::steady_clock::time_point deadline;
  };

  void add(const wick_code_record& record, uint32_t epoch);
  void keep_codes(Stack& stack, std::span<const uint64_t> frames);
  void begin_walk(std::shared_ptr<Stack> stack, StackCopy copy);
  bool resume(Waiting& walk, bool may_wait);
  void finish(Stack& stack, wick_end end);

  FileTable& files_;
  absl::flat_hash_map<uint64_t, Known> known_;
  absl::flat_hash_map<uint64_t, Arriving> arriving_;
  Announced<Code> codes_;
  LateReads late_reads_;
  std::list<Waiting> waiting_;
  std::array<uint64_t, WICK_FRAME_KINDS> missed_{};  // Stacks, by their runtime.
  size_t bytes_ = 0;
  size_t waiting_bytes_ = 0;
  size_t waiting_limit_ = size_t{16} << 20;
  uint32_t epoch_ = 0;
};

}  // namespace wick
