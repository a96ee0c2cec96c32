// The file of `wick push --header-file`.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "cli/push/header_file.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {

void fuzz(std::string_view input) {
  const std::vector<std::string> taken = {"Authorization:"};
  const Result<FileHeaders> headers = parse_headers(std::string(input), taken);
  if (!headers) {
    WICK_REQUIRE(!absl::StrContains(headers.error().text(), "hunter2"));
    return;
  }
  size_t bytes = 0;
  for (const std::string& line : headers->lines) {
    WICK_REQUIRE(std::ranges::all_of(line, [](char c) { return absl::ascii_isprint(c) || c == '\t'; }));
    WICK_REQUIRE(line.find(':') > 0 && line.find(':') + 1 == line.find_first_of(" \t"));
    WICK_REQUIRE(!absl::StartsWithIgnoreCase(line, "authorization:"));
    WICK_REQUIRE(!absl::StartsWithIgnoreCase(line, "content-length:"));
    bytes += line.size();
  }
  WICK_REQUIRE(bytes > 0 && bytes <= kMostHeaderBytes);
  std::string answer(input);
  hide_secrets(headers->secrets, true, answer);
  WICK_REQUIRE(answer.size() == input.size());
}

}  // namespace wick::test
