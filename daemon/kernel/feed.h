// Reads what the BPF programs produce: records from the ring, and counts from the two maps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "bpf/shared.h"

struct ring_buffer;

namespace wick {

class Programs;

class Feed {
 public:
  // Gets every record but counts. Records of variable length are shorter than their struct.
  using Reader = std::function<void(wick_record_type type, const void* record)>;

  static Result<std::unique_ptr<Feed>> open(const Programs& programs, Reader reader);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  // Signals, edge-triggered, that a record should not wait for the next drain.
  [[nodiscard]] int fd() const;
  void read_ring();

  // All counts up to now. The reader has by then seen every stack and file that they name.
  std::vector<wick_count_record> drain(bool begin_new_epoch);

  [[nodiscard]] uint32_t epoch() const;

 private:
  Feed(const Programs& programs, Reader reader) : programs_(programs), reader_(std::move(reader)) {}

  const Programs& programs_;
  Reader reader_;
  ring_buffer* ring_ = nullptr;
  std::vector<wick_count_record> counts_;
};

}  // namespace wick
