#include "analysis/reports/scaling.h"

#include <algorithm>

#include "analysis/reports/judge.h"
#include "base/text.h"
#include "profile/schema.h"

namespace wick {
namespace {

Scaling by_rate(const DiffSide& base, const DiffSide& now, ScaleReason reason) {
  if (base.recorded().count() <= 0 || now.recorded().count() <= 0)
    return {ScaledBy::kNone, ScaleReason::kNoDuration};
  Scaling scaling{ScaledBy::kDuration, reason, quotient(now.recorded().count(), base.recorded().count())};
  if (column_spec(now.metric().name()).subject == Subject::kWaiting) return scaling;
  // A program with time to spare gets its work done all the same, so this explains no more than did change.
  const double change = quotient(now.sum().amount, base.sum().amount) / scaling.factor;
  scaling.contention =
      std::clamp(now.cpu_share() / base.cpu_share(), std::min(1.0, change), std::max(1.0, change));
  return scaling;
}

}  // namespace

Result<ScaleOption> parse_scale_option(std::string_view text) {
  const auto* const found = std::ranges::find(kScaleOptions, text);
  if (found == kScaleOptions.end()) return fail("unknown scale " + quote(text), "give auto, time or none");
  return static_cast<ScaleOption>(found - kScaleOptions.begin());
}

Scaling choose_scaling(const DiffSide& base, const DiffSide& now, ScaleOption option) {
  if (option == ScaleOption::kShares)
    return {ScaledBy::kTotal, ScaleReason::kAsked, quotient(now.sum().amount, base.sum().amount)};
  if (is_level(now.metric().name())) return {ScaledBy::kNone, ScaleReason::kLevel};
  if (option == ScaleOption::kNone) return {ScaledBy::kNone, ScaleReason::kAsked};
  if (option == ScaleOption::kTime) return by_rate(base, now, ScaleReason::kAsked);
  // A recording that does not say is taken for the like of what it is compared with.
  const bool has_run = base.has_known_run() || now.has_known_run();
  if (base.runs() == 0 || now.runs() == 0)
    return by_rate(base, now, has_run ? ScaleReason::kMixed : ScaleReason::kStretches);
  if (!has_run) return by_rate(base, now, ScaleReason::kUnknown);
  return {base.runs() == now.runs() ? ScaledBy::kNone : ScaledBy::kRuns, ScaleReason::kRuns,
          quotient(now.runs(), base.runs())};
}

}  // namespace wick
