#include "cli/common/input_arguments.h"

#include "base/text.h"
#include "cli/common/progress.h"

namespace wick {

std::vector<Option> InputArguments::after(std::vector<Option> own) {
  std::vector<Option> filters = {
      {"--since", &query.since, "TIME",
       "The start of the range, such as 10m, 14:03, 14:03:05.25, yesterday, 2026-01-02T15:04:05Z or @EPOCH"},
      {"--until", &query.until, "TIME", "The end of the range, in the same forms"},
      {"--metric", &query.metric, "NAME",
       "What to measure, such as cpu, blocked, runqueue, off_cpu, wall or overrun"},
      {.names = "--pid",
       .variable = &query.pids,
       .type = "PID",
       .help = "Only these processes",
       .splits_at_commas = true},
      {"--comm", &query.comms, "GLOB", "Only processes with this name"},
      {"--label", &query.labels, "KEY=GLOB", "Only samples with this label; KEY!=GLOB leaves them out"},
      {"--focus", &query.focus, "REGEX", "Only stacks with a matching frame"},
      {"--ignore", &query.ignore, "REGEX", "Leave out stacks with a matching frame"},
      {"--hide", &query.hide, "REGEX", "Leave out matching frames"},
      {.names = "--frames",
       .variable = &query.frames,
       .type = "WHICH",
       .help =
           "script folds an interpreter's own frames into script functions, and app also folds libraries and "
           "the kernel into their callers",
       .shown_default = opens_folded           ? "script, or all with --json"
                        : query.frames.empty() ? "all"
                                               : query.frames,
       .choices = {kFrameLevelNames.begin(), kFrameLevelNames.end()}},
      {"--no-parked", &query.no_parked, "", "Leave out the blocked time of threads that wait for work"},
  };
  for (Option& filter : filters) {
    filter.group = "Filters";
    own.push_back(std::move(filter));
  }
  own.push_back(json_option(json));
  own.push_back({.names = "--color",
                 .variable = &color,
                 .type = "WHEN",
                 .help = "Colour the output; auto does on a terminal",
                 .choices = {"auto", "always", "never"}});
  own.push_back(
      {"PROFILE", &input.paths, "", "Profile files or directories; by default, the daemon's last 5 minutes"});
  return own;
}

Result<> InputArguments::parse(const Daemons& daemons) {
  WICK_CHECK(check_one_source(daemons, input.paths));
  input.daemons = daemons;
  input.progress = std::bind_front(show_progress, "read");
  if (query.frames.empty() && opens_folded && !json) query.frames = name_of(FrameLevel::kScript);
  input.query = WICK_TRY(parse_query(query, input.paths.empty(), std::chrono::system_clock::now()));
  return {};
}

Result<> RowArguments::check_rows() const {
  if (rows < 0) return fail("-n takes a number of rows, or 0 for all of them");
  return {};
}

Result<> RowArguments::parse(const Daemons& daemons) {
  WICK_CHECK(check_rows());
  return InputArguments::parse(daemons);
}

Result<> check_one_source(const Daemons& daemons, const std::vector<std::string>& paths) {
  if (paths.empty() || !daemons[0].address().is_remote()) return {};
  return fail("--host asks a daemon, and " + quote(paths[0]) + " is a file on this host",
              "leave one out, or fetch that host's profiles with `wick --host HOST pull DIRECTORY`");
}

bool InputArguments::has_color() const { return color == "always" || (color == "auto" && wants_color()); }

Option by_option(std::string& by) {
  return {"--by", &by, "ROW", "function, line, instruction, module, process, thread or a label", by};
}

Option output_option(std::string& output, std::string what) {
  return {.names = "-o,--output",
          .variable = &output,
          .type = "FILE",
          .help = "The " + std::move(what) + " to write; - is standard output",
          .is_required = true};
}

Result<> InputArguments::check_output(const std::string& output, OutputKind kind) const {
  if (output.empty()) return fail("-o needs a file name, or - for standard output");
  if (output == "-" && json) return fail("--json and -o - both write to standard output");
  return check_spares_profiles(output, kind, input.paths);
}

Option source_path_option(std::vector<std::string>& folders) {
  return {"--source-path", &folders, "DIRECTORY",
          "Also look for sources, binaries and debug files under this directory"};
}

}  // namespace wick
