#include "cli/common/columns.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/short_names.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/schema.h"

namespace wick {
namespace {

// With less, a name is better wrapped than stripped of its class.
constexpr size_t kLeastNameWidth = 32;

// One that has to wrap anyway may fill its last line.
std::string fitted(const std::string& name, size_t column, size_t width) {
  if (column + name.size() <= width) return name;
  const size_t least_end = column + count_characters(shorten_name(name, 0));
  const size_t end = (least_end + width - 1) / width * width;
  return shorten_name(name, std::max(end - column, kLeastNameWidth));
}

}  // namespace

std::string paint(const std::string& text, Style style) {
  return style == Style::kPlain ? text : fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

Style heat(double percent) {
  if (percent >= 10) return Style::kRed;
  return percent >= 2 ? Style::kYellow : Style::kPlain;
}

double percent(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string percent_cell(int64_t part, int64_t whole) { return fmt::format("{:.1f}", percent(part, whole)); }

std::string amount_cell(int64_t amount, std::string_view unit) {
  if (unit != kNanosecondsUnit) return std::to_string(amount);
  return fmt::format("{:.2f}", static_cast<double>(amount) / 1e6);
}

std::string amount_heading(std::string_view heading, std::string_view unit) {
  return std::string(heading) + (unit == kNanosecondsUnit ? "(ms)" : "");
}

std::string amount_text(int64_t amount, std::string_view unit) {
  if (unit == kNanosecondsUnit) return format_duration(std::chrono::nanoseconds(amount));
  if (unit == kBytesUnit && amount >= 0) return format_size(amount);
  if (unit == kCountUnit || unit.empty()) return std::to_string(amount);
  return fmt::format("{} {}", amount, printable(unit));
}

bool names_functions(std::string_view by) { return by == "function" || by == "line" || by == "instruction"; }

Columns::Columns(std::vector<std::string> headings, std::string_view name_heading) {
  for (std::string& heading : headings) {
    heading = printable(heading);
    std::ranges::replace(heading, ' ', '_');
  }
  headings.front().insert(0, "# ");
  add(std::move(headings), name_heading, Style::kBold);
}

void Columns::add(std::vector<std::string> cells, std::string_view name, Style style, std::string indent) {
  rows_.push_back({std::move(cells), std::move(indent), printable(name), style});
}

void Columns::shorten_names() {
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
    width_ = size.ws_col;
}

std::string Columns::text(bool color) const {
  if (rows_.size() == 1) return {};
  std::vector<size_t> widths(rows_[0].cells.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row.cells[i].size());
  }
  std::string text;
  bool has_shortened = false;
  for (const Row& row : rows_) {
    std::string cells;
    for (size_t i = 0; i < widths.size(); ++i) cells += fmt::format("{:>{}}  ", row.cells[i], widths[i]);
    const Style style = color ? row.style : Style::kPlain;
    if (text.empty()) {
      std::swap(cells[0], cells[cells.find('#')]);
      text = paint(cells + row.name, style);
    } else {
      const std::string name = fitted(row.name, cells.size() + row.indent.size(), width_);
      has_shortened |= name != row.name;
      text += paint(cells, style) + row.indent + name;
    }
    if (row.name.empty()) text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return has_shortened
             ? "# long names are shortened: pipe the output or use --json to see them in full\n" + text
             : text;
}

}  // namespace wick
