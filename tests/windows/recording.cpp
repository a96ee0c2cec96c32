#include "tests/windows/recording.h"

#include <filesystem>
#include <set>

#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "profile/schema.h"
#include "profile/store/stored_profile.h"
#include "tests/windows/calendar.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::floor;

constexpr int64_t kMinutes = 60;
// A service's runs begin at this minute, so that its stalls also cross the ends of hours.
constexpr int64_t kServicePhase = 7;

// A CPU sample keeps its slot, unless that lies outside the window.
void keep_inside(Sample& sample, TimeSpan window) {
  const TimeSpan slot = sample.stretch();
  if (slot.first < window.last && slot.last > window.first) return;
  const WallTime inside = std::clamp(slot.first, window.first, window.last - 1us);
  const WallTime first = inside - inside.time_since_epoch() % kSampleSlot;
  sample.set_stretch({first, first + kSampleSlot});
}

}  // namespace

const Label* find_label(const std::vector<Label>& labels, const Profile& names, std::string_view key) {
  const auto found =
      std::ranges::find_if(labels, [&](const Label& label) { return names.strings[label.key] == key; });
  return found != labels.end() ? &*found : nullptr;
}

Recording::Recording(const std::string& folder, bool is_service, ProfileBuilder& shared)
    : is_service_(is_service) {
  const std::set<std::filesystem::path> files(std::filesystem::directory_iterator(folder), {});
  for (const std::filesystem::path& file : files) {
    const std::optional<StoredProfile> name = parse_profile_name(file.filename().string());
    if (!name || name->merges > 0 || std::chrono::abs(name->duration - 1min) > 500ms) continue;
    if (!windows_.empty() && name->start != windows_.back().start + windows_.back().duration) break;
    windows_.push_back(
        share_names(read_file(file, pprof_limits::kBytes).and_then(decode_pprof).value(), shared));
    if (windows_.size() == kMinutes) break;
  }
  if (windows_.size() < 2) throw std::runtime_error(folder + " needs two adjacent windows of a whole minute");
  number_ids(shared.profile());
}

void Recording::number_ids(const Profile& names) {
  std::map<int64_t, int64_t> owners;  // The pid of each id, or 0.
  std::set<int64_t> lasting;
  for (const Profile& window : windows_) {
    for (const std::vector<Label>& labels : window.label_sets) {
      const Label* const pid = find_label(labels, names, kLabels.pid);
      for (const Label& label : labels) {
        const std::string_view key = names.strings[label.key];
        if (is_id(key)) owners.try_emplace(label.number, 0);
        if (pid == nullptr) continue;
        if (key == kLabels.pid || key == kLabels.tid) owners[label.number] = pid->number;
        if (key == kLabels.started_us && WallTime(label.number * 1us) < windows_[0].start)
          lasting.insert(pid->number);
      }
    }
  }
  for (const auto& [id, pid] : owners) {
    const bool lasts = is_service_ && lasting.contains(pid);
    ids_[id] = {lasts, lasts ? lasting_ids_++ : brief_ids_++};
  }
}

Recording::Run Recording::run_at(int64_t minute, int64_t copy) const {
  const int64_t phase = is_service_ ? kServicePhase : 0;
  const int64_t hour = minute < phase ? -1 : 0;
  const int64_t length = std::ssize(windows_);
  const int64_t number = (minute - phase - hour * kMinutes) / length;
  const int64_t runs = (kMinutes + length - 1) / length;
  const int64_t first_id = is_service_ ? 0 : kBriefIdsPerHour / 4;
  return {.start = kModelHour + (hour * kMinutes + phase + number * length) * 1min,
          .length = std::min(length, kMinutes - number * length),
          .first_brief_id = hour * kBriefIdsPerHour + first_id + (copy * runs + number) * brief_ids_,
          .first_lasting_id = 1000 + copy * lasting_ids_};
}

// Each window is stretched by some milliseconds, to fit the one that it is played in.
WallTime Recording::moved(WallTime time, const Run& run) const {
  const auto later = std::ranges::upper_bound(windows_, time, {}, &Profile::start);
  const int64_t index = std::max<int64_t>(later - windows_.begin() - 1, 0);
  const TimeSpan from{windows_[index].start, windows_[index].start + windows_[index].duration};
  const TimeSpan to = window_at(run.start + index * 1min);
  return floor<std::chrono::microseconds>(to.first +
                                          from.share(to.length().count(), {from.first, time}) * 1ns);
}

std::vector<Label> Recording::moved(std::vector<Label> labels, const Profile& names, const Run& run,
                                    int64_t index) const {
  std::erase_if(labels, [&](const Label& label) {
    const std::string_view key = names.strings[label.key];
    return (index == 0 && key == kLabels.began_us) || (index == run.length - 1 && key == kLabels.ongoing);
  });
  for (Label& label : labels) {
    if (label.number <= 0) continue;
    const std::string_view key = names.strings[label.key];
    if (key == kLabels.began_us || key == kLabels.started_us) {
      label.number = moved(WallTime(label.number * 1us), run).time_since_epoch() / 1us;
    } else if (is_id(key)) {
      const Id id = ids_.at(label.number);
      label.number = id.lasts ? run.first_lasting_id + id.index : brief_id(run.first_brief_id + id.index);
    }
  }
  return labels;
}

void Recording::play(int64_t minute, int64_t copy, const Profile& names, Profile& window) const {
  const Run run = run_at(minute, copy);
  const WallTime start = kModelHour + minute * 1min;
  const int64_t index = (start - run.start) / 1min;
  const Profile& from = windows_[index];
  const TimeSpan span = window_at(start);
  const auto shift = std::chrono::round<std::chrono::seconds>(start - from.start);
  const bool is_first = window.columns.empty();
  if (is_first) {
    window = {from.columns,     from.default_column, span.first,   span.length(),
              from.period_type, from.period,         from.metadata};
    window.metadata.episodes.clear();
    for (RateChange& rate : window.metadata.rates) rate.time = std::max(span.first, moved(rate.time, run));
    if (!window.metadata.rates.empty()) window.metadata.rates[0].time = span.first;
  }
  if (from.columns != window.columns || from.columns.at(0).name != kColumns.samples ||
      from.columns.at(1).name != kColumns.cpu) {
    throw std::runtime_error("the recordings must have the same columns, with samples and cpu first");
  }

  const size_t stacks = window.stacks.size();
  const size_t label_sets = window.label_sets.size();
  window.stacks.insert(window.stacks.end(), from.stacks.begin(), from.stacks.end());
  for (const std::vector<Label>& labels : from.label_sets)
    window.label_sets.push_back(moved(labels, names, run, index));

  for (size_t row = 0; row < from.samples.size(); ++row) {
    const Sample& old = from.samples[row];
    const auto has = [&](std::string_view key) {
      return find_label(from.label_sets[old.labels], names, key) != nullptr;
    };
    // A cgroup has one size at a time.
    if (!is_first && old.has_fine_time() && !has(kLabels.comm)) continue;
    Sample& sample = window.samples.emplace_back(old);
    sample.stack += stacks;
    sample.labels += label_sets;
    const std::span<const int64_t> values = from.values_of(row);
    window.values.insert(window.values.end(), values.begin(), values.end());
    if (!old.has_fine_time() || values[0] > 0) {
      if (old.has_time()) sample.time += shift;
      if (old.until != kNoTime) sample.until += shift;
      if (old.has_fine_time()) keep_inside(sample, span);
      continue;
    }
    const WallTime first = has(kLabels.began_us) ? span.first : moved(old.stretch().first, run);
    const WallTime last = has(kLabels.ongoing) ? span.last : moved(old.stretch().last, run);
    sample.set_stretch({first, std::max(last, first + 1us)});
    if (!has(kLabels.stall)) continue;
    for (int64_t& value : std::span(window.values).last(values.size()))
      value = static_cast<int64_t>(__int128_t{value} * sample.length.count() / old.length.count());
  }
}

}  // namespace wick
