// `wick flame`: the call tree as an interactive SVG.
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "analysis/reports/report_json.h"
#include "base/short_names.h"
#include "base/text.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/reports/tree.h"
#include "profile/saturate.h"
#include "web/bundle.h"

namespace wick {
namespace {

constexpr size_t kLineHeight = 17;
constexpr size_t kControlsHeight = 56;
constexpr size_t kMostBoxes = 500'000;
constexpr double kNarrowPercent = 1.5;  // Too narrow for a name on most screens. The script knows better.
constexpr double kCharactersPerPercent = 1.8;  // Likewise.
constexpr size_t kLongestLabel = 600;

// printable() leaves no character that XML forbids, but for U+FFFE and U+FFFF.
std::string xml(std::string_view text) {
  return absl::StrReplaceAll(printable(text), {{"&", "&amp;"},
                                               {"\"", "&quot;"},
                                               {"<", "&lt;"},
                                               {">", "&gt;"},
                                               {"\uFFFE", "\uFFFD"},
                                               {"\uFFFF", "\uFFFD"}});
}

// The kind picks the hue and the name its shade, so that a function looks the same in every graph.
std::string colour(CallKind kind, std::string_view name) {
  constexpr std::array<std::array<uint32_t, 3>, 5> kFirstColours{
      {{235, 125, 70}, {100, 200, 110}, {105, 165, 235}, {180, 180, 180}, {175, 150, 230}}};
  constexpr std::array<std::array<uint32_t, 3>, 5> kRanges{
      {{20, 90, 30}, {60, 30, 50}, {50, 40, 20}, {1, 1, 1}, {30, 30, 20}}};
  uint32_t hash = 2166136261;  // FNV-1a, which unlike absl's hash is the same in every run.
  for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619;
  std::string text = "#";
  const auto which = static_cast<size_t>(kind);
  for (size_t i = 0; i < 3; ++i, hash >>= 8)
    text += fmt::format("{:02x}", kFirstColours[which][i] + (hash & 0xff) * kRanges[which][i] / 256);
  return text;
}

// For the script to choose from.
std::string shorter_names_attribute(std::string_view name) {
  std::string forms;
  for (const std::string& form : shorter_names(name)) {
    if (form.size() <= kLongestLabel) forms += (forms.empty() ? "" : "&#10;") + xml(form);
  }
  return forms.empty() ? "" : fmt::format(R"( data-shorter="{}")", forms);
}

// A nested <svg> clips its own text, and percentages fit any window, so the graph is right without its
// script.
std::string box(const Tree& tree, const TreeRow& row, int64_t start, bool shows_self, bool is_first_of_name) {
  const int64_t whole = tree.summary.total;
  const double width = percent(row.total, whole);
  std::string facts = fmt::format("{} ({:.2f}%)", amount_text(row.total, tree.unit), width);
  if (shows_self && row.self != 0) facts += ", self " + amount_text(row.self, tree.unit);
  if (row.cut != 0) facts += ", cut " + amount_text(row.cut, tree.unit);
  if (row.depth != 0 && row.kind != CallKind::kNative) facts += fmt::format(", {}", name_of(row.kind));
  return fmt::format(
      R"(<svg x="{:.4f}%" y="{}" width="{:.4f}%" height="16" data-start="{}" data-total="{}"{}{}>)"
      R"(<title>{}: {}</title><rect width="100%" height="16" fill="{}"/><text x="3" y="12">{}</text></svg>)"
      "\n",
      percent(start, whole), row.depth * kLineHeight, width, start, row.total,
      is_first_of_name ? shorter_names_attribute(row.name) : "",
      width < kNarrowPercent ? R"( class="narrow")" : "", xml(row.name), xml(facts),
      colour(row.kind, row.name),
      xml(shorten_name(row.name, static_cast<size_t>(std::min(width, 100.0) * kCharactersPerPercent))));
}

std::string boxes(const Tree& tree, bool shows_self) {
  if (tree.summary.total == 0) return {};
  std::string text =
      box(tree, {"all", CallKind::kProcess, 0, 0, tree.summary.total, tree.cut}, 0, false, true);
  absl::flat_hash_set<std::string_view> names;
  std::vector<int64_t> next_start{0};  // At each depth.
  for (const TreeRow& row : tree.rows) {
    next_start.resize(row.depth);
    const int64_t start = next_start.back();
    next_start.back() = saturating_add(start, row.total);
    next_start.push_back(start);
    text += box(tree, row, start, shows_self, names.insert(row.name).second);
  }
  return text;
}

std::string legend() {
  std::string text;
  for (const CallKind kind : {CallKind::kNative, CallKind::kInlined, CallKind::kKernel, CallKind::kProcess,
                              CallKind::kInterpreted}) {
    const int x = 330 + 80 * static_cast<int>(kind);
    text +=
        fmt::format(R"(<rect x="{}" y="10" width="12" height="12" fill="{}"/><text x="{}" y="20">{}</text>)",
                    x, colour(kind, ""), x + 16, name_of(kind));
  }
  return text;
}

std::string page(const TreeReport& report, bool shows_self) {
  std::string header;
  size_t top = 4;
  for (const absl::string_view line : absl::StrSplit(report.header, '\n', absl::SkipEmpty()))
    header += fmt::format("<text x=\"1%\" y=\"{}\">{}</text>\n", top += kLineHeight,
                          xml(std::string(line.substr(2))));
  size_t depth = 0;
  for (const TreeRow& row : report.tree.rows) depth = std::max(depth, row.depth);
  return fmt::format(
      R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{0}">
<title>Wick: {1}</title>
<style>{2}</style>
<rect id="page" width="100%" height="100%" fill="white"/>
{3}<svg x="1%" y="{4}" width="98%">
<foreignObject y="4" width="320" height="28"><div xmlns="http://www.w3.org/1999/xhtml">
<input id="search" type="search" size="28" placeholder="Search with a regex (/)" aria-label="Search"/>
<button id="reset">Reset (Esc)</button>
</div></foreignObject>
<text id="matched" x="760" y="20"/>
<text id="detail" y="43">Arrows move. Enter or a click zooms in, Backspace out. n and N go to matches. t is light or dark.</text>
{5}</svg>
<svg id="boxes" x="1%" y="{6}" width="98%">
{7}</svg>
<foreignObject id="tip-place" x="1%" width="98%" height="100%">
<div xmlns="http://www.w3.org/1999/xhtml" id="tip" role="status"/></foreignObject>
<script><![CDATA[{8}]]></script>
</svg>
)svg",
      top + kControlsHeight + (depth + 2) * kLineHeight, xml(report.tree.metric), flame_style(), header,
      top + 4, legend(), top + kControlsHeight, boxes(report.tree, shows_self), flame_script());
}

struct FlameArguments : TreeArguments {
  std::string output;

  Result<> parse(const Daemons& daemons) {
    WICK_CHECK(check_output(output, OutputKind::kOther));
    WICK_CHECK(TreeArguments::parse(daemons));
    shape.by_name = true;
    return {};
  }
};

Result<> run_flame(const FlameArguments& given) {
  const TreeReport report = WICK_TRY(read_tree(given));
  const Tree& tree = report.tree;
  if (tree.summary.profiles == 0) return Failure(explain_empty(given.input, 0));
  warn_if_empty(given.input, tree.summary);
  if (std::ranges::any_of(tree.rows,
                          [](const TreeRow& row) { return std::min({row.self, row.total, row.cut}) < 0; }))
    return fail("a flame graph cannot show negative values",
                "use `wick tree`, or `wick diff` on the two profiles");
  if (tree.rows.size() > kMostBoxes)
    return fail(fmt::format("the graph would have more than {} boxes", kMostBoxes),
                "give a higher --min, or --depth");

  const std::string svg = page(report, !given.bottom_up);
  WICK_CHECK(write_output(given.output, svg, OutputKind::kOther));
  if (!given.json) return {};
  nlohmann::json fields = tree_header_json(tree, report.omissions);
  fields.update({{"file", given.output}, {"bytes", svg.size()}, {"boxes", tree.rows.size()}});
  return print_json(fields);
}

}  // namespace

Command flame_command() {
  const auto given = std::make_shared<FlameArguments>();
  return {.name = "flame",
          .description = "Write an interactive flame graph as SVG",
          .options = given->options({output_option(given->output)}, "0.02"),
          .prepare = parse_then(given, run_flame),
          .examples = {{"A flame graph of the last hour", "wick flame --since 1h -o flame.svg"}}};
}

}  // namespace wick
