#include "profile/store/merged_stalls.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/label_facts.h"

namespace wick {
namespace {

// Windows meet more closely than this, unless time is missing between them.
constexpr std::chrono::milliseconds kWidestSeam{10};

void erase_event_labels(const Profile& profile, std::vector<Label>& labels) {
  std::erase_if(labels, [&](const Label& label) { return is_event_label(profile.strings[label.key]); });
}

class StallRows {
 public:
  explicit StallRows(Profile& profile) : profile_(profile), facts_(label_facts(profile)) {
    for (uint32_t index = 0; index < profile.samples.size(); ++index) {
      if (is_stall(profile.samples[index], facts_)) rows_.push_back(index);
    }
  }

  void join_pieces() {
    const auto identity = [this](uint32_t index) {
      const StallLabels stall = labels_of(index);
      return std::tuple(stall.pid, stall.tid, stall.kind, stall.start_of(profile_.samples[index]));
    };
    std::ranges::sort(rows_, {}, [&](uint32_t index) {
      return std::tuple(identity(index), profile_.samples[index].stretch().first, index);
    });
    for (size_t i = 1; i < rows_.size(); ++i) {
      const TimeSpan earlier = profile_.samples[rows_[i - 1]].stretch();
      const TimeSpan later = profile_.samples[rows_[i]].stretch();
      if (labels_of(rows_[i - 1]).is_ongoing && identity(rows_[i - 1]) == identity(rows_[i]) &&
          later.first - earlier.last <= kWidestSeam)
        join(rows_[i - 1], rows_[i], {earlier.first, std::max(earlier.last, later.last)});
    }
    std::erase_if(rows_, [this](uint32_t index) { return is_gone_[index]; });
  }

  void keep_longest(std::chrono::seconds step, StallPieces pieces) {
    std::map<std::pair<uint32_t, int64_t>, std::vector<uint32_t>> by_process_and_step;
    for (const uint32_t index : rows_) {
      const Sample& row = profile_.samples[index];
      const StallLabels stall = labels_of(index);
      if (facts_[row.labels].is_parked) {
        make_sum(index);
      } else if (pieces == StallPieces::kAllThere || (!stall.began && !stall.is_ongoing)) {
        by_process_and_step[{facts_[row.labels].process, row.time.time_since_epoch() / step}].push_back(
            index);
      }
    }
    const size_t kept = stalls_per_step(step);
    for (auto& [key, rows] : by_process_and_step) {
      if (rows.size() <= kept) continue;
      put_longest_first(profile_, facts_, rows, kept);
      for (const uint32_t index : std::span(rows).subspan(kept)) make_sum(index);
      profile_.metadata.lost[std::string(kFoldedStalls)] += rows.size() - kept;
    }
  }

  bool finish() {
    const size_t width = profile_.columns.size();
    size_t kept = 0;
    for (size_t index = 0; index < profile_.samples.size(); ++index) {
      if (is_gone_[index]) continue;
      if (kept != index) std::ranges::copy(profile_.values_of(index), &profile_.values[kept * width]);
      profile_.samples[kept++] = profile_.samples[index];
    }
    profile_.samples.resize(kept);
    profile_.values.resize(kept * width);
    return kept < is_gone_.size() || !sums_.empty();
  }

 private:
  [[nodiscard]] StallLabels labels_of(uint32_t index) const {
    return facts_[profile_.samples[index].labels].stall.value_or(StallLabels());
  }

  LabelSetId add_labels(std::vector<Label> labels, const LabelFacts& facts) {
    profile_.label_sets.push_back(std::move(labels));
    facts_.push_back(facts);
    return facts_.size() - 1;
  }

  void join(uint32_t earlier, uint32_t later, TimeSpan both) {
    std::ranges::transform(profile_.values_of(earlier), profile_.values_of(later),
                           &profile_.values[later * profile_.columns.size()], saturating_add);
    is_gone_[earlier] = true;
    Sample& row = profile_.samples[later];
    row.set_stretch(both);
    LabelFacts facts = facts_[row.labels];
    if (!facts.stall || facts.stall->began != both.first) return;
    facts.stall->began.reset();
    std::vector<Label> labels = profile_.label_sets[row.labels];
    std::erase_if(labels,
                  [this](const Label& label) { return profile_.strings[label.key] == kLabels.began_us; });
    row.labels = add_labels(std::move(labels), facts);
  }

  void make_sum(uint32_t index) {
    Sample& row = profile_.samples[index];
    LabelFacts facts = facts_[row.labels];
    const auto [sum, is_new] = sums_.try_emplace(facts.as_sum);
    if (is_new) {
      std::vector<Label> labels = profile_.label_sets[row.labels];
      erase_event_labels(profile_, labels);
      facts.stall.reset();
      sum->second = add_labels(std::move(labels), facts);
    }
    row.labels = sum->second;
  }

  Profile& profile_;
  std::vector<LabelFacts> facts_;
  std::vector<uint32_t> rows_;
  std::vector<bool> is_gone_ = std::vector<bool>(profile_.samples.size());  // Joined to a later piece.
  absl::flat_hash_map<uint32_t, LabelSetId> sums_;                          // By LabelFacts::as_sum.
};

}  // namespace

bool keep_longest_stalls(Profile& profile, std::chrono::seconds step, StallPieces pieces) {
  if (std::ranges::none_of(profile.samples, &Sample::has_fine_time)) return false;
  StallRows stalls(profile);
  stalls.join_pieces();
  stalls.keep_longest(step, pieces);
  return stalls.finish();
}

void make_stalls_sums(Profile& profile) {
  for (std::vector<Label>& labels : profile.label_sets) erase_event_labels(profile, labels);
}

}  // namespace wick
