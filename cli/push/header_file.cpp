#include "cli/push/header_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/fd.h"
#include "base/text.h"

namespace wick {
namespace {

constexpr size_t kMostFileBytes = size_t{64} << 10;
// Hiding a value such as `1` would only garble the answer.
constexpr size_t kShortestSecret = 4;

// They describe the body or the connection.
constexpr auto kOwnHeaders = std::to_array<const char*>(
    {"Accept-Encoding", "Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host",
     "Keep-Alive", "TE", "Trailer", "Transfer-Encoding", "Upgrade", "User-Agent"});

struct OptionalHeader {
  const char* name;
  const char* options;
};
constexpr std::array<OptionalHeader, 2> kOptionalHeaders = {
    {{"Authorization", "--token-file or --user"}, {"X-Scope-OrgID", "--tenant"}}};

std::string stripped(const std::string& text) { return std::string(absl::StripAsciiWhitespace(text)); }

// A token of RFC 9110, less the quotes that a shell's command leaves behind.
bool is_name(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("!#$%&*+-.^_|~", c);
  });
}

Result<> check_is_free(const std::string& name, std::span<const std::string> taken) {
  for (const char* const own : kOwnHeaders) {
    if (absl::EqualsIgnoreCase(name, own))
      return fail(fmt::format("sets {}, which Wick decides itself", own), "remove that line");
  }
  for (const auto& [own, options] : kOptionalHeaders) {
    const auto sets_it = [start = fmt::format("{}:", own)](const std::string& line) {
      return line.starts_with(start);
    };
    if (absl::EqualsIgnoreCase(name, own) && std::ranges::any_of(taken, sets_it))
      return fail(fmt::format("sets {}, as {} does", own, options), "remove that line, or the option");
  }
  return {};
}

// An error's message goes on from "line N".
Result<std::pair<std::string, std::string>> parse_line(const std::string& line) {
  if (!std::ranges::all_of(line, [](char c) { return absl::ascii_isprint(c) || c == '\t'; })) {
    return fail("has a character that is not printable ASCII",
                "retype any curly quote or special space, and save the file as UTF-8 rather than UTF-16");
  }
  const size_t colon = line.find(':');
  const std::string name = stripped(line.substr(0, colon));
  if (colon == std::string::npos || !is_name(name))
    return fail("is not a header", "write each on one line and without quotes, as in X-Api-Key: 1234");
  if (absl::StrContains(line, " #") || absl::StrContains(line, "\t#"))
    return fail("has a # after a space, which may be a comment", "put comments on lines of their own");
  const std::string value = stripped(line.substr(colon + 1));
  if (value.empty()) return fail("has no value", "write it after the colon, on the same line");
  return std::pair(name, value);
}

// A server may repeat only the key of `ApiKey 1234`, or of `key="1234"; project=7`.
void add_secrets(const std::string& value, std::vector<std::string>& secrets) {
  if (value.size() >= kShortestSecret) secrets.emplace_back(value);
  for (const auto word : absl::StrSplit(value, absl::ByAnyChar(" \t,;=\""))) {
    if (word.size() >= kShortestSecret && word != value) secrets.emplace_back(word);
  }
}

}  // namespace

Result<FileHeaders> parse_headers(const std::string& text, std::span<const std::string> taken) {
  const std::string lines =
      absl::StrReplaceAll(absl::StripPrefix(text, "\xef\xbb\xbf"), {{"\r\n", "\n"}, {"\r", "\n"}});
  FileHeaders headers;
  std::map<std::string, size_t> first_lines;  // By name, in lower case.
  size_t number = 0;
  size_t bytes = 0;
  for (const auto typed : absl::StrSplit(lines, '\n')) {
    ++number;
    const std::string line = stripped(std::string(typed));
    if (line.empty() || line.starts_with('#')) continue;
    const auto on_line = [number](const Error& error) {
      return Error{fmt::format("line {} {}", number, error.message), error.fix};
    };
    const auto [name, value] = WICK_TRY(parse_line(line).map_error(on_line));
    WICK_CHECK(check_is_free(name, taken).map_error(on_line));
    if (const auto [first, is_new] = first_lines.try_emplace(absl::AsciiStrToLower(name), number); !is_new) {
      return fail(fmt::format("line {} sets the same header as line {}", number, first->second),
                  "remove one, or join the values with a comma");
    }
    bytes += headers.lines.emplace_back(fmt::format("{}: {}", name, value)).size();
    if (bytes > kMostHeaderBytes) {
      return fail(fmt::format("the headers are longer than {} bytes", kMostHeaderBytes),
                  "shorten them, since servers refuse more");
    }
    add_secrets(value, headers.secrets);
  }
  if (headers.lines.empty()) return fail("there is no header", "write a line such as X-Api-Key: 1234");
  return headers;
}

Result<FileHeaders> read_headers(const std::string& path, std::span<const std::string> taken) {
  return parse_headers(WICK_TRY(read_file(path, kMostFileBytes)), taken).map_error([&](const Error& error) {
    return Error{printable(path) + ": " + error.message, error.fix};
  });
}

void hide_secrets(std::vector<std::string> secrets, bool keeps_length, std::string& text) {
  // Escaping for JSON, a URL or HTML leaves the runs of letters and digits as they are.
  for (size_t i = 0, whole = secrets.size(); i < whole; ++i) {
    std::string spaced = secrets[i];
    std::ranges::replace_if(spaced, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
    add_secrets(spaced, secrets);
  }
  std::vector<std::pair<std::string, std::string>> masks;
  masks.reserve(secrets.size());
  for (std::string& secret : secrets) {
    std::string mask = keeps_length ? std::string(secret.size(), '*') : "[secret]";
    masks.emplace_back(std::move(secret), std::move(mask));
  }
  // Where several start at one place, this takes the longest.
  absl::StrReplaceAll(masks, &text);
}

}  // namespace wick
