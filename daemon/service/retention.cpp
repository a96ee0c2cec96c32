#include "daemon/service/retention.h"

#include <malloc.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/store/trusted_clock.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// A backlog of old files, as after an upgrade, is merged in slices with rests between.
constexpr std::chrono::seconds kSlice = 2s;
constexpr std::chrono::nanoseconds kLeastForSummaries = 500ms;

// Of storage.max_size, summaries take at most this part.
constexpr uint64_t kSummaryShare = 7;

std::string describe(const CompactionCounts& counts, const StoreLimits& limits, bool doubts_clock) {
  std::string state = "on";
  if (counts.kept_bytes > limits.max_size) {
    state +=
        fmt::format(", kept files alone take {}, more than storage.max_size", format_size(counts.kept_bytes));
  }
  if (counts.deleted_for_room != 0) {
    state += fmt::format(", {} deleted before storage.max_age to free space", counts.deleted_for_room);
  }
  if (counts.unmergeable != 0) state += fmt::format(", {} left unmerged (see the log)", counts.unmergeable);
  if (doubts_clock) state += ", the clock jumped forward, so deletion by age uses the old time for an hour";
  return state;
}

}  // namespace

Retention::Retention(EventLoop& loop, Store& store)
    : loop_(loop), store_(store), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Retention::run_with(const StorageConfig& storage, size_t memory_limit, double cores) {
  cores_ = std::min(cores, kMostCores);
  {
    const std::lock_guard lock(mutex_);
    limits_ = StoreLimits{storage.max_size, storage.max_age, memory_limit};
  }
  wake();
}

void Retention::keep_around(WallTime trigger, std::string reason) {
  spdlog::info("triggered by {}; see `wick explain`", reason);
  request_thread_.post([this, trigger, reason = std::move(reason)] {
    if (const Result<> kept = store_.add_triggered(trigger, reason); !kept)
      spdlog::warn("{}", kept.error().text());
  });
}

void Retention::wake() {
  const std::lock_guard lock(mutex_);
  is_wanted_ = limits_.has_value();
  wanted_.notify_one();
}

RetentionStatus Retention::status() const {
  const std::lock_guard lock(mutex_);
  RetentionStatus status = status_;
  if (clockid_t clock = 0; ::pthread_getcpuclockid(thread_.native_handle(), &clock) == 0) {
    status.cpu_time = read_clock(clock);
  }
  return status;
}

std::optional<StoreLimits> Retention::wait(const std::stop_token& stop,
                                           std::optional<Clock::time_point> deadline) {
  std::unique_lock lock(mutex_);
  wanted_.wait_until(lock, stop, deadline.value_or(Clock::now() + 24h), [this] { return is_wanted_; });
  is_wanted_ = false;
  return limits_;
}

void Retention::run(const std::stop_token& stop) {
  ::pthread_setname_np(::pthread_self(), "wick-retention");
  const auto cpu_time = [] { return read_clock(CLOCK_THREAD_CPUTIME_ID); };

  std::chrono::nanoseconds slice_end{};
  bool has_backlog = false;
  std::optional<std::vector<StoredProfile>> files;  // As the last run left them.
  Compactor compactor(store_,
                      {
                          .go_on = [&] { return !stop.stop_requested(); },
                          .may_merge_by_age = [&] { return !(has_backlog = cpu_time() >= slice_end); },
                          .merging = [this](size_t memory) { note_memory(memory); },
                          .counted = [this](const CompactionCounts& counts) { report(counts); },
                          .left = [&](auto left) { files.emplace(left.begin(), left.end()); },
                          .warn = [](const Error& error) { spdlog::warn("{}", error.text()); },
                      });
  size_t memory = 0;
  const auto may_summarize = [&] {
    const bool may = cpu_time() < slice_end;
    has_backlog |= !may;
    if (may) note_memory(memory);
    return may;
  };
  SummaryKeeper keeper(store_.store().profile_folder(),
                       {.go_on = [&] { return !stop.stop_requested(); }, .may_write = may_summarize});
  TrustedClock clock(store_.store().time_at_open());
  Clock::time_point rest_end;
  while (true) {
    const std::optional<StoreLimits> limits =
        wait(stop, has_backlog ? std::optional(rest_end) : std::nullopt);
    if (stop.stop_requested()) return;
    if (!limits) continue;
    const WallTime wall = std::chrono::system_clock::now();
    const WallTime now = clock.now(wall, read_clock(CLOCK_BOOTTIME));
    const std::chrono::nanoseconds started = cpu_time();
    const bool is_rested = Clock::now() >= rest_end;
    slice_end = is_rested ? started + kSlice : started;
    has_backlog = false;
    memory = limits->memory;
    StoreLimits of_profiles = *limits;
    of_profiles.max_size -= std::min(status().summary_bytes, limits->max_size / kSummaryShare);
    Result<> outcome = compactor.run(of_profiles, now, wall);
    // A backlog of merges must not leave the latest windows without summaries.
    if (is_rested) slice_end = std::max(slice_end, cpu_time() + kLeastForSummaries);
    if (files) {
      if (Result<> summarized = summarize(keeper, *files, *limits, wall); outcome)
        outcome = std::move(summarized);
      files.reset();
    }
    store_.store().note_time(now);
    if (has_backlog && is_rested)
      rest_end =
          Clock::now() + std::chrono::round<Clock::duration>((cpu_time() - started) * (1 / cores_ - 1));
    report(describe(compactor.counts(), *limits, now != wall), outcome);
  }
}

Result<> Retention::summarize(SummaryKeeper& keeper, std::span<const StoredProfile> files,
                              const StoreLimits& limits, WallTime wall) {
  const std::chrono::nanoseconds started = read_clock(CLOCK_THREAD_CPUTIME_ID);
  Result<> outcome = keeper.run(files,
                                {.memory = limits.memory,
                                 .max_bytes = limits.max_size / kSummaryShare,
                                 .has_room = store_.store().reserve_shortfall().value_or(0) == 0},
                                wall);
  if (status().memory_bytes != 0) note_memory(0);
  const std::lock_guard lock(mutex_);
  // Profiles make room for them at once.
  is_wanted_ |= keeper.counts().bytes > status_.summary_bytes &&
                status_.stored_bytes + keeper.counts().bytes > limits.max_size;
  status_.summary_bytes = keeper.counts().bytes;
  status_.unsummarized = keeper.counts().lacking + keeper.counts().unsuited;
  status_.summary_seconds +=
      std::chrono::duration<double>(read_clock(CLOCK_THREAD_CPUTIME_ID) - started).count();
  return outcome;
}

void Retention::note_memory(size_t bytes) {
  if (bytes == 0) ::malloc_trim(0);
  const std::lock_guard lock(mutex_);
  status_.memory_bytes = bytes;
}

void Retention::report(const CompactionCounts& counts) {
  if (status().deleted_for_room == 0 && counts.deleted_for_room != 0) {
    spdlog::warn("{}",
                 Error{"deleting profiles before storage.max_age to free space; `wick status` counts them",
                       "raise storage.max_size, or free some space on its disk"}
                     .text());
  }
  const std::lock_guard lock(mutex_);
  static_cast<CompactionCounts&>(status_) = counts;
}

void Retention::report(std::string state, const Result<>& outcome) {
  if (!outcome) state.replace(0, 2, "failing: " + printable(outcome.error().message));
  if (!outcome && !status().fault) spdlog::warn("{}", outcome.error().text());
  const std::lock_guard lock(mutex_);
  status_.state = std::move(state);
  status_.fault = outcome ? std::nullopt : std::optional(outcome.error());
}

}  // namespace wick
