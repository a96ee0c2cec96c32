// Walks a copy of a stack: one that the kernel side sent when it had to stop, or one read from a waiting
// thread.
//
// The bytes may hold secrets. They stay in this object, and go when it does.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bpf/shared.h"

struct wick_walker;

namespace wick {

class ThreadReader;

// A process's code, sorted.
using Mappings = std::shared_ptr<const std::vector<wick_mapping>>;
Mappings sort_mappings(std::vector<wick_mapping> mappings);

class StackCopy {
 public:
  StackCopy() = default;

  // With room for a waiting thread's stack, which read_from() then fills without allocating. That can block
  // for as long as the process's memory is locked or a page is on its way.
  StackCopy(const wick_wait_record& wait, Mappings mappings);
  void read_from(pid_t thread);

  void add_page(const wick_page_record& page);
  void set_mappings(const wick_mappings_record& record);
  void set_runtime_stack(const wick_runtime_stack& stack);

  using TableOf = std::function<wick_file(uint32_t id)>;

  // Appends the callers of the last of `frames`, where the walk stands, or with no frames all of them. With
  // `may_wait`, it returns WICK_END_NOT_YET at a file whose table is missing, and can then be called again.
  wick_end resume(std::vector<uint64_t>& frames, const wick_pool& pool, const TableOf& table_of,
                  bool may_wait);

  // For a thread that is still waiting: has the reader's engine take its steps, which become the reader's
  // current stack. Returns the id of a file whose table was missing for that, or 0. It allocates nothing.
  uint32_t take_runs(ThreadReader& reader, const wick_pool& pool, const TableOf& table_of) const;

  // A runtime's frames, and words that say where they belong.
  [[nodiscard]] std::span<const uint64_t> runtime_words() const;

  // The kind of a runtime that the walk has met, if it lacks its frames. Else 0.
  [[nodiscard]] uint32_t missed_runtime() const { return missed_runtime_; }

  [[nodiscard]] size_t bytes() const {
    return bytes_.capacity() + (mappings_ ? mappings_->size() * sizeof(wick_mapping) : 0) +
           runtime_stack_.size() * sizeof(uint64_t);
  }

 private:
  void begin(wick_walker& w) const;

  wick_walk walk_{};
  wick_own_stack own_stack_{};
  uint64_t first_page_ = 0;
  uint64_t far_page_ = 0;
  uint64_t present_ = 0;
  std::vector<uint8_t> bytes_;
  Mappings mappings_;
  std::vector<uint64_t> runtime_stack_;  // The used part of a wick_runtime_stack, if there is one.
  uint32_t missed_runtime_ = 0;
};

}  // namespace wick
