// What a runtime needs to name the frames of one function, as its walk has described that. Never changes, so
// every thread may read it.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "bpf/runtimes/shared.h"

namespace wick {

constexpr uint64_t code_of(uint64_t frame) { return frame & ~uint64_t{WICK_LAST_POSITION}; }

class Code {
 public:
  explicit Code(const wick_code_record& record)
      : id(record.id), description(record.description, record.description + record.size) {
    bytes_of_all += bytes();
  }
  Code(const Code&) = delete;
  ~Code() { bytes_of_all -= bytes(); }

  [[nodiscard]] size_t bytes() const { return 4 * sizeof(*this) + description.size(); }

  static inline std::atomic<size_t> bytes_of_all;  // Also of those that only a stack still holds.

  const uint64_t id;  // code_of() its frames.
  const std::vector<uint8_t> description;
};

}  // namespace wick
