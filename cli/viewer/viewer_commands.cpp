// The options of the commands that show the viewer.
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common/input_options.h"
#include "cli/push/progress.h"
#include "web/server/report.h"
#include "web/server/web.h"

namespace wick {
namespace {

constexpr int kMostAnnotated = 1000;

// Each query reads them anew.
Result<> check_rereadable(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (std::error_code ignored; path == "-" || std::filesystem::is_other(path, ignored))
      return fail(quote(path) + " can be read only once", "save it to a file first, or use `wick report`");
  }
  return {};
}

Command web_command() {
  struct Arguments : InputArguments {
    WebOptions options;
    std::string listen = "127.0.0.1:0";
  };
  const auto given = std::make_shared<Arguments>();
  WebOptions& own = given->options;
  return {"web", "Serve the viewer, /metrics and /debug/pprof/profile",
          given->after({
              {"--listen", &given->listen, "[ADDRESS:]PORT", "Where to listen; port 0 is any free one",
               given->listen},
              {"--token-file", &own.token_file, "FILE", "Use the token in this file, and not a random one"},
              {"--push-state", &own.push_state, "FOLDER", "The --state of `wick push`, for /metrics"},
              {"--allow-host", &own.allowed_hosts, "NAME", "Also answer requests for this host name"},
              source_path_option(own.source_paths),
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            WebOptions options = given->options;
            options.address = WICK_TRY(parse_listen_address(given->listen));
            if (!options.address.is_loopback && options.token_file.empty()) {
              return fail("listening beyond loopback needs --token-file",
                          "make one with `openssl rand -hex 16 >FILE`, or forward a port with `ssh -L`");
            }
            WICK_CHECK(check_rereadable(given->paths));
            if (options.push_state.empty() && !daemons[0].address().is_remote())
              options.push_state = default_push_state();
            options.input = WICK_TRY(given->input(daemons));
            // The page then opens on the last minutes, whenever it is opened.
            if (given->query.since.empty() && given->query.until.empty()) options.input.query.range = {};
            options.json = given->json;
            return action_of(run_web, std::move(options));
          },
          "It prints a URL, and runs until it is stopped. The filters choose what that URL opens on."};
}

Command report_command() {
  struct Arguments : InputArguments {
    ReportOptions options;
  };
  const auto given = std::make_shared<Arguments>();
  ReportOptions& own = given->options;
  return {"report", "Write the viewer and its data as one HTML file",
          given->after({
              output_option(own.output, "HTML file"),
              {"--annotate", &own.annotated, "N", "Include the source and instructions of so many functions",
               std::to_string(own.annotated)},
              source_path_option(own.source_paths),
          }),
          [given](const Daemons& daemons) -> Result<Action> {
            ReportOptions options = given->options;
            WICK_CHECK(given->check_output(options.output, OutputKind::kOther));
            if (options.annotated < 0 || options.annotated > kMostAnnotated)
              return fail("--annotate takes a number from 0 to " + std::to_string(kMostAnnotated));
            options.input = WICK_TRY(given->input(daemons));
            options.json = given->json;
            return action_of(run_report, std::move(options));
          },
          "The file holds lines of the hottest functions' source. Give --annotate 0 to share it without."};
}

}  // namespace

std::vector<Command> viewer_commands() { return {web_command(), report_command()}; }

}  // namespace wick
