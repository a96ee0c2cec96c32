// Each report as JSON, the same for --json and for the viewer. docs/reference/reports.md lists the fields.
#pragma once

#include "analysis/reports/call_graph.h"
#include "analysis/reports/call_tree.h"
#include "analysis/reports/ranks.h"
#include "analysis/reports/report.h"
#include "analysis/reports/timeline.h"
#include "analysis/reports/top.h"

namespace wick {

// [{name, self, total}], with the ratios of counters where there are any.
nlohmann::json rows_json(const TopTable& table);

// `tables` has one for each metric, all with the same rows.
nlohmann::json top_json(std::span<const TopTable> tables, const Omissions& omissions, const std::string& by,
                        bool splits_kernel);

// The header's fields and what was cut, and the same with the rows.
nlohmann::json tree_header_json(const Tree& tree, const Omissions& omissions);
nlohmann::json tree_json(const Tree& tree, const Omissions& omissions, TreeDirection direction);

nlohmann::json butterfly_json(const Butterfly& butterfly, const ReportHeader& header, size_t all_rows);
nlohmann::json timeline_json(const TimelineTable& table, const Omissions& omissions, bool has_lanes);
nlohmann::json ranks_json(const Ranks& ranks, const ReportHeader& header);

}  // namespace wick
