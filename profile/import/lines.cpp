#include "profile/import/lines.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "profile/import/import_builder.h"
#include "profile/import/import_limits.h"

namespace wick {
namespace {

// Files that were joined have a byte order mark in the middle.
std::string_view trimmed(std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  while (!line.empty() && absl::ascii_isspace(line.back())) line.remove_suffix(1);
  return line;
}

}  // namespace

Result<> LineFeeder::take(std::string_view piece) {
  while (!piece.empty()) {
    if (std::exchange(is_after_return_, false) && piece.front() == '\n') {
      piece.remove_prefix(1);
      continue;
    }
    const size_t end =
        std::ranges::find_if(piece, [](char c) { return c == '\n' || c == '\r'; }) - piece.begin();
    if (unfinished_.size() + end > import_limits::kLineBytes)
      return at_line(past_limit(import_limits::kLineBytes, "bytes in a line").value());
    if (end == piece.size()) {
      unfinished_ += piece;
      break;
    }
    WICK_CHECK(hand_over(unfinished_.empty() ? piece.substr(0, end) : unfinished_.append(piece, 0, end)));
    unfinished_.clear();
    is_after_return_ = piece[end] == '\r';
    piece.remove_prefix(end + 1);
  }
  return {};
}

Result<Profile> LineFeeder::finish() {
  if (!unfinished_.empty()) WICK_CHECK(hand_over(unfinished_));
  return parser_->finish();
}

Result<> LineFeeder::hand_over(std::string_view line) {
  if (Result<> taken = parser_->take(trimmed(line)); !taken) return at_line(std::move(taken.error()));
  ++number_;
  return {};
}

Failure LineFeeder::at_line(Error error) const {
  error.message = fmt::format("line {}: {}", number_, error.message);
  return Failure(std::move(error));
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    if (const std::string_view line = trimmed(text.substr(0, end)); !line.empty()) lines.push_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const char* const first = std::ranges::find_if_not(text, is_blank);
  const char* const last = std::find_if(first, text.end(), is_blank);
  text = {last, text.end()};
  return {first, last};
}

std::optional<int64_t> decimal_of(std::string_view word) {
  int64_t number = 0;
  return consume_number(word, number) && word.empty() ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> hex_of(std::string_view word) {
  if (word.starts_with("0x")) word.remove_prefix(2);
  uint64_t number = 0;
  return consume_number(word, number, 16) && word.empty() ? std::optional(number) : std::nullopt;
}

int64_t take_line_number(std::string_view& place) {
  const size_t colon = place.rfind(':');
  const std::optional<int64_t> line = decimal_of(place.substr(colon + 1));
  if (colon == std::string_view::npos || !line) return 0;
  place = place.substr(0, colon);
  return *line;
}

}  // namespace wick
