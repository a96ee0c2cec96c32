#include "web/server/queries.h"

#include <absl/strings/numbers.h>

#include <nlohmann/json.hpp>
#include <set>

#include "analysis/code/annotation_report.h"
#include "analysis/incidents/explain.h"
#include "analysis/incidents/processes.h"
#include "analysis/incidents/why.h"
#include "analysis/query/daemon_source.h"
#include "analysis/reports/diff_report.h"
#include "analysis/reports/heat_map.h"
#include "analysis/reports/lanes.h"
#include "analysis/reports/report_json.h"
#include "analysis/reports/runtime_lacks.h"
#include "analysis/reports/stalls.h"
#include "base/text.h"
#include "profile/schema.h"
#include "web/server/tree_json.h"

namespace wick {
namespace {

using nlohmann::json;

// web/ui/offline/ has the same.
constexpr int64_t kTimelineWidth = 400;
constexpr size_t kTimelineLanes = 8;

constexpr size_t kMostCalls = 2'000'000;
// Of a long range's tree, which a month makes far larger than a page can take. The answer says what is cut.
constexpr double kLeastShareOfLongTree = 1e-4;
constexpr size_t kMostCallsOfLongTree = 30'000;
constexpr std::string_view kBeforeTree = R"({"tree":)";

// What the viewer's menus offer.
struct Contents {
  std::set<std::string> columns;
  std::set<std::string> labels;
  std::set<std::string> hosts;

  void add(const Profile& profile) {
    for (const Column& column : profile.columns) columns.insert(column.name);
    if (!profile.metadata.host.empty()) hosts.insert(profile.metadata.host);
    labels.merge(label_keys(profile));
  }
};

class Answer {
 public:
  Answer(const Input& all, const std::vector<std::string>& source_paths, const HttpRequest& request)
      : all_(all), source_paths_(source_paths), request_(request) {}

  Result<std::string> text() {
    static const std::map<std::string, Result<json> (Answer::*)()> routes{
        {"/api/source", &Answer::source},   {"/api/timeline", &Answer::timeline},
        {"/api/profile", &Answer::profile}, {"/api/top", &Answer::top},
        {"/api/compare", &Answer::compare}, {"/api/annotate", &Answer::annotate},
        {"/api/stalls", &Answer::stalls},   {"/api/heatmap", &Answer::heat_map},
        {"/api/lanes", &Answer::lanes},     {"/api/why", &Answer::why},
        {"/api/explain", &Answer::explain}, {"/api/processes", &Answer::processes}};
    const auto route = routes.find(request_.path);
    if (route == routes.end()) return Failure({"there is no " + quote(request_.path), "", ENOSYS});
    json fields = WICK_TRY((this->*route->second)());
    fields["warnings"] = warnings_;
    if (tree_.empty()) return json_text(fields);
    return std::move(tree_.append(",").append(json_text(fields), 1));
  }

 private:
  Result<Input> input(const std::string& prefix = "") {
    Input input = WICK_TRY(requested_input(all_, request_, prefix));
    input.warn = [this](const Error& warning) { warnings_.push_back(warning.message); };
    input.opens_on_leak = true;
    return input;
  }

  [[nodiscard]] std::string by(const std::string& name, std::string_view otherwise) const {
    const std::string given = request_.parameter(name);
    return given.empty() ? std::string(otherwise) : given;
  }

  [[nodiscard]] std::string group() const { return by("group", kLabels.comm); }

  Result<json> source() {
    const WallTime now = std::chrono::system_clock::now();
    json fields{{"files", all_.paths}, {"now_ns", now.time_since_epoch().count()}};
    if (!all_.paths.empty()) return fields;
    WallTime oldest = now;
    for (const DaemonLink& daemon : all_.daemons) {
      const Result<std::vector<StoredProfile>> stored = DaemonSource(daemon).list();
      if (!stored && all_.daemons.size() == 1) return Failure(stored.error());
      if (stored && !stored->empty()) oldest = std::min(oldest, stored->front().start);
    }
    fields["oldest_ns"] = oldest.time_since_epoch().count();
    return fields;
  }

  Result<json> timeline() {
    const Input selected = WICK_TRY(input());
    Timeline steps(selected.query, WICK_TRY(parse_step(request_.parameter("step"))), group(), kTimelineWidth);
    const Omissions omissions = WICK_TRY(read_into(selected, steps));
    return timeline_json(WICK_TRY(steps.table(kTimelineLanes)), omissions, true);
  }

  // All that the opening view needs, from one reading.
  Result<json> profile() {
    Input selected = WICK_TRY(input());
    const std::string& metric = selected.query.metric;
    CallTree calls(metric, TreeDirection::kTopDown, kMostCalls, group());
    Top functions(metric, "function");
    Top groups(metric, "label:" + group());
    Contents contents;
    RuntimeLacks lacks;
    calls.skip_light_calls(kLeastShareOfLongTree);
    selected.needs = joined_needs({functions.needs(), groups.needs(), calls.needs()});
    if (selected.needs) selected.needs->may_be_rough = request_.is_on("rough");
    const Omissions omissions = WICK_TRY(read_input(selected, [&](const Profile& one) -> Result<> {
      contents.add(one);
      lacks.add(one);
      WICK_CHECK(functions.add(one));
      WICK_CHECK(groups.add(one));
      return calls.add(one);
    }));
    if (calls.is_of_long_range()) calls.keep_heaviest(kMostCallsOfLongTree);
    const TopTable table = WICK_TRY(functions.table(TopOrder::kSelf, 0));
    json fields = header_json(header_of(table, omissions));
    fields["rows"] = calls.is_rough() ? json::array() : rows_json(table);
    if (calls.is_rough()) fields["rough"] = true;
    if (omissions.folded != FrameLevel::kAll) fields["folded"] = true;
    fields["groups"] = rows_json(WICK_TRY(groups.table(TopOrder::kSelf, 0)));
    fields["jit_lacks"] = lacks.json();
    fields["uncertainty"] = calls.uncertainty();
    fields["columns"] = contents.columns;
    fields["labels"] = contents.labels;
    fields["hosts"] = contents.hosts;
    append_tree_json(tree_ = kBeforeTree, calls, table.summary.total);
    return fields;
  }

  Result<json> top() {
    const Input selected = WICK_TRY(input());
    Top rows(selected.query.metric, by("by", "function"));
    const Omissions omissions = WICK_TRY(read_into(selected, rows));
    const TopTable table = WICK_TRY(rows.table(TopOrder::kSelf, 0));
    json fields = header_json(header_of(table, omissions));
    fields["rows"] = rows_json(table);
    return fields;
  }

  [[nodiscard]] Result<int64_t> limit(size_t otherwise) const {
    int64_t number = 0;
    if (const std::string given = by("limit", std::to_string(otherwise)); !absl::SimpleAtoi(given, &number))
      return fail("limit=" + quote(given) + " is not a whole number", "give the most rows that you want");
    return number;
  }

  [[nodiscard]] Result<StallChoice> stall_choice(size_t rows) const {
    return parse_stall_choice(request_.parameter("min"), request_.parameter("kind"), request_.is_on("all"),
                              WICK_TRY(limit(rows)));
  }

  Result<json> stalls() {
    const StallChoice choice = WICK_TRY(stall_choice(0));
    const Input selected = WICK_TRY(input());
    return stalls_json(WICK_TRY(read_stalls(selected, choice)));
  }

  Result<json> why() {
    const StallChoice choice = WICK_TRY(stall_choice(kUsualChains));
    const Input selected = WICK_TRY(input());
    return chains_json(WICK_TRY(read_chains(selected, choice)));
  }

  Result<json> explain() {
    const size_t rows = std::max<int64_t>(WICK_TRY(limit(kUsualFindings)), 0);
    const Input selected = WICK_TRY(input());
    const Report<FindingTable> report = WICK_TRY(read_findings(selected, rows));
    json fields = findings_json(report);
    fields["sizes"] = sizes_json(report.body.sizes);
    return fields;
  }

  Result<json> processes() {
    const Input selected = WICK_TRY(input());
    return processes_json(WICK_TRY(read_processes(selected, request_.is_on("all"))));
  }

  Result<json> heat_map() {
    const Input selected = WICK_TRY(input());
    HeatMap map(selected.query.metric, selected.query.range);
    const Omissions omissions = WICK_TRY(read_into(selected, map));
    return heat_map_json(WICK_TRY(map.table()), omissions);
  }

  Result<json> lanes() {
    const Input selected = WICK_TRY(input());
    Lanes threads(selected.query.range);
    const Omissions omissions = WICK_TRY(read_into(selected, threads));
    return lanes_json(threads.table(), omissions);
  }

  Result<json> compare() {
    DiffRequest sides;
    sides.base = WICK_TRY(input("base_"));
    sides.now = WICK_TRY(input());
    sides.comparison.scale = WICK_TRY(parse_scale_option(by("scale", "auto")));
    if (request_.is_on("relative")) sides.comparison.scale = ScaleOption::kShares;
    return compare_sides(std::move(sides));
  }

  Result<json> compare_sides(DiffRequest sides) {
    DiffTree calls(request_.is_on("invert") ? TreeDirection::kBottomUp : TreeDirection::kTopDown, group());
    std::optional<bool> base_has_level;
    Result<DiffReport> outcome = read_diff(
        sides,
        [&](bool is_base, const std::string& metric, const Profile& one) -> Result<> {
          if (is_base && is_level(metric))
            base_has_level = base_has_level.value_or(false) || find_column(one, metric).has_value();
          return {};
        },
        &calls);
    // A recording of the heap opens on its leak, which a baseline without one cannot be compared in.
    if (sides.now.query.metric.empty() && !base_has_level.value_or(true)) {
      sides.base.query.metric = sides.now.query.metric = kColumns.cpu;
      warnings_.clear();
      return compare_sides(std::move(sides));
    }
    const DiffReport report = WICK_TRY(std::move(outcome));
    calls.rename(report.table.renames);
    json fields = diff_json(report, sides.by);
    fields["changed"] = calls.changed(report.table.judge);
    append_tree_json(tree_ = kBeforeTree, calls);
    return fields;
  }

  // A request names a function and never a path, so only files that the profile names are opened.
  Result<json> annotate() {
    const Input selected = WICK_TRY(input());
    const std::string function = request_.parameter("function");
    if (function.empty()) return fail("the parameter `function` is missing");
    const auto [header, annotation] =
        WICK_TRY(read_annotation(selected, function, source_paths_, {.listings = kViewerListings}));
    json fields = header_json(header);
    add_annotation(annotation, fields);
    for (const Error& warning : annotation.warnings) warnings_.push_back(one_line(warning));
    return fields;
  }

  const Input& all_;
  const std::vector<std::string>& source_paths_;
  const HttpRequest& request_;
  std::vector<std::string> warnings_;
  std::string tree_;  // The answer's start, as text, since it can hold millions of numbers.
};

}  // namespace

Result<Input> requested_input(Input all, const HttpRequest& request, const std::string& prefix) {
  if (const std::string file = request.parameter(prefix + "file"); !file.empty()) {
    size_t index = 0;
    if (!absl::SimpleAtoi(file, &index) || index >= all.paths.size())
      return fail("there is no file number " + quote(file), "choose one from the list");
    all.paths = {all.paths[index]};
  }
  const QueryArguments arguments{.since = request.parameter(prefix + "since"),
                                 .until = request.parameter(prefix + "until"),
                                 .metric = request.parameter("metric"),
                                 .labels = request.all("label"),
                                 .no_parked = request.is_on("no_parked"),
                                 .focus = request.parameter("focus"),
                                 .ignore = request.parameter("ignore"),
                                 .hide = request.parameter("hide"),
                                 .frames = request.parameter("frames")};
  all.query = WICK_TRY(parse_query(arguments, all.paths.empty(), std::chrono::system_clock::now()));
  return all;
}

Result<std::string> answer_query(const Input& all, const std::vector<std::string>& source_paths,
                                 const HttpRequest& request) {
  return Answer(all, source_paths, request).text();
}

}  // namespace wick
