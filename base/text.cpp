#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <iterator>

namespace wick {
namespace {

bool is_control(char32_t c) { return c < 0x20 || (c >= 0x7f && c <= 0x9f); }

// Unicode's Bidi_Control characters, and its line and paragraph separators.
bool changes_layout(char32_t c) {
  return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

std::string escape(char32_t c) {
  if (c == '\n') return "\\n";
  if (c == '\r') return "\\r";
  if (c == '\t') return "\\t";
  return fmt::format(fmt::runtime(c < 0x80 ? "\\x{:02x}" : "\\u{:04x}"), static_cast<uint32_t>(c));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string valid;
  utf8::unchecked::replace_invalid(text.begin(), text.end(), std::back_inserter(valid));
  std::string result;
  for (auto next = valid.cbegin(); next != valid.cend();) {
    const auto start = next;
    const char32_t c = utf8::unchecked::next(next);
    if (is_control(c) || changes_layout(c)) {
      result += escape(c);
    } else {
      result.append(start, next);
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr size_t kLimit = 80;
  // A no-break space would look like the plain one that was expected.
  const std::string shown = absl::StrReplaceAll(printable(text.substr(0, kLimit)), {{"\u00a0", "\\u00a0"}});
  return fmt::format("\"{}{}\"", shown, text.size() > kLimit ? "..." : "");
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("%+,-./:@_").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  return "'" + absl::StrReplaceAll(text, {{"'", R"('\'')"}}) + "'";
}

}  // namespace wick
