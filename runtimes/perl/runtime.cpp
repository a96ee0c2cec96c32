// Perl 5.32 to 5.44.
#include "runtimes/runtime.h"

#include <fmt/core.h>

#include "base/script_name.h"
#include "base/text.h"
#include "bpf/runtimes/perl/walk.h"
#include "runtimes/description.h"
#include "runtimes/detection.h"

namespace wick {
namespace {

std::string name_outside_subs(uint64_t kind) {
  if (kind == PERL_IN_MAIN) return "<main>";
  return kind == PERL_IN_REQUIRE ? "<require>" : "<eval>";
}

std::vector<SourceFrame> name(Bytes bytes, Bytes /*more*/, uint32_t line) {
  Description description(bytes);
  const uint64_t kind = description.number();
  const std::string_view path = description.bytes();
  const std::string file = path.starts_with("(eval ") ? "<eval>" : script_name(printable(path));
  const uint32_t first_line = description.number() & INT32_MAX;
  std::string function = kind == PERL_IN_SUB ? printable(description.bytes()) : name_outside_subs(kind);
  if (function.empty()) return {};
  if (function == "__ANON__")
    function += fmt::format("[{}:{}]", file.substr(file.rfind('/') + 1), first_line);
  if (const std::string_view package = description.bytes(); !package.empty())
    function = printable(package) + "::" + function;
  return {{function, function, file, line < WICK_LAST_POSITION ? line : 0, first_line}};
}

bool is_named_like_perl(std::string_view file) {
  return file == "perl" || file.starts_with("perl5") || file.starts_with("libperl.so");
}

}  // namespace

Runtime perl_runtime() {
  return {.module = "[perl]",
          .is_named_like = is_named_like_perl,
          .detect = detect_interpreter<perl_detect>,
          .name = name,
          .loss = "perl_frames",
          .begin_script = perl_begin,
          .step_script = perl_step,
          .describe = perl_describe,
          .name_version = [](uint32_t version) { return "Perl " + version_text(version); },
          .parking = R"(Thread::Queue::dequeue\w*)",
          .standard_files = R"(/perl(-base|/5[\d.]*)/|/perl5/(5[\d.]*|core_perl)/)",
          .package_files =
              R"(/(site_perl|vendor_perl)/|^/usr/(local/|share/perl5/|lib/[^/]*/perl5/)|/local/lib/perl5/)"};
}

}  // namespace wick
