// What Wick needs of a kernel, whatever its version, as far as BTF shows it. docs/reference/kernels.md has
// the same lists. They hold what some kernels are known to lack, so that all of it is named at once, and what
// a kernel would get wrong without refusing. Loading finds the rest: see refusal.h.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "daemon/kernel/btf_types.h"

namespace wick {

// The fix for a kernel that is too old.
constexpr const char* kBootNewerKernel =
    "boot Linux 6.1.36 or later, or a vendor's kernel with the same features";

// Fails with everything that is missing and without which nothing can be recorded.
Result<> check_needs(const BtfTypes& kernel);

struct MissingOption {
  std::string name;
  std::string effect;
  std::string fix;
};

// What is missing and costs only one feature.
std::vector<MissingOption> find_missing_options(const BtfTypes& kernel);

}  // namespace wick
