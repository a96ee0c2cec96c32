// The stacks of one profile as calls of named functions, for the views that draw who calls whom.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "analysis/name_table.h"
#include "profile/profile.h"

namespace wick {

// An inlined call in the kernel is `kernel`.
enum class CallKind : uint8_t { native, inlined, kernel, process };

struct Call {
  uint32_t name = 0;  // In the name table.
  CallKind kind = CallKind::native;
};

enum class StackRoot : uint8_t {
  function,
  process,  // A stack starts with its `comm` label, where it has one.
};

// Visits each distinct stack once, the root first and never empty, with the sum of its samples' weights.
// Samples that weigh 0 are left out.
void for_each_call_stack(const Profile& profile, std::span<const int64_t> weights, StackRoot root,
                         NameTable& names, const std::function<void(std::span<const Call>, int64_t)>& visit);

}  // namespace wick
