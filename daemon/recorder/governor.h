// Decides the pace: the configured one, less what the budgets demand, unless a user has asked for a boost or
// a pause. Runs on the loop's thread.
#pragma once

#include <optional>
#include <string>

#include "daemon/budget/disk_allowance.h"
#include "daemon/config/config.h"
#include "daemon/kernel/kernel_costs.h"
#include "daemon/stacks/drain.h"

namespace wick {

// What a user has asked for. A pause comes first.
struct Mode {
  bool is_paused = false;
  uint32_t boost = 0;  // A frequency, or 0.
};

// Since the start.
struct Spent {
  KernelCosts kernel;
  std::chrono::nanoseconds daemon{};
  std::chrono::nanoseconds workers{};
  std::chrono::nanoseconds merging{};
  // Parts of `daemon`. A query is not paid for with detail, so that asking changes no answer.
  std::chrono::nanoseconds scans{};
  std::chrono::nanoseconds queries{};
};

class Governor {
 public:
  void configure(const Config& config, size_t cpus);
  bool set_cpus(size_t cpus);  // Returns whether the number is new.
  void set_mode(const Mode& mode) { mode_ = mode; }

  // Quadruples the pace for ten seconds, or until that has spent what the last half minute left of the CPU
  // budget. A fixed pace stays as it is.
  void look_closer();

  void note_rows(const Drain& drain);
  // Unless it `is_telling`, the size says nothing about what a row takes.
  void note_window(size_t bytes, bool is_telling);

  // Call it about once a second.
  void step(std::chrono::steady_clock::time_point now, const Spent& spent);

  [[nodiscard]] const Mode& mode() const { return mode_; }
  [[nodiscard]] Pace pace() const;
  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] std::optional<DiskAllowance> disk_allowance() const;  // A new one, if files have a limit.
  [[nodiscard]] std::string_view limit() const;
  [[nodiscard]] std::string state() const;
  // In cores, if the scheduler's hooks alone take more than the CPU budget.
  [[nodiscard]] std::optional<double> excessive_hooks() const;

 private:
  [[nodiscard]] bool is_adapting() const { return controller_ && !mode_.is_paused && mode_.boost == 0; }
  [[nodiscard]] bool is_looking_closer() const { return is_adapting() && look_left_.count() > 0; }

  Config config_;
  size_t cpus_ = 0;
  Budget budget_;
  Mode mode_;
  std::optional<Controller> controller_;
  Costs costs_;  // The rows since the last step.
  Spent spent_;
  Seconds saved_{};  // Of the CPU budget.
  Seconds look_left_{};
  Seconds fault_debt_{};
  bool rests_faults_ = false;
  bool has_looked_ = false;  // In this window.
  std::optional<std::chrono::steady_clock::time_point> last_step_;
};

}  // namespace wick
