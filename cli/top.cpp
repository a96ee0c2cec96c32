#include "cli/top.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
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

nlohmann::json as_json(const TopTable& table, const std::string& by) {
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
                        {"profiles", summary.profiles},
                        {"start_ns", summary.start.time_since_epoch().count()},
                        {"duration_ns", (summary.end - summary.start).count()},
                        {"rows", std::move(rows)}};
  add_ratios(table.ratios, fields);
  return fields;
}

}  // namespace

Result<> run_top(const TopOptions& options) {
  Top top(options.input.query.metric, options.by);
  WICK_CHECK(read_input(options.input, [&top](const Profile& profile) { return top.add(profile); }));
  const TopTable table = WICK_TRY(top.table(options.order, options.rows));

  if (table.rows.empty()) {
    print_error(explain_empty(options.input, table.summary.profiles));
  } else if (!table.other_labels.empty()) {
    print_error({fmt::format("no sample has the label {}", quote(options.by)),
                 "give --by function, line, instruction, module, process, thread, or one of: " +
                     printable(absl::StrJoin(table.other_labels, ", "))});
  }
  if (options.json) return print_json(as_json(table, options.by));
  return table.summary.profiles == 0 ? Result<>() : print(top_text(table, options.by, options.color));
}

}  // namespace wick
