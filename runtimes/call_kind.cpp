#include "runtimes/call_kind.h"

#include <array>

#include "profile/names.h"
#include "runtimes/runtime.h"

namespace wick {

std::string_view name_of(CallKind kind) {
  return std::array{"native", "inlined", "kernel", "process", "interpreted"}[static_cast<size_t>(kind)];
}

CallKind call_kind(const Profile& profile, const Location& location) {
  if (is_in_kernel(profile, location)) return CallKind::kKernel;
  const std::string& module = profile.strings[profile.mappings[location.mapping].file];
  return runtime_of_module(module) != nullptr ? CallKind::kInterpreted : CallKind::kNative;
}

}  // namespace wick
