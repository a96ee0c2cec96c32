// `wick report`: the viewer and its data as one file.
#include <nlohmann/json.hpp>

#include "cli/common/input_arguments.h"
#include "web/server/saved_viewer.h"

namespace wick {
namespace {

constexpr int kMostAnnotated = 1000;

struct ReportArguments : InputArguments {
  ReportArguments() { opens_folded = true; }

  std::string output;
  std::string note;
  int annotated = 30;
  std::vector<std::string> source_paths;

  Result<> parse(const Daemons& daemons) {
    WICK_CHECK(check_output(output, OutputKind::kOther));
    if (annotated < 0 || annotated > kMostAnnotated)
      return fail("--annotate takes a number from 0 to " + std::to_string(kMostAnnotated));
    return InputArguments::parse(daemons);
  }
};

Result<> run_report(const ReportArguments& given) {
  const SavedViewer saved =
      WICK_TRY(save_viewer(given.input, given.annotated, given.source_paths, given.note));
  WICK_CHECK(
      write_output(given.output, saved.page, saved.is_private ? OutputKind::kSecret : OutputKind::kOther));
  if (!given.json) return {};
  nlohmann::json fields = header_json(saved.header);
  fields.update({{"file", given.output}, {"bytes", saved.page.size()}, {"annotated", saved.annotated}});
  return print_json(fields);
}

}  // namespace

Command report_command() {
  const auto given = std::make_shared<ReportArguments>();
  return {.name = "report",
          .description = "Write the viewer and its data as one HTML file",
          .options = given->after({
              output_option(given->output, "HTML file"),
              {"--note", &given->note, "TEXT", "Your conclusion, which the report shows above its findings"},
              {"--annotate", &given->annotated, "N",
               "Include the source and instructions of this many of the hottest functions",
               std::to_string(given->annotated)},
              source_path_option(given->source_paths),
          }),
          .prepare = parse_then(given, run_report),
          .footer =
              "The file holds lines of the hottest functions' source. Give --annotate 0 to leave them out "
              "before you share it.",
          .examples = {
              {"An incident as a file to share",
               "wick report --since 03:10 --until 03:20 --note 'The export held a lock' -o incident.html"}}};
}

}  // namespace wick
