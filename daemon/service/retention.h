// Keeps the store within its limits and its summaries up to date, on a thread of its own, and answers the
// socket's requests about it.
//
// That thread rests instead of taking a low priority, at which a busy CPU would let the store outgrow its
// size and hold up the daemon's exit.
//
// Nothing here makes its caller wait for the disk, and no request waits for a merge.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/job_thread.h"
#include "daemon/config/config.h"
#include "daemon/control/server.h"
#include "profile/store/compactor.h"
#include "summaries/keeper.h"

namespace wick {

struct RetentionStatus : CompactionCounts {
  std::string state = "on";             // One line.
  std::optional<Error> fault;           // Of the last run.
  std::chrono::nanoseconds cpu_time{};  // Of the thread that merges.
  size_t memory_bytes = 0;              // The limit while a merge runs, and else 0.
  uint64_t summary_bytes = 0;
  uint64_t unsummarized = 0;   // Profiles.
  double summary_seconds = 0;  // The part of `cpu_time` that they took.
};

// What `status` says of the storage.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RetentionStatus, stored_bytes, kept_bytes, merges, deleted_for_room,
                                   unmergeable, summary_bytes, unsummarized, summary_seconds)

class Retention {
 public:
  static constexpr double kMostCores = 0.1;

  // Both must outlive it.
  Retention(EventLoop& loop, Store& store);

  // The loop must not run again once this object is gone.
  void add_requests(ControlServer& server);

  // Asks for a run with these limits. Nothing is merged or deleted before the first call. `cores` is for
  // merging by age, which can wait.
  void run_with(const StorageConfig& storage, size_t memory_limit, double cores = kMostCores);

  void keep_around(WallTime trigger, std::string reason);

  // Gives up the run that is under way, and starts no other.
  void stop() { thread_.request_stop(); }

  [[nodiscard]] RetentionStatus status() const;

 private:
  using Clock = std::chrono::steady_clock;

  void wake();
  void run(const std::stop_token& stop);
  std::optional<StoreLimits> wait(const std::stop_token& stop, std::optional<Clock::time_point> deadline);
  Result<> summarize(SummaryKeeper& keeper, std::span<const StoredProfile> files, const StoreLimits& limits,
                     WallTime wall);
  void note_memory(size_t bytes);
  void report(const CompactionCounts& counts);
  void report(std::string state, const Result<>& outcome);

  EventLoop& loop_;
  ProtectedStore store_;
  mutable std::mutex mutex_;
  std::condition_variable_any wanted_;
  bool is_wanted_ = false;
  std::optional<StoreLimits> limits_;
  std::atomic<double> cores_ = kMostCores;
  RetentionStatus status_;
  JobThread request_thread_{"wick-store"};
  mutable std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace wick
