#include "web/server/saved_viewer.h"

#include "analysis/code/profile_search.h"
#include "analysis/query/latest_levels.h"
#include "analysis/reports/metric.h"
#include "analysis/reports/runtime_lacks.h"
#include "profile/pprof/gzip.h"
#include "profile/transform/merge.h"
#include "web/server/page.h"
#include "web/server/saved_code.h"
#include "web/server/snapshot.h"

namespace wick {
namespace {

// A page can choose among so many. More are shown as one.
constexpr size_t kMostFiles = 16;

std::vector<Input> split_by_file(const Input& input) {
  if (input.paths.size() < 2 || input.paths.size() > kMostFiles) return {input};
  std::vector<Input> inputs(input.paths.size(), input);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].paths = {input.paths[i]};
  return inputs;
}

// Whoever gets the file has to know that it is not the whole profile.
std::string filters_text(const Query& query) {
  std::string text;
  for (const LabelCondition& label : query.labels) text += " --label " + label.text();
  if (!query.focus.empty()) text += " --focus " + query.focus;
  if (!query.ignore.empty()) text += " --ignore " + query.ignore;
  if (!query.hide.empty()) text += " --hide " + query.hide;
  if (query.no_parked) text += " --no-parked";
  return text;
}

}  // namespace

Result<SavedViewer> save_viewer(const Input& all, size_t most_annotated,
                                const std::vector<std::string>& source_paths) {
  FileSearch search = WICK_TRY(search_for(all.paths, source_paths));
  Snapshot snapshot;
  ProfileMerger merger;
  Metric metric(all.query.metric);
  RuntimeLacks lacks;
  ReportHeader header{.omissions = {.parked_is_left_out = all.query.no_parked}};
  std::vector<std::string> files;
  // The page gets every snapshot, and chooses among them itself.
  LatestLevels totals([&](const Profile& profile) -> Result<> {
    header.summary.add(profile, WICK_TRY(metric.weigh(profile)));
    return {};
  });
  for (Input& input : split_by_file(all)) {
    input.opens_on_leak = true;
    bool has_opened = false;
    const auto add = [&](const Profile& profile, const Readings& readings) -> Result<> {
      has_opened = true;
      WICK_CHECK(totals.add(profile, readings));
      lacks.add(profile);
      if (most_annotated != 0) merger.add(profile);
      return snapshot.add(profile, readings, files.size());
    };
    Result<Omissions> read = read_input(input, [](const Profile&) { return Result<>(); }, add);
    // As in other reports, a damaged file does not hide the others.
    if (!read && !has_opened && input.paths != all.paths && read.error().code != ENOENT) {
      all.warn({"skipped: " + read.error().message, read.error().fix});
      read = Omissions{.skipped = 1};
    }
    const Omissions omissions = WICK_TRY(std::move(read));
    header.omissions.parked += omissions.parked;
    header.omissions.skipped += omissions.skipped;
    if (omissions.due.is_bounded()) header.omissions.due = omissions.due;
    files.push_back(input.paths.size() == 1 ? input.paths[0] : "");
  }
  header.omissions.has_earlier_snapshots = WICK_TRY(totals.finish());
  WICK_CHECK(metric.check_found());
  if (header.summary.profiles == 0) return Failure(explain_empty(all, 0));
  if (snapshot.rows() == 0) all.warn(explain_empty(all, header.summary.profiles));
  header.metric = metric.name();
  header.unit = metric.unit();

  nlohmann::json data = std::move(snapshot).finish();
  const TimeRange& due = header.omissions.due;
  data["due"] = nlohmann::json::object();
  if (due.since) data["due"]["since"] = due.since->time_since_epoch().count();
  if (due.until) data["due"]["until"] = due.until->time_since_epoch().count();
  data.update({{"files", files},
               {"metric", all.query.metric.empty() ? "" : header.metric},
               {"skipped", header.omissions.skipped},
               {"jit_lacks", lacks.json()},
               {"filters", filters_text(all.query)}});
  SavedCode code = WICK_TRY(
      annotate_heaviest(std::move(merger).finish(), header.metric, most_annotated, search, all.warn));
  SavedViewer saved{.header = header, .is_private = code.is_private};
  for (const nlohmann::json& function : code.functions) {
    if (!function.contains("error")) saved.annotated.push_back(function["name"]);
  }
  data["code"] = std::move(code.functions);
  saved.page = viewer_page(gzip(json_text(data)));
  return saved;
}

}  // namespace wick
