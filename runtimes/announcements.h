// The records that a walk of waiting threads would send, if it were the kernel's. Once made, it allocates
// nothing until they are listed.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bpf/shared.h"

struct wick_announcements {
 public:
  wick_announcements();

  [[nodiscard]] bool has(uint64_t id) const;

  // Null if it has that one, or is full. The record counts only after keep(), with the size of its
  // description.
  wick_code_record* room_for(wick_record_type type, uint64_t id, pid_t thread);
  void keep(size_t size);

  [[nodiscard]] std::vector<const wick_code_record*> records() const;

 private:
  [[nodiscard]] wick_code_record& record_at(size_t word) const;

  // NOLINTNEXTLINE(*-avoid-c-arrays): only what is used gets touched.
  std::unique_ptr<uint64_t[]> words_;
  size_t used_ = 0;
  std::vector<uint64_t> ids_;  // Sorted.
};
