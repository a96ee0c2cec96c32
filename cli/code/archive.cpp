// `wick archive`: a profile with its binaries, debug files and sources, as one zip file.
#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "analysis/code/bundle.h"
#include "analysis/code/profile_search.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"

namespace wick {
namespace {

struct ArchiveArguments : InputArguments {
  std::string output;
  std::vector<std::string> source_paths;
  bool no_sources = false;

  Result<> parse(const Daemons& daemons) {
    WICK_CHECK(check_output(output, OutputKind::kArchive));
    return InputArguments::parse(daemons);
  }
};

const char* name_of(BundledKind kind) {
  constexpr std::array kNames = {"binary", "debug", "source"};
  return kNames.at(static_cast<size_t>(kind));
}

nlohmann::json as_json(const Bundle& bundle, const std::string& output) {
  nlohmann::json fields{{"file", output},
                        {"bytes", bundle.zip.size()},
                        {"files", nlohmann::json::array()},
                        {"missing_binaries", nlohmann::json::array()},
                        {"missing_sources", bundle.missing_sources},
                        {"withheld_sources", nlohmann::json::array()}};
  for (const BundledFile& file : bundle.files) {
    fields["files"].push_back({{"kind", name_of(file.kind)},
                               {"member", file.member},
                               {"found_at", file.found_at},
                               {"bytes", file.bytes}});
  }
  for (const auto& [path, why] : bundle.missing_binaries) fields["missing_binaries"].push_back(path);
  for (const auto& [path, why] : bundle.withheld_sources) fields["withheld_sources"].push_back(path);
  return fields;
}

std::string as_text(const Bundle& bundle, const std::string& output) {
  std::string text = fmt::format("# {}: {}, with the profile and these files\n", printable(output),
                                 format_size(bundle.zip.size()));
  for (const BundledFile& file : bundle.files)
    text += fmt::format("{:<7} {:>10}  {}\n", name_of(file.kind), file.bytes, printable(file.found_at));
  for (const auto& [path, why] : bundle.missing_binaries)
    text += fmt::format("missing {:>10}  {}\n", "-", printable(path));
  for (const std::string& path : bundle.missing_sources)
    text += fmt::format("missing {:>10}  {}\n", "-", printable(path));
  for (const auto& [path, why] : bundle.withheld_sources)
    text += fmt::format("withheld {:>9}  {}\n", "-", printable(path));
  return text;
}

Result<> run_archive(const ArchiveArguments& given) {
  WICK_CHECK(check_not_terminal(given.output, "an archive"));
  FileSearch search = WICK_TRY(search_for(given.input.paths, given.source_paths));
  const auto [header, profile] = WICK_TRY(read_merged(given.input, IfEmpty::kFail));
  const Bundle bundle = WICK_TRY(make_bundle(profile, search, !given.no_sources));
  WICK_CHECK(write_output(given.output, bundle.zip, OutputKind::kArchive));

  for (const Error& problem : search.take_problems()) print_error(problem);
  for (const Error& doubt : bundle.doubts) print_error(doubt);
  for (const auto& [path, why] : bundle.missing_binaries) print_error(why);
  for (const auto& [path, why] : bundle.withheld_sources) print_error(why);
  if (const size_t count = bundle.missing_sources.size(); count != 0) {
    print_error({fmt::format("the source {} is missing{}", printable(bundle.missing_sources.front()),
                             count > 1 ? fmt::format(", and {} more", count - 1) : ""),
                 "give --source-path a directory with the sources that you need"});
  }
  if (given.json) {
    nlohmann::json fields = header_json(header);
    fields.update(as_json(bundle, given.output));
    return print_json(fields);
  }
  return given.output == "-" ? Result<>() : print(header_text(header) + as_text(bundle, given.output));
}

}  // namespace

Command archive_command() {
  const auto given = std::make_shared<ArchiveArguments>();
  return {
      .name = "archive",
      .description = "Bundle a profile with its binaries, debug files and sources",
      .options = given->after({
          output_option(given->output, "zip file"),
          {"--no-sources", &given->no_sources, "", "Leave out the source files"},
          source_path_option(given->source_paths),
      }),
      .prepare = parse_then(given, run_archive),
      .footer =
          "The archive holds whatever source files the debug information names. Check the list before you "
          "share it.",
      .examples = {
          {"Everything needed to annotate on another machine", "wick archive --since 1h -o hour.zip"}}};
}

}  // namespace wick
