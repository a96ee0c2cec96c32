// The options of the commands that report on profiles.
#include <absl/strings/str_split.h>

#include <memory>

#include "cli/commands.h"
#include "cli/export.h"
#include "cli/input_options.h"
#include "cli/top.h"

namespace wick {
namespace {

constexpr size_t most_metrics = 16;

// Of a command that shows the heaviest rows.
struct RowArguments : InputArguments {
  int rows = 20;

  Option rows_option() {
    return {"-n,--rows", &rows, "N", "How many rows; 0 shows all", std::to_string(rows)};
  }

  [[nodiscard]] Result<size_t> limit() const {
    if (rows < 0) return fail("-n takes a number of rows, or 0 for all of them");
    return static_cast<size_t>(rows);
  }
};

Option by_option(std::string& by) {
  return {"--by", &by, "ROW", "function, line, instruction, module, process, thread or a label", by};
}

Command top_command() {
  struct Arguments : RowArguments {
    std::string by = "function";
    std::string sort = "self";
    bool splits_kernel = false;
  };
  const auto given = std::make_shared<Arguments>();
  return {"top", "Show the heaviest functions, processes or labels",
          given->after({
              by_option(given->by),
              given->rows_option(),
              {"--sort", &given->sort, "COLUMN", "The column to sort by", given->sort, {"self", "total"}},
              {"--user-kernel", &given->splits_kernel, "", "Split each row's total into user and kernel"},
          }),
          [given](const std::string& socket) -> Result<Action> {
            TopOptions options{.by = given->by,
                               .order = given->sort == "total" ? TopOrder::total : TopOrder::self,
                               .splits_kernel = given->splits_kernel,
                               .style = given->style()};
            options.rows = WICK_TRY(given->limit());
            options.input = WICK_TRY(given->input(socket));
            std::vector<std::string> metrics = absl::StrSplit(given->query.metric, ',', absl::SkipEmpty());
            if (metrics.size() > most_metrics)
              return fail("--metric takes at most " + std::to_string(most_metrics));
            if (!metrics.empty()) {
              options.input.query.metric = metrics[0];
              options.other_metrics.assign(metrics.begin() + 1, metrics.end());
            }
            return action_of(run_top, options);
          },
          "Give --metric several names, as in cpu,blocked, to see them side by side."};
}

Command export_command() {
  struct Arguments : InputArguments {
    std::string output;
    std::string format = "pprof";
  };
  const auto given = std::make_shared<Arguments>();
  return {"export", "Write one merged profile",
          given->after({
              {.names = "-o,--output",
               .variable = &given->output,
               .type = "FILE",
               .help = "The file to write; - is standard output",
               .is_required = true},
              {"--format",
               &given->format,
               "FORMAT",
               "What to write",
               given->format,
               {"pprof", "folded", "speedscope"}},
          }),
          [given](const std::string& socket) -> Result<Action> {
            if (given->output.empty()) return fail("-o needs a file name, or - for standard output");
            if (given->output == "-" && given->json)
              return fail("--json and -o - both write to standard output");
            return action_of(run_export, ExportOptions{WICK_TRY(given->input(socket)), given->output,
                                                       given->format, given->json});
          }};
}

}  // namespace

std::vector<Command> report_commands() { return {top_command(), export_command()}; }

}  // namespace wick
