#include "analysis/reports/stalls_stack.h"

#include <re2/re2.h>

#include <algorithm>

#include "analysis/query/names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

// From the least to the most telling. Below a script's frame, native ones are its interpreter's.
enum class Owner : uint8_t { kKernel, kStandard, kProgram, kScript };

bool is_standard_module(const std::string& module) {
  static const RE2 modules(R"(\[vdso\]|(ld|lib(c|c\+\+|dl|gcc_s|m|pthread|rt|stdc\+\+))[-.].*)");
  return RE2::FullMatch(module, modules);
}

// For code that is inlined or linked into the program.
bool is_standard_code(const StallFrame& frame) {
  static const RE2 functions(
      R"((_|_dl)_\w+|dlm?open|<?(std|core|alloc)::.*|(runtime|syscall|internal/\w+)[./].*|(java|jdk|sun)[./].*|)"
      R"((clock_|nano|u)?(nano)?sleep|p?poll|p?select|epoll_p?wait2?|p?(read|write)v?(64)?|f(data)?sync|)"
      R"((recv|send)(from|to|m?msg)?|accept4?|connect|wait(pid|4)|syscall|(pthread|sem|futex|lll)_\w+)");
  // An interpreter keeps its own library in a directory such as lib/NAME3.11.
  static const RE2 files(R"(^/usr/include/|^/rustc/|(^|/)sysdeps/|/lib/[a-z]+\d[\d.]*t?/(\w+/)?\w+\.\w+$)");
  static const RE2 packages(R"(^(java|jdk|sun)/|^node:)");
  return RE2::FullMatch(frame.function, functions) || RE2::PartialMatch(frame.file, files) ||
         RE2::PartialMatch(frame.file, packages);
}

Owner owner_of(const Profile& profile, const Location& location, const StallFrame& frame) {
  if (is_in_kernel(profile, location)) return Owner::kKernel;
  if (runtime_of_module(profile.strings[profile.mappings[location.mapping].file]) != nullptr) {
    // A script may call a function of its own `read` or `__init__`.
    const bool is_qualified = frame.file.empty();
    return is_standard_code(is_qualified ? frame : StallFrame{.file = frame.file}) ? Owner::kStandard
                                                                                   : Owner::kScript;
  }
  return is_standard_module(module_name(profile, location)) || is_standard_code(frame) ? Owner::kStandard
                                                                                       : Owner::kProgram;
}

}  // namespace

StallStack stall_stack(const Profile& profile, StackId stack, NameTable& names) {
  const auto kept = [&names](std::string_view text) -> std::string_view {
    return names.names()[names.id(text)];
  };
  StallStack result;
  Owner best = Owner::kKernel;
  for (const LocationId id : profile.stacks[stack]) {
    const Location& location = profile.locations[id];
    const auto add = [&](const StallFrame& frame) {
      const Owner owner = owner_of(profile, location, frame);
      if (owner > best) result.own_frame = result.frames.size();
      best = std::max(best, owner);
      result.frames.push_back(frame);
    };
    if (location.lines.empty()) add({.function = kept(address_name(profile, location))});
    for (const Line& line : location.lines) {
      add({kept(function_name(profile, location, line)),
           kept(profile.strings[profile.functions[line.function].file]), line.line});
    }
  }
  return result;
}

}  // namespace wick
