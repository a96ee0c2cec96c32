// The options of the commands that report on profiles.
#include <memory>

#include "cli/commands.h"
#include "cli/export.h"
#include "cli/input_options.h"
#include "cli/top.h"

namespace wick {
namespace {

Command top_command() {
  struct Arguments : InputArguments {
    std::string by = "function";
    std::string sort = "self";
    int rows = 20;
  };
  const auto given = std::make_shared<Arguments>();
  return {"top", "Show the heaviest functions, processes or labels",
          given->after({
              {"--by", &given->by, "ROW", "function, line, instruction, module, process, thread or a label",
               given->by},
              {"-n,--rows", &given->rows, "N", "How many rows; 0 shows all", std::to_string(given->rows)},
              {"--sort", &given->sort, "COLUMN", "The column to sort by", given->sort, {"self", "total"}},
          }),
          [given](const std::string& socket) -> Result<Action> {
            if (given->rows < 0) return fail("-n takes a number of rows, or 0 for all of them");
            return action_of(run_top,
                             TopOptions{.input = WICK_TRY(given->input(socket)),
                                        .by = given->by,
                                        .order = given->sort == "total" ? TopOrder::total : TopOrder::self,
                                        .rows = static_cast<size_t>(given->rows),
                                        .json = given->json,
                                        .color = given->has_color()});
          }};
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
