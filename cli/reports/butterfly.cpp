// `wick butterfly`: one function's callers and callees.
#include <nlohmann/json.hpp>

#include "analysis/reports/report_json.h"
#include "cli/common/columns.h"
#include "cli/common/header_text.h"
#include "cli/common/input_arguments.h"

namespace wick {
namespace {

struct ButterflyArguments : RowArguments {
  std::string function;

  Result<> parse(const Daemons& daemons) {
    if (function.empty()) return fail("FUNCTION is empty");
    return RowArguments::parse(daemons);
  }
};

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

Result<> run_butterfly(const ButterflyArguments& given) {
  CallGraph graph(given.input.query.metric);
  const Omissions omissions = WICK_TRY(read_into(given.input, graph));
  WICK_CHECK(graph.metric().check_found());
  if (graph.summary().records == 0) return Failure(explain_empty(given.input, graph.summary().profiles));
  Butterfly butterfly = WICK_TRY(graph.butterfly(given.function).map_error([&](const Error& error) {
    return mention_folding(error, omissions);
  }));

  const size_t all = butterfly.callers.size() + butterfly.callees.size();
  for (std::vector<Neighbour>* const side : {&butterfly.callers, &butterfly.callees}) {
    if (given.rows != 0 && std::ssize(*side) > given.rows) side->resize(given.rows);
  }
  const ReportHeader header{graph.metric().name(), graph.metric().unit(), graph.summary(), omissions};
  if (given.json) return print_json(butterfly_json(butterfly, header, all));
  return print(header_text(header) + cut_rows_line(butterfly.callers.size() + butterfly.callees.size(), all) +
               rows_text(butterfly, header, given.has_color()));
}

}  // namespace

Command butterfly_command() {
  const auto given = std::make_shared<ButterflyArguments>();
  return {.name = "butterfly",
          .description = "Show a function's callers and callees",
          .options = given->after({
              {.names = "FUNCTION",
               .variable = &given->function,
               .help = "Its name; namespaces may be left out",
               .is_required = true},
              given->rows_option(),
          }),
          .prepare = parse_then(given, run_butterfly),
          .examples = {{"Who calls malloc, and what it calls", "wick butterfly malloc --since 1h"}}};
}

}  // namespace wick
