#include "analysis/reports/scaling.h"

#include <algorithm>

#include "analysis/reports/judge.h"
#include "base/text.h"
#include "profile/levels.h"

namespace wick {
namespace {

Scaling by_rate(const DiffSide& base, const DiffSide& now, ScaleReason reason) {
  if (base.recorded().count() <= 0 || now.recorded().count() <= 0)
    return {ScaledBy::none, ScaleReason::no_duration};
  Scaling scaling{ScaledBy::duration, reason, quotient(now.recorded().count(), base.recorded().count())};
  if (const std::string& metric = now.metric().name(); is_waiting_time(metric) || metric == "wall")
    return scaling;
  // A program with time to spare gets its work done all the same, so this explains no more than did change.
  const double change = quotient(now.sum().amount, base.sum().amount) / scaling.factor;
  scaling.contention =
      std::clamp(now.cpu_share() / base.cpu_share(), std::min(1.0, change), std::max(1.0, change));
  return scaling;
}

}  // namespace

Result<ScaleOption> parse_scale_option(std::string_view text) {
  const auto* const found = std::ranges::find(scale_options, text);
  if (found == scale_options.end())
    return fail("there is no scale " + quote(text), "give auto, time or none");
  return static_cast<ScaleOption>(found - scale_options.begin());
}

Scaling choose_scaling(const DiffSide& base, const DiffSide& now, ScaleOption option) {
  if (option == ScaleOption::shares)
    return {ScaledBy::total, ScaleReason::asked, quotient(now.sum().amount, base.sum().amount)};
  if (is_level(now.metric().name())) return {ScaledBy::none, ScaleReason::level};
  if (option == ScaleOption::none) return {ScaledBy::none, ScaleReason::asked};
  if (option == ScaleOption::time) return by_rate(base, now, ScaleReason::asked);
  // A recording that does not say is taken for the like of what it is compared with.
  const bool has_run = base.has_known_run() || now.has_known_run();
  if (base.runs() == 0 || now.runs() == 0)
    return by_rate(base, now, has_run ? ScaleReason::mixed : ScaleReason::stretches);
  if (!has_run) return by_rate(base, now, ScaleReason::unknown);
  return {base.runs() == now.runs() ? ScaledBy::none : ScaledBy::runs, ScaleReason::runs,
          quotient(now.runs(), base.runs())};
}

}  // namespace wick
