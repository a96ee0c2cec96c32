#include "analysis/reports/report_json.h"

#include <nlohmann/json.hpp>

#include "profile/schema.h"

namespace wick {
namespace {

using nlohmann::json;

void add_ratios(const RatioSums& sums, json& fields) {
  for (size_t i = 0; i < kKnownRatios.size(); ++i) {
    if (const std::optional<double> value = sums.value(i)) fields[std::string(kKnownRatios[i].name)] = *value;
  }
}

json side_json(const std::vector<Neighbour>& side) {
  json list = json::array();
  for (const Neighbour& neighbour : side)
    list.push_back({{"name", neighbour.name}, {"total", neighbour.total}, {"inlined", neighbour.is_inlined}});
  return list;
}

json occupancy_json(const Occupancy& occupancy) {
  return {{"value", occupancy.value},
          {"running_ns", occupancy.running},
          {"runnable_ns", occupancy.runnable},
          {"blocked_ns", occupancy.blocked}};
}

json with_sums(json fields, const MpiSums& sums) {
  fields.update({{"mpi_time", sums.time}, {"mpi_calls", sums.calls}, {"mpi_bytes", sums.bytes}});
  return fields;
}

}  // namespace

json rows_json(const TopTable& table) {
  json rows = json::array();
  for (const TopRow& row : table.rows) {
    rows.push_back({{"name", row.name}, {"self", row.self}, {"total", row.total}});
    add_ratios(row.ratios, rows.back());
    add_stall_figures(row.stalls, rows.back());
  }
  return rows;
}

json top_json(std::span<const TopTable> tables, const Omissions& omissions, const std::string& by,
              bool splits_kernel) {
  const TopTable& first = tables[0];
  const std::span<const TopTable> others = tables.subspan(1);
  json rows = rows_json(first);
  for (size_t i = 0; i < first.rows.size(); ++i) {
    const TopRow& row = first.rows[i];
    json& fields = rows[i];
    if (splits_kernel) fields.update({{"user", row.user()}, {"kernel", row.kernel}});
    for (const TopTable& other : others) {
      fields["metrics"][other.metric] = {{"self", other.rows[i].self}, {"total", other.rows[i].total}};
      add_stall_figures(other.rows[i].stalls, fields["metrics"][other.metric]);
    }
  }
  json fields = header_json(header_of_all(tables, omissions));
  fields["by"] = by;
  fields["all_rows"] = first.all_rows;
  fields["rows"] = std::move(rows);
  for (const TopTable& other : others)
    fields["metrics"][other.metric] = {{"unit", other.unit}, {"total", other.summary.total}};
  add_ratios(first.ratios, fields);
  return fields;
}

json tree_header_json(const Tree& tree, const Omissions& omissions) {
  json fields = header_json(header_of(tree, omissions));
  fields.update({{"cut", tree.cut}, {"cut_calls", tree.cut_calls}, {"uncertainty", tree.uncertainty}});
  if (tree.may_repeat_cut_calls) fields["cut_calls_at_most"] = true;
  return fields;
}

json tree_json(const Tree& tree, const Omissions& omissions, TreeDirection direction) {
  json fields = tree_header_json(tree, omissions);
  fields["bottom_up"] = direction == TreeDirection::kBottomUp;
  json& rows = fields["rows"] = json::array();
  for (const TreeRow& row : tree.rows) {
    rows.push_back({{"name", row.name},
                    {"kind", name_of(row.kind)},
                    {"depth", row.depth},
                    {"self", row.self},
                    {"total", row.total},
                    {"cut", row.cut}});
  }
  return fields;
}

json butterfly_json(const Butterfly& butterfly, const ReportHeader& header, size_t all_rows) {
  json fields = header_json(header);
  fields["function"] = {{"name", butterfly.function},
                        {"self", butterfly.self},
                        {"total", butterfly.total},
                        {"recursive", butterfly.recursive}};
  fields["callers"] = side_json(butterfly.callers);
  fields["callees"] = side_json(butterfly.callees);
  fields["all_rows"] = all_rows;
  return fields;
}

json timeline_json(const TimelineTable& table, const Omissions& omissions, bool has_lanes) {
  ReportHeader header = header_of(table, omissions);
  header.shows_waits = table.has_states;
  json fields = header_json(header);
  fields["step_ns"] = table.step.count();
  fields["undated"] = table.undated;
  if (table.unrecorded != 0) fields["unrecorded"] = table.unrecorded;
  if (table.spread != Occupancy()) fields["spread_over_steps"] = occupancy_json(table.spread);
  json& rows = fields["rows"] = json::array();
  for (const TimelineStep& step : table.steps) {
    rows.push_back(occupancy_json(step.occupancy));
    rows.back().update({{"start_ns", step.start.time_since_epoch().count()},
                        {"recorded_ns", step.recorded.count()},
                        {"spread", step.is_spread}});
    if (is_level(table.metric)) rows.back()["snapshot"] = step.has_snapshot;
  }
  json& rates = fields["rates"] = json::array();
  for (const RateChange& rate : table.rates) {
    rates.push_back({{"time_ns", rate.time.time_since_epoch().count()},
                     {"frequency", rate.frequency},
                     {"stall_ns", rate.stall.count()}});
  }
  fields["events"] = events_json(table.processes.events);
  fields["all_events"] = table.processes.all;
  if (!has_lanes) return fields;
  fields["all_lanes"] = table.all_lanes;
  json& lanes = fields["lanes"] = json::array();
  for (const Lane& lane : table.lanes) {
    lanes.push_back(occupancy_json(lane.sum));
    lanes.back()["name"] = lane.name;
    for (const Occupancy& step : lane.steps) lanes.back()["rows"].push_back(occupancy_json(step));
  }
  return fields;
}

json ranks_json(const Ranks& ranks, const ReportHeader& header) {
  json fields = header_json(header);
  fields["imbalance"] = ranks.imbalance();
  fields["calls"] = json::array();
  for (const RankRow& row : ranks.rows())
    fields["ranks"].push_back(with_sums({{"rank", row.rank}, {"work", row.work}}, row.mpi));
  for (const CallSpread& spread : ranks.calls()) {
    fields["calls"].push_back(with_sums({{"name", spread.call},
                                         {"least", spread.least},
                                         {"least_rank", spread.least_rank},
                                         {"most", spread.most},
                                         {"most_rank", spread.most_rank}},
                                        spread.all));
  }
  return fields;
}

}  // namespace wick
