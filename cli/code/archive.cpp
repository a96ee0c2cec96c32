#include "cli/code/archive.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "analysis/code/bundle.h"
#include "analysis/reports/metric.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/output_file.h"
#include "cli/common/report_header.h"
#include "profile/transform/merge.h"

namespace wick {
namespace {

const char* name_of(BundledKind kind) {
  constexpr std::array kNames = {"binary", "debug", "source"};
  return kNames.at(static_cast<size_t>(kind));
}

Result<std::pair<Profile, ReportHeader>> read_merged(Input input) {
  input.needs_named_files = true;
  ProfileMerger merger;
  Metric metric(input.query.metric);
  Summary summary;
  const Omissions omissions = WICK_TRY(read_input(input, [&](const Profile& profile) -> Result<> {
    const Result<std::vector<int64_t>> weights = metric.weigh(profile);
    summary.add(profile, weights ? std::span(*weights) : std::span<const int64_t>());
    merger.add(profile);
    return {};
  }));
  Profile merged = std::move(merger).finish();
  if (merged.samples.empty()) return Failure(explain_empty(input, summary.profiles));
  if (omissions.skipped > 0) merged.metadata.lost["skipped_files"] += omissions.skipped;
  if (!input.query.metric.empty()) WICK_CHECK(set_default_metric(merged, input.query.metric));
  return std::pair(std::move(merged),
                   ReportHeader{metric.name(), metric.unit(), std::move(summary), omissions});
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

}  // namespace

Result<> run_archive(const ArchiveOptions& options) {
  if (options.output == "-" && ::isatty(STDOUT_FILENO) != 0)
    return fail("an archive is binary, and standard output is a terminal", "redirect it, or give -o a file");
  FileSearch search = WICK_TRY(FileSearch::open(options.input.paths, options.source_paths));
  const auto [profile, header] = WICK_TRY(read_merged(options.input));
  const Bundle bundle = WICK_TRY(make_bundle(profile, search, !options.no_sources));
  WICK_CHECK(write_output(options.output, bundle.zip, OutputKind::kArchive));

  for (const Error& problem : search.take_problems()) print_error(problem);
  for (const Error& doubt : bundle.doubts) print_error(doubt);
  for (const auto& [path, why] : bundle.missing_binaries) print_error(why);
  for (const auto& [path, why] : bundle.withheld_sources) print_error(why);
  if (const size_t count = bundle.missing_sources.size(); count != 0) {
    print_error({fmt::format("the source {} is missing{}", printable(bundle.missing_sources.front()),
                             count > 1 ? fmt::format(", and {} more", count - 1) : ""),
                 "give --source-path a folder that has sources which you need"});
  }
  if (options.json) {
    nlohmann::json fields = header_json(header);
    fields.update(as_json(bundle, options.output));
    return print_json(fields);
  }
  return options.output == "-" ? Result<>() : print(header_text(header) + as_text(bundle, options.output));
}

}  // namespace wick
