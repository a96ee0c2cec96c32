// Walks a copy of a stack: one that the kernel side sent when it had to stop, or one read from a waiting
// thread.
//
// The bytes may hold secrets. They stay in this object, and go when it does.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bpf/shared.h"
#include "daemon/python/python_frames.h"

namespace wick {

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
  void set_python(const wick_python_stack& stack) { python_.emplace(stack); }

  // Appends the callers of the last of `frames`, where the walk stands, or with no frames all of them.
  // Returns WICK_END_NOT_YET at a file whose table is missing, and can then be called again.
  wick_end resume(std::vector<uint64_t>& frames, const wick_pool& pool,
                  const std::function<wick_file(uint32_t id)>& table_of);

  [[nodiscard]] std::span<const uint64_t> python_words() const {
    return python_ ? python_->words() : std::span<const uint64_t>();
  }

  // For a walk that has ended: the frames that found no place in it, after a gap.
  void append_python(std::vector<uint64_t>& frames);

  // Whether the walk met an interpreter whose frames were not copied.
  [[nodiscard]] bool missed_python() const { return met_python_ && !python_; }

  [[nodiscard]] size_t bytes() const {
    return bytes_.capacity() + (mappings_ ? mappings_->size() * sizeof(wick_mapping) : 0) +
           (python_ ? python_->bytes() : 0);
  }

 private:
  [[nodiscard]] const wick_mapping* mapping_at(uint64_t pc) const;
  bool weave_python(std::vector<uint64_t>& frames, const wick_weave_span& span);

  wick_walk walk_{};
  wick_own_stack own_stack_{};
  uint64_t first_page_ = 0;
  uint64_t present_ = 0;
  std::vector<uint8_t> bytes_;
  Mappings mappings_;
  std::optional<PythonFrames> python_;
  bool met_python_ = false;
};

}  // namespace wick
