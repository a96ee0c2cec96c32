#include "cli/top.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/episodes_text.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/top_text.h"

namespace wick {
namespace {

void add_ratios(const RatioSums& sums, nlohmann::json& fields) {
  for (size_t i = 0; i < known_ratios.size(); ++i) {
    if (const std::optional<double> value = sums.value(i)) fields[std::string(known_ratios[i].name)] = *value;
  }
}

nlohmann::json as_json(const TopTable& table, const ParkedTime& parked, const std::string& by) {
  nlohmann::json rows = nlohmann::json::array();
  for (const TopRow& row : table.rows) {
    rows.push_back({{"name", row.name}, {"self", row.self}, {"total", row.total}});
    add_ratios(row.ratios, rows.back());
  }
  const Summary& summary = table.summary;
  nlohmann::json fields{{"metric", table.metric},
                        {"unit", table.unit},
                        {"by", by},
                        {"total", summary.total},
                        {"whole", summary.whole},
                        {"samples", summary.samples},
                        {"lost", summary.lost},
                        {"episodes", episodes_json(summary.episodes())},
                        {"profiles", summary.profiles},
                        {"start_ns", summary.start.time_since_epoch().count()},
                        {"duration_ns", (summary.end - summary.start).count()},
                        {"rows", std::move(rows)}};
  if (includes_blocked(table.metric)) {
    fields["parked"] = parked.is_left_out ? 0 : parked.nanoseconds;
    fields["parked_left_out"] = parked.is_left_out ? parked.nanoseconds : 0;
  }
  add_ratios(table.ratios, fields);
  return fields;
}

Error explain_missing_label(const TopTable& table, const std::string& by) {
  if (!table.other_labels.contains(by)) {
    return {fmt::format("no sample has the label {}", quote(by)),
            "give --by function, line, instruction, module, process, thread, or one of: " +
                printable(absl::StrJoin(table.other_labels, ", "))};
  }
  const std::string_view metric = metric_with_label(by);
  return {fmt::format("no sample of {} has the label {}", printable(table.metric), quote(by)),
          metric.empty() || metric == table.metric ? "" : fmt::format("give --metric {}", metric)};
}

}  // namespace

Result<> run_top(const TopOptions& options) {
  Top top(options.input.query.metric, options.by);
  ParkedTime parked{.is_left_out = options.input.query.no_parked};
  WICK_CHECK(read_input(
      options.input, [&top](const Profile& profile) { return top.add(profile); }, &parked.nanoseconds));
  const TopTable table = WICK_TRY(top.table(options.order, options.rows));

  if (table.rows.empty()) {
    print_error(explain_empty(options.input, table.summary.profiles));
  } else if (!table.other_labels.empty()) {
    print_error(explain_missing_label(table, options.by));
  }
  if (options.json) return print_json(as_json(table, parked, options.by));
  return table.summary.profiles == 0 ? Result<>() : print(top_text(table, parked, options.by, options.color));
}

}  // namespace wick
