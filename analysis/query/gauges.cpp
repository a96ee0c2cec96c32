#include "analysis/query/gauges.h"

#include <algorithm>

#include "profile/look_up.h"
#include "profile/names.h"
#include "profile/processes.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {

using namespace std::chrono_literals;

const std::string& host_of(const Profile& profile, LabelSetId labels) {
  const std::string& host = label_text(profile, labels, kLabels.host);
  return host.empty() ? profile.metadata.host : host;
}

Result<> LastMoment::add(Profile profile) {
  const size_t number = ++added_;
  const size_t column = column_index(profile, gauge_);
  for (const GaugeRow& row : gauge_rows(profile)) {
    if (row.column != column) continue;
    Moment& last = last_[host_of(profile, row.sample.labels)];
    if (row.sample.stretch().last >= last.time) last = {row.sample.stretch().last, number};
  }
  waiting_.push_back({std::move(profile), number});
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    if (std::ranges::any_of(last_, [&](const auto& host) { return host.second.profile == next->number; })) {
      ++next;
      continue;
    }
    WICK_CHECK(pass_on(*next));
    next = waiting_.erase(next);
  }
  return {};
}

Result<> LastMoment::finish() {
  for (; !waiting_.empty(); waiting_.pop_front()) WICK_CHECK(pass_on(waiting_.front()));
  return {};
}

Result<> LastMoment::pass_on(Waiting& waiting) {
  Profile& profile = waiting.profile;
  const ProcessRows rows(profile);
  const size_t column = column_index(profile, gauge_);
  erase_rows(profile, [&](size_t row) {
    if (rows.gauge(row) != column) return rows.has(row);
    const Moment& last = last_[host_of(profile, profile.samples[row].labels)];
    return last.profile != waiting.number || profile.samples[row].stretch().last != last.time;
  });
  return visit_(profile);
}

void GaugeSteps::add(const std::string& host, uint32_t lane, TimeSpan stretch, int64_t value) {
  hosts_[host].push_back({stretch, lane, value});
}

std::map<int64_t, GaugeSteps::Amounts> GaugeSteps::by_step(std::chrono::nanoseconds step) const {
  const auto step_of = [step](WallTime time) { return time.time_since_epoch() / step; };
  std::map<int64_t, Amounts> steps;
  for (const auto& [host, rows] : hosts_) {
    const auto for_each_step = [&, &rows = rows](const auto& take) {
      for (const Row& row : rows) {
        const int64_t last = step_of(row.stretch.last - 1ns);
        for (int64_t at = step_of(row.stretch.first); at <= last; ++at)
          take(row, at, at == last ? row.stretch.last : WallTime((at + 1) * step));
      }
    };
    std::map<int64_t, WallTime> moments;
    for_each_step([&](const Row&, int64_t at, WallTime end) { moments[at] = std::max(moments[at], end); });
    for_each_step([&](const Row& row, int64_t at, WallTime end) {
      if (end == moments[at]) steps[at][row.lane] = saturating_add(steps[at][row.lane], row.value);
    });
  }
  return steps;
}

}  // namespace wick
