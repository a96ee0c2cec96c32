#include "daemon/window/parked_rows.h"

#include <algorithm>
#include <map>
#include <utility>

#include "profile/pprof/pprof_parts.h"
#include "profile/stalls.h"
#include "runtimes/parked/parked_label.h"
#include "runtimes/parked/pause_label.h"

namespace wick {
namespace {

using StallId = std::tuple<int64_t, int64_t, StallKind, WallTime>;

StallId id_of(const StallLabels& stall, const Sample& row) {
  return {stall.pid, stall.tid, stall.kind, stall.start_of(row)};
}

// What a stored window tells of the next.
struct Lessons {
  WaitHistory history;
  std::map<StallId, bool> is_parked;  // Its open stalls, which were judged with more history than it has.
};

Result<Lessons> learn_from(int window, size_t memory) {
  Lessons lessons;
  const auto learn = [&lessons](Profile part) -> Result<> {
    part.duration = {};  // So that no part makes it forget another.
    lessons.history.judge(part);
    for (const Sample& row : part.samples) {
      const std::optional<StallLabels> stall = stall_labels(part, row.labels);
      if (!stall || !stall->is_ongoing) continue;
      if (const std::optional<bool> verdict = parked_label(part, row.labels))
        lessons.is_parked[id_of(*stall, row)] = *verdict;
    }
    return {};
  };
  WICK_CHECK(read_in_parts(window, {.sample_bytes = memory / 16, .table_bytes = memory / 4}, learn));
  return lessons;
}

}  // namespace

void ParkedRows::label(Profile& profile) const {
  label_pauses(profile);
  label_parked(profile, WaitHistory(history_).judge(profile));
}

void ParkedRows::label_to_resample(Profile& window) {
  label(window);
  judge_places(window);
}

void ParkedRows::note_place(uint32_t tid, const wick_stall& stall) {
  places_[{tid, stall.began / 1000}] = stall.place;
}

void ParkedRows::judge_places(const Profile& window) {
  for (const Sample& row : window.samples) {
    const std::optional<StallLabels> stall = stall_labels(window, row.labels);
    if (!stall || stall->kind != StallKind::kBlocked) continue;
    const auto found =
        places_.find({stall->tid, stall->start_of(row).time_since_epoch() / std::chrono::microseconds(1)});
    if (found == places_.end()) continue;
    seen_.insert(found->second);
    if (parked_label(window, row.labels) != true)
      last_real_[found->second % last_real_.size()] = window.start;
  }
  places_.clear();
}

// A copy of a full window would not fit in the memory budget.
bool ParkedRows::label_to_store(Profile& window, const std::function<bool()>& store) {
  const size_t strings = window.strings.size();
  const size_t label_sets = window.label_sets.size();
  std::vector<LabelSetId> labels(window.samples.size());
  std::ranges::transform(window.samples, labels.begin(), &Sample::labels);

  WaitHistory learnt = history_;
  label_pauses(window);
  label_parked(window, learnt.judge(window));
  const bool is_stored = store();
  if (is_stored) {
    history_ = std::move(learnt);
    judge_places(window);
    parked_places_.clear();
    for (const uint64_t place : std::exchange(seen_, {})) {
      if (window.start > last_real_[place % last_real_.size()] + WaitHistory::kMemory)
        parked_places_.push_back(place);
    }
  }

  for (size_t i = 0; i < labels.size(); ++i) window.samples[i].labels = labels[i];
  window.label_sets.resize(label_sets);
  window.strings.resize(strings);
  return is_stored;
}

void label_recovered(Profile& window, int previous, size_t memory) {
  Lessons lessons = previous >= 0 ? learn_from(previous, memory).value_or(Lessons()) : Lessons();
  label_pauses(window);
  std::vector<bool> parked = lessons.history.judge(window);
  for (size_t i = 0; i < parked.size(); ++i) {
    const std::optional<StallLabels> stall = stall_labels(window, window.samples[i].labels);
    if (!stall || stall->pause != Pause::kNone) continue;
    const auto earlier = lessons.is_parked.find(id_of(*stall, window.samples[i]));
    if (earlier != lessons.is_parked.end()) parked[i] = earlier->second;
  }
  label_parked(window, parked);
}

}  // namespace wick
