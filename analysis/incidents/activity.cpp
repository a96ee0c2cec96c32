#include "analysis/incidents/activity.h"

#include <algorithm>

#include "analysis/query/gauges.h"
#include "analysis/query/range_cut.h"
#include "profile/look_up.h"
#include "profile/names.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr size_t kMostStallsRead = 200'000;  // At a time.

bool overlap(TimeSpan a, TimeSpan b) { return a.first < b.last && b.first < a.last; }

// Spans that are closer than a window are read together.
std::vector<TimeSpan> joined(std::span<const TimeSpan> sorted) {
  std::vector<TimeSpan> reads;
  for (const TimeSpan span : sorted) {
    if (reads.empty() || span.first > reads.back().last + 1min) reads.push_back(span);
    reads.back().last = std::max(reads.back().last, span.last);
  }
  return reads;
}

void add_sums(const Profile& profile, std::span<const TimeSpan> spans, StallStacks& stacks,
              Activities& into) {
  const std::array columns{column_index(profile, kColumns.blocked), column_index(profile, kColumns.runqueue),
                           column_index(profile, kColumns.cpu)};  // By StallKind.
  const StallRows stalls(profile);
  ParkedWaits parked(profile);
  stacks.begin(profile);
  std::vector<std::optional<Activity>> by_labels(profile.label_sets.size());
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    const std::span<const int64_t> values = profile.values_of(i);
    const auto* const column =
        std::ranges::find_if(columns, [&](size_t at) { return at < values.size() && values[at] > 0; });
    if (column == columns.end() || !row.has_time() || stalls.has(row) ||
        std::ranges::none_of(spans, std::bind_front(overlap, row.stretch())))
      continue;
    std::optional<Activity>& labelled = by_labels[row.labels];
    if (!labelled) {
      labelled = {.host = host_of(profile, row.labels),
                  .pid = label_number(profile, row.labels, kLabels.pid),
                  .tid = label_number(profile, row.labels, kLabels.tid),
                  .context = std::make_shared<StallContext>(stall_context(profile, row.labels))};
    }
    Activity activity = *labelled;
    activity.span = row.stretch();
    activity.amount = nanoseconds(values[*column]);
    activity.kind = static_cast<StallKind>(column - columns.begin());
    activity.is_parked = activity.kind == StallKind::kBlocked && parked.is_parked(row);
    activity.stack = stacks.stack(row.stack);
    into.add(std::move(activity));
  }
}

}  // namespace

Activity Activity::of(const Stall& stall) {
  return {stall.span,
          stall.span.length(),
          stall.kind,
          true,
          stall.is_parked,
          stall.end,
          stall.pause,
          stall.host,
          stall.pid,
          stall.tid,
          std::make_shared<StallContext>(stall.context),
          stall.stack};
}

nanoseconds Activity::time_in(TimeSpan part) const {
  return nanoseconds(span.length() > 0ns ? span.share(amount.count(), part) : 0);
}

Result<Activities> Activities::read(Input input, std::vector<TimeSpan> spans) {
  std::ranges::sort(spans, {}, &TimeSpan::first);
  input.warn = [](const Error&) {};  // The first reading has met the same files.
  input.visit_processes = nullptr;
  const FrameLevel frames = std::exchange(input.query.frames, FrameLevel::kAll);
  if (!input.hides_the_rest) input.query = {};
  input.query.metric = kColumns.cpu;
  input.query.no_parked = false;
  Activities activities;
  StallStacks stacks(frames);
  activities.names.push_back(stacks.names());
  for (const TimeSpan range : joined(spans)) {
    input.query.range = {second_of(range.first), std::chrono::ceil<std::chrono::seconds>(range.last)};
    const auto is_wanted = [&](TimeSpan stall) {
      return std::ranges::any_of(spans, std::bind_front(overlap, stall));
    };
    Stalls stalls({.has_parked = true, .limit = kMostStallsRead, .is_wanted = is_wanted, .frames = frames});
    WICK_CHECK(read_input(input, [&](const Profile& profile) {
      add_sums(profile, spans, stacks, activities);
      return stalls.add(profile);
    }));
    const StallTable table = stalls.table();
    activities.names.push_back(table.names);
    activities.is_cut |= table.summary.records > std::ssize(table.stalls);
    for (const Stall& stall : table.stalls) activities.add(Activity::of(stall));
  }
  return activities;
}

// A long stall is in each reading that it touches, and the last knows the most of it.
void Activities::add(Activity activity) {
  std::vector<Activity>& own = threads_[activity.tid];
  if (activity.is_stall && activity.span.length() > 1min) {
    std::erase_if(own, [&](const Activity& old) {
      return old.is_stall && old.span.first == activity.span.first && old.kind == activity.kind &&
             old.is_on(activity.host);
    });
  }
  own.push_back(std::move(activity));
}

std::vector<const Activity*> Activities::all(TimeSpan span, const Wanted& is_wanted) const {
  std::vector<const Activity*> found;
  for (const auto& [tid, activities] : threads_) {
    for (const Activity& activity : activities) {
      if (overlap(activity.span, span) && is_wanted(activity)) found.push_back(&activity);
    }
  }
  // So that ties fall the same way in every run.
  std::ranges::stable_sort(found, {}, &Activity::tid);
  return found;
}

std::vector<const Activity*> Activities::of_thread(std::string_view host, int64_t tid, TimeSpan span) const {
  std::vector<const Activity*> found;
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return found;
  for (const Activity& activity : thread->second) {
    if (overlap(activity.span, span) && activity.is_on(host)) found.push_back(&activity);
  }
  return found;
}

Share heaviest(std::span<const Activity* const> activities, TimeSpan span) {
  const auto group_of = [](const Activity& one) {
    return std::tuple(one.pid, one.kind, std::string_view(one.context->wait), one.stack->own().function);
  };
  absl::flat_hash_map<decltype(group_of(Activity())), nanoseconds> groups;
  absl::flat_hash_map<const StallStack*, nanoseconds> stacks;
  for (const Activity* activity : activities) {
    groups[group_of(*activity)] += activity->time_in(span);
    stacks[activity->stack.get()] += activity->time_in(span);
  }
  const auto largest = std::ranges::max_element(activities, {}, [&](const Activity* one) {
    // A stall can be followed, and a sum cannot.
    return std::tuple(groups[group_of(*one)], one->is_stall ? one->time_in(span) : 0ns,
                      stacks[one->stack.get()], one->time_in(span));
  });
  return largest != activities.end() ? Share{*largest, groups[group_of(**largest)]} : Share();
}

nanoseconds total_time(std::span<const Activity* const> activities, TimeSpan span) {
  nanoseconds sum{};
  for (const Activity* activity : activities) sum += activity->time_in(span);
  return sum;
}

TimeSpan evidence_span(TimeSpan stall, bool has_ended) {
  return {std::max(stall.first, stall.last - Activities::kLongestSpan), stall.last + (has_ended ? 0s : 1min)};
}

}  // namespace wick
