#include "cli/reports/export.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/reports/stack_totals.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"
#include "profile/pprof/pprof.h"
#include "profile/transform/merge.h"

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

std::string speedscope(const StackList& table, const ReportHeader& header) {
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
  const std::string lines = header_text(header);
  json file{{"name", absl::StrReplaceAll(lines.substr(2, lines.size() - 3), {{"\n# ", "; "}})},
            {"$schema", "https://www.speedscope.app/file-format-schema.json"},
            {"exporter", fmt::format("wick@{}", version())},
            {"shared", {{"frames", std::move(frames)}}}};
  file["profiles"].push_back(std::move(profile));
  return file.dump() + "\n";
}

struct Exported {
  ReportHeader header;
  std::string bytes;
};

// An empty selection from profiles that exist is an answer, and gets a warning. No profile at all is an
// error.
Result<ReportHeader> read_some(Input input, const std::function<Result<>(const Profile&)>& visit) {
  input.needs_named_files = true;  // The result may be meant to replace them.
  Metric metric(input.query.metric);
  Summary summary;
  size_t samples = 0;
  const Omissions omissions = WICK_TRY(read_input(input, [&](const Profile& profile) -> Result<> {
    // A merged pprof keeps columns of one name and two units apart.
    const Result<std::vector<int64_t>> weights = metric.weigh(profile);
    summary.add(profile, weights ? std::span(*weights) : std::span<const int64_t>());
    samples += profile.samples.size();
    return visit(profile);
  }));
  if (summary.profiles == 0) return Failure(explain_empty(input, 0));
  if (samples == 0) input.warn(explain_empty(input, summary.profiles));
  return ReportHeader{metric.name(), metric.unit(), std::move(summary), omissions};
}

Result<Exported> merged_pprof(const Input& input) {
  ProfileMerger merger;
  ReportHeader header = WICK_TRY(read_some(input, [&merger](const Profile& profile) -> Result<> {
    merger.add(profile);
    return {};
  }));
  Profile merged = std::move(merger).finish();
  if (header.omissions.skipped > 0) merged.metadata.lost["skipped_files"] += header.omissions.skipped;
  if (!input.query.metric.empty()) WICK_CHECK(set_default_metric(merged, input.query.metric));
  return Exported{std::move(header), encode_pprof(merged)};
}

Result<Exported> render(const ExportOptions& options) {
  if (options.format == "pprof") return merged_pprof(options.input);
  StackTotals totals(options.input.query.metric);
  const ReportHeader header =
      WICK_TRY(read_some(options.input, [&totals](const Profile& profile) { return totals.add(profile); }));
  const StackList table = WICK_TRY(std::move(totals).finish());
  return Exported{header, options.format == "folded" ? folded(table) : speedscope(table, header)};
}

}  // namespace

Result<std::string> export_pprof(const Input& input) { return WICK_TRY(merged_pprof(input)).bytes; }

Result<> run_export(const ExportOptions& options) {
  if (options.output == "-" && options.format == "pprof" && ::isatty(STDOUT_FILENO) != 0) {
    return fail("a pprof profile is binary, and standard output is a terminal",
                "redirect it, give -o a file, or add --format folded");
  }
  const Exported exported = WICK_TRY(render(options));
  WICK_CHECK(write_output(options.output, exported.bytes, kind_of_format(options.format)));
  if (!options.json) return {};
  nlohmann::json fields = header_json(exported.header);
  fields.update({{"file", options.output}, {"format", options.format}, {"bytes", exported.bytes.size()}});
  return print_json(fields);
}

}  // namespace wick
