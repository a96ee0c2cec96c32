#include "analysis/reports/frame_owner.h"

#include <re2/re2.h>

#include <deque>

#include "base/for_re2.h"
#include "profile/names.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using enum FrameOwner;

struct Libraries {
  explicit Libraries(const Runtime& own)
      : runtime(&own), standard(for_re2(own.standard_files)), packages(for_re2(own.package_files)) {}

  const Runtime* runtime;
  RE2 standard;
  RE2 packages;
};

// By the patterns of one runtime, or of all if that is null.
FrameOwner search_libraries(std::string_view path, const Runtime* runtime, FrameOwner otherwise) {
  static const std::deque<Libraries> all(runtimes().begin(), runtimes().end());
  const auto has = [path](const RE2& files) {
    return !files.pattern().empty() && RE2::PartialMatch(for_re2(path), files);
  };
  for (const Libraries& one : all) {
    if (runtime != nullptr && one.runtime != runtime) continue;
    if (has(one.packages)) return kPackage;
    if (has(one.standard)) return kStandard;
  }
  return otherwise;
}

// For code that is inlined or linked into the program.
bool is_standard_code(std::string_view function, std::string_view file) {
  static const RE2 functions(
      R"((_|_dl)_\w+|dlm?open|<?(std|core|alloc)::.*|(runtime|syscall|internal/\w+)[./].*|)"
      R"((clock_|nano|u)?(nano)?sleep|p?poll|p?select|epoll_p?wait2?|p?(read|write)v?(64)?|f(data)?sync|)"
      R"((recv|send)(from|to|m?msg)?|accept4?|connect|wait(pid|4)|syscall|(pthread|sem|futex|lll)_\w+)");
  static const RE2 files(R"(^/usr/include/|^/rustc/|(^|/)sysdeps/)");
  return RE2::FullMatch(for_re2(function), functions) || RE2::PartialMatch(for_re2(file), files);
}

FrameOwner owner_of_script(std::string_view function, std::string_view file, const Runtime& runtime) {
  const bool is_stub = function.starts_with('[');
  // An interpreter's functions without a file are built into it. An engine's have qualified names.
  const bool is_built_in = file.empty() && runtime.name != nullptr && runtime.step == nullptr;
  if (is_stub || is_built_in || (file.empty() && is_standard_code(function, ""))) return kStandard;
  return search_libraries(file.empty() ? function : file, runtime.name != nullptr ? &runtime : nullptr,
                          kScript);
}

}  // namespace

FrameOwner owner_of(std::string_view function, std::string_view file, std::string_view module) {
  if (is_kernel_module(module)) return kKernel;
  if (const Runtime* const runtime = runtime_of_module(module))
    return owner_of_script(function, file, *runtime);
  // A runtime's library may have been compiled ahead of time.
  const bool is_standard = is_standard_module(module_name(module)) || is_standard_code(function, file) ||
                           owner_of_path(file.empty() ? function : file) == kStandard;
  return is_standard ? kStandard : kProgram;
}

FrameOwner owner_of_path(std::string_view path) { return search_libraries(path, nullptr, kProgram); }

bool is_script_module(std::string_view path) {
  const Runtime* const runtime = runtime_of_module(path);
  return runtime != nullptr && runtime->name != nullptr;
}

bool is_standard_module(std::string_view name) {
  static const RE2 modules(R"(\[vdso\]|(ld|lib(c|c\+\+|dl|gcc_s|m|pthread|rt|stdc\+\+))[-.].*)");
  return RE2::FullMatch(for_re2(name), modules);
}

}  // namespace wick
