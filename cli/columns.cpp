#include "cli/columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"

namespace wick {

std::string paint(const std::string& text, Style style) {
  return style == Style::plain ? text : fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text);
}

Style heat(double percent) {
  if (percent >= 10) return Style::red;
  return percent >= 2 ? Style::yellow : Style::plain;
}

double percent(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string percent_cell(int64_t part, int64_t whole) { return fmt::format("{:.1f}", percent(part, whole)); }

std::string amount_cell(int64_t amount, std::string_view unit) {
  if (unit != "nanoseconds") return std::to_string(amount);
  return fmt::format("{:.2f}", static_cast<double>(amount) / 1e6);
}

std::string amount_heading(std::string_view heading, std::string_view unit) {
  return std::string(heading) + (unit == "nanoseconds" ? "(ms)" : "");
}

std::string amount_text(int64_t amount, std::string_view unit) {
  if (unit == "nanoseconds") return format_duration(std::chrono::nanoseconds(amount));
  if (unit == "bytes" && amount >= 0) return format_size(amount);
  if (unit == "count" || unit.empty()) return std::to_string(amount);
  return fmt::format("{} {}", amount, printable(unit));
}

Columns::Columns(std::vector<std::string> headings, std::string_view name_heading) {
  for (std::string& heading : headings) {
    heading = printable(heading);
    std::ranges::replace(heading, ' ', '_');
  }
  headings.front().insert(0, "# ");
  add(std::move(headings), name_heading, Style::bold);
}

void Columns::add(std::vector<std::string> cells, std::string_view name, Style style) {
  rows_.push_back({std::move(cells), printable(name), style});
}

std::string Columns::text(bool color) const {
  if (rows_.size() == 1) return {};
  std::vector<size_t> widths(rows_[0].cells.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row.cells[i].size());
  }
  std::string text;
  for (const Row& row : rows_) {
    std::string cells;
    for (size_t i = 0; i < widths.size(); ++i) cells += fmt::format("{:>{}}  ", row.cells[i], widths[i]);
    const Style style = color ? row.style : Style::plain;
    if (text.empty()) {
      std::swap(cells[0], cells[cells.find('#')]);
      text = paint(cells + row.name, style);
    } else {
      text += paint(cells, style) + row.name;
    }
    if (row.name.empty()) text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace wick
