// The stretch of time that is being recorded, as a growing profile. Runs on the window's thread.
//
// Its length comes from the steady clock, so no step of the wall clock can make it negative or count it
// twice.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/budget/disk_allowance.h"
#include "daemon/kernel/wall_clock.h"
#include "daemon/stacks/drain.h"
#include "daemon/window/symbol_cache.h"
#include "profile/pprof/pprof_stream.h"
#include "profile/profile.h"

namespace wick {

class GaugeRows;
class OpenStalls;
class ParkedRows;

struct WindowSettings {
  std::map<std::string, std::string> labels;
  bool has_lines = true;  // An address that the open window has named keeps its name.
  bool has_waits = false;
  bool has_processes = false;  // Their sizes and exits.
  bool has_growth = false;
  std::vector<std::string> counters;  // Columns, in the kernel side's order.
  std::vector<std::string> events;
};

// How the time from some drain on is being sampled.
struct Sampling {
  uint32_t frequency = 0;
  std::chrono::nanoseconds threshold{};
  std::optional<EpisodeKind> episode;  // A pause or a boost.
  std::chrono::nanoseconds stall{};
  bool operator==(const Sampling&) const = default;
};

class Window {
 public:
  // Returns whether it has stored `bytes`, which are the profile encoded.
  using StoreJob = std::function<bool(const Profile&, std::string_view bytes)>;
  struct Stored {
    size_t full_size = 0;  // Without resampling.
    size_t rows_folded = 0;
    size_t stalls_folded = 0;
    bool was_boosted = false;
    std::vector<uint64_t> parked_places;
  };

  // Begins at `start`, which is `steady_start` on the drains' clock.
  Window(Worker& worker, WallTime start, std::chrono::steady_clock::time_point steady_start);
  ~Window();

  // These two are for the drains that follow.
  void change(WindowSettings settings);
  void change(const Sampling& sampling);

  // The window resamples itself to stay below the first. While it does, it takes up to half as much again.
  void set_memory_limits(size_t window, size_t symbol_cache);
  void limit_files(const std::optional<DiskAllowance>& allowance) { allowance_ = allowance; }

  // Returns what was lost in adding it, which the profile records too.
  Losses add(const Drain& drain);
  void add(Episode episode);

  // It takes effect where the next window begins.
  void note(const ClockJump& jump);

  // Without the time of waits that are still open, unless a drain has had it among its counts.
  [[nodiscard]] const Profile& profile() const;
  // For a stream of profile(). It is valid until the window changes.
  [[nodiscard]] Revision revision() const;
  // For a query: profile(), and the open waits up to the latest snapshot, with the label `parked`.
  [[nodiscard]] std::string encode_with_open_waits() const;
  [[nodiscard]] WallTime end() const { return end_; }
  [[nodiscard]] size_t memory_bytes() const;

  // True once, when it should end early so as not to give up detail. Never so early that files would be
  // mostly names.
  bool has_begun_to_fill();

  // Gives `job` the window, within the limit on files unless it has a boost. If that succeeds an empty window
  // begins where this one ends, and otherwise this one goes on.
  std::optional<Stored> store(const StoreJob& job);

 private:
  struct Contents;

  [[nodiscard]] Metadata& metadata();
  void begin_next();
  void replace(Profile profile);
  size_t add_counts(const Drain& drain);
  [[nodiscard]] std::vector<std::optional<StackId>> stacks_for(std::span<const Count> running) const;
  void follow_open_stalls(const Drain& drain);
  [[nodiscard]] size_t contents_bytes() const;
  size_t shrink();
  void record(const Losses& losses);

  SymbolCache symbols_;
  WindowSettings settings_;
  Sampling sampling_;
  size_t memory_limit_ = SIZE_MAX;
  std::optional<DiskAllowance> allowance_;
  bool is_filling_ = false;
  WallTime end_;
  std::chrono::steady_clock::time_point steady_end_;
  ClockJump jump_;
  uint64_t revision_ = 0;
  std::unique_ptr<Contents> contents_;
  std::unique_ptr<OpenStalls> open_;
  std::unique_ptr<ParkedRows> parked_;
  std::unique_ptr<GaugeRows> gauges_;
};

}  // namespace wick
