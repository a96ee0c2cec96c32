#include "daemon/config/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "profile/schema.h"

namespace wick::config_value {
namespace {

Failure out_of_range(const std::string& text, std::string_view min, std::string_view max) {
  return fail(quote(text) + " is out of range", fmt::format("choose a value from {} to {}", min, max));
}

}  // namespace

Result<std::string> one_line(const std::string& text) {
  if (text.empty()) return fail("the value is empty", "give one, or remove it");
  if (printable(text) != text)
    return fail(quote(text) + " contains a control character", "remove that character");
  return text;
}

Reader<int64_t> integer(int64_t min, int64_t max) {
  return [=](const std::string& text) -> Result<int64_t> {
    int64_t value = 0;
    if (!absl::SimpleAtoi(text, &value)) {
      return fail(quote(text) + " is not a whole number",
                  fmt::format("write digits alone, from {} to {}", min, max));
    }
    if (value < min || value > max) return out_of_range(text, std::to_string(min), std::to_string(max));
    return value;
  };
}

Reader<uint64_t> size(uint64_t min) {
  return [=](const std::string& text) -> Result<uint64_t> {
    const uint64_t value = WICK_TRY(parse_size(text));
    if (value >= min) return value;
    return fail(fmt::format("{} is only {}", quote(text), format_size(value)),
                fmt::format("choose at least {}, with a unit such as MiB or GiB", format_size(min)));
  };
}

Reader<std::chrono::nanoseconds> duration(std::chrono::nanoseconds min, std::chrono::nanoseconds max) {
  return [=](const std::string& text) -> Result<std::chrono::nanoseconds> {
    const std::chrono::nanoseconds value = WICK_TRY(parse_duration(text));
    if (value < min || value > max) return out_of_range(text, format_duration(min), format_duration(max));
    return value;
  };
}

Reader<std::chrono::seconds> whole_seconds(std::chrono::seconds min, std::chrono::seconds max) {
  return [=](const std::string& text) -> Result<std::chrono::seconds> {
    const std::chrono::nanoseconds value = WICK_TRY(duration(min, max)(text));
    const auto seconds = std::chrono::floor<std::chrono::seconds>(value);
    if (seconds != value) return fail(quote(text) + " is not a whole number of seconds");
    return seconds;
  };
}

Result<bool> boolean(const std::string& text) {
  const std::string word = absl::AsciiStrToLower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return fail(quote(text) + " is neither true nor false");
}

Result<double> percentage(const std::string& text) {
  double percent = 0;
  if (!text.ends_with('%') || !absl::SimpleAtod(text.substr(0, text.size() - 1), &percent)) {
    return fail(quote(text) + " is not a percentage",
                "write a number and a percent sign, such as 1% or 0.5%");
  }
  if (!(percent >= 0.001 && percent <= 100)) return out_of_range(text, "0.001%", "100%");
  return percent / 100;
}

Result<std::string> absolute_path(const std::string& text) {
  WICK_CHECK(one_line(text));
  if (!text.starts_with('/')) {
    return fail(quote(text) + " is not an absolute path",
                "start it with /; ~ and variables are not expanded");
  }
  return "/" + absl::StrJoin(absl::StrSplit(text, '/', absl::SkipEmpty()), "/");
}

Result<std::string> socket_path(const std::string& text) {
  constexpr size_t kLimit = sizeof(sockaddr_un::sun_path) - 1;
  std::string path = WICK_TRY(absolute_path(text));
  if (text.ends_with('/'))
    return fail(quote(text) + " is a directory", "add a file name, such as control.sock");
  if (path.size() > kLimit) {
    return fail(fmt::format("the path is {} bytes long", path.size()),
                fmt::format("choose a path of at most {} bytes", kLimit));
  }
  return path;
}

Result<std::string> label_name(const std::string& text) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-'; };
  if (text.empty() || !(absl::ascii_isalpha(text[0]) || text[0] == '_') ||
      !std::ranges::all_of(text, allowed)) {
    return fail(quote(text) + " is not a valid label name",
                "use ASCII letters, digits, _, . and -, and start with a letter or _");
  }
  if (is_reserved_label(text)) {
    return fail(quote(text) + " is reserved for a label that Wick sets itself", "choose another name");
  }
  return text;
}

}  // namespace wick::config_value
