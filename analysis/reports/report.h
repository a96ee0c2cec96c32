// What every report starts with: the range, the total, the number of samples, and what is missing.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "analysis/query/reader.h"
#include "analysis/reports/summary.h"

namespace wick {

struct ReportHeader {
  std::string metric;
  std::string unit;
  Summary summary;
  Omissions omissions;
  bool shows_waits = false;  // For a report that has them beside a metric that has none.

  // With the gaps at the ends of the range, which lie between no two profiles.
  [[nodiscard]] std::vector<Episode> episodes() const;

  // Whether the time of parked threads is worth telling. A report can have other metrics beside the header's.
  [[nodiscard]] bool has_parked() const;

  // The length under which the report's waits are estimates. 0 if it has no waits.
  [[nodiscard]] std::chrono::nanoseconds waits_estimated_below() const;

  // The part of the total that is an estimate because the range cuts a second, within which it has no time.
  [[nodiscard]] int64_t spread() const;
};

// Of any table that has a metric, a unit and a summary.
template <typename Table>
ReportHeader header_of(const Table& table, const Omissions& omissions) {
  return {table.metric, table.unit, table.summary, omissions};
}

// Of tables that are shown side by side, each with a metric of its own.
template <typename Tables>
ReportHeader header_of_all(const Tables& tables, const Omissions& omissions) {
  ReportHeader header = header_of(tables[0], omissions);
  for (const auto& table : tables)
    header.shows_waits |= header_of(table, omissions).waits_estimated_below().count() != 0;
  return header;
}

template <typename Body>
struct Report {
  ReportHeader header;
  Body body;
};

enum class IfEmpty : uint8_t { kWarn, kFail };

// For what is saved to a file. That may be meant to replace its inputs, so none that was named may be
// damaged. No profile at all is always an error; `if_empty` is about profiles of which no sample was
// selected.
Result<ReportHeader> read_to_save(Input input, IfEmpty if_empty, const VisitProfile& visit);

// The same as one profile, which remembers how many files were skipped.
Result<Report<Profile>> read_merged(Input input, IfEmpty if_empty = IfEmpty::kWarn);

// An object, to which a report adds its own fields.
nlohmann::json header_json(const ReportHeader& header);

// [{kind, start_ns, duration_ns, text}]
nlohmann::json episodes_json(std::span<const Episode> episodes);

// On one line unless it is indented, with U+FFFD for bytes that are not UTF-8.
std::string json_text(const nlohmann::json& value, int indent = -1);

}  // namespace wick
