#include "analysis/reports/diff_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace wick {
namespace {

// A side without samples can be compared, and one without profiles cannot.
Result<ReportHeader> read_side(Input input, bool is_base, DiffSide& side, const DiffObserver& observe,
                               DiffTree* calls) {
  const DiffTree::Side which = is_base ? DiffTree::kBase : DiffTree::kNow;
  input.is_compared = true;
  input.needs = side.needs();
  if (calls != nullptr) input.needs = joined_needs({input.needs, calls->needs(which, side.metric().name())});
  const Omissions omissions = WICK_TRY(read_input(input, [&](const Profile& profile) -> Result<> {
    WICK_CHECK(side.add(profile));
    if (calls != nullptr) WICK_CHECK(calls->add(which, side.metric().name(), profile));
    return observe ? observe(is_base, side.metric().name(), profile) : Result<>();
  }));
  if (side.summary().records == 0 && side.metric().check_found()) {
    Error error = explain_empty(input, side.summary().profiles);
    error.message = fmt::format("{}: {}", is_base ? "baseline" : "new", error.message);
    if (side.summary().profiles == 0) return Failure(std::move(error));
    input.warn(error);
  }
  return ReportHeader{side.metric().name(), side.metric().unit(), side.summary(), omissions};
}

nlohmann::json row_json(const DiffRow& row) {
  return {{"base", row.base}, {"new", row.now}, {"delta", row.delta}, {"significant", row.is_significant}};
}

}  // namespace

std::vector<std::string> names_with(Presence presence, const DiffTable& table) {
  std::vector<const DiffRow*> rows;
  for (const DiffRow& row : table.rows) {
    if (row.presence == presence) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), &DiffRow::total);
  std::vector<std::string> names(rows.size());
  std::ranges::transform(rows, names.begin(), &DiffRow::name);
  return names;
}

Result<DiffReport> read_diff(const DiffRequest& request, const DiffObserver& observe, DiffTree* calls) {
  DiffReport report;
  DiffSide now(request.now.query.metric, request.by);
  report.now = WICK_TRY(read_side(request.now, false, now, observe, calls));

  Input input = request.base;
  if (request.base_is_the_stretch_before) {
    const TimeRange& range = request.now.query.range;
    const WallTime end = range.until.value_or(std::chrono::ceil<std::chrono::seconds>(now.summary().end));
    input.query.range.since =
        *range.since - (end > *range.since ? end - *range.since : std::chrono::seconds(1));
  }
  DiffSide base(now.metric().name(), request.by);
  report.base = WICK_TRY(read_side(input, true, base, observe, calls));
  report.base_length = base.recorded();
  report.now_length = now.recorded();
  report.table = WICK_TRY(compare(base, now, request.comparison));
  const size_t all = report.table.rows.size();
  report.shown = request.rows == 0 ? all : std::min(request.rows, all);
  return report;
}

nlohmann::json diff_json(const DiffReport& report, const std::string& by) {
  const DiffTable& table = report.table;
  nlohmann::json rows = nlohmann::json::array();
  for (const DiffRow& row : std::span(table.rows).first(report.shown)) {
    rows.push_back(row_json(row));
    rows.back()["name"] = row.name;
    rows.back()["presence"] = std::array{"both", "new", "vanished"}[static_cast<size_t>(row.presence)];
  }
  nlohmann::json fields{
      {"metric", report.now.metric},
      {"unit", report.now.unit},
      {"by", by},
      {"base", header_json(report.base)},
      {"new", header_json(report.now)},
      {"scaled_by", std::array{"duration", "total", "none", "runs"}[static_cast<size_t>(table.scaling.by)]},
      {"scale_reason", std::array{"asked", "stretches", "mixed", "unknown", "runs", "level",
                                  "no_duration"}[static_cast<size_t>(table.scaling.reason)]},
      {"scale", table.scaling.factor},
      {"contention", table.scaling.contention},
      {"sum", row_json(table.sum)},
      {"all_rows", table.rows.size()},
      {"rows", std::move(rows)},
      {"appeared", names_with(Presence::kAppeared, table)},
      {"vanished", names_with(Presence::kVanished, table)}};
  fields["base"]["recorded_ns"] = report.base_length.count();
  fields["new"]["recorded_ns"] = report.now_length.count();
  return fields;
}

}  // namespace wick
