#include "web/server/queries.h"

#include <absl/strings/numbers.h>

#include <nlohmann/json.hpp>

#include "analysis/code/file_search.h"
#include "analysis/reports/timeline.h"
#include "base/text.h"
#include "cli/code/annotate_json.h"
#include "cli/common/daemon_answers.h"
#include "cli/common/input.h"
#include "cli/common/lacks_text.h"
#include "cli/common/output.h"
#include "cli/reports/diff.h"
#include "cli/reports/timeline.h"
#include "cli/reports/top.h"
#include "profile/levels.h"
#include "web/server/contents.h"
#include "web/server/tree_json.h"

namespace wick {
namespace {

using nlohmann::json;

// web/ui/offline/ has the same.
constexpr int64_t kTimelineWidth = 400;
constexpr size_t kTimelineLanes = 8;

constexpr size_t kMostCalls = 2'000'000;
constexpr std::string_view kBeforeTree = R"({"tree":)";

class Answer {
 public:
  explicit Answer(const ViewerQuery& query) : query_(query), request_(query.request) {}

  Result<std::string> text() {
    static const std::map<std::string, Result<json> (Answer::*)()> routes{
        {"/api/source", &Answer::source},   {"/api/timeline", &Answer::timeline},
        {"/api/profile", &Answer::profile}, {"/api/top", &Answer::top},
        {"/api/compare", &Answer::compare}, {"/api/annotate", &Answer::annotate}};
    const auto route = routes.find(request_.path);
    if (route == routes.end()) return Failure({"there is no " + quote(request_.path), "", ENOSYS});
    json fields = WICK_TRY((this->*route->second)());
    fields["warnings"] = warnings_;
    if (tree_.empty()) return json_text(fields);
    return std::move(tree_.append(",").append(json_text(fields), 1));
  }

 private:
  Result<Input> input(const std::string& prefix = "") {
    Input input = WICK_TRY(requested_input(query_.source, request_, prefix));
    input.warn = [this](const Error& warning) { warnings_.push_back(warning.message); };
    input.opens_on_leak = true;
    return input;
  }

  Result<Omissions> read(const Input& selected, const std::function<Result<>(const Profile&)>& visit,
                         const VisitSnapshots& visit_snapshots = nullptr) const {
    return read_input(
        selected,
        [&](const Profile& profile) -> Result<> {
          WICK_CHECK(query_.check_wanted());
          return visit(profile);
        },
        visit_snapshots);
  }

  [[nodiscard]] std::string by(const std::string& name, const char* otherwise) const {
    const std::string given = request_.parameter(name);
    return given.empty() ? otherwise : given;
  }

  Result<json> source() {
    const Input& all = query_.source.input;
    const WallTime now = std::chrono::system_clock::now();
    json fields{{"files", all.paths}, {"now_ns", now.time_since_epoch().count()}};
    if (!all.paths.empty()) return fields;
    WallTime oldest = now;
    for (const DaemonLink& daemon : all.daemons) {
      const Result<std::vector<StoredProfile>> stored = list_stored(daemon);
      if (!stored && all.daemons.size() == 1) return Failure(stored.error());
      if (stored && !stored->empty()) oldest = std::min(oldest, stored->front().start);
    }
    fields["oldest_ns"] = oldest.time_since_epoch().count();
    return fields;
  }

  Result<json> timeline() {
    const Input selected = WICK_TRY(input());
    Timeline steps(selected.query.metric, std::nullopt, by("group", "comm"), kTimelineWidth);
    const Omissions omissions = WICK_TRY(read(
        selected, [&](const Profile& one) { return steps.add(one); },
        [&](const Profile& one, const Readings& readings) { return steps.add_snapshots(one, readings); }));
    const TimelineTable table = WICK_TRY(steps.table(kTimelineLanes));
    json fields = header_json({table.metric, table.unit, table.summary, omissions});
    add_timeline(table, true, fields);
    return fields;
  }

  // All that the opening view needs, from one reading.
  Result<json> profile() {
    const Input selected = WICK_TRY(input());
    const std::string& metric = selected.query.metric;
    CallTree calls(metric, TreeDirection::kTopDown, kMostCalls, by("group", "comm"));
    Top functions(metric, "function");
    Top groups(metric, "label:" + by("group", "comm"));
    Contents contents;
    RuntimeLacks lacks;
    const Omissions omissions = WICK_TRY(read(selected, [&](const Profile& one) -> Result<> {
      contents.add(one);
      lacks.add(one);
      WICK_CHECK(functions.add(one));
      WICK_CHECK(groups.add(one));
      return calls.add(one);
    }));
    const TopTable table = WICK_TRY(functions.table(TopOrder::kSelf, 0));
    json fields = header_json({table.metric, table.unit, table.summary, omissions});
    fields["rows"] = rows_json(table);
    fields["groups"] = rows_json(WICK_TRY(groups.table(TopOrder::kSelf, 0)));
    fields["jit_lacks"] = lacks.json();
    fields["uncertainty"] = calls.uncertainty();
    contents.add_to(fields);
    append_tree_json(tree_ = kBeforeTree, calls, table.summary.total);
    return fields;
  }

  Result<json> top() {
    const Input selected = WICK_TRY(input());
    Top rows(selected.query.metric, by("by", "function"));
    const Omissions omissions = WICK_TRY(read(selected, [&](const Profile& one) { return rows.add(one); }));
    const TopTable table = WICK_TRY(rows.table(TopOrder::kSelf, 0));
    json fields = header_json({table.metric, table.unit, table.summary, omissions});
    fields["rows"] = rows_json(table);
    return fields;
  }

  Result<json> compare() {
    DiffOptions options{.rows = 0};
    options.inputs.base = WICK_TRY(input("base_"));
    options.inputs.now = WICK_TRY(input());
    options.comparison.scale = WICK_TRY(parse_scale_option(by("scale", "auto")));
    if (request_.is_on("relative")) options.comparison.scale = ScaleOption::kShares;
    return compare_sides(std::move(options));
  }

  Result<json> compare_sides(DiffOptions options) {
    DiffTree calls(request_.is_on("invert") ? TreeDirection::kBottomUp : TreeDirection::kTopDown,
                   by("group", "comm"));
    std::optional<bool> base_has_level;
    Result<DiffReport> outcome =
        read_diff(options, [&](bool is_base, const std::string& metric, const Profile& one) -> Result<> {
          WICK_CHECK(query_.check_wanted());
          if (is_base && is_level(metric))
            base_has_level = base_has_level.value_or(false) || find_column(one, metric).has_value();
          return calls.add(is_base ? DiffTree::kBase : DiffTree::kNow, metric, one);
        });
    // A recording of the heap opens on its leak, which a baseline without one cannot be compared in.
    if (options.inputs.now.query.metric.empty() && !base_has_level.value_or(true)) {
      options.inputs.base.query.metric = options.inputs.now.query.metric = "cpu";
      warnings_.clear();
      return compare_sides(std::move(options));
    }
    const DiffReport report = WICK_TRY(std::move(outcome));
    calls.rename(report.table.renames);
    json fields = diff_json(report, options.by);
    fields["changed"] = calls.changed(report.table.judge);
    append_tree_json(tree_ = kBeforeTree, calls);
    return fields;
  }

  // A request names a function and never a path, so only files that the profile names are opened.
  Result<json> annotate() {
    const Input selected = WICK_TRY(input());
    const std::string function = request_.parameter("function");
    if (function.empty()) return fail("the parameter `function` is missing");
    FileSearch search = WICK_TRY(FileSearch::open(selected.paths, query_.source.source_paths));
    CodeSampler sampler(selected.query.metric, function);
    const Omissions omissions =
        WICK_TRY(read(selected, [&](const Profile& one) { return sampler.add(one); }));
    WICK_CHECK(sampler.check_metric());
    if (sampler.summary().records == 0) return Failure(explain_empty(selected, sampler.summary().profiles));
    CodeSamples samples = WICK_TRY(std::move(sampler).finish());
    json fields = header_json({samples.metric, samples.unit, samples.summary, omissions});
    const Annotation annotation =
        WICK_TRY(wick::annotate(std::move(samples), search, {.listings = kViewerListings}));
    add_annotation(annotation, fields);
    for (const Error& warning : annotation.warnings) warnings_.push_back(one_line(warning));
    return fields;
  }

  const ViewerQuery& query_;
  const HttpRequest& request_;
  std::vector<std::string> warnings_;
  std::string tree_;  // The answer's start, as text, since it can hold millions of numbers.
};

}  // namespace

Result<Input> requested_input(const ViewerSource& source, const HttpRequest& request,
                              const std::string& prefix) {
  Input input = source.input;
  if (const std::string file = request.parameter(prefix + "file"); !file.empty()) {
    size_t index = 0;
    if (!absl::SimpleAtoi(file, &index) || index >= input.paths.size())
      return fail("there is no file number " + quote(file), "choose one from the list");
    input.paths = {input.paths[index]};
  }
  const QueryArguments arguments{.since = request.parameter(prefix + "since"),
                                 .until = request.parameter(prefix + "until"),
                                 .metric = request.parameter("metric"),
                                 .labels = request.all("label"),
                                 .no_parked = request.is_on("no_parked"),
                                 .focus = request.parameter("focus"),
                                 .ignore = request.parameter("ignore"),
                                 .hide = request.parameter("hide")};
  input.query = WICK_TRY(parse_query(arguments, input.paths.empty(), std::chrono::system_clock::now()));
  return input;
}

Result<std::string> answer_query(const ViewerQuery& query) { return Answer(query).text(); }

}  // namespace wick
