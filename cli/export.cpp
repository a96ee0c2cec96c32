#include "cli/export.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/stack_totals.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/input.h"
#include "cli/output.h"
#include "profile/merge.h"
#include "profile/pprof.h"

namespace wick {
namespace {

// A line a stack: its frames from the root, joined by semicolons, then a space and its weight.
std::string folded(const StackList& table) {
  std::vector<std::string> names;
  for (const std::string& name : table.names)
    std::ranges::replace(names.emplace_back(printable(name)), ';', ':');
  std::string text;
  for (const NamedStack& stack : table.stacks) {
    for (const uint32_t frame : stack.frames) text.append(names[frame]).push_back(';');
    text.back() = ' ';
    text += fmt::format("{}\n", stack.weight);
  }
  return text;
}

std::string speedscope(const StackList& table) {
  using nlohmann::json;
  json frames = json::array();
  for (const std::string& name : table.names) frames.push_back({{"name", name}});
  json samples = json::array();
  json weights = json::array();
  double total = 0;
  for (const NamedStack& stack : table.stacks) {
    samples.push_back(stack.frames);
    weights.push_back(stack.weight);
    total += static_cast<double>(stack.weight);
  }
  json profile{{"type", "sampled"},
               {"name", table.metric},
               {"unit", table.unit == "nanoseconds" || table.unit == "bytes" ? table.unit : "none"},
               {"startValue", 0},
               {"endValue", total},
               {"samples", std::move(samples)},
               {"weights", std::move(weights)}};
  json file{{"$schema", "https://www.speedscope.app/file-format-schema.json"},
            {"exporter", fmt::format("wick@{}", version())},
            {"shared", {{"frames", std::move(frames)}}}};
  file["profiles"].push_back(std::move(profile));
  return file.dump() + "\n";
}

// An empty selection from profiles that exist is an answer, and gets a warning. No profile at all is an
// error.
Result<> read_some(const Input& input, const std::function<Result<>(const Profile&)>& visit) {
  size_t profiles = 0;
  size_t samples = 0;
  WICK_CHECK(read_input(input, [&](const Profile& profile) {
    ++profiles;
    samples += profile.samples.size();
    return visit(profile);
  }));
  if (profiles == 0) return Failure(explain_empty(input, profiles));
  if (samples == 0) print_error(explain_empty(input, profiles));
  return {};
}

Result<std::string> merged_pprof(const Input& input) {
  ProfileMerger merger;
  WICK_CHECK(read_some(input, [&merger](const Profile& profile) -> Result<> {
    merger.add(profile);
    return {};
  }));
  Profile merged = std::move(merger).finish();
  if (!input.query.metric.empty()) WICK_CHECK(set_default_metric(merged, input.query.metric));
  return encode_pprof(merged);
}

Result<std::string> render(const ExportOptions& options) {
  if (options.format == "pprof") return merged_pprof(options.input);
  StackTotals totals(options.input.query.metric);
  WICK_CHECK(read_some(options.input, [&totals](const Profile& profile) { return totals.add(profile); }));
  const StackList table = WICK_TRY(std::move(totals).finish());
  return options.format == "folded" ? folded(table) : speedscope(table);
}

}  // namespace

Result<> run_export(const ExportOptions& options) {
  if (options.output == "-" && options.format == "pprof" && ::isatty(STDOUT_FILENO) != 0) {
    return fail("a pprof profile is binary, and standard output is a terminal",
                "redirect it, give -o a file, or add --format folded");
  }
  const std::string bytes = WICK_TRY(render(options));
  WICK_CHECK(write_output(options.output, bytes));
  if (!options.json) return {};
  return print_json({{"file", options.output}, {"format", options.format}, {"bytes", bytes.size()}});
}

}  // namespace wick
