// The formats that have only stacks of names and their weights: folded stacks, and speedscope's.
#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/reports/call_stacks.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/common/header_text.h"
#include "cli/export/formats.h"
#include "profile/metric.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {
namespace {

// Ids in a name table, the root first, and their weight. The root is the process, where the sample has one.
using Stacks = std::vector<std::pair<std::vector<uint32_t>, int64_t>>;

// Sorted by their names, so that the same input gives the same output.
Result<Report<Stacks>> read_stacks(const Input& input, NameTable& names) {
  Metric metric(input.query.metric);
  absl::flat_hash_map<std::vector<uint32_t>, int64_t> sums;
  std::vector<uint32_t> path;
  const auto add_stack = [&](std::span<const Call> calls, const Estimate& weight) {
    path.resize(calls.size());
    std::ranges::transform(calls, path.begin(), &Call::name);
    int64_t& sum = sums[path];
    sum = saturating_add(sum, weight.amount);
  };
  const auto add = [&](const Profile& profile) -> Result<> {
    const std::vector<int64_t> weights = WICK_TRY(metric.weigh(profile));
    for_each_call_stack(profile, {weights}, std::string(kLabels.comm), names, add_stack);
    return {};
  };
  ReportHeader header = WICK_TRY(read_to_save(input, IfEmpty::kWarn, add));
  WICK_CHECK(metric.check_found());
  Stacks stacks;
  stacks.reserve(sums.size());
  for (auto entry = sums.begin(); entry != sums.end();) {
    auto node = sums.extract(entry++);
    stacks.emplace_back(std::move(node.key()), node.mapped());
  }
  std::ranges::sort(stacks, [&text = names.names()](const auto& left, const auto& right) {
    const auto [a, b] = std::ranges::mismatch(left.first, right.first);
    return b != right.first.end() && (a == left.first.end() || text[*a] < text[*b]);
  });
  return Report<Stacks>{std::move(header), std::move(stacks)};
}

// A line a stack: its frames from the root, joined by semicolons, then a space and its weight.
std::string folded(const Stacks& stacks, const NameTable& table) {
  std::vector<std::string> names;
  for (const std::string& name : table.names())
    std::ranges::replace(names.emplace_back(printable(name)), ';', ':');
  std::string text;
  for (const auto& [stack, weight] : stacks) {
    for (const uint32_t frame : stack) text.append(names[frame]).push_back(';');
    text.back() = ' ';
    text += fmt::format("{}\n", weight);
  }
  return text;
}

std::string speedscope(const Stacks& stacks, const NameTable& table, const ReportHeader& header) {
  using nlohmann::json;
  json frames = json::array();
  for (const std::string& name : table.names()) frames.push_back({{"name", name}});
  json samples = json::array();
  json weights = json::array();
  double total = 0;
  for (const auto& [stack, weight] : stacks) {
    samples.push_back(stack);
    weights.push_back(weight);
    total += static_cast<double>(weight);
  }
  json profile{{"type", "sampled"},
               {"name", header.metric},
               {"unit", header.unit == kNanosecondsUnit || header.unit == kBytesUnit ? header.unit : "none"},
               {"startValue", 0},
               {"endValue", total},
               {"samples", std::move(samples)},
               {"weights", std::move(weights)}};
  const std::string lines = header_text(header);
  json file{{"name", absl::StrReplaceAll(lines.substr(2, lines.size() - 3), {{"\n# ", "; "}})},
            {"$schema", "https://www.speedscope.app/file-format-schema.json"},
            {"exporter", fmt::format("wick@{}", version())},
            {"shared", {{"frames", std::move(frames)}}}};
  file["profiles"].push_back(std::move(profile));
  return file.dump() + "\n";
}

}  // namespace

Exported export_folded(const Input& input) {
  NameTable names;
  const auto [header, stacks] = WICK_TRY(read_stacks(input, names));
  return Report<std::string>{header, folded(stacks, names)};
}

Exported export_speedscope(const Input& input) {
  NameTable names;
  const auto [header, stacks] = WICK_TRY(read_stacks(input, names));
  return Report<std::string>{header, speedscope(stacks, names, header)};
}

}  // namespace wick
