#include "analysis/incidents/why.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace wick {

Result<Report<ChainTable>> read_chains(const Input& input, StallChoice choice) {
  const size_t limit = std::min(std::exchange(choice.limit, kMostStalls), kMostChains);
  Report<StallTable> report = WICK_TRY(read_stalls(input, choice));
  std::vector<Stall> stalls = std::move(report.body.stalls);
  ChainTable table{.stalls = std::move(report.body)};
  std::ranges::stable_sort(stalls, std::greater(), [](const Stall& stall) { return stall.span.length(); });

  const auto place_of = [](const Stall& stall) {
    return std::tuple(std::string_view(stall.host), std::string_view(stall.context.comm), stall.kind,
                      std::string_view(stall.context.wait), stall.stack->own().function,
                      stall.stack->own().line);
  };
  absl::flat_hash_map<decltype(place_of(Stall())), size_t> counts;
  std::vector<const Stall*> worst;
  std::vector<TimeSpan> spans;
  for (const Stall& stall : stalls) {
    if (counts[place_of(stall)]++ > 0 || worst.size() == limit) continue;
    worst.push_back(&stall);
    spans.push_back(
        evidence_span(stall.span, stall.end == StallEnd::kSeen && stall.context.waker != "irq:timer"));
  }
  table.places = counts.size();
  const Activities activities = WICK_TRY(Activities::read(input, spans));
  table.names = activities.names;
  if (activities.is_cut) table.stalls.notes.emplace_back(Activities::kCutNote);
  for (const Stall* stall : worst) {
    // A stall that is a hop of an earlier chain has been told.
    const auto has_it = [&](const ChainTable::Row& row) {
      return std::ranges::any_of(row.chain.hops, [&](const Hop& hop) {
        return hop.activity.tid == stall->tid && hop.activity.kind == stall->kind &&
               hop.activity.span.first <= stall->span.first && stall->span.first < hop.activity.span.last;
      });
    };
    if (std::ranges::any_of(table.rows, has_it)) {
      --table.places;
    } else {
      table.rows.push_back({follow(activities, Activity::of(*stall)), counts[place_of(*stall)] - 1});
    }
  }
  return Report<ChainTable>{std::move(report.header), std::move(table)};
}

nlohmann::json chains_json(const Report<ChainTable>& report) {
  nlohmann::json fields = header_json(report.header);
  fields["notes"] = report.body.stalls.notes;
  fields["all_chains"] = report.body.places;
  nlohmann::json& chains = fields["chains"] = nlohmann::json::array();
  for (const ChainTable::Row& row : report.body.rows)
    chains.emplace_back(chain_json(row.chain))["alike"] = row.alike;
  return fields;
}

}  // namespace wick
