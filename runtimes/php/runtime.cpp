// PHP 8.0 to 8.5, in builds without thread safety.
#include "runtimes/runtime.h"

#include <re2/re2.h>

#include "base/for_re2.h"
#include "bpf/runtimes/php/walk.h"
#include "runtimes/description.h"
#include "runtimes/detection.h"
#include "runtimes/script_frame.h"

// Before 8.3 nothing exports it, but each build has it in a header line.
__u32 php_version_in(wick_detection* d) {
  static const RE2 header(R"(X-Powered-By: PHP/(\d)\.(\d\d?)\.)", RE2::Latin1);
  const wick::Bytes bytes = d->file.bytes();
  uint32_t major = 0;
  uint32_t minor = 0;
  RE2::PartialMatch({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, header, &major, &minor);
  return WICK_VERSION(major, minor);
}

namespace wick {
namespace {

std::vector<SourceFrame> name(Bytes bytes, Bytes /*more*/, uint32_t line) {
  Description description(bytes);
  const uint64_t first_line = description.number();
  const std::string_view function = description.bytes();
  std::string_view owner = description.bytes();
  owner = owner.substr(0, owner.find('\0'));  // An anonymous class goes on with where it is declared.
  SourceFrame frame =
      script_frame(function.empty() ? "{main}" : function, description.bytes(), line, first_line);
  // Versions name closures in different ways.
  if (function.find("{closure") != std::string::npos) frame.function = "{closure:" + start_of(frame) + "}";
  if (!owner.empty()) frame.function = printable(owner) + "::" + frame.function;
  frame.system_name = frame.function;
  return {frame};
}

bool is_named_like_php(std::string_view file) {
  static const RE2 names(R"((lib|ls)?php(-fpm|-cgi)?[\d.]*(\.so)?|opcache\.so)");
  return RE2::FullMatch(for_re2(file), names);
}

std::string name_version(uint32_t version) {
  return ((version & PHP_THREAD_SAFE) != 0 ? "thread-safe PHP " : "PHP ") + version_text(version);
}

}  // namespace

Runtime php_runtime() {
  return {.module = "[php]",
          .is_named_like = is_named_like_php,
          .detect = detect_interpreter<php_detect>,
          .name = name,
          .loss = "php_frames",
          .begin_script = php_begin,
          .step_script = php_step,
          .describe = php_describe,
          .name_version = name_version,
          .servers = R"((libphp|lsphp|php-fpm|php-cgi)[\d.]*(\.so)?)",
          .package_files = R"((^|/)vendor/|^/usr/share/(php|pear)/)"};
}

}  // namespace wick
