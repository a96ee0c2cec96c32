#include "web/server/saved_incidents.h"

#include <nlohmann/json.hpp>

#include "analysis/incidents/explain.h"
#include "analysis/incidents/process_events.h"
#include "analysis/incidents/why.h"

namespace wick {

Result<nlohmann::json> saved_incidents(Input input) {
  constexpr size_t kFindings = 20;
  constexpr size_t kChains = 20;
  input.hides_the_rest = true;
  input.warn = [](const Error&) {};  // The samples come from the same files.
  const Report<FindingTable> findings = WICK_TRY(read_findings(input, kFindings));
  nlohmann::json fields{
      {"findings", findings_json(findings)},
      {"chains", chains_json(WICK_TRY(read_chains(input, {.limit = kChains})))["chains"]},
      {"events", events_json(events_of(WICK_TRY(read_processes(input, false)).body).events)}};
  fields["findings"]["sizes"] = sizes_json(findings.body.sizes);
  return fields;
}

}  // namespace wick
