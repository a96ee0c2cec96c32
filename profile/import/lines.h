// Text that arrives in pieces, cut into numbered lines for the parser of one format. Only the current line is
// held, so a gzipped file or perf's output takes no more memory than its profile.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace wick {

class LineParser {
 public:
  virtual ~LineParser() = default;

  // A line has no line end, byte order mark or blanks at its end. An error need not say which line it is.
  virtual Result<> take(std::string_view line) = 0;
  virtual Result<Profile> finish() = 0;
};

// A line ends with LF, CRLF or CR.
class LineFeeder {
 public:
  explicit LineFeeder(std::unique_ptr<LineParser> parser) : parser_(std::move(parser)) {}

  Result<> take(std::string_view piece);
  Result<Profile> finish();

 private:
  Result<> hand_over(std::string_view line);
  [[nodiscard]] Failure at_line(Error error) const;

  std::unique_ptr<LineParser> parser_;
  std::string unfinished_;
  size_t number_ = 1;
  bool is_after_return_ = false;
};

// The lines at the start of a file, by which its format is recognised. The last may be cut short.
using FirstLines = std::span<const std::string_view>;

// Those that are not blank, as a parser would get them.
std::vector<std::string_view> lines_of(std::string_view text);

// Takes the blanks and then one word off the start of `text`. Empty at its end.
std::string_view take_word(std::string_view& text);

// Nothing unless the whole word is a number that fits. Hexadecimal may start with 0x.
std::optional<int64_t> decimal_of(std::string_view word);
std::optional<uint64_t> hex_of(std::string_view word);

// Takes ":12" off the end of "main.c:12". 0 if there is none.
int64_t take_line_number(std::string_view& place);

}  // namespace wick
