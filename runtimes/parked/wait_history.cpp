#include "runtimes/parked/wait_history.h"

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <algorithm>
#include <cctype>
#include <optional>

#include "profile/schema.h"
#include "profile/stalls.h"

namespace wick {
namespace {

constexpr size_t kMostRivals = 8;

// The threads of a pool differ in a number.
uint64_t hash_without_digits(std::string name) {
  std::erase_if(name, [](unsigned char c) { return std::isdigit(c) != 0; });
  return absl::HashOf(name);
}

// Those that have not been seen since `since`, and the older ones of more than `most`.
void forget_oldest(auto& map, WallTime since, size_t most) {
  absl::erase_if(map, [since](const auto& entry) { return entry.second.last_seen < since; });
  if (map.size() <= most) return;
  std::vector<std::pair<WallTime, uint64_t>> ages;
  ages.reserve(map.size());
  for (const auto& [key, value] : map) ages.emplace_back(value.last_seen, key);
  const auto kept = ages.end() - static_cast<ptrdiff_t>(most);
  std::nth_element(ages.begin(), kept, ages.end());
  for (auto age = ages.begin(); age != kept; ++age) map.erase(age->second);
  map.rehash(0);
}

}  // namespace

// What a label set says of its rows.
struct WaitHistory::Row {
  WaitLabels labels;
  uint64_t process = 0;
  uint64_t name = 0;  // Of its thread. This and the next are 0 where the labels do not say.
  uint64_t thread = 0;
  bool is_main_thread = false;
  std::string_view peer_role;
  std::optional<StallLabels> stall;

  // Threads of different names are kept apart, since stacks without names or callers can look alike.
  [[nodiscard]] uint64_t record_of(const WaitPlace& place) const {
    return absl::HashOf(process, name, place.key);
  }
};

WaitHistory::Row WaitHistory::read_labels(const Profile& profile, LabelSetId labels) {
  Row row;
  int64_t pid = 0;
  int64_t tid = 0;
  std::string_view comm;
  std::string_view host;
  for (const Label& label : profile.label_sets[labels]) {
    const std::string_view key = profile.strings[label.key];
    const std::string& text = profile.strings[label.text];
    if (key == kLabels.pid) pid = label.number;
    if (key == kLabels.tid) tid = label.number;
    if (key == kLabels.comm) comm = text;
    if (key == kLabels.host) host = text;
    if (key == kLabels.thread) row.name = hash_without_digits(text);
    if (key == kLabels.exe) row.labels.exe = text;
    if (key == kLabels.wait) row.labels.wait = text;
    if (key == kLabels.unwind) row.labels.is_whole = false;
    if (key == kLabels.peer_role) row.peer_role = text;
    if (key == kLabels.stall) row.stall = stall_labels(profile, labels);
  }
  row.process = absl::HashOf(host, pid, comm);
  if (tid != 0) row.thread = absl::HashOf(row.process, tid, row.name);
  row.is_main_thread = tid == pid;
  return row;
}

// Keeps the likeliest.
void WaitHistory::offer(Keys& keys, uint64_t key) const {
  if (std::ranges::count(keys, key) > 0) return;
  keys.push_back(key);
  if (keys.size() <= kMostRivals) return;
  keys.erase(std::ranges::max_element(keys, [this](uint64_t left, uint64_t right) {
    const auto first = records_.find(left);
    const auto second = records_.find(right);
    return first != records_.end() &&
           (second == records_.end() || is_likelier_home(first->second, second->second));
  }));
}

// Returns whether the thread has been here before.
bool WaitHistory::visit(Thread& thread, uint64_t key) {
  PlaceRecord& record = records_.at(key);
  const bool is_known = std::ranges::count(thread.places, key) > 0;
  if (is_known && record.waits > 0) return true;
  for (const uint64_t other_key : thread.places) {
    const auto other = records_.find(other_key);
    if (other == records_.end() || other_key == key) continue;
    // Another first function means another thread, which has been given the same id.
    const uint64_t entry = other->second.place->entry();
    if (entry != 0 && record.place->entry() != 0 && entry != record.place->entry()) continue;
    offer(record.rivals, other_key);
    offer(other->second.rivals, key);
  }
  offer(thread.places, key);
  return false;
}

void WaitHistory::learn(const Row& row, const WaitPlace& place, const Sample& sample, int64_t amount) {
  Thread* const thread = row.thread != 0 ? &threads_[row.thread] : nullptr;
  if (thread != nullptr) {
    const std::string_view wait = row.labels.wait;
    thread->last_seen = now_;
    (wait == "disk" || wait == "page_fault" || wait == "pipe" ? thread->has_io : thread->has_other_waits) =
        true;
    if (wait == "pipe") thread->in_pipes += static_cast<float>(amount);
  }
  if (place.kind == WaitKind::kBusy || place.key == 0) return;

  const uint64_t key = row.record_of(place);
  PlaceRecord& record = records_[key];
  if (!record.place) {
    record.place = std::make_shared<const WaitPlace>(place);
    record.process = row.process;
    record.has_name = row.name != 0;
    record.siblings = absl::HashOf(row.process, row.name, place.entry());
  }
  record.last_seen = now_;
  record.has_main_thread |= row.is_main_thread;
  record.has_unknown_threads |= thread == nullptr;
  record.has_client |= !row.peer_role.empty() && row.peer_role != kServerRole;
  record.add_row(row.peer_role == kServerRole);

  TimeSpan stretch = sample.has_time() ? sample.stretch() : TimeSpan{};
  if (row.stall) stretch.first = row.stall->began.value_or(stretch.first);
  if (row.stall && !row.stall->is_ongoing) record.add_length(stretch.length());
  const bool is_back = thread != nullptr && visit(*thread, key);
  if (is_back && row.stall && row.stall->began) return;
  // A sum over several seconds may be a part of one long wait, as in format 1.
  record.is_revisited |= is_back && (row.stall || !sample.is_spread());
  record.add_wait(stretch, std::chrono::nanoseconds(amount));
}

// Whether each record is parked. Rows without their thread's name follow the named records of their place.
WaitHistory::Verdicts WaitHistory::weigh_places() const {
  const auto place_of = [](const PlaceRecord& record) {
    return absl::HashOf(record.process, record.place->key);
  };
  absl::flat_hash_set<uint64_t> accepting;
  absl::flat_hash_set<uint64_t> thinned;
  absl::flat_hash_map<uint64_t, Keys> siblings;
  for (const auto& [key, record] : records_) {
    if (record.place->accepts) accepting.insert(record.process);
    if (record.has_unknown_threads) thinned.insert(place_of(record));
    offer(siblings[record.siblings], key);
  }
  const auto is_home = [&](const PlaceRecord& record) {
    const auto any_of = [&](const Keys& rivals, auto rule) {
      return std::ranges::any_of(rivals, [&](uint64_t key) {
        const auto rival = records_.find(key);
        return rival != records_.end() && &rival->second != &record && rule(record, rival->second);
      });
    };
    if (record.place->kind == WaitKind::kIdle || any_of(record.rivals, is_before_loop)) return true;
    return may_be_home(record, {accepting.contains(record.process), thinned.contains(place_of(record))}) &&
           !any_of(record.rivals, is_held_up) &&
           !any_of(siblings.at(record.siblings), is_held_up_unlike_siblings);
  };
  Verdicts verdicts;
  for (const auto& [key, record] : records_) {
    const bool is_parked = verdicts[key] = is_home(record);
    if (record.has_name) verdicts.try_emplace(place_of(record), true).first->second &= is_parked;
  }
  return verdicts;
}

bool WaitHistory::is_parked(const Row& row, const WaitPlace& place, const Verdicts& verdicts) const {
  if (place.kind == WaitKind::kBusy || place.kind == WaitKind::kIdle) return place.kind == WaitKind::kIdle;
  if (row.peer_role == kServerRole) return false;
  if (row.thread != 0 && row.stall && row.stall->began && threads_.at(row.thread).held_at == place.key)
    return false;
  const auto named = row.name == 0 ? verdicts.find(absl::HashOf(row.process, place.key)) : verdicts.end();
  return named != verdicts.end() ? named->second : verdicts.at(row.record_of(place));
}

void WaitHistory::forget() {
  const WallTime since = now_ - std::min<std::chrono::nanoseconds>(kMemory, now_.time_since_epoch());
  forget_oldest(threads_, since, kMostThreads);
  forget_oldest(records_, since, kMostPlaces);
}

std::vector<bool> WaitHistory::judge(const Profile& profile) {
  std::vector<bool> parked(profile.samples.size());
  const auto column_of = [&](std::string_view name) -> size_t {
    return std::ranges::find(profile.columns, name, &Column::name) - profile.columns.begin();
  };
  const size_t blocked = column_of(kColumns.blocked);
  const size_t overrun = column_of(kColumns.overrun);
  const auto value = [&](size_t i, size_t column) {
    return column < profile.columns.size() ? profile.values_of(i)[column] : 0;
  };
  // By lengths and not by the clock, which can step.
  now_ += std::clamp<std::chrono::nanoseconds>(profile.duration, {}, kMemory);

  struct Wait {
    size_t sample;
    const Row* row;
    const WaitPlace* place;  // Null for a running stall.
  };
  std::vector<Wait> waits;
  WaitPlaces places(profile);
  absl::node_hash_map<LabelSetId, Row> rows;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    if (value(i, blocked) == 0 && value(i, overrun) == 0) continue;
    const Sample& sample = profile.samples[i];
    auto known = rows.find(sample.labels);
    if (known == rows.end()) known = rows.emplace(sample.labels, read_labels(profile, sample.labels)).first;
    const Row& row = known->second;
    // It is not parked, and says nothing of the thread's habits.
    if (row.stall && row.stall->pause != Pause::kNone) continue;
    if (value(i, blocked) != 0) {
      waits.push_back({i, &row, &places.of(sample.stack, row.labels)});
      learn(row, *waits.back().place, sample, value(i, blocked));
    } else if (row.thread != 0) {
      waits.push_back({i, &row, nullptr});
      Thread& thread = threads_[row.thread];
      thread.last_seen = now_;
      thread.in_overruns += static_cast<float>(value(i, overrun));
    }
  }

  const Verdicts verdicts = weigh_places();
  for (const auto& [i, row, place] : waits)
    parked[i] =
        place != nullptr ? is_parked(*row, *place, verdicts) : threads_.at(row->thread).is_batch_job();
  for (const auto& [i, row, place] : waits) {
    if (place != nullptr && row->thread != 0 && row->stall && row->stall->is_ongoing)
      threads_.at(row->thread).held_at = parked[i] ? 0 : place->key;
  }
  forget();
  return parked;
}

}  // namespace wick
