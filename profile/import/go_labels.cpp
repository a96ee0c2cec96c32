#include "profile/import/go_labels.h"

#include <absl/strings/escaping.h>

namespace wick {
namespace {

// Takes everything up to the end of the next string in quotes off `text`.
std::optional<std::string> take_string(std::string_view& text) {
  const size_t start = text.find('"');
  if (start == std::string_view::npos) return std::nullopt;
  size_t end = start + 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  if (end >= text.size()) return std::nullopt;
  const std::string escaped(text.substr(start + 1, end - start - 1));
  text.remove_prefix(end + 1);
  std::string plain;
  return absl::CUnescape(escaped, &plain) ? plain : escaped;
}

}  // namespace

Result<> add_go_labels(std::string_view text, ImportBuilder& builder) {
  while (text.find('"') != std::string_view::npos) {
    const std::optional<std::string> key = take_string(text);
    const std::optional<std::string> value = take_string(text);
    if (!key || !value) return fail("a goroutine's labels are cut short", "fetch the profile again");
    WICK_CHECK(builder.add_label(*key, *value));
  }
  return {};
}

}  // namespace wick
