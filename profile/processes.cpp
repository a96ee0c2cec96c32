#include "profile/processes.h"

#include <algorithm>
#include <map>

#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

const Label* label_of(const Profile& profile, size_t row, std::string_view key) {
  return find_label(profile, profile.samples[row].labels, key);
}

}  // namespace

ProcessRows::ProcessRows(const Profile& profile) : profile_(profile) {
  for (size_t column = 0; column < profile.columns.size(); ++column) {
    if (is_gauge(profile.columns[column].name)) gauges_.push_back(column);
    if (profile.columns[column].name == kColumns.exits) exits_ = column;
  }
}

// Another tool's column of that name has no stretches, and is an ordinary one.
std::optional<size_t> ProcessRows::gauge(size_t row) const {
  for (const size_t column : gauges_) {
    if (profile_.values_of(row)[column] != 0 && profile_.samples[row].has_fine_time()) return column;
  }
  return std::nullopt;
}

bool ProcessRows::is_single_exit(size_t row) const {
  return is_exit(row) && profile_.samples[row].has_fine_time() &&
         label_of(profile_, row, kLabels.started_us) != nullptr;
}

WallTime process_start(const Profile& profile, LabelSetId labels) {
  const int64_t microseconds = label_number(profile, labels, kLabels.started_us);
  return WallTime(std::clamp<int64_t>(microseconds, 0, INT64_MAX / 2000) * 1us);
}

bool describes_processes(std::string_view metric) { return is_gauge(metric) || metric == kColumns.exits; }

bool erase_rows(Profile& profile, const std::function<bool(size_t)>& is_unwanted) {
  const size_t width = profile.columns.size();
  const size_t rows = profile.samples.size();
  size_t kept = 0;
  for (size_t i = 0; i < rows; ++i) {
    if (is_unwanted(i)) continue;
    if (kept != i) std::ranges::copy(profile.values_of(i), &profile.values[kept * width]);
    profile.samples[kept++] = profile.samples[i];
  }
  profile.samples.resize(kept);
  profile.values.resize(kept * width);
  return kept < rows;
}

void erase_process_rows(Profile& profile) {
  if (const ProcessRows rows(profile); rows.can_be())
    erase_rows(profile, [&](size_t row) { return rows.has(row); });
}

std::vector<GaugeRow> gauge_rows(const Profile& profile) {
  std::vector<GaugeRow> all;
  const ProcessRows rows(profile);
  for (size_t i = 0; rows.can_be() && i < profile.samples.size(); ++i) {
    if (const std::optional<size_t> column = rows.gauge(i))
      all.push_back({profile.samples[i], *column, profile.values_of(i)[*column]});
  }
  return all;
}

void join_gauges(std::vector<GaugeRow>& rows, std::chrono::seconds step) {
  std::ranges::sort(rows, {}, [](const GaugeRow& row) {
    return std::tuple(row.column, row.sample.labels, row.sample.time, row.sample.offset);
  });
  const auto place = [step](const GaugeRow& row) {
    return std::tuple(row.column, row.sample.labels, row.sample.time.time_since_epoch() / step);
  };
  std::vector<GaugeRow> joined;
  for (const GaugeRow& row : rows) {
    if (joined.empty() || place(joined.back()) != place(row) ||
        row.sample.stretch().first - joined.back().sample.stretch().last > 1s) {
      joined.push_back(row);
      continue;
    }
    GaugeRow& last = joined.back();
    last.sample.set_stretch({last.sample.stretch().first, row.sample.stretch().last});
    last.value = std::max(last.value, row.value);
  }
  rows = std::move(joined);
}

bool join_gauges(Profile& profile, std::chrono::seconds step) {
  std::vector<GaugeRow> rows = gauge_rows(profile);
  const size_t before = rows.size();
  join_gauges(rows, step);
  if (rows.size() == before) return false;
  erase_rows(profile, [old = ProcessRows(profile)](size_t row) { return old.gauge(row).has_value(); });
  for (const GaugeRow& row : rows) {
    profile.samples.push_back(row.sample);
    profile.values.resize(profile.values.size() + profile.columns.size());
    profile.values[profile.values.size() - profile.columns.size() + row.column] = row.value;
  }
  return true;
}

void extend_gauges(Profile& profile) {
  if (std::ranges::count(profile.metadata.episodes, EpisodeKind::kPause, &Episode::kind) != 0) return;
  const ProcessRows rows(profile);
  std::map<std::pair<int64_t, StringId>, size_t> last;  // By pid, or else by cgroup.
  for (size_t i = 0; rows.can_be() && i < profile.samples.size(); ++i) {
    if (!rows.gauge(i) && !rows.is_single_exit(i)) continue;
    const Label* const pid = label_of(profile, i, kLabels.pid);
    const Label* const cgroup = pid == nullptr ? label_of(profile, i, kLabels.cgroup) : nullptr;
    size_t& known =
        last.try_emplace({pid != nullptr ? pid->number : 0, cgroup != nullptr ? cgroup->text : 0}, i)
            .first->second;
    if (profile.samples[i].stretch().first > profile.samples[known].stretch().first) known = i;
  }
  for (const auto& [owner, row] : last) {
    const TimeSpan stretch = profile.samples[row].stretch();
    if (rows.gauge(row))
      profile.samples[row].set_stretch(
          {stretch.first, std::max(stretch.last, profile.start + profile.duration)});
  }
}

void thin_gauges(std::vector<GaugeRow>& rows, size_t room) {
  for (const std::chrono::seconds step : {5s, 20s, 60s, 600s, 3600s, 86'400s}) {
    if (rows.size() <= room) return;
    join_gauges(rows, step);
  }
  std::ranges::stable_sort(rows, std::greater(), &GaugeRow::value);
  rows.resize(std::min(rows.size(), room));
}

std::vector<uint32_t> notable_exits(const Profile& profile, size_t room) {
  std::vector<uint32_t> exits;
  const ProcessRows rows(profile);
  for (uint32_t i = 0; rows.can_be() && i < profile.samples.size(); ++i) {
    if (rows.is_single_exit(i)) exits.push_back(i);
  }
  if (exits.size() <= room) return exits;
  std::ranges::stable_sort(exits, {}, [&](uint32_t row) {
    return std::tuple(label_of(profile, row, kLabels.oom) == nullptr,
                      label_of(profile, row, kLabels.signal) == nullptr,
                      label_of(profile, row, kLabels.started_us)->number / 1'000'000 -
                          number_of(profile.samples[row].time));
  });
  exits.resize(room);
  return exits;
}

}  // namespace wick
