#include "daemon/kernel/refusal.h"

#include <bpf/libbpf.h>
#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <cstdio>
#include <cstdlib>

#include "base/for_re2.h"
#include "daemon/kernel/host.h"
#include "daemon/kernel/needs.h"

namespace wick {
namespace {

// Set while this thread loads an object.
thread_local std::string* lack = nullptr;

int log_from_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  const bool is_shown = spdlog::should_log(spdlog::level::debug);
  char* text = nullptr;
  if (level == LIBBPF_DEBUG || (!is_shown && lack == nullptr) || ::vasprintf(&text, format, arguments) < 0)
    return 0;
  if (is_shown) std::fputs(text, stderr);
  if (lack != nullptr && lack->empty()) *lack = find_lack(text);
  std::free(text);
  return 0;
}

}  // namespace

void quieten_libbpf() { libbpf_set_print(log_from_libbpf); }

std::string find_lack(std::string_view warnings) {
  const re2::StringPiece text = for_re2(warnings);
  std::string name;
  if (RE2::PartialMatch(text, R"(failed to resolve CO-RE relocation <\w+> \[\d+\] \w+ ([\w.:]+))", &name)) {
    RE2::Replace(&name, "___[a-z0-9_]+", "");  // A suffix that only Wick's own declaration has.
    return name + " among its types";
  }
  if (RE2::PartialMatch(text, R"((?:unknown func|cannot use helper) (bpf_\w+)#)", &name))
    return "the helper " + name;
  if (RE2::PartialMatch(text, R"(invalid func unknown#(\d{1,3})\b)", &name))
    return "BPF helper number " + name;
  if (RE2::PartialMatch(text, R"(failed to find kernel BTF type ID of '(\w+)')", &name))
    return "the hook " + name;
  if (RE2::PartialMatch(text, R"(map '(\w+)': failed to create: (?:Invalid argument|-EINVAL))", &name))
    return "the kind of BPF map that " + name + " is";
  return {};
}

Result<> load_or_explain(std::string_view what, const std::function<int()>& load) {
  std::string missing;
  lack = &missing;
  const int error = load();
  lack = nullptr;
  if (error == 0) return {};
  WICK_CHECK(check_lockdown());
  const std::string refused = fmt::format("the kernel refused {}", what);
  if (error == -EPERM)
    return fail_errno(refused, "run as the host's root: a container needs --privileged", -error);
  if (missing.empty())
    return fail_errno(refused, "run again with SPDLOG_LEVEL=debug to see why, and report that output",
                      -error);
  return fail(fmt::format("{}, since it lacks {}", refused, missing),
              fmt::format("{}; if this is one, report this message and `uname -a`", kBootNewerKernel),
              -error);
}

}  // namespace wick
