// Tables as text for people, sort and awk alike: every line but the rows starts with #, a column holds bare
// numbers in one unit, and the name, which may have spaces, comes last.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wick {

// ANSI's codes.
enum class Style : uint8_t { kPlain = 0, kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kYellow = 33 };

std::string paint(const std::string& text, Style style);

// Red from 10%, and yellow from 2%.
Style heat(double percent);

// 0 if `whole` is.
double percent(int64_t part, int64_t whole);
std::string percent_cell(int64_t part, int64_t whole);

// Nanoseconds become milliseconds, and their heading gets "(ms)". Other units stay as they are.
std::string amount_cell(int64_t amount, std::string_view unit);
std::string amount_heading(std::string_view heading, std::string_view unit);

// With its unit, for a sentence: "1.5s", "8 GiB", "120".
std::string amount_text(int64_t amount, std::string_view unit);

// Whether the rows of a table by this are, or begin with, the names of functions.
bool names_functions(std::string_view by);

class Columns {
 public:
  Columns(std::vector<std::string> headings, std::string_view name_heading);

  // One cell for each heading. The style is that of the cells. The name may be anyone's text.
  void add(std::vector<std::string> cells, std::string_view name, Style style = Style::kPlain,
           std::string indent = {});

  // Says that the names are those of functions. On a terminal, text() then shortens the ones that would wrap.
  void shorten_names();

  // Empty if there are no rows.
  [[nodiscard]] std::string text(bool color) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::string indent;
    std::string name;
    Style style;
  };

  std::vector<Row> rows_;  // The headings first.
  size_t width_ = SIZE_MAX;
};

}  // namespace wick
