// The memory that holds the unwind tables. The kernel commits an array whole, so this is made of chunks,
// which are added as they are needed and lie side by side here. A chunk is never given back.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

struct bpf_map;

namespace wick {

class TableMemory {
 public:
  // `chunks` is the map of maps that the programs read.
  static Result<std::unique_ptr<TableMemory>> reserve(const bpf_map* chunks);
  ~TableMemory();

  // All that it may grow to. Past the last chunk they are zero, and cannot be written.
  [[nodiscard]] std::span<uint32_t> words() const { return words_; }
  [[nodiscard]] size_t bytes_taken() const { return bytes_taken_; }

  // Makes so many words writable, or else all. Each chunk blocks for tens of milliseconds. For one thread.
  Result<> grow_to(size_t words);

 private:
  TableMemory(int map, std::span<uint32_t> words) : map_(map), words_(words) {}

  int map_;
  std::span<uint32_t> words_;
  std::vector<Fd> chunks_;  // Kept open, so that /proc shows their memory.
  std::atomic<size_t> bytes_taken_ = 0;
};

}  // namespace wick
