// explain_empty() and mention_folding() of reader.h.
#include <fmt/core.h>

#include "analysis/query/reader.h"
#include "analysis/query/times.h"
#include "base/text.h"
#include "profile/schema.h"

namespace wick {

Error explain_empty(const Input& input, size_t profiles) {
  const Query& query = input.query;
  std::string range;
  const int decimals = query.range.has_fraction() ? 3 : 0;
  if (query.range.since) range += " since " + format_time(query.range.first(), decimals);
  if (query.range.until) range += " until " + format_time(query.range.last(), decimals);

  if (profiles == 0) {
    return {"there is no profile" + range, input.paths.empty()
                                               ? "change --since or --until; `wick list` shows what is stored"
                                               : "change --since or --until, or leave them out"};
  }
  for (const LabelCondition& label : query.labels) {
    const std::string_view metric = label_spec(label.key).column;
    if (!label.negated && !metric.empty() && (query.metric.empty() || query.metric == kColumns.cpu)) {
      return {fmt::format("only waiting time has the label {}", quote(label.key)),
              fmt::format("add --metric {}", metric)};
    }
  }
  if (query.no_parked || !query.labels.empty() || !query.focus.empty() || !query.ignore.empty() ||
      !query.hide.empty()) {
    return {"no sample" + range + " passes the filters",
            "use fewer filters; `wick top --by process` shows what ran"};
  }
  return {"nothing was sampled" + range, "for programs that mostly wait, try --metric wall"};
}

Error mention_folding(Error error, const Omissions& omissions) {
  if (omissions.folded == FrameLevel::kAll) return error;
  error.message += fmt::format(" among the frames of --frames {}", name_of(omissions.folded));
  error.fix.insert(0, "--frames all has the folded ones too; ");
  return error;
}

}  // namespace wick
