// Decides when the host is in trouble: pressure or stalls well above the usual, or an OOM kill. It reads no
// clock and no file. docs/reference/storage.md has the rules.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "daemon/kernel/pressure.h"
#include "daemon/stacks/drain.h"

namespace wick {

struct Trigger {
  std::string reason;
  bool may_look_closer = false;
};

class Triggers {
 public:
  using Clock = std::chrono::steady_clock;

  void note(const Drain& drain);

  // Call it about once a second.
  std::optional<Trigger> step(Clock::time_point now, const Pressure& pressure);
  // For a pause, in which nothing is usual.
  void forget_past() { readings_.clear(); }

 private:
  // Since the start: the seconds of each pressure, and then the number of stalls.
  using Totals = std::array<double, 4>;
  struct Reading {
    Clock::time_point time;
    Totals totals{};
  };

  [[nodiscard]] std::string unusual() const;

  std::deque<Reading> readings_;
  double stalls_ = 0;
  std::string victim_;  // Of an OOM kill since the last step.
  std::optional<Clock::time_point> last_trigger_;
  std::optional<Clock::time_point> last_kill_;
  std::optional<Clock::time_point> last_look_;
};

}  // namespace wick
