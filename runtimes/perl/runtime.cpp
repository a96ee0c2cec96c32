// Perl 5.32 to 5.44.
#include "runtimes/runtime.h"

#include <utf8.h>

#include "bpf/runtimes/perl/walk.h"
#include "runtimes/description.h"
#include "runtimes/detection.h"
#include "runtimes/script_frame.h"

namespace wick {
namespace {

std::string name_outside_subs(uint64_t kind) {
  if (kind == PERL_IN_MAIN) return "<main>";
  return kind == PERL_IN_REQUIRE ? "<require>" : "<eval>";
}

// Perl keeps a key in Latin-1 where it can.
std::string text_of_key(std::string_view key) {
  if (key.size() < 2) return {};
  const bool is_utf8 = (key.back() & 1) != 0;
  key.remove_suffix(2);
  if (is_utf8) return std::string(key);
  std::string text;
  for (const uint8_t character : key) utf8::unchecked::append(character, std::back_inserter(text));
  return text;
}

std::vector<SourceFrame> name(Bytes bytes, Bytes /*more*/, uint32_t line) {
  Description description(bytes);
  const uint64_t kind = description.number();
  const std::string_view path = description.bytes();
  const uint64_t first_line = description.number();
  const std::string sub = kind == PERL_IN_SUB ? text_of_key(description.bytes()) : name_outside_subs(kind);
  const std::string package = text_of_key(description.bytes());
  if (sub.empty()) return {};
  SourceFrame frame = script_frame(package.empty() ? sub : package + "::" + sub,
                                   path.starts_with("(eval ") ? "<eval>" : path, line, first_line);
  if (sub == "__ANON__") frame.system_name = frame.function += "[" + start_of(frame) + "]";
  return {frame};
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
          .package_files = R"(/(site_perl|vendor_perl)/|(^|/)local/lib/perl5/|^/usr/(share|lib/[^/]*)/perl5/)"
                           R"(|^/usr/local/(share|lib(64|/[^/]*)?)/perl5?/)"};
}

}  // namespace wick
