// From a wait on a futex to the kind of lock and its name. Runs on the window's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>

#include "daemon/stacks/drain.h"
#include "daemon/window/symbol_cache.h"

namespace wick {

struct NamedLock {
  std::string_view kind;  // Empty for a wait that is for no lock, such as pthread_join's.
  std::string name;
};

class LockNames {
 public:
  explicit LockNames(SymbolCache& symbols) : symbols_(symbols) {}

  // For a count of WICK_KIND_LOCK.
  NamedLock name(const Count& count);

 private:
  struct Kind;
  const Kind* kind_at(const Stack& stack, uint64_t frame);

  SymbolCache& symbols_;
  absl::flat_hash_map<uint32_t, std::vector<FunctionSites>> functions_;  // By file.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, Symbolized> variables_;
};

}  // namespace wick
