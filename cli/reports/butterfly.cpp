#include "cli/reports/butterfly.h"

#include <nlohmann/json.hpp>

#include "analysis/reports/call_graph.h"
#include "cli/common/columns.h"
#include "cli/common/input.h"
#include "cli/common/output.h"
#include "cli/common/report_header.h"

namespace wick {
namespace {

nlohmann::json side_json(const std::vector<Neighbour>& side) {
  nlohmann::json list = nlohmann::json::array();
  for (const Neighbour& neighbour : side)
    list.push_back({{"name", neighbour.name}, {"total", neighbour.total}, {"inlined", neighbour.is_inlined}});
  return list;
}

std::string rows_text(const Butterfly& butterfly, const ReportHeader& header, bool color) {
  Columns columns({amount_heading("AMOUNT", header.unit), "ALL%", "SHARE%", "ROLE"}, "FUNCTION");
  columns.shorten_names();
  const auto add = [&](int64_t amount, const char* role, const std::string& name, Style style,
                       const char* indent = "") {
    columns.add({amount_cell(amount, header.unit), percent_cell(amount, header.summary.total),
                 percent_cell(amount, butterfly.total), role},
                name, style, indent);
  };
  const auto add_side = [&](const std::vector<Neighbour>& side, const char* role) {
    for (const Neighbour& neighbour : side)
      add(neighbour.total, role, neighbour.name + (neighbour.is_inlined ? " (inlined)" : ""), Style::kPlain,
          "  ");
  };
  add_side(butterfly.callers, "caller");
  add(butterfly.total, "total", butterfly.function, Style::kBold);
  add(butterfly.self, "self", butterfly.function, Style::kBold);
  if (butterfly.recursive != 0) add(butterfly.recursive, "recursive", butterfly.function, Style::kBold);
  add_side(butterfly.callees, "callee");
  return columns.text(color);
}

}  // namespace

Result<> run_butterfly(const ButterflyOptions& options) {
  CallGraph graph(options.input.query.metric);
  const Omissions omissions =
      WICK_TRY(read_input(options.input, [&graph](const Profile& profile) { return graph.add(profile); }));
  WICK_CHECK(graph.metric().check_found());
  if (graph.summary().records == 0) return Failure(explain_empty(options.input, graph.summary().profiles));
  Butterfly butterfly = WICK_TRY(graph.butterfly(options.function));

  const size_t all = butterfly.callers.size() + butterfly.callees.size();
  for (std::vector<Neighbour>* const side : {&butterfly.callers, &butterfly.callees}) {
    if (options.rows != 0 && side->size() > options.rows) side->resize(options.rows);
  }
  const ReportHeader header{graph.metric().name(), graph.metric().unit(), graph.summary(), omissions};
  if (!options.style.json) {
    return print(header_text(header) +
                 cut_rows_line(butterfly.callers.size() + butterfly.callees.size(), all) +
                 rows_text(butterfly, header, options.style.color));
  }
  nlohmann::json fields = header_json(header);
  fields["function"] = {{"name", butterfly.function},
                        {"self", butterfly.self},
                        {"total", butterfly.total},
                        {"recursive", butterfly.recursive}};
  fields["callers"] = side_json(butterfly.callers);
  fields["callees"] = side_json(butterfly.callees);
  fields["all_rows"] = all;
  return print_json(fields);
}

}  // namespace wick
