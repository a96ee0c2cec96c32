#include "analysis/query/query.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

#include "analysis/query/filter.h"
#include "analysis/query/times.h"
#include "base/text.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr std::chrono::minutes kDaemonsDefaultRange(5);

Result<TimeRange> parse_range(const QueryArguments& arguments, bool asks_daemon, WallTime now) {
  std::optional<WallTime> since;
  std::optional<WallTime> until;
  if (!arguments.since.empty()) since = WICK_TRY(parse_time(arguments.since, now));
  if (!arguments.until.empty()) until = WICK_TRY(parse_end_time(arguments.until, now, since));
  const bool is_exact = names_fraction(arguments.since, now) || names_fraction(arguments.until, now);
  if (since && until && *since >= *until) {
    const int decimals = is_exact ? std::max(decimals_of(*since), decimals_of(*until)) : 0;
    return fail(fmt::format("--since ({}) is not before --until ({})", format_time(*since, decimals),
                            format_time(*until, decimals)),
                "give --since the earlier time, as in --since 10m --until 5m");
  }
  if (!since && asks_daemon) since = std::max(until.value_or(now) - kDaemonsDefaultRange, WallTime());
  if (is_exact) return TimeRange{since, until};

  TimeRange range;
  if (since) range.since = std::chrono::floor<std::chrono::seconds>(*since);
  if (until) range.until = std::chrono::ceil<std::chrono::seconds>(*until);
  return range;
}

Result<LabelCondition> parse_label(const std::string& text) {
  const size_t equals = text.find('=');
  const bool negated = equals != std::string::npos && text.substr(0, equals).ends_with('!');
  const std::string key = text.substr(0, negated ? equals - 1 : equals);
  if (equals == std::string::npos || key.empty()) {
    return fail(fmt::format("--label {} is not KEY=VALUE", quote(text)),
                "write it as in --label wait=lock, or --label 'wait!=poll' to leave samples out");
  }
  if (key == kLabels.time || key == kLabels.until) {
    return fail(fmt::format("--label does not select by {}", key), "use --since and --until");
  }
  return LabelCondition{key, text.substr(equals + 1), negated};
}

Result<FrameLevel> parse_frames(const std::string& text) {
  if (text.empty()) return FrameLevel::kAll;
  const auto* const name = std::ranges::find(kFrameLevelNames, text);
  if (name == kFrameLevelNames.end())
    return fail(quote(text) + " is not a choice of frames", "give all, script or app");
  return static_cast<FrameLevel>(name - kFrameLevelNames.begin());
}

}  // namespace

bool TimeRange::has_fraction() const {
  return decimals_of(since.value_or(WallTime())) + decimals_of(until.value_or(WallTime())) != 0;
}

WallTime TimeRange::first() const { return std::max(since.value_or(WallTime()), WallTime()); }
WallTime TimeRange::last() const { return std::max(until.value_or(WallTime::max()), first()); }

TimeSpan TimeRange::part_of(TimeSpan span) const {
  return {std::clamp(span.first, first(), last()), std::clamp(span.last, first(), last())};
}

bool TimeRange::overlaps(WallTime start, std::chrono::nanoseconds duration) const {
  return start < last() && (start >= first() || start + duration > first());
}

Result<Query> parse_query(const QueryArguments& arguments, bool asks_daemon, WallTime now) {
  Query query{.range = WICK_TRY(parse_range(arguments, asks_daemon, now))};
  query.metric = arguments.metric;
  query.no_parked = arguments.no_parked;
  query.focus = arguments.focus;
  query.ignore = arguments.ignore;
  query.hide = arguments.hide;
  query.frames = WICK_TRY(parse_frames(arguments.frames));
  for (const std::string& text : arguments.pids) {
    uint32_t pid = 0;
    if (!absl::SimpleAtoi(text, &pid)) {
      return fail(fmt::format("--pid {} is not a process id", quote(text)),
                  "give a number, or a name to --comm");
    }
    query.labels.push_back({std::string(kLabels.pid), std::to_string(pid)});
  }
  for (const std::string& comm : arguments.comms) query.labels.push_back({std::string(kLabels.comm), comm});
  for (const std::string& label : arguments.labels) query.labels.push_back(WICK_TRY(parse_label(label)));
  WICK_CHECK(Filter::compile(query));
  return query;
}

}  // namespace wick
