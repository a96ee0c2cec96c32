// `wick symbolize`: adds names and lines to profiles, from debug files that were found later.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/query/file_sources.h"
#include "analysis/query/filter.h"
#include "analysis/reports/report.h"
#include "analysis/symbolize/late_names.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/code/symbolize_in_place.h"
#include "cli/common/columns.h"
#include "cli/common/input_arguments.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/store/journal.h"

namespace wick {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleReport, path, build_id, addresses, names_added, lines_added,
                                   without_name, without_line, files, why_not)

namespace {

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
  if (!query.labels.empty() || query.no_parked || query.frames != FrameLevel::kAll ||
      !(query.metric + query.focus + query.ignore + query.hide).empty()) {
    return fail("--in-place keeps every sample, so of the filters it takes only --since and --until",
                "write the selected samples to a file with -o");
  }
  if (std::ranges::count(input.paths, "-") != 0) return fail("--in-place cannot rewrite standard input");
  return {};
}

struct SymbolizeArguments : InputArguments {
  std::string output;  // If empty, the files are rewritten.
  bool in_place = false;
  std::vector<std::string> debug_paths;
  DebuginfodArguments servers;
  DebuginfodOptions debuginfod;  // Without URLs, no server is asked.

  Result<> parse(const Daemons& daemons) {
    if (output.empty() && !in_place) return fail("symbolize needs -o FILE or --in-place");
    if (!in_place) WICK_CHECK(check_output(output, OutputKind::kProfile));
    WICK_CHECK(InputArguments::parse(daemons));
    if (in_place && daemons[0].address().is_remote())
      return fail("--in-place rewrites files on this host", "run it on the remote host, or give -o FILE");
    if (in_place) WICK_CHECK(check_in_place(input));
    debuginfod = WICK_TRY(servers.parse());
    return {};
  }
};

bool selects_by_name(const Query& query) {
  return query.no_parked || !query.focus.empty() || !query.ignore.empty() || !query.hide.empty() ||
         query.frames != FrameLevel::kAll;
}

// Such a file is not merged, and so keeps even what Wick does not read.
bool is_one_whole_file(const Input& input) {
  const Query& query = input.query;
  std::error_code ignored;
  return input.paths.size() == 1 && !std::filesystem::is_directory(input.paths[0], ignored) &&
         !query.range.is_bounded() && query.metric.empty() && query.labels.empty() && !selects_by_name(query);
}

Result<std::string> read_whole_file(const std::string& path) {
  const ProfileSources sources = WICK_TRY(open_path(path));
  std::string bytes = WICK_TRY(sources[0]->read({}));
  const Result<Profile> profile = decode_also_unfinished(bytes);
  if (!profile) return fail(printable(path) + ": " + profile.error().message, profile.error().fix);
  if (profile->metadata.lost.contains("unfinished")) return encode_pprof(*profile);
  return is_gzip(bytes) ? bytes : gzip(bytes);
}

// The filters that look at names wait until those are there.
Result<std::string> read_unnamed(Input input) {
  input.query = {.range = input.query.range, .metric = input.query.metric, .labels = input.query.labels};
  return encode_pprof(WICK_TRY(read_merged(input)).body);
}

Result<std::string> select_by_name(const std::string& pprof, const Input& input) {
  Query query = input.query;
  query.range = {};
  query.labels.clear();
  Profile profile = WICK_TRY(decode_pprof(pprof));
  WICK_TRY(Filter::compile(query)).apply(profile);
  if (profile.samples.empty()) print_error(explain_empty(input, 1));
  return encode_pprof(profile);
}

Result<> symbolize_to_file(const Input& input, const std::string& output, LateNames& names) {
  std::string pprof =
      WICK_TRY(is_one_whole_file(input) ? read_whole_file(input.paths[0]) : read_unnamed(input));
  WICK_CHECK(names.note(pprof));
  names.look_up();
  if (std::optional<std::string> edited = WICK_TRY(names.apply(pprof))) pprof = std::move(*edited);
  if (selects_by_name(input.query)) pprof = WICK_TRY(select_by_name(pprof, input));
  WICK_CHECK(write_output(output, pprof, OutputKind::kProfile));
  names.confirm();
  return {};
}

nlohmann::json as_json(const std::vector<ModuleReport>& modules, const Rewrites& rewrites) {
  return {{"written", rewrites.rewritten},
          {"unchanged", rewrites.unchanged},
          {"failed", rewrites.failed},
          {"modules", modules}};
}

std::string as_text(const std::vector<ModuleReport>& modules, const Rewrites& rewrites,
                    const SymbolizeArguments& given) {
  std::string text =
      given.output.empty()
          ? fmt::format("# files: {} rewritten, {} unchanged\n", rewrites.rewritten.size(),
                        rewrites.unchanged)
          : fmt::format("# wrote {}\n", given.output == "-" ? "standard output" : printable(given.output));
  if (modules.empty()) return text + "# every address has a name and a line already\n";
  Columns columns({"NAMES+", "LINES+", "NO_NAME", "NO_LINE"}, "MODULE");
  for (const ModuleReport& module : modules) {
    std::vector<std::string> notes;
    if (!module.files.empty()) notes.push_back("from " + absl::StrJoin(module.files, ", "));
    if (!module.why_not.empty()) notes.push_back(module.why_not);
    const bool has_gained = module.names_added + module.lines_added != 0;
    columns.add(
        {std::to_string(module.names_added), std::to_string(module.lines_added),
         std::to_string(module.without_name), std::to_string(module.without_line)},
        fmt::format("{}: {}", module.path.empty() ? "[unknown]" : module.path, absl::StrJoin(notes, "; ")),
        has_gained ? Style::kGreen : Style::kPlain);
  }
  return text + columns.text(given.has_color());
}

Result<> run_symbolize(const SymbolizeArguments& given) {
  WICK_CHECK(check_not_terminal(given.output, "a pprof profile"));
  BuildIdSearch search = WICK_TRY(BuildIdSearch::scan(given.debug_paths));
  for (const Error& problem : search.problems()) print_error(problem);
  if (!given.debuginfod.urls.empty()) search.use_servers(WICK_TRY(Debuginfod::load(given.debuginfod)));
  LateNames names(std::move(search));
  Rewrites rewrites{.rewritten = {given.output}};
  if (given.output.empty()) {
    rewrites = WICK_TRY(symbolize_in_place(given.input, names));
  } else {
    WICK_CHECK(symbolize_to_file(given.input, given.output, names));
  }

  const std::vector<ModuleReport> modules = names.report();
  if (given.json) {
    WICK_CHECK(print_json(as_json(modules, rewrites)));
  } else {
    const std::string text = as_text(modules, rewrites, given);
    WICK_CHECK(given.output == "-" ? write_all(STDERR_FILENO, text) : print(text));
  }
  if (rewrites.failed != 0)
    return fail(fmt::format("{} of the files could not be rewritten", rewrites.failed));
  for (const ModuleReport& module : modules) {
    if (module.failure)
      return fail(printable(module.path) + ": " + module.failure->message, module.failure->fix);
  }
  return {};
}

}  // namespace

Command symbolize_command() {
  const auto given = std::make_shared<SymbolizeArguments>();
  DebuginfodArguments& servers = given->servers;
  return {.name = "symbolize",
          .description = "Add names and lines to profiles, from debug files found later",
          .options = given->after({
              {"-o,--output", &given->output, "FILE", "The profile to write; - is standard output"},
              {.names = "--in-place",
               .variable = &given->in_place,
               .help = "Rewrite each file instead; with no PROFILE, those in the daemon's store",
               .excludes = {"--output"}},
              {"--debug", &given->debug_paths, "PATH", "A debug file or a binary, or a directory of them"},
              {"--debuginfod", &servers.uses_environment, "",
               "Ask the servers in DEBUGINFOD_URLS for what is missing"},
              {"--debuginfod-url", &servers.urls, "URL", "Ask this server, and not those in DEBUGINFOD_URLS"},
              {"--debuginfod-timeout", &servers.timeout, "DURATION",
               "The time limit for all downloads together", servers.timeout},
              {"--debuginfod-max-size", &servers.max_size, "SIZE", "The size limit for each download",
               servers.max_size},
          }),
          .prepare = parse_then(given, run_symbolize),
          .footer =
              "It also looks in /usr/lib/debug and at each binary's recorded path. Files are matched by "
              "build id.",
          .examples = {{"Name last week's stacks after installing a debug package",
                        "sudo wick symbolize --in-place --since 7d"}}};
}

}  // namespace wick
