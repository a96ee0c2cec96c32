#include "profile/import/perf_columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "profile/import/import_limits.h"
#include "profile/metric.h"
#include "profile/schema.h"

namespace wick {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr size_t kLongestName = 200;

// Without modifiers and terms, as in "cycles:ppp" and "cpu-clock/freq=99/", and spelled as Wick's counters
// are.
std::string short_name(std::string_view event) {
  if (const size_t colon = event.rfind(':');
      colon != kNone && event.find_first_not_of("ukhIGHpPSDWe", colon + 1) == kNone)
    event = event.substr(0, colon);
  if (event.find('=') != kNone) event = event.substr(0, event.find('/'));
  return folded_metric(std::string(event));
}

// The period of these is in nanoseconds.
bool is_clock(std::string_view event) {
  const std::string name = short_name(event.substr(0, event.find('/')));
  return name == "cpu_clock" || name == "task_clock";
}

bool is_wicks(std::string_view column) { return column_spec(column).subject != Subject::kEvents; }

}  // namespace

Result<std::span<const int64_t>> PerfColumns::values_of(std::string_view name, std::optional<int64_t> period,
                                                        ImportBuilder& builder) {
  auto known = by_name_.find(absl::string_view(name.data(), name.size()));
  if (known == by_name_.end()) {
    if (name.size() > kLongestName) return past_limit(kLongestName, "bytes in the name of an event");
    if (events_.size() == import_limits::kPerfEvents) return past_limit(import_limits::kPerfEvents, "events");
    const auto add_column = [&] {
      values_.push_back(0);
      return builder.add_column({std::to_string(values_.size()), ""});
    };
    known = by_name_.emplace(name, events_.size()).first;
    events_.push_back({printable(name), add_column()});
    if (period) events_.back().periods = add_column();
  }
  const Event& event = events_[known->second];
  if (period.has_value() != event.periods.has_value()) {
    return fail(fmt::format("only some samples of the event {} have a period", quote(name)),
                "give each output of `perf script` as a file of its own");
  }
  if (period.value_or(0) < 0) return fail("a period is negative", "run `perf script` again");
  std::ranges::fill(values_, 0);
  values_[event.samples] = 1;
  if (period) values_[*event.periods] = *period;
  return values_;
}

std::string PerfColumns::column_name(const Event& event) const {
  if (event.name.empty()) return "period";
  std::string name = short_name(event.name);
  const auto is_alike = [&](const Event& other) { return short_name(other.name) == name; };
  if (name.empty() || is_wicks(name) || std::ranges::count_if(events_, is_alike) > 1) name = event.name;
  return is_wicks(name) ? "perf_" + name : name;
}

void PerfColumns::name_columns(Profile& profile) const {
  if (events_.empty()) {
    profile.columns = {kColumns.samples.column()};
    return;
  }
  const auto clock = std::ranges::find_if(events_, is_clock, &Event::name);
  const Event& main = clock != events_.end() ? *clock : events_.front();
  for (const Event& event : events_) {
    const std::string name = column_name(event);
    if (!event.periods) {
      profile.columns[event.samples] = {name, "samples"};
      continue;
    }
    profile.columns[event.samples] = {name + "_samples", std::string(kCountUnit)};
    const std::string_view unit = is_clock(event.name) ? kNanosecondsUnit : kCountUnit;
    profile.columns[*event.periods] = {name, std::string(event.name.empty() ? "" : unit)};
  }
  profile.columns[main.samples] = kColumns.samples.column();
  if (main.periods && is_clock(main.name)) profile.columns[*main.periods] = kColumns.cpu.column();
  profile.default_column = profile.columns[main.periods.value_or(main.samples)].name;
}

}  // namespace wick
