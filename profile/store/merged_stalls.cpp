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

// Only the last piece of a stall can know these.
bool is_of_end(std::string_view key) {
  return key == kLabels.waker || key == kLabels.waker_pid || key == kLabels.waker_tid ||
         key == kLabels.ongoing;
}

class StallMerger {
 public:
  explicit StallMerger(Profile& profile) : profile_(profile), facts_(label_facts(profile)) {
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
    const auto continues = [&](uint32_t earlier, uint32_t later) {
      return labels_of(earlier).is_ongoing && identity(earlier) == identity(later) &&
             profile_.samples[later].stretch().first - profile_.samples[earlier].stretch().last <=
                 kWidestSeam;
    };
    for (size_t first = 0, end = 1; first < rows_.size(); first = end++) {
      while (end < rows_.size() && continues(rows_[end - 1], rows_[end])) ++end;
      if (end - first > 1) join(std::span(rows_).subspan(first, end - first));
    }
    if (facts_.size() < profile_.label_sets.size()) facts_ = label_facts(profile_);
    std::erase_if(rows_, [this](uint32_t index) { return is_gone_[index]; });
  }

  void keep_longest(std::chrono::seconds step, PiecesAtHand pieces) {
    std::map<std::pair<uint32_t, int64_t>, std::vector<uint32_t>> by_process_and_step;
    for (const uint32_t index : rows_) {
      const Sample& row = profile_.samples[index];
      const StallLabels stall = labels_of(index);
      if (facts_[row.labels].is_parked) {
        make_sum(index);
      } else if (pieces == PiecesAtHand::kAllThere || (!stall.began && !stall.is_ongoing)) {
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

  // Into the last of them.
  void join(std::span<const uint32_t> pieces) {
    const uint32_t best = std::ranges::max(pieces, {}, [this](uint32_t index) {
      return std::pair(!profile_.stacks[profile_.samples[index].stack].empty(),
                       std::ranges::max(profile_.values_of(index)));
    });
    std::vector<Label> labels = joined_labels(pieces, best);
    Sample& row = profile_.samples[pieces.back()];
    TimeSpan whole{profile_.samples[pieces.front()].stretch().first, row.stretch().last};
    for (const uint32_t earlier : pieces.first(pieces.size() - 1)) {
      std::ranges::transform(profile_.values_of(earlier), profile_.values_of(pieces.back()),
                             &profile_.values[pieces.back() * profile_.columns.size()], saturating_add);
      whole.last = std::max(whole.last, profile_.samples[earlier].stretch().last);
      is_gone_[earlier] = true;
    }
    row.set_stretch(whole);
    row.stack = profile_.samples[best].stack;
    row.labels = profile_.label_sets.size();
    profile_.label_sets.push_back(std::move(labels));
  }

  [[nodiscard]] std::vector<Label> joined_labels(std::span<const uint32_t> pieces, uint32_t best) const {
    const auto source_of = [&](std::string_view key) {
      if (key == kLabels.began_us) return pieces.front();
      return is_of_end(key) ? pieces.back() : best;
    };
    std::vector<Label> labels;
    for (const uint32_t index : pieces) {
      std::ranges::copy_if(
          profile_.label_sets[profile_.samples[index].labels], std::back_inserter(labels),
          [&](const Label& label) { return source_of(profile_.strings[label.key]) == index; });
    }
    std::ranges::stable_sort(labels, {}, &Label::key);
    return labels;
  }

  void make_sum(uint32_t index) {
    Sample& row = profile_.samples[index];
    LabelFacts facts = facts_[row.labels];
    const auto [sum, is_new] = sums_.try_emplace(facts.as_sum);
    if (is_new) {
      std::vector<Label> labels = profile_.label_sets[row.labels];
      erase_event_labels(profile_, labels);
      facts.stall.reset();
      sum->second = facts_.size();
      profile_.label_sets.push_back(std::move(labels));
      facts_.push_back(facts);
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

bool keep_longest_stalls(Profile& profile, std::chrono::seconds step, PiecesAtHand pieces) {
  if (profile.columns.empty() || std::ranges::none_of(profile.samples, &Sample::has_fine_time)) return false;
  StallMerger stalls(profile);
  stalls.join_pieces();
  stalls.keep_longest(step, pieces);
  return stalls.finish();
}

void make_stalls_sums(Profile& profile) {
  for (std::vector<Label>& labels : profile.label_sets) erase_event_labels(profile, labels);
}

}  // namespace wick
