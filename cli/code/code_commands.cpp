// The options of the commands that need a profile's binaries and sources.
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/text.h"
#include "base/units.h"
#include "cli/code/annotate.h"
#include "cli/code/archive.h"
#include "cli/code/symbolize.h"
#include "cli/commands.h"
#include "cli/common/input_options.h"

namespace wick {
namespace {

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
      [given](const Daemons& daemons) -> Result<Action> {
        AnnotateOptions options = given->options;
        if (options.function.empty()) return fail("annotate needs the name of a function");
        options.input = WICK_TRY(given->input(daemons));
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
              output_option(given->options.output, "zip file"),
              {"--no-sources", &given->options.no_sources, "", "Leave out the source files"},
              source_path_option(given->options.source_paths),
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            ArchiveOptions options = given->options;
            WICK_CHECK(given->check_output(options.output, OutputKind::kArchive));
            options.input = WICK_TRY(given->input(daemons));
            options.json = given->json;
            return action_of(run_archive, std::move(options));
          },
          "The archive holds whatever source files the debug information names. Check the list before you "
          "share it."};
}

struct DebuginfodArguments {
  bool uses_environment = false;
  std::vector<std::string> urls;
  std::string timeout = "5m";
  std::string max_size = "2GiB";

  [[nodiscard]] Result<DebuginfodOptions> parse() const {
    DebuginfodOptions options{urls, WICK_TRY(parse_duration(timeout)), WICK_TRY(parse_size(max_size))};
    if (options.timeout.count() == 0 || options.max_size == 0)
      return fail("--debuginfod-timeout and --debuginfod-max-size must be more than 0");
    if (uses_environment && urls.empty()) {
      const char* const listed = std::getenv("DEBUGINFOD_URLS");
      options.urls = absl::StrSplit(listed != nullptr ? listed : "", ' ', absl::SkipEmpty());
      if (options.urls.empty())
        return fail("DEBUGINFOD_URLS names no server", "set it, or give --debuginfod-url URL");
    }
    for (const std::string& url : options.urls) {
      const bool has_scheme =
          url.starts_with("http://") || url.starts_with("https://") || url.starts_with("file://");
      if (!has_scheme || url.find(' ') != std::string::npos)
        return fail(quote(url) + " is not a server's URL", "start it with http://, https:// or file://");
    }
    return options;
  }
};

Result<> check_in_place(const Input& input) {
  const Query& query = input.query;
  if (!query.labels.empty() || query.no_parked ||
      !(query.metric + query.focus + query.ignore + query.hide).empty()) {
    return fail("--in-place keeps every sample, so of the filters it takes only --since and --until",
                "write the selected samples to a file with -o");
  }
  if (std::ranges::count(input.paths, "-") != 0) return fail("--in-place cannot rewrite standard input");
  return {};
}

Command symbolize_command() {
  struct Arguments : InputArguments {
    SymbolizeOptions options;
    DebuginfodArguments servers;
    bool in_place = false;
  };
  const auto given = std::make_shared<Arguments>();
  DebuginfodArguments& servers = given->servers;
  return {
      "symbolize", "Add names and lines to profiles, from debug files found later",
      given->after({
          {"-o,--output", &given->options.output, "FILE", "The profile to write; - is standard output"},
          {.names = "--in-place",
           .variable = &given->in_place,
           .help = "Rewrite each file instead; with no PROFILE, those in the daemon's store",
           .excludes = {"--output"}},
          {"--debug", &given->options.debug_paths, "PATH", "A debug file or a binary, or a folder of them"},
          {"--debuginfod", &servers.uses_environment, "",
           "Ask the servers in DEBUGINFOD_URLS for what is missing"},
          {"--debuginfod-url", &servers.urls, "URL", "Ask this server, and not those in DEBUGINFOD_URLS"},
          {"--debuginfod-timeout", &servers.timeout, "DURATION", "The limit for all downloads together",
           servers.timeout},
          {"--debuginfod-max-size", &servers.max_size, "SIZE", "The limit for each download",
           servers.max_size},
      }),
      [given](const Daemons& daemons) -> Result<Action> {
        SymbolizeOptions options = given->options;
        if (options.output.empty() && !given->in_place) return fail("symbolize needs -o FILE or --in-place");
        if (!given->in_place) WICK_CHECK(given->check_output(options.output, OutputKind::kProfile));
        options.input = WICK_TRY(given->input(daemons));
        if (given->in_place && daemons[0].address().is_remote())
          return fail("--in-place rewrites files on this host", "run it on the other, or give -o FILE");
        if (given->in_place) WICK_CHECK(check_in_place(options.input));
        options.debuginfod = WICK_TRY(given->servers.parse());
        options.style = given->style();
        return action_of(run_symbolize, std::move(options));
      },
      "It also looks in /usr/lib/debug and at each binary's recorded path. Files are matched by build id."};
}

}  // namespace

std::vector<Command> code_commands() { return {annotate_command(), archive_command(), symbolize_command()}; }

}  // namespace wick
