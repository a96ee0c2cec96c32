// The memory of a made-up process. While a Heap exists, wick_read_memory() reads it and nothing else.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "runtimes/process_memory.h"

namespace wick::test {

class Heap {
 public:
  static constexpr uint64_t kStart = 0x7000'0000'0000;
  static constexpr wick_process_memory kMemory{};

  Heap();
  Heap(const Heap&) = delete;
  ~Heap();

  // Zeros, at a multiple of 32.
  uint64_t allocate(size_t size);
  uint64_t add(std::string_view bytes);

  template <typename Number = uint64_t>
  void put(uint64_t address, std::type_identity_t<Number> number) {
    write(address, {reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  void write(uint64_t address, std::string_view bytes);

  // Each five bytes of `changes` pick a word that has been written, and what happens to it.
  void damage(std::string_view changes);

  // A sample's reads that touch these bytes fail. The daemon's bring them back.
  void reclaim(uint64_t address, size_t size) { reclaimed_ = {address, address + size}; }
  bool is_in_sample = false;

  bool read(void* to, size_t size, uint64_t from) const;
  [[nodiscard]] uint64_t reads() const { return reads_; }

 private:
  std::vector<char> bytes_;  // Whole pages.
  size_t used_ = 0;
  std::vector<uint32_t> written_;  // The offsets of words.
  mutable std::pair<uint64_t, uint64_t> reclaimed_;
  mutable std::atomic<uint64_t> reads_ = 0;
};

}  // namespace wick::test
