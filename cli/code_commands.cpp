// The options of the commands that need a profile's binaries and sources.
#include <memory>

#include "cli/annotate.h"
#include "cli/archive.h"
#include "cli/commands.h"
#include "cli/input_options.h"

namespace wick {
namespace {

Option source_path_option(std::vector<std::string>& folders) {
  return {"--source-path", &folders, "FOLDER",
          "Also look for sources, binaries and debug files under this folder"};
}

Command annotate_command() {
  struct Arguments : InputArguments {
    AnnotateOptions options;
    std::string syntax = "att";
  };
  const auto given = std::make_shared<Arguments>();
  return {
      "annotate", "Show a function's source and instructions, with code analysis",
      given->after({
          {.names = "FUNCTION",
           .variable = &given->options.function,
           .help = "A name, or MODULE+0xOFFSET for the function around that address",
           .is_required = true},
          {"--all", &given->options.all, "",
           "Show cold lines and instructions too, and every copy of the function"},
          {"--mcpu", &given->options.cpu, "CPU",
           "Estimate for this CPU, such as znver4, neoverse-v2 or native"},
          {"--syntax", &given->syntax, "STYLE", "Of x86-64 instructions", given->syntax, {"att", "intel"}},
          source_path_option(given->options.source_paths),
      }),
      [given](const std::string& socket) -> Result<Action> {
        AnnotateOptions options = given->options;
        if (options.function.empty()) return fail("annotate needs the name of a function");
        options.input = WICK_TRY(given->input(socket));
        options.intel_syntax = given->syntax == "intel";
        options.json = given->json;
        options.color = given->has_color();
        return action_of(run_annotate, std::move(options));
      }};
}

Command archive_command() {
  struct Arguments : InputArguments {
    ArchiveOptions options;
  };
  const auto given = std::make_shared<Arguments>();
  return {"archive", "Bundle a profile with its binaries, debug files and sources",
          given->after({
              {.names = "-o,--output",
               .variable = &given->options.output,
               .type = "FILE",
               .help = "The zip file to write; - is standard output",
               .is_required = true},
              {"--no-sources", &given->options.no_sources, "", "Leave out the source files"},
              source_path_option(given->options.source_paths),
          }),
          [given](const std::string& socket) -> Result<Action> {
            ArchiveOptions options = given->options;
            if (options.output.empty()) return fail("-o needs a file name, or - for standard output");
            if (options.output == "-" && given->json)
              return fail("--json and -o - both write to standard output");
            options.input = WICK_TRY(given->input(socket));
            options.json = given->json;
            return action_of(run_archive, std::move(options));
          },
          "The archive holds whatever source files the debug information names. Check the list before you "
          "share it."};
}

}  // namespace

std::vector<Command> code_commands() { return {annotate_command(), archive_command()}; }

}  // namespace wick
