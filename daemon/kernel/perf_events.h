// The counters that are read with each sample, and the events that trigger samples of their own.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "daemon/config/config.h"
#include "daemon/events/core_kinds.h"

namespace wick {

class Programs;

// Runs `program` at each of the event's samples, for as long as the result lives. If it is empty, errno says
// why.
Fd attach_to_event(int program, const Fd& event, uint64_t cookie);

class PerfEvents {
 public:
  // Opens them on `cpus`, and fails if this machine lacks one that is named. Nothing is recorded yet.
  static Result<PerfEvents> open(const Programs& programs, const SamplingConfig& config, const CpuSet& cpus);

  // At most one PerfEvents at a time is started, and its counts are drained before the next one starts.
  // Counters are read only while the scheduler's hooks run.
  Result<> start();
  void stop();

  // For a CPU that is sampled from now on, while they are started and enabled.
  Result<> reopen(uint32_t cpu, const std::vector<CoreKind>& kinds);
  void close(uint32_t cpu);

  void set_enabled(bool enabled) const;

  // In the order that the kernel side numbers them.
  [[nodiscard]] std::vector<std::string> counter_columns() const { return columns_of(counters_); }
  [[nodiscard]] std::vector<std::string> event_columns() const { return columns_of(events_); }

  [[nodiscard]] const std::string& counters_state() const { return counters_state_; }
  [[nodiscard]] std::string events_state() const;

 private:
  struct Opened {
    Event event;
    uint64_t period = 0;
    std::string where;       // Such as " on cpu_core only", or empty.
    std::vector<Fd> on_cpu;  // Closed for a CPU that is not sampled.
  };

  explicit PerfEvents(const Programs& programs) : programs_(&programs) {}
  [[nodiscard]] Result<Opened> open_on(const CpuSet& cpus, const std::vector<CoreKind>& kinds,
                                       const Event& event, uint64_t period) const;
  Result<> start_on(uint32_t cpu);
  void stop_on(uint32_t cpu);
  Result<> open_counters(const SamplingConfig& config, const CpuSet& cpus,
                         const std::vector<CoreKind>& kinds);
  static std::vector<std::string> columns_of(const std::vector<Opened>& opened);

  const Programs* programs_;
  std::vector<Opened> counters_;
  std::vector<Opened> events_;
  std::multimap<uint32_t, Fd> links_;  // By CPU.
  std::string counters_state_;
};

}  // namespace wick
