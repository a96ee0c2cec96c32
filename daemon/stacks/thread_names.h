// The whole names of threads, as far as their runtimes have told them. The kernel keeps 15 bytes. Runs on the
// loop's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <string>

#include "bpf/shared.h"

namespace wick {

class ThreadNames {
 public:
  void add(const wick_code_record& record);

  // Null if none is known.
  std::shared_ptr<const std::string> use(const wick_count_key& key);

  // Call it after each epoch. A name is not told again while its thread waits, so it lasts for many.
  void forget_unused();

 private:
  struct Entry {
    std::shared_ptr<const std::string> name;
    int idle_epochs = 0;
  };

  absl::flat_hash_map<uint64_t, Entry> names_;
};

}  // namespace wick
