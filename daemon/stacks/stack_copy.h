// Finishes a walk that the kernel side had to stop, on the copy of the stack that it sent.
//
// The bytes may hold secrets. They stay in this object, and go when it does.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "bpf/shared.h"

namespace wick {

class StackCopy {
 public:
  void add_page(const wick_page_record& page);
  void set_mappings(const wick_mappings_record& record);

  // Appends the callers of the last of `frames`, where the walk stands. Returns WICK_END_NOT_YET at a file
  // whose table is missing, and can then be called again.
  wick_end resume(std::vector<uint64_t>& frames, const wick_pool& pool,
                  const std::function<wick_file(uint32_t id)>& table_of);

  [[nodiscard]] size_t bytes() const {
    return bytes_.capacity() + mappings_.capacity() * sizeof(wick_mapping);
  }

 private:
  [[nodiscard]] const wick_mapping* mapping_at(uint64_t pc) const;

  wick_walk walk_{};
  uint64_t first_page_ = 0;
  uint64_t present_ = 0;
  std::vector<uint8_t> bytes_;
  std::vector<wick_mapping> mappings_;  // Sorted.
};

}  // namespace wick
