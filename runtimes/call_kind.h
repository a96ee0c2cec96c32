// What sort of code a frame is in.
#pragma once

#include <cstdint>
#include <string_view>

#include "profile/profile.h"

namespace wick {

// An inlined call in the kernel is `kernel`. `interpreted` is a script, and whatever a JIT compiler made.
enum class CallKind : uint8_t { kNative, kInlined, kKernel, kProcess, kInterpreted };

std::string_view name_of(CallKind kind);

// Of the location's outermost function.
CallKind call_kind(const Profile& profile, const Location& location);

// Of the functions that are inlined into one of this kind.
constexpr CallKind inlined_into(CallKind outermost) {
  return outermost == CallKind::kKernel ? outermost : CallKind::kInlined;
}

}  // namespace wick
