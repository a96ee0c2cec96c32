#include "daemon/recorder/triggers.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/store/kept_ranges.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// The last few seconds are compared with the minutes before them.
constexpr auto kRecent = 5s;
constexpr auto kShortestPast = 30s;
constexpr auto kLongestPast = 5min;

constexpr auto kBetweenLooks = 10min;

struct Rule {
  std::string_view what;
  double least = 0;  // A second.
  double factor = 0;
};

// In the order of Totals.
constexpr std::array<Rule, 4> kRules{{{"CPU", 0.5, 2}, {"memory", 0.1, 2}, {"I/O", 0.25, 2}, {"", 4, 4}}};

}  // namespace

void Triggers::note(const Drain& drain) {
  for (const Count& count : drain.counts) {
    if (count.key.kind == WICK_KIND_EXIT && (facts_of(count).status & WICK_OOM_KILLED) != 0) {
      victim_ = fmt::format("process {}", count.key.pid);
    } else if (count.key.kind < WICK_KIND_RSS && is_wait(count.key) && count.stall.began != 0 &&
               (count.key.flags & (WICK_ONGOING | WICK_REPEATED)) == 0) {
      ++stalls_;
    }
  }
  if (const auto thinned = drain.lost.find(kThinnedStalls); thinned != drain.lost.end())
    stalls_ += static_cast<double>(thinned->second);
}

std::string Triggers::unusual() const {
  const Reading& last = readings_.back();
  const auto after = std::ranges::upper_bound(readings_, last.time - kRecent, {}, &Reading::time);
  if (after == readings_.begin() || std::prev(after)->time - readings_.front().time < kShortestPast)
    return {};
  const Reading& middle = *std::prev(after);
  for (size_t i = 0; i < kRules.size(); ++i) {
    const auto rate = [i](const Reading& from, const Reading& to) {
      return (to.totals[i] - from.totals[i]) / ((to.time - from.time) / 1.0s);
    };
    const double now = rate(middle, last);
    const double usual = rate(readings_.front(), middle);
    const Rule& rule = kRules[i];
    if (now < std::max(rule.least, rule.factor * usual)) continue;
    if (rule.what.empty()) return fmt::format("{:.0f} stalls a second, usually {:.1f}", now, usual);
    return fmt::format("{} pressure of {:.0f}%, usually {:.0f}%", rule.what, 100 * now, 100 * usual);
  }
  return {};
}

std::optional<Trigger> Triggers::step(Clock::time_point now, const Pressure& pressure) {
  constexpr std::chrono::duration<double> kSecond = 1s;
  readings_.push_back(
      {now, {pressure.cpu / kSecond, pressure.memory / kSecond, pressure.io / kSecond, stalls_}});
  while (now - readings_.front().time > kLongestPast) readings_.pop_front();
  const std::string victim = std::exchange(victim_, {});
  Trigger trigger{victim.empty() ? unusual() : "OOM kill of " + victim};
  // Until then the last one keeps the detail. A kill often follows pressure, and has its own minutes after
  // it.
  std::optional<Clock::time_point>& last = victim.empty() ? last_trigger_ : last_kill_;
  if (trigger.reason.empty() || (last && now - *last < kKeptAroundTrigger)) return std::nullopt;
  last = last_trigger_ = now;
  trigger.may_look_closer = !last_look_ || now - *last_look_ >= kBetweenLooks;
  if (trigger.may_look_closer) last_look_ = now;
  return trigger;
}

}  // namespace wick
