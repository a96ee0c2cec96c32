#include "profile/metric.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "profile/history.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"

namespace wick {

std::string folded_metric(const std::string& name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", "_"}, {":", "_"}, {".", "_"}});
}

// The parts of a sum win over a column of its name, which covers only some of the inputs of a merged file.
// Running time alone does not: a profile with `cpu` and `wall` is from a tool that measures `wall` itself.
std::vector<size_t> columns_of(const Profile& profile, const std::string& metric) {
  std::vector<size_t> named;
  std::vector<size_t> parts;
  bool has_waits = false;
  for (size_t i = 0; i < profile.columns.size(); ++i) {
    const std::string& column = profile.columns[i].name;
    if (column == metric) named.push_back(i);
    if (is_part_of(metric, column)) parts.push_back(i);
    has_waits |= is_part_of(kColumns.off_cpu, column);
  }
  return !parts.empty() && (has_waits || named.empty()) ? parts : named;
}

bool includes_blocked(std::string_view metric) { return (column_spec(metric).states & kBlockedState) != 0; }

bool is_waiting_time(std::string_view metric) {
  const ColumnSpec column = column_spec(metric);
  return column.subject == Subject::kWaiting && (column.states & kRunningState) == 0;
}

Result<std::vector<int64_t>> Metric::weigh(const Profile& profile) {
  if (name_.empty()) name_ = default_column_of(profile);
  for (const Column& column : profile.columns) {
    available_.insert(column.name);
    if (is_part_of(kColumns.off_cpu, column.name))
      available_.insert({std::string(kColumns.off_cpu), std::string(kColumns.wall)});
  }
  if (!found_ && !available_.contains(name_)) {
    if (const auto alike = std::ranges::find(available_, folded_metric(name_), folded_metric);
        alike != available_.end())
      name_ = *alike;
  }

  std::vector<int64_t> weights(profile.samples.size());
  for (const size_t column : columns_of(profile, name_)) {
    const std::string& unit = profile.columns[column].unit;
    if (found_ && unit != unit_) {
      return fail(fmt::format("the metric {} is in both {} and {}", quote(name_), quote(unit_), quote(unit)),
                  "analyse each tool's profiles separately");
    }
    found_ = true;
    unit_ = unit;
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = saturating_add(weights[i], profile.values_of(i)[column]);
  }
  return weights;
}

Result<> Metric::check_found() const {
  if (found_ || available_.empty()) return {};
  return fail(fmt::format("no profile has the metric {}", quote(name_)),
              "give --metric one of: " + printable(absl::StrJoin(available_, ", ")));
}

void prefer_leak(Profile& profile) {
  // An export has the default that was chosen for it, and may be of a host that was traced in passing.
  if (profile.default_column != kColumns.cpu ||
      std::ranges::any_of(profile.metadata.episodes, is_end_of_trace))
    return;
  const std::optional<size_t> column = find_column(profile, kColumns.inuse_space);
  for (size_t i = 0; column && i < profile.samples.size(); ++i) {
    if (profile.values_of(i)[*column] > 0) profile.default_column = kColumns.inuse_space.name;
  }
}

Result<> set_default_metric(Profile& profile, const std::string& name) {
  Metric metric(name);
  const std::vector<int64_t> weights = WICK_TRY(metric.weigh(profile));
  WICK_CHECK(metric.check_found());
  const size_t column = add_column(profile, {metric.name(), metric.unit()});
  for (size_t i = 0; i < weights.size(); ++i)
    profile.values[i * profile.columns.size() + column] = weights[i];
  profile.default_column = metric.name();
  return {};
}

}  // namespace wick
