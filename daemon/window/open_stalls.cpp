#include "daemon/window/open_stalls.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <tuple>

#include "profile/transform/copier.h"

namespace wick {
namespace {

// The tables begin anew once they have doubled and grown by this much, since the names in them go out of use.
constexpr size_t kSpareBytes = size_t{1} << 20;

bool is_ongoing(const Count& count) { return (count.key.flags & WICK_ONGOING) != 0; }

std::string_view column_of(const Count& count) {
  if (count.key.kind == WICK_KIND_BLOCKED) return kColumns.blocked;
  if (count.key.kind == WICK_KIND_RUNQUEUE) return kColumns.runqueue;
  return count.key.kind == WICK_KIND_OVERRUN ? kColumns.overrun.name : std::string_view();
}

}  // namespace

// What a drain's counts say about open stalls.
class OpenStalls::Counted {
 public:
  explicit Counted(std::span<const Count> counts) {
    for (const Count& count : counts) {
      const bool is_single = count.stall.began != 0;
      if (!is_single && (count.key.flags & WICK_THINNED) == 0) continue;
      Identity stall = identity_of(count);
      if (is_single || is_ongoing(count)) named_.insert(name_of(stall));
      if (is_ongoing(count)) continue;
      if (!is_single) stall.place = count.key.user_stack;
      const auto amount = static_cast<int64_t>(count.value.amount);
      in_place_[{stall.pid, stall.kind, stall.place}] += amount;
      if (!is_single) thinned_[thread_of(stall)] += amount;
    }
  }

  static Identity identity_of(const Count& count) {
    return {count.key.pid, count.key.tid, count.key.kind, count.stall.began, count.stall.place};
  }

  // Whether it has ended, or has had its time counted so far.
  [[nodiscard]] bool has(const Identity& stall) const { return named_.contains(name_of(stall)); }

  // The time of ended waits that may have been this one, or members of this crowd.
  [[nodiscard]] int64_t time_like(Identity stall) const {
    if (stall.began == 0) return find(in_place_, {stall.pid, stall.kind, stall.place});
    const int64_t own = find(thinned_, thread_of(stall));
    return stall.tid == 0 ? own : own + find(thinned_, thread_of({stall.pid, 0, stall.kind, 0, stall.place}));
  }

 private:
  using Key = std::tuple<uint64_t, uint16_t, uint64_t>;
  using Times = absl::flat_hash_map<Key, int64_t>;

  static uint64_t ids_of(uint32_t pid, uint32_t tid) { return uint64_t{pid} << 32 | tid; }
  static Key name_of(const Identity& stall) {
    return stall.began != 0 ? Key(ids_of(0, stall.tid), stall.kind, stall.began)
                            : Key(ids_of(stall.pid, 0), stall.kind, stall.place);
  }
  // Or, without a thread, the place.
  static Key thread_of(const Identity& stall) {
    return {ids_of(stall.pid, stall.tid), stall.kind, stall.tid == 0 ? stall.place : 0};
  }
  static int64_t find(const Times& times, const Key& key) {
    const auto found = times.find(key);
    return found != times.end() ? found->second : 0;
  }

  absl::flat_hash_set<Key> named_;
  Times in_place_;
  Times thinned_;
};

void OpenStalls::follow(const Drain& drain, const Profile& window, const StacksFor& stacks_for) {
  std::vector<Count> credited;
  std::ranges::copy_if(drain.counts, std::back_inserter(credited), is_ongoing);
  std::vector<Count> seen;
  if (drain.open) {
    clear();
    const Counted counted(drain.counts);
    std::ranges::copy_if(*drain.open, std::back_inserter(seen),
                         [&](const Count& count) { return !counted.has(Counted::identity_of(count)); });
  } else if (!identities_.empty()) {
    drop_ended(Counted(drain.counts));
  }
  if (seen.empty() && credited.empty()) return;
  if (identities_.empty() && (!first_bytes_ || memory_bytes() > 2 * *first_bytes_ + kSpareBytes))
    renew_tables();
  rows_->set(settings_);
  add_all(seen, false, window, stacks_for);
  add_all(credited, true, window, stacks_for);
  if (!first_bytes_) first_bytes_ = memory_bytes();
}

// A sum does not say whose waits it holds. Each thread of an open wait would have brought at least the time
// that it had at the snapshot, which limits how many can have ended. So many are taken to have, so that no
// time is shown twice.
void OpenStalls::drop_ended(const Counted& counted) {
  size_t kept = 0;
  for (size_t i = 0; i < identities_.size(); ++i) {
    OpenRow wait = open_.waits[i];
    const int64_t each = wait.amount / wait.threads;
    const int64_t ended = counted.time_like(identities_[i]) / std::max<int64_t>(each, 1);
    if (ended >= wait.threads || counted.has(identities_[i])) continue;
    wait.threads -= ended;
    wait.amount -= ended * each;
    open_.waits[kept] = wait;
    identities_[kept++] = identities_[i];
  }
  open_.waits.resize(kept);
  identities_.resize(kept);
}

void OpenStalls::renew_tables() {
  rows_.reset();
  builder_ = std::make_shared<ProfileBuilder>(std::vector<Column>());
  rows_ = std::make_unique<Rows>(*builder_, symbols_);
  open_.names = {builder_, &builder_->profile()};
  first_bytes_.reset();
}

void OpenStalls::add_all(std::span<const Count> counts, bool are_counted, const Profile& window,
                         const StacksFor& stacks_for) {
  if (counts.empty()) return;
  rows_->learn(counts);
  std::vector<Count> running;
  for (const Count& count : counts) {
    if (count.key.kind == WICK_KIND_OVERRUN) {
      running.push_back(count);
    } else {
      add(count, are_counted, std::nullopt);
    }
  }
  if (running.empty()) return;
  Copier copier(window, *builder_);
  const std::vector<std::optional<StackId>> stacks = stacks_for(running);
  for (size_t i = 0; i < running.size(); ++i) {
    const std::optional<StackId> stack = stacks[i];
    add(running[i], are_counted, stack ? std::optional(copier.stack(*stack)) : std::nullopt);
  }
}

void OpenStalls::add(Count count, bool is_counted, std::optional<StackId> stack) {
  const std::string_view column = column_of(count);
  if (column.empty() || count.stall.end == 0) return;
  auto amount = static_cast<int64_t>(count.value.amount);
  const int64_t length = std::max<int64_t>(stretch_of(count).length().count(), 1);
  const int64_t threads = count.stall.began != 0 ? 1 : std::max<int64_t>((amount + length / 2) / length, 1);
  if (is_counted) {
    count.stall.from = count.stall.end;
    amount = 0;
  }
  std::optional<Sample> row = rows_->describe(count);
  if (!row) return;
  row->stack = stack.value_or(row->stack);
  std::vector<Label> labels = builder_->profile().label_sets[row->labels];
  labels.push_back({.key = builder_->string(kMarkerLabel), .number = 1});
  open_.waits.push_back({*row, builder_->label_set(labels), column, amount, threads});
  identities_.push_back(Counted::identity_of(count));
}

void OpenStalls::clear() {
  open_.waits.clear();
  identities_.clear();
}

void OpenStalls::shift(std::chrono::nanoseconds jump) {
  for (OpenRow& wait : open_.waits)
    wait.row.set_stretch({wait.row.stretch().first + jump, wait.row.stretch().last + jump});
}

size_t OpenStalls::memory_bytes() const {
  return rows_ ? builder_->memory_bytes() + rows_->memory_bytes() : 0;
}

}  // namespace wick
