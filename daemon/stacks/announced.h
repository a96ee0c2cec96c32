// What the kernel side has announced by id. It announces a thing again in each epoch in which it meets it, so
// all others can be forgotten.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>

namespace wick {

template <typename Thing>
class Announced {
 public:
  void add(uint64_t id, uint32_t epoch, std::shared_ptr<const Thing> thing, size_t bytes) {
    Entry& entry = entries_[id];
    // A program that began in the epoch before may come after one that began in this.
    const bool is_late = entry.thing && static_cast<int32_t>(epoch - entry.epoch) < 0;
    if (!is_late) entry.epoch = epoch;
    if (entry.thing) return;  // So that all its users share one copy.
    entry = {std::move(thing), epoch, bytes};
    bytes_ += bytes;
  }

  // Null for an unknown id.
  [[nodiscard]] std::shared_ptr<const Thing> find(uint64_t id) const {
    const auto found = entries_.find(id);
    return found == entries_.end() ? nullptr : found->second.thing;
  }

  void forget_other_epochs(uint32_t epoch) {
    absl::erase_if(entries_, [&](const auto& item) {
      if (item.second.epoch != epoch) bytes_ -= item.second.bytes;
      return item.second.epoch != epoch;
    });
    entries_.rehash(0);
  }

  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  struct Entry {
    std::shared_ptr<const Thing> thing;
    uint32_t epoch = 0;
    size_t bytes = 0;
  };

  absl::flat_hash_map<uint64_t, Entry> entries_;
  size_t bytes_ = 0;
};

}  // namespace wick
