// Reads records from what an iterator program wrote, and entries from a map.
#pragma once

#include <bpf/bpf.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace wick {

// Removes it from `output`. Bytes that are missing read as 0.
template <typename Record>
Record take(std::string_view& output) {
  Record record{};
  output.remove_prefix(output.copy(reinterpret_cast<char*>(&record), sizeof(record)));
  return record;
}

template <typename Element>
std::vector<Element> take_many(std::string_view& output, size_t most = SIZE_MAX) {
  std::vector<Element> elements(std::min(most, output.size() / sizeof(Element)));
  output.remove_prefix(
      output.copy(reinterpret_cast<char*>(elements.data()), elements.size() * sizeof(Element)));
  return elements;
}

// `read` is bpf_map_lookup_batch, or bpf_map_lookup_and_delete_batch.
template <typename Key, typename Value, typename Take>
Result<> for_each_entry(int map, decltype(bpf_map_lookup_batch)* read, const Take& take_entry) {
  // Small, because the kernel takes no sample on this CPU during the call.
  constexpr size_t kBatch = 128;
  std::array<Key, kBatch> keys;
  std::array<Value, kBatch> values;
  __u32 position = 0;
  for (int error = 0; error == 0;) {
    __u32 size = kBatch;
    error = read(map, &position, &position, keys.data(), values.data(), &size, nullptr);
    if (error != 0 && error != -ENOENT) return fail_errno("cannot read a BPF map", {}, -error);
    for (size_t i = 0; i < size; ++i) take_entry(keys[i], values[i]);
  }
  return {};
}

}  // namespace wick
