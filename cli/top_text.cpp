#include "cli/top_text.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "cli/episodes_text.h"
#include "cli/times.h"

namespace wick {
namespace {

constexpr std::string_view bold = "1";
constexpr std::string_view red = "31";
constexpr std::string_view yellow = "33";

using Cells = std::vector<std::string>;

std::string paint(const std::string& text, std::string_view style) {
  return style.empty() ? text : fmt::format("\x1b[{}m{}\x1b[0m", style, text);
}

double percent(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

bool is_time(const TopTable& table) { return table.unit == "nanoseconds"; }

std::string total_text(const TopTable& table) {
  const int64_t total = table.summary.total;
  if (is_time(table)) return format_duration(std::chrono::nanoseconds(total));
  if (table.unit == "bytes" && total >= 0) return format_size(total);
  return table.unit == "count" ? std::to_string(total) : fmt::format("{} {}", total, printable(table.unit));
}

std::string parked_line(int64_t total, const ParkedTime& parked) {
  const std::string amount = format_duration(std::chrono::nanoseconds(parked.nanoseconds));
  if (parked.is_left_out)
    return fmt::format("# parked: {} of threads waiting for work is left out\n", amount);
  return fmt::format("# parked: {} ({:.1f}%) is threads waiting for work; --no-parked leaves it out\n",
                     amount, percent(parked.nanoseconds, total));
}

std::string header(const TopTable& table, const ParkedTime& parked) {
  const Summary& summary = table.summary;
  std::string text;
  if (summary.start != WallTime()) {
    text += fmt::format("# {} to {} ({})\n", format_time(summary.start), format_time(summary.end),
                        format_duration(summary.end - summary.start));
  }
  text += fmt::format("# {}: {}", printable(table.metric), total_text(table));
  // Only running time rests on the CPU samples.
  if (table.metric == "cpu" && summary.samples != 0) text += fmt::format(", {} samples", summary.samples);
  if (summary.total > 0) {
    // Rounded down, so that 100% means every stack.
    const __int128_t tenths = __int128_t{summary.whole} * 1000 / summary.total;
    text += fmt::format(", {:.1f}% in whole stacks", static_cast<double>(tenths) / 10);
  }
  text += summary.lost.empty() ? ", nothing lost" : "\n# lost:";
  for (const auto& [cause, count] : summary.lost) text += fmt::format(" {}={}", printable(cause), count);
  text += "\n" + episodes_text(summary.episodes());
  if (includes_blocked(table.metric)) text += parked_line(summary.total, parked);
  return text;
}

// The numeric columns of each line, the headings first.
std::vector<Cells> number_cells(const TopTable& table) {
  const auto amount = [&table](int64_t value) {
    return is_time(table) ? fmt::format("{:.2f}", static_cast<double>(value) / 1e6) : std::to_string(value);
  };
  const auto share = [&table](int64_t value) {
    return fmt::format("{:.1f}", percent(value, table.summary.total));
  };
  const std::string unit = is_time(table) ? "(ms)" : "";
  std::vector<Cells> lines{{"# SELF" + unit, "SELF%", "TOTAL" + unit, "TOTAL%"}};
  for (const TopRow& row : table.rows)
    lines.push_back({amount(row.self), share(row.self), amount(row.total), share(row.total)});

  for (size_t i = 0; i < known_ratios.size(); ++i) {
    if (!table.ratios.value(i)) continue;
    const Ratio& ratio = known_ratios[i];
    lines[0].push_back(absl::AsciiStrToUpper(std::string(ratio.name)) + (ratio.is_share ? "%" : ""));
    for (size_t row = 0; row < table.rows.size(); ++row) {
      const std::optional<double> value = table.rows[row].ratios.value(i);
      lines[row + 1].push_back(value ? fmt::format("{:.2f}", *value * (ratio.is_share ? 100 : 1)) : "-");
    }
  }
  return lines;
}

std::vector<std::string> align(const std::vector<Cells>& lines) {
  std::vector<std::string> texts(lines.size());
  for (size_t column = 0; column < lines[0].size(); ++column) {
    size_t width = 0;
    for (const Cells& cells : lines) width = std::max(width, cells[column].size());
    for (size_t i = 0; i < lines.size(); ++i) texts[i] += fmt::format("{:>{}}  ", lines[i][column], width);
  }
  std::swap(texts[0][0], texts[0][texts[0].find('#')]);
  return texts;
}

std::string_view heat(double self_percent) {
  if (self_percent >= 10) return red;
  return self_percent >= 2 ? yellow : "";
}

}  // namespace

std::string top_text(const TopTable& table, const ParkedTime& parked, std::string_view by, bool color) {
  std::string text = header(table, parked);
  if (table.rows.empty()) return text;
  const std::vector<std::string> numbers = align(number_cells(table));
  text += paint(numbers[0] + absl::AsciiStrToUpper(printable(by)), color ? bold : "") + "\n";
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const TopRow& row = table.rows[i];
    text += paint(numbers[i + 1], color ? heat(percent(row.self, table.summary.total)) : "") +
            printable(row.name) + "\n";
  }
  return text;
}

}  // namespace wick
