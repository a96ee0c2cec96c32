// `wick why`: for the worst stalls, the chain of threads that each waited for.
#include "analysis/incidents/why.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/header_text.h"
#include "cli/incidents/common.h"

namespace wick {
namespace {

struct WhyArguments : StallArguments {
  Result<> parse(const Daemons& daemons) {
    if (rows.value_or(0) > kMostChains)
      return fail(fmt::format("cannot follow {} stalls", *rows),
                  fmt::format("give a number up to {}", kMostChains));
    return StallArguments::parse(daemons, kUsualChains);
  }
};

// By HopLink.
constexpr auto kLinkWords = std::to_array<std::string_view>(
    {"", "woken by ", "held by ", "behind ", "its peer ", "probably waiting for "});

std::string chain_text(const ChainTable::Row& row, const TimeCells& times, const WhyArguments& given) {
  const Chain& chain = row.chain;
  const Activity& victim = chain.victim().activity;
  std::string text = times.of(victim.span.first, 3);
  if (!victim.host.empty()) text += " on " + printable(victim.host);
  if (chain.cycle) text += ", a deadlock";
  if (row.alike > 0) text += fmt::format(", the longest of {} stalls at this place", row.alike + 1);
  text += "\n";
  std::string indent;
  for (const Hop& hop : chain.hops) {
    const std::string_view link = kLinkWords[static_cast<size_t>(hop.link)];
    std::string line = printable(
        fmt::format("{}{}{} {}", link, thread_text(hop), link.empty() ? "" : ", which", doing_text(hop)));
    if (given.has_color() && &hop == &chain.cause()) line = paint(line, Style::kBold);
    text += (link.empty() ? "" : indent + "└─ ") + line + "\n";
    if (!link.empty()) indent += "   ";
    if (hop.alike > 0)
      text += fmt::format("{}   (behind {} in the same queue)\n", indent, counted(hop.alike, "other"));
    if (!hop.guess.empty()) text += fmt::format("{}   (a guess: {})\n", indent, hop.guess);
    if (given.shows_stacks) text += stack_text(*hop.activity.stack, indent);
  }
  if (chain.cycle)
    text += fmt::format("{}└─ held by {}, which closes the cycle\n", indent,
                        printable(thread_text(chain.hops[*chain.cycle])));
  return text;
}

Result<> run_why(const WhyArguments& given) {
  const Report<ChainTable> report = WICK_TRY(read_chains(given.input, given.choice));
  const ChainTable& table = report.body;
  if (table.rows.empty()) print_error(explain_none(table.stalls, given));
  if (given.json) return print_json(chains_json(report));
  ReportHeader header = report.header;
  for (const ChainTable::Row& row : table.rows) {
    for (const Hop& hop : row.chain.hops) note_folding(*hop.activity.stack, given.shows_stacks, header);
  }
  std::string text = stalls_header(header, table.stalls) + cut_rows_line(table.rows.size(), table.places);
  const TimeCells times(report.header.summary);
  for (const ChainTable::Row& row : table.rows) text += "\n" + chain_text(row, times, given);
  return print(text);
}

}  // namespace

Command why_command() {
  const auto given = std::make_shared<WhyArguments>();
  return {
      .name = "why",
      .description = "Follow the worst stalls to the threads that caused them",
      .options = given->options(
          fmt::format("Follow the longest stall at each of N places; by default {}, and 0 is {}",
                      kUsualChains, kMostChains)),
      .prepare = parse_then(given, run_why),
      .footer = "Filters choose the threads that waited. A chain goes on into any process.",
      .examples = {{"Who kept a web app waiting", "wick why --since 03:10 --until 03:15 --comm gunicorn"}}};
}

}  // namespace wick
