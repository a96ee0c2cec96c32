#include "analysis/compared_names.h"

#include <re2/re2.h>

namespace wick {

std::span<const uint32_t> ComparedNames::by_exact_id() {
  // web/src/offline/compare.ts has the same.
  static const RE2 address(R"(^(\[(?:anon|jit|unknown)\])\+0x[0-9a-f]+)");
  static const RE2 lambda(R"(\{lambda at \d+(?::\d+)?\})");
  while (ids_.size() < exact_.names().size()) {
    std::string name = exact_.names()[ids_.size()];
    RE2::Replace(&name, address, R"(\1)");
    RE2::GlobalReplace(&name, lambda, "{lambda}");
    ids_.push_back(table_.id(name));
  }
  return ids_;
}

}  // namespace wick
