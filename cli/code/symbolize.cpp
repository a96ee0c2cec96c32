#include "cli/code/symbolize.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "analysis/code/archive.h"
#include "analysis/query/filter.h"
#include "analysis/symbolize/late_names.h"
#include "base/text.h"
#include "cli/code/symbolize_in_place.h"
#include "cli/common/columns.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/output_file.h"
#include "cli/reports/export.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/store/journal.h"

namespace wick {
namespace {

bool selects_by_name(const Query& query) {
  return query.no_parked || !query.focus.empty() || !query.ignore.empty() || !query.hide.empty();
}

// Such a file is not merged, and so keeps even what Wick does not read.
bool is_one_whole_file(const Input& input) {
  const Query& query = input.query;
  std::error_code ignored;
  return input.paths.size() == 1 && !std::filesystem::is_directory(input.paths[0], ignored) &&
         !query.range.is_bounded() && query.metric.empty() && query.labels.empty() && !selects_by_name(query);
}

Result<std::string> read_whole_file(const std::string& path) {
  std::string bytes = WICK_TRY(path == "-"        ? read_all(STDIN_FILENO, pprof_limits::kBytes)
                               : is_archive(path) ? read_archived_profile(path)
                                                  : read_file(path, pprof_limits::kBytes));
  const Result<Profile> profile = decode_also_unfinished(bytes);
  if (!profile) return fail(printable(path) + ": " + profile.error().message, profile.error().fix);
  if (profile->metadata.lost.contains("unfinished")) return encode_pprof(*profile);
  return is_gzip(bytes) ? bytes : gzip(bytes);
}

// The filters that look at names wait until those are there.
Result<std::string> read_merged(Input input) {
  input.query = {.range = input.query.range, .metric = input.query.metric, .labels = input.query.labels};
  return export_pprof(input);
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
      WICK_TRY(is_one_whole_file(input) ? read_whole_file(input.paths[0]) : read_merged(input));
  WICK_CHECK(names.note(pprof));
  names.look_up();
  if (std::optional<std::string> edited = WICK_TRY(names.apply(pprof))) pprof = std::move(*edited);
  if (selects_by_name(input.query)) pprof = WICK_TRY(select_by_name(pprof, input));
  WICK_CHECK(write_output(output, pprof, OutputKind::kProfile));
  names.confirm();
  return {};
}

nlohmann::json as_json(const std::vector<ModuleReport>& modules, const Rewrites& rewrites) {
  nlohmann::json fields{{"written", rewrites.rewritten},
                        {"unchanged", rewrites.unchanged},
                        {"failed", rewrites.failed},
                        {"modules", nlohmann::json::array()}};
  for (const ModuleReport& module : modules) {
    fields["modules"].push_back({{"path", module.path},
                                 {"build_id", module.build_id},
                                 {"addresses", module.addresses},
                                 {"names_added", module.names_added},
                                 {"lines_added", module.lines_added},
                                 {"without_name", module.without_name},
                                 {"without_line", module.without_line},
                                 {"files", module.files},
                                 {"why_not", module.why_not}});
  }
  return fields;
}

std::string as_text(const std::vector<ModuleReport>& modules, const Rewrites& rewrites,
                    const SymbolizeOptions& options) {
  std::string text = options.output.empty()
                         ? fmt::format("# files: {} rewritten, {} unchanged\n", rewrites.rewritten.size(),
                                       rewrites.unchanged)
                         : fmt::format("# wrote {}\n",
                                       options.output == "-" ? "standard output" : printable(options.output));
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
  return text + columns.text(options.style.color);
}

Result<ModuleLookup> make_lookup(const SymbolizeOptions& options) {
  DebugIndex index = WICK_TRY(DebugIndex::scan(options.debug_paths));
  for (const Error& problem : index.problems()) print_error(problem);
  std::optional<Debuginfod> servers;
  if (!options.debuginfod.urls.empty()) servers = WICK_TRY(Debuginfod::load(options.debuginfod));
  return ModuleLookup(std::move(index), std::move(servers));
}

}  // namespace

Result<> run_symbolize(const SymbolizeOptions& options) {
  if (options.output == "-" && ::isatty(STDOUT_FILENO) != 0)
    return fail("a pprof profile is binary, and standard output is a terminal",
                "redirect it, or give -o a file");
  LateNames names(WICK_TRY(make_lookup(options)));
  Rewrites rewrites{.rewritten = {options.output}};
  if (options.output.empty()) {
    rewrites = WICK_TRY(symbolize_in_place(options.input, names));
  } else {
    WICK_CHECK(symbolize_to_file(options.input, options.output, names));
  }

  const std::vector<ModuleReport> modules = names.report();
  if (options.style.json) {
    WICK_CHECK(print_json(as_json(modules, rewrites)));
  } else {
    const std::string text = as_text(modules, rewrites, options);
    WICK_CHECK(options.output == "-" ? write_all(STDERR_FILENO, text) : print(text));
  }
  if (rewrites.failed != 0)
    return fail(fmt::format("{} of the files could not be rewritten", rewrites.failed));
  for (const ModuleReport& module : modules) {
    if (module.failure)
      return fail(printable(module.path) + ": " + module.failure->message, module.failure->fix);
  }
  return {};
}

}  // namespace wick
