#include "profile/store/compactor.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <set>

namespace wick {
namespace {

constexpr size_t kFileShare = 8;        // Of the memory limit.
constexpr uint64_t kSparedShare = 4;    // Of the room in the store.
constexpr uint64_t kTriggerShare = 10;  // Of the room that kept files leave.
constexpr uint64_t kMinEarlyFileBytes = 64 << 10;
constexpr std::chrono::days kNewestDay{1};

uint64_t size_of(std::span<const StoredProfile> profiles) {
  uint64_t size = 0;
  for (const StoredProfile& profile : profiles) size += profile.bytes;
  return size;
}

// The first files of `plan` that take at most `bytes`. False if merging those would gain nothing.
bool cut_to(MergePlan& plan, uint64_t bytes) {
  while (size_of(plan.inputs) > bytes) plan.inputs.pop_back();
  return plan.inputs.size() > 1 || (plan.inputs.size() == 1 && plan.inputs[0].detail < plan.detail);
}

}  // namespace

Result<> Compactor::run(const StoreLimits& limits, WallTime now, WallTime wall) {
  limits_ = limits;
  now_ = now;
  wall_ = wall;
  profiles_ = WICK_TRY(store_.store().sweep());
  const auto later = std::ranges::upper_bound(profiles_, wall, {}, &StoredProfile::start);
  newest_ = later == profiles_.begin() ? "" : std::prev(later)->name;
  if (!size_with_reserve_) size_with_reserve_ = size_of(profiles_);

  Result<> outcome;
  const auto note = [&outcome](Result<> step) {
    if (outcome) outcome = std::move(step);
  };
  if (Result<KeptRanges> kept = store_.ranges()) {
    kept_ = std::move(*kept);
    count();
    const uint64_t room = limits_.max_size - std::min(limits_.max_size, counts_.kept_bytes);
    std::vector<StoredProfile> unkept = profiles_;
    std::erase_if(unkept, [&](const StoredProfile& profile) { return is_kept(kept_, profile); });
    const Result<> limited = store_.limit_triggered(unkept, now_, room / kTriggerShare);
    triggered_ = store_.triggered();
    note(delete_old());
    note(merge_for_size());
    note(delete_for_size());
    note(stop_growing());
    if (outcome) note(merge_by_age());
    note(limited);
  } else {
    // Any file may be a kept one, so none is touched. The store then grows as it does under a kept range.
    kept_ = {{.since = WallTime(), .until = WallTime::max()}};
    note(Failure(kept.error()));
  }
  note(store_.save());
  count();
  guard_reserve();
  hooks_.left(profiles_);
  std::vector<StoredProfile>().swap(profiles_);
  return outcome;
}

// Nothing can be deleted to make up for kept windows, so they may take no more of the reserve than others do.
void Compactor::guard_reserve() {
  if (store_.store().reserve_shortfall().value_or(0) == 0) size_with_reserve_ = size_of(profiles_);
  uint64_t allowed = 0;
  for (const StoredProfile& profile : profiles_) allowed += is_of_newest_day(profile) ? profile.bytes : 0;
  store_.store().refuse_windows(is_kept(kept_, {.start = wall_}) && growth() > allowed);
}

void Compactor::count() {
  counts_.stored_bytes = size_of(profiles_);
  counts_.kept_bytes = 0;
  std::map<std::string, size_t> still_there;
  for (const StoredProfile& profile : profiles_) {
    if (is_kept(kept_, profile)) counts_.kept_bytes += profile.bytes;
    still_there.insert(left_alone_.extract(profile.name));
  }
  left_alone_ = std::move(still_there);
  counts_.unmergeable = left_alone_.size();
  hooks_.counted(counts_);
}

// False if the file is gone or kept, which it may have become since the run began.
Result<bool> Compactor::remove(const StoredProfile& profile) {
  const Result<> removed = store_.remove(profile);
  if (!removed && removed.error().code != ENOENT && removed.error().code != ETXTBSY)
    return Failure(removed.error());
  return removed.has_value();
}

Result<> Compactor::delete_old() {
  Result<> outcome;
  std::erase_if(profiles_, [&](const StoredProfile& profile) {
    const bool too_old = std::chrono::ceil<std::chrono::seconds>(now_ - profile.end()) > limits_.max_age;
    if (!too_old || is_kept(kept_, profile) || !hooks_.go_on()) return false;
    const Result<bool> removed = remove(profile);
    if (!removed) outcome = Failure(removed.error());
    return removed.value_or(false);
  });
  return outcome;
}

uint64_t Compactor::excess_bytes() const {
  const uint64_t size = size_of(profiles_);
  return size - std::min(size, limits_.max_size);
}

uint64_t Compactor::growth() const {
  const uint64_t size = size_of(profiles_);
  return size - std::min(size, size_with_reserve_.value_or(size));
}

// While the clock is in doubt, either time may be the true one.
std::chrono::nanoseconds Compactor::distance_of(WallTime time) const {
  return std::min(std::chrono::abs(now_ - time), std::chrono::abs(wall_ - time));
}

bool Compactor::is_of_newest_day(const StoredProfile& profile) const {
  return distance_of(profile.end()) < kNewestDay;
}

// An hour is made small enough for a month of them, or all of max_age, to fit in half of the store.
size_t Compactor::early_file_bytes(const MergePlan& plan) const {
  if (plan.detail < std::chrono::hours(1)) return SIZE_MAX;
  const auto span = std::min<std::chrono::seconds>(limits_.max_age, std::chrono::days(30));
  const uint64_t hours = std::max<int64_t>(span / std::chrono::hours(1), 1);
  return std::max(limits_.max_size / 2 / hours, kMinEarlyFileBytes);
}

MergeRules Compactor::rules() const {
  return {now_, limits_.memory / kFileShare, [this](const StoredProfile& profile) {
            const auto left = left_alone_.find(profile.name);
            return profile.name == newest_ || is_kept(kept_, profile) || is_kept(triggered_, profile) ||
                   (left != left_alone_.end() && limits_.memory <= left->second);
          }};
}

// A full store would otherwise give up the last five minutes' detail for a few more of its oldest hours.
MergeRules Compactor::rules_sparing(uint64_t room) const {
  auto newest = std::ranges::find(profiles_.rbegin(), profiles_.rend(), newest_, &StoredProfile::name);
  MergeRules result = rules();
  if (newest == profiles_.rend()) return result;
  const WallTime last = newest->start;
  WallTime first = last;
  for (uint64_t bytes = 0; newest != profiles_.rend() && (bytes += newest->bytes) <= room / kSparedShare;
       ++newest) {
    first = newest->start;
  }
  result.is_exempt = [first, last, is_exempt = result.is_exempt](const StoredProfile& profile) {
    return (profile.start >= first && profile.start <= last) || is_exempt(profile);
  };
  return result;
}

Result<> Compactor::merge_for_size() {
  while (hooks_.go_on()) {
    const uint64_t excess = excess_bytes();
    if (excess == 0) break;
    uint64_t may_go = 0;
    for (const StoredProfile& p : profiles_) may_go += p.name == newest_ || is_kept(kept_, p) ? 0 : p.bytes;
    if (excess >= may_go) break;  // Whatever a merge made would be deleted.
    const std::optional<MergePlan> plan = plan_for_room(profiles_, rules_sparing(limits_.max_size));
    if (!plan) break;
    WICK_CHECK(merge(*plan, early_file_bytes(*plan)));
  }
  return {};
}

Result<> Compactor::delete_for_size() {
  const uint64_t excess = excess_bytes();
  if (excess == 0) return {};
  return delete_for_room([excess](const StoredProfile&, uint64_t freed) { return freed >= excess; });
}

// A file waits to be merged or deleted until the store has grown by its size.
Result<> Compactor::stop_growing() {
  MergeRules older = rules();
  older.is_exempt = [this, is_exempt = older.is_exempt](const StoredProfile& profile) {
    return is_of_newest_day(profile) || is_exempt(profile);
  };
  Result<> merged;
  uint64_t shortfall = 0;
  while (merged && hooks_.go_on()) {
    if (growth() == 0 || (shortfall = WICK_TRY(store_.store().reserve_shortfall())) == 0) return {};
    std::optional<MergePlan> plan = plan_for_room(profiles_, older);
    if (!plan) break;
    if (!cut_to(*plan, growth())) return {};
    merged = merge(*plan, early_file_bytes(*plan));
  }
  WICK_CHECK(delete_for_room([&, grown = growth()](const StoredProfile& next, uint64_t freed) {
    return freed >= shortfall || freed + next.bytes > grown || is_of_newest_day(next);
  }));
  return merged;
}

Result<> Compactor::merge_by_age() {
  while (hooks_.go_on()) {
    const std::optional<MergePlan> plan = plan_by_age(profiles_, rules());
    if (!plan || !hooks_.may_merge_by_age()) break;
    WICK_CHECK(merge(*plan, SIZE_MAX));
  }
  return {};
}

// The farthest from now go first: files that a wrong clock put in the future would else outlast all others.
Result<> Compactor::delete_for_room(const std::function<bool(const StoredProfile&, uint64_t)>& is_enough) {
  std::vector<StoredProfile> order = profiles_;
  std::ranges::sort(order, std::greater(), [this](const StoredProfile& p) { return distance_of(p.start); });
  uint64_t freed = 0;
  Result<> outcome;
  std::set<std::string_view> deleted;
  for (const StoredProfile& profile : order) {
    if (profile.name == newest_ || is_kept(kept_, profile)) continue;
    if (is_enough(profile, freed) || !hooks_.go_on()) break;
    const Result<bool> removed = remove(profile);
    if (!removed) outcome = Failure(removed.error());
    if (removed && *removed) ++counts_.deleted_for_room;
    if (store_.store().has(profile)) continue;
    freed += profile.bytes;
    deleted.insert(profile.name);
  }
  std::erase_if(profiles_, [&](const StoredProfile& profile) { return deleted.contains(profile.name); });
  return outcome;
}

void Compactor::leave_alone(const StoredProfile& profile, const Error& error) {
  const bool needs_memory = error.code == EFBIG;
  if (!left_alone_.insert_or_assign(profile.name, needs_memory ? limits_.memory : SIZE_MAX).second) return;
  hooks_.warn({"leaving " + profile.name + " unmerged: " + error.message,
               needs_memory ? "raise budget.memory, or shorten storage.rotate"
                            : "delete it, or wait until storage.max_age deletes it"});
}

// Unless it fails or is stopped, the next plan is another one.
Result<> Compactor::merge(const MergePlan& plan, size_t max_bytes) {
  const auto look_again = [this]() -> Result<> {
    profiles_ = WICK_TRY(store_.store().sweep());
    kept_ = WICK_TRY(store_.ranges());
    return {};
  };
  hooks_.merging(limits_.memory);
  const absl::Cleanup done = [this] { hooks_.merging(0); };
  Coarsener coarsener(plan.detail, limits_.memory, hooks_.go_on);
  for (const StoredProfile& input : plan.inputs) {
    Result<> added = store_.store().open_profile(input.name).and_then([&](const Fd& file) {
      return coarsener.add(input, file.get());
    });
    if (added) continue;
    const int code = added.error().code;
    if (code == ENOENT) return look_again();
    if (code == EMFILE || code == ENFILE || code == ENOMEM) return added;  // No fault of the file.
    if (code != ECANCELED) leave_alone(input, added.error());
    return {};
  }
  const MergedFile merged = std::move(coarsener).finish(std::min(max_bytes, limits_.memory / kFileShare));
  if (!hooks_.go_on()) return {};
  if (const Result<> replaced = store_.replace(plan.inputs, merged); !replaced) {
    return replaced.error().code == ENOENT || replaced.error().code == ETXTBSY ? look_again() : replaced;
  }
  ++counts_.merges;
  const auto first = std::ranges::find(profiles_, plan.inputs[0]);
  *first = merged.profile;
  if (struct stat status{};
      ::stat((store_.store().profile_folder() + "/" + first->name).c_str(), &status) == 0)
    first->modified = modified_at(status);
  profiles_.erase(first + 1, first + std::ssize(plan.inputs));
  count();
  return {};
}

}  // namespace wick
