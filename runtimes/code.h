// What a runtime needs to name the frames of one function, as its walk has described that. Never changes, so
// every thread may read it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "bpf/runtimes/shared.h"
#include "runtimes/late_reads.h"
#include "symbolizer/symbols/source_frame.h"

namespace wick {

constexpr uint64_t code_of(uint64_t frame) { return frame & ~uint64_t{WICK_LAST_POSITION}; }

class Code {
 public:
  explicit Code(const wick_code_record& record, std::shared_ptr<const LateRead> more = nullptr)
      : id(record.id),
        description_(record.description, record.description + record.size),
        more_(std::move(more)) {
    bytes_of_all += bytes();
  }
  Code(const Code&) = delete;
  ~Code() { bytes_of_all -= bytes(); }

  // For one of its frames. It may wait a moment for what is still being read.
  [[nodiscard]] std::vector<SourceFrame> name(uint64_t frame) const;

  [[nodiscard]] size_t bytes() const { return 3 * sizeof(*this) + description_.size(); }

  static inline std::atomic<size_t> bytes_of_all;  // Also of those that only a stack still holds.

  const uint64_t id;  // code_of() its frames.

 private:
  const std::vector<uint8_t> description_;
  const std::shared_ptr<const LateRead> more_;
};

}  // namespace wick
