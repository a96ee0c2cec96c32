#include "runtimes/parked/pause_label.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "profile/intern.h"
#include "profile/look_up.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/stalls.h"
#include "runtimes/parked/parked_label.h"
#include "runtimes/parked/pause_signs.h"

namespace wick {
namespace {

// Looks at each function and stack once, when a row first needs it.
class StackSigns {
 public:
  explicit StackSigns(const Profile& profile)
      : profile_(profile), functions_(profile.functions.size()), stacks_(profile.stacks.size()) {}

  PauseSigns of(StackId stack) {
    std::optional<PauseSigns>& known = stacks_[stack];
    if (known) return *known;
    PauseSigns signs = 0;
    for (const LocationId location : profile_.stacks[stack]) {
      for (const Line& line : profile_.locations[location].lines) {
        std::optional<PauseSigns>& own = functions_[line.function];
        if (!own) own = pause_signs_of(profile_.strings[profile_.functions[line.function].name]);
        signs |= *own;
      }
    }
    return known.emplace(signs);
  }

 private:
  const Profile& profile_;
  std::vector<std::optional<PauseSigns>> functions_;
  std::vector<std::optional<PauseSigns>> stacks_;
};

struct StallRow {
  size_t index = 0;
  int64_t pid = 0;
  int64_t tid = 0;
  TimeSpan stretch;
  bool is_running = false;
  PauseSigns signs = 0;

  [[nodiscard]] bool has_any(PauseSigns wanted) const { return (signs & wanted) != 0; }
};

// Not run-queue stalls: what holds those up is the lack of a CPU.
std::vector<StallRow> find_stalls(const Profile& profile, StackSigns& signs) {
  std::vector<std::optional<StallLabels>> labels(profile.label_sets.size());
  for (LabelSetId id = 0; id < labels.size(); ++id) labels[id] = stall_labels(profile, id);
  std::vector<StallRow> stalls;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    const std::optional<StallLabels>& stall = labels[row.labels];
    if (!stall || stall->kind == StallKind::kRunqueue || !row.has_time()) continue;
    const bool is_running = stall->kind == StallKind::kRunning;
    const PauseSigns own = is_running ? 0 : signs.of(row.stack);
    if (is_running || own != 0) stalls.push_back({i, stall->pid, stall->tid, row.stretch(), is_running, own});
  }
  return stalls;
}

// Counts the CPU samples that have each sign.
class Votes {
 public:
  void add(PauseSigns signs, int64_t samples) {
    all_ = saturating_add(all_, samples);
    for (size_t bit = 0; bit < with_.size(); ++bit) {
      if ((signs >> bit & 1) != 0) with_[bit] = saturating_add(with_[bit], samples);
    }
  }

  [[nodiscard]] PauseSigns of_most() const {
    PauseSigns signs = 0;
    for (size_t bit = 0; bit < with_.size(); ++bit) signs |= with_[bit] > all_ / 2 ? 1 << bit : 0;
    return signs;
  }

 private:
  int64_t all_ = 0;
  std::array<int64_t, std::numeric_limits<PauseSigns>::digits> with_{};
};

int64_t tid_of(const Profile& profile, LabelSetId labels) {
  for (const Label& label : profile.label_sets[labels]) {
    if (profile.strings[label.key] == kLabels.tid) return label.number;
  }
  return -1;
}

// A running stall's own stack will not do: collections that begin in many places are in no typical stack.
void sign_running_stalls(const Profile& profile, StackSigns& signs, std::vector<StallRow>& stalls) {
  absl::flat_hash_map<int64_t, std::vector<size_t>> by_thread;
  for (size_t i = 0; i < stalls.size(); ++i) {
    if (stalls[i].is_running) by_thread[stalls[i].tid].push_back(i);
  }
  const size_t column = column_index(profile, kColumns.samples);
  if (by_thread.empty() || column == profile.columns.size()) return;
  const auto end_of = [&stalls](size_t i) { return stalls[i].stretch.last; };
  for (auto& [tid, own] : by_thread) std::ranges::sort(own, {}, end_of);

  absl::flat_hash_map<size_t, Votes> votes;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    const int64_t samples = profile.values_of(i)[column];
    if (samples <= 0 || !row.has_time()) continue;
    const auto thread = by_thread.find(tid_of(profile, row.labels));
    if (thread == by_thread.end()) continue;
    const TimeSpan stretch = row.stretch();
    for (auto stall = std::ranges::upper_bound(thread->second, stretch.first, {}, end_of);
         stall != thread->second.end() && stalls[*stall].stretch.first < stretch.last; ++stall)
      votes[*stall].add(signs.of(row.stack), samples);
  }
  for (const auto& [stall, its] : votes) stalls[stall].signs = its.of_most();
}

// Stretches of time, which may overlap.
class Stretches {
 public:
  void add(TimeSpan stretch) { all_.push_back(stretch); }

  // Call it between add() and cover_half_of().
  void join() {
    std::ranges::sort(all_, {}, &TimeSpan::first);
    std::vector<TimeSpan> joined;
    for (const TimeSpan& stretch : all_) {
      if (joined.empty() || joined.back().last < stretch.first) joined.push_back(stretch);
      joined.back().last = std::max(joined.back().last, stretch.last);
    }
    all_ = std::move(joined);
  }

  [[nodiscard]] bool cover_half_of(TimeSpan whole) const {
    std::chrono::nanoseconds covered{};
    for (auto part = std::ranges::upper_bound(all_, whole.first, {}, &TimeSpan::last);
         part != all_.end() && part->first < whole.last; ++part)
      covered += std::min(part->last, whole.last) - std::max(part->first, whole.first);
    return covered > whole.length() / 2;
  }

 private:
  std::vector<TimeSpan> all_;
};

// When one process had stopped all its threads, and why.
struct Stops {
  Stretches to_collect;
  Stretches for_other_work;

  void learn(const StallRow& stall) {
    if (stall.has_any(kOperates)) {
      (stall.has_any(kCollects) ? to_collect : for_other_work).add(stall.stretch);
    } else if (stall.has_any(kAsksToStop) && stall.has_any(kCollects | kAllocates | kCollector)) {
      to_collect.add(stall.stretch);
    }
  }

  // A thread that has asked for a collection may still be waiting behind another operation.
  [[nodiscard]] bool is_collection(TimeSpan stretch) const {
    return to_collect.cover_half_of(stretch) && !for_other_work.cover_half_of(stretch);
  }
};

Pause pause_of(const StallRow& stall, const Stops& stops) {
  if (stall.has_any(kCollects)) return Pause::kGc;
  if (stall.has_any(kAsksToStop | kOperates | kStopped))
    return stops.is_collection(stall.stretch) ? Pause::kGc : Pause::kSafepoint;
  // The collector's threads also run beside the program, and some of them idle through a pause.
  const bool takes_part = stall.has_any(stall.is_running ? kCollector : kAllocates);
  return takes_part && stops.is_collection(stall.stretch) ? Pause::kGc : Pause::kNone;
}

}  // namespace

void label_pauses(Profile& profile) {
  StackSigns signs(profile);
  std::vector<StallRow> stalls = find_stalls(profile, signs);
  sign_running_stalls(profile, signs, stalls);
  absl::flat_hash_map<int64_t, Stops> processes;
  for (const StallRow& stall : stalls) processes[stall.pid].learn(stall);
  for (auto& [pid, stops] : processes) {
    stops.to_collect.join();
    stops.for_other_work.join();
  }

  std::array<std::optional<Label>, kPauseNames.size()> labels;
  absl::flat_hash_map<std::pair<LabelSetId, Pause>, LabelSetId> made;
  for (const StallRow& stall : stalls) {
    const Pause pause = pause_of(stall, processes.at(stall.pid));
    LabelSetId& set = profile.samples[stall.index].labels;
    if (pause == Pause::kNone || parked_label(profile, set)) continue;
    std::optional<Label>& label = labels[static_cast<size_t>(pause)];
    if (!label) label = {.key = intern(profile, kLabels.pause), .text = intern(profile, name_of(pause))};
    const auto [labelled, is_new] = made.try_emplace({set, pause});
    if (is_new) labelled->second = add_set_with(profile, set, *label);
    set = labelled->second;
  }
}

}  // namespace wick
