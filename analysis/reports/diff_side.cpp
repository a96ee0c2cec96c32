#include "analysis/reports/diff_side.h"

#include "analysis/query/lacking_metric.h"
#include "analysis/query/whole_run.h"
#include "analysis/reports/frames.h"
#include "analysis/reports/summed_names.h"
#include "profile/names.h"
#include "profile/schema.h"

namespace wick {
namespace {

double column_sum(const Profile& profile, std::string_view name) {
  double sum = 0;
  for (size_t column = 0; column < profile.columns.size(); ++column) {
    if (profile.columns[column].name != name) continue;
    for (size_t i = 0; i < profile.samples.size(); ++i)
      sum += static_cast<double>(profile.values_of(i)[column]);
  }
  return sum;
}

}  // namespace

std::optional<Needs> DiffSide::needs() {
  const std::string& metric = metric_.name();
  const std::optional<Detail> detail = parse_detail(by_);
  if ((detail && !is_summarized(*detail)) ||
      (!metric.empty() && std::ranges::count(kComparedMetrics, metric) == 0))
    return std::nullopt;
  const auto add_up = [this, metric](const std::shared_ptr<SummedRows>& section) -> Finish {
    return [this, names = add_up_names(section, metric, by_, true)]() -> Result<> {
      for (const SummedNames::Sum& sum : names->sums) {
        if (sum.total.amount == 0) continue;
        const uint32_t id = names_.id(sum.name);
        rows_.resize(this->names().names().size());
        rows_[id].self.add(sum.self);
        rows_[id].total.add(sum.total);
        rows_[id].last_stack = ++stacks_;
        sum_.add(sum.self);
      }
      return {};
    };
  };
  Needs needs{.metrics = {metric}, .stacks = {add_up}};
  if (!detail) needs.by = {label_key(by_)};
  return needs;
}

Result<> DiffSide::add(const Profile& profile) {
  const std::vector<int64_t> weights = WICK_TRY(metric_.weigh(profile));
  summary_.add(profile, weights);
  if (is_left_out(profile, weights)) return {};
  recorded_.add(profile);
  const uint32_t runs = may_be_run(profile.metadata) ? 1 : profile.metadata.runs.value_or(0);
  runs_ += runs;
  has_stretch_ |= runs == 0;
  has_known_run_ |= profile.metadata.runs > 0U;
  running_ += column_sum(profile, kColumns.cpu);
  runnable_ += column_sum(profile, kColumns.runqueue);
  if (profile.summed) return {};

  const std::vector<double> variances = sampling_variances(profile, metric_.name(), weights);
  // Adds up by stack or label set first, so that each is named once.
  const std::optional<Detail> detail = parse_detail(by_);
  const std::string key = label_key(by_);
  std::vector<Estimate> groups(detail ? profile.stacks.size() : profile.label_sets.size());
  for (size_t i = 0; i < weights.size(); ++i)
    groups[detail ? profile.samples[i].stack : profile.samples[i].labels].add({weights[i], variances[i]});
  Frames frames(profile, detail.value_or(Detail::kFunction), names_.exact());
  for (uint32_t id = 0; id < groups.size(); ++id) {
    if (groups[id].amount == 0) continue;
    if (detail) {
      credit(frames.of(id), groups[id]);
    } else {
      const uint32_t row = names_.exact().id(label_row_name(profile, {.labels = id}, key));
      credit(std::span(&row, 1), groups[id]);
    }
  }
  return {};
}

void DiffSide::credit(std::span<const uint32_t> frames, const Estimate& estimate) {
  const std::span<const uint32_t> rows = names_.by_exact_id();
  rows_.resize(names().names().size());
  sum_.add(estimate);
  rows_[rows[frames.front()]].self.add(estimate);
  ++stacks_;
  for (const uint32_t frame : frames) {
    const uint32_t row = rows[frame];
    if (std::exchange(rows_[row].last_stack, stacks_) != stacks_) rows_[row].total.add(estimate);
  }
}

double DiffSide::cpu_share() const {
  return running_ > 0 && runnable_ > 0 ? running_ / (running_ + runnable_) : 1;
}

}  // namespace wick
