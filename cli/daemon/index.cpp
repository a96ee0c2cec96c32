// `wick index`: makes the summaries of folders of stored profiles.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/query/file_sources.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/command.h"
#include "cli/common/index_folder.h"
#include "cli/common/output.h"

namespace wick {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexedFolder, folder, profiles, profile_bytes, made, unsuited, summaries,
                                   bytes)

namespace {

struct IndexArguments {
  std::string folder;
  bool json = false;

  [[nodiscard]] Result<> parse(const Daemons&) const {
    if (folder.empty()) return fail("DIRECTORY is empty");
    return {};
  }
};

Result<> run_index(const IndexArguments& given) {
  std::vector<IndexedFolder> all;
  for (const std::string& folder : WICK_TRY(stores_in(given.folder)))
    all.push_back(WICK_TRY(index_folder(folder)));
  if (given.json) return print_json({{"folders", all}});
  std::string text;
  for (const IndexedFolder& one : all) {
    text += fmt::format("{}: {} ({}), {} newly summarized; the summaries take {}\n", printable(one.folder),
                        counted(one.profiles, "profile"), format_size(one.profile_bytes), one.made,
                        format_size(one.bytes));
    if (one.unsuited != 0)
      text += fmt::format(
          "  {} cannot be summarized, such as heap traces and damaged files, and queries read those\n",
          counted(one.unsuited, "profile"));
  }
  return print(text);
}

}  // namespace

Command index_command() {
  const auto given = std::make_shared<IndexArguments>();
  return {.name = "index",
          .description = "Make or refresh the summaries that keep long queries of a directory quick",
          .options = {{.names = "DIRECTORY",
                       .variable = &given->folder,
                       .help = "A copy of a daemon's profiles, or a directory of such copies",
                       .is_required = true},
                      json_option(given->json)},
          .prepare = parse_then(given, run_index),
          .footer = "wickd and `wick pull` keep their own. Summaries change no answer, and can be deleted.",
          .hosts = Hosts::kRefused,
          .examples = {{"After copying profiles with another tool", "wick index profiles/web1"}}};
}

}  // namespace wick
