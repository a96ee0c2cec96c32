// `wick explain`: what was wrong in a range, in sentences.
#include "analysis/incidents/explain.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/incidents/symptoms.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/header_text.h"
#include "cli/incidents/common.h"

namespace wick {
namespace {

struct ExplainArguments : RowArguments {
  ExplainArguments() {
    rows = kUsualFindings;
    opens_folded = true;
  }
};

std::string as_text(const Report<FindingTable>& report, bool has_color) {
  const FindingTable& table = report.body;
  ReportHeader header = report.header;
  for (const Finding& finding : table.findings) {
    note_folding(*finding.stack, false, header);
    if (!finding.chain) continue;
    for (const Hop& hop : finding.chain->hops) note_folding(*hop.activity.stack, false, header);
  }
  std::string text = header_text(header, false);
  text += table.past >= kShortestPast
              ? fmt::format("# compared with the {} before\n", format_duration(table.past))
              : "# nothing was recorded before, so the range is compared with its own start\n";
  for (const std::string& note : table.notes) text += "# " + note + "\n";
  text += cut_rows_line(table.findings.size(), table.all);
  if (table.findings.empty()) return text + "Nothing stands out.\n";

  const TimeCells times(report.header.summary);
  for (size_t i = 0; i < table.findings.size(); ++i) {
    const Finding& finding = table.findings[i];
    std::string heading =
        fmt::format("{}. {} at {}", i + 1, name_of(finding.kind), times.of(finding.span.first, 0));
    if (finding.span.length().count() > 0) heading += ", for " + format_duration(finding.span.length());
    if (table.has_several_hosts) heading += ", on " + printable(finding.program.host);
    text += "\n" + (has_color ? paint(heading, Style::kBold) : heading) + "\n";
    text += fmt::format("   {}\n   $ {}\n", printable(finding.summary), printable(finding.command));
  }
  return text;
}

Result<> run_explain(const ExplainArguments& given) {
  const Report<FindingTable> report = WICK_TRY(read_findings(given.input, given.rows));
  // Silence would read as good news.
  if (!report.body.has_samples) return Failure(explain_empty(given.input, report.header.summary.profiles));
  return given.json ? print_json(findings_json(report)) : print(as_text(report, given.has_color()));
}

}  // namespace

Command explain_command() {
  const auto given = std::make_shared<ExplainArguments>();
  return {.name = "explain",
          .description = "Say what was wrong in a range, and why",
          .options = without(given->after({given->rows_option()}), {"--metric", "--no-parked"}),
          .prepare = parse_then(given, run_explain),
          .footer =
              "It compares the range with the 15 minutes before it. Filters choose whose trouble counts; the "
              "cause "
              "can be any process.",
          .examples = {{"What went wrong around 03:12", "wick explain --since 03:10 --until 03:15"},
                       {"What holds one service up now", "wick explain --comm gunicorn"}}};
}

}  // namespace wick
