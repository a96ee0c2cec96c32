#include "analysis/reports/frame_owner.h"

#include <re2/re2.h>

#include "profile/names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

bool is_standard_module(std::string_view module) {
  static const RE2 modules(R"(\[vdso\]|(ld|lib(c|c\+\+|dl|gcc_s|m|pthread|rt|stdc\+\+))[-.].*)");
  return RE2::FullMatch(module, modules);
}

// For code that is inlined or linked into the program.
bool is_standard_code(std::string_view function, std::string_view file) {
  static const RE2 functions(
      R"((_|_dl)_\w+|dlm?open|<?(std|core|alloc)::.*|(runtime|syscall|internal/\w+)[./].*|(java|jdk|sun)[./].*|)"
      R"((clock_|nano|u)?(nano)?sleep|p?poll|p?select|epoll_p?wait2?|p?(read|write)v?(64)?|f(data)?sync|)"
      R"((recv|send)(from|to|m?msg)?|accept4?|connect|wait(pid|4)|syscall|(pthread|sem|futex|lll)_\w+)");
  // An interpreter keeps its own library in a directory such as lib/NAME3.11.
  static const RE2 files(R"(^/usr/include/|^/rustc/|(^|/)sysdeps/|/lib/[a-z]+\d[\d.]*t?/(\w+/)?\w+\.\w+$)");
  static const RE2 packages(R"(^(java|jdk|sun)/|^node:)");
  return RE2::FullMatch(function, functions) || RE2::PartialMatch(file, files) ||
         RE2::PartialMatch(file, packages);
}

bool is_in_package(std::string_view file) {
  static const RE2 folders(R"(/(site-packages|dist-packages|node_modules)/)");
  return RE2::PartialMatch(file, folders);
}

}  // namespace

FrameOwner owner_of(std::string_view function, std::string_view file, std::string_view module) {
  using enum FrameOwner;
  if (is_kernel_module(module)) return kKernel;
  if (runtime_of_module(module) != nullptr) {
    // A script may call a function of its own `read` or `__init__`.
    const bool is_qualified = file.empty();
    const bool is_stub = function.starts_with('[');
    if (is_stub || is_standard_code(is_qualified ? function : "", file)) return kStandard;
    return is_in_package(file) ? kPackage : kScript;
  }
  return is_standard_module(module_name(module)) || is_standard_code(function, file) ? kStandard : kProgram;
}

}  // namespace wick
