// `wick export`: one merged profile, for other tools.
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/reports/stack_totals.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"
#include "profile/pprof/pprof.h"
#include "profile/schema.h"

namespace wick {
namespace {

struct ExportArguments : InputArguments {
  std::string output;
  std::string format = "pprof";

  [[nodiscard]] OutputKind kind() const {
    return format == "pprof" ? OutputKind::kProfile : OutputKind::kOther;
  }

  Result<> parse(const Daemons& daemons) {
    WICK_CHECK(check_output(output, kind()));
    return InputArguments::parse(daemons);
  }
};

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
               {"unit", table.unit == kNanosecondsUnit || table.unit == kBytesUnit ? table.unit : "none"},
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

Result<Report<std::string>> render(const ExportArguments& given) {
  if (given.format == "pprof") {
    WICK_CHECK(check_not_terminal(given.output, "a pprof profile",
                                  "redirect it, give -o a file, or add --format folded"));
    const auto [header, merged] = WICK_TRY(read_merged(given.input));
    return Report<std::string>{header, encode_pprof(merged)};
  }
  StackTotals totals(given.input.query.metric);
  const ReportHeader header = WICK_TRY(read_to_save(
      given.input, IfEmpty::kWarn, [&totals](const Profile& profile) { return totals.add(profile); }));
  const StackList table = WICK_TRY(std::move(totals).finish());
  return Report<std::string>{header, given.format == "folded" ? folded(table) : speedscope(table, header)};
}

// Reads all of its input before it writes, so the output may be one of the inputs.
Result<> run_export(const ExportArguments& given) {
  const auto [header, bytes] = WICK_TRY(render(given));
  WICK_CHECK(write_output(given.output, bytes, given.kind()));
  if (!given.json) return {};
  nlohmann::json fields = header_json(header);
  fields.update({{"file", given.output}, {"format", given.format}, {"bytes", bytes.size()}});
  return print_json(fields);
}

}  // namespace

Command export_command() {
  const auto given = std::make_shared<ExportArguments>();
  return {.name = "export",
          .description = "Merge profiles into one file for other tools",
          .options = given->after({
              output_option(given->output),
              {"--format",
               &given->format,
               "FORMAT",
               "The output format",
               given->format,
               {"pprof", "folded", "speedscope"}},
          }),
          .prepare = parse_then(given, run_export),
          .examples = {{"The last hour, for `go tool pprof`", "wick export --since 1h -o hour.pb.gz"}}};
}

}  // namespace wick
