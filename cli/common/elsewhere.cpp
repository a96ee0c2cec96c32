#include "cli/common/elsewhere.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/common/times.h"

namespace wick {

void Elsewhere::add(WallTime start, std::chrono::nanoseconds duration) {
  if (start == WallTime()) {
    has_timeless_ = true;
    return;
  }
  std::optional<Span>& side = start < range_.first() ? before_ : after_;
  side = side ? Span{std::min(side->start, start), std::max(side->end, start + duration)}
              : Span{start, start + duration};
}

void Elsewhere::report(const std::function<void(const Error&)>& warn) const {
  std::string spans;
  for (const std::optional<Span>& side : {before_, after_}) {
    if (!side) continue;
    spans += fmt::format("{}from {} to {}", spans.empty() ? "" : ", and ", format_time(side->start),
                         format_time(side->end));
  }
  if (!spans.empty()) warn({"there are profiles " + spans});
  if (has_timeless_) warn({"a profile that records no time lies in no time range"});
}

}  // namespace wick
