#include "base/script_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace wick {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Without its colon. Empty if the name is no URL.
std::string scheme_of(std::string_view name) {
  const auto* end = std::ranges::find_if(
      name, [](char c) { return !absl::ascii_isalnum(c) && c != '+' && c != '-' && c != '.'; });
  return end != name.end() && *end == ':' ? absl::AsciiStrToLower(std::string(name.begin(), end)) : "";
}

// Real paths have brackets, spaces and equals signs, so only a name without a root is held to more.
bool looks_like_text(std::string_view name, bool has_root) {
  if (std::ranges::any_of(name, absl::ascii_iscntrl) || name.find_first_of("\"`;") != kNowhere) return true;
  if (has_root) return false;
  const bool is_tag = name.starts_with('<') || name.starts_with('[');
  return name.find_first_of(is_tag ? "'={}" : "'={}(),\\") != kNowhere ||
         (!is_tag && name.find(' ') != kNowhere && name.find('/') == kNowhere);
}

}  // namespace

std::string script_name(std::string_view given) {
  const std::string scheme = scheme_of(given);
  const bool is_comment = given.starts_with("// ") || given.starts_with("/*");
  if (scheme == "data" || scheme == "javascript" || is_comment) return std::string(kUnnamedScript);

  std::string name(given);
  const bool has_host = !scheme.empty() && given.substr(scheme.size()).starts_with("://");
  if (has_host) {
    const size_t host = scheme.size() + 3;
    const size_t at = given.substr(0, given.find('/', host)).rfind('@');
    if (at != kNowhere && at > host) name.erase(host, at + 1 - host);
  }
  name.resize(std::min(name.size(), name.find_first_of(scheme.empty() ? "?" : "?#")));
  return looks_like_text(name, has_host || name.starts_with('/')) ? std::string(kUnnamedScript) : name;
}

}  // namespace wick
