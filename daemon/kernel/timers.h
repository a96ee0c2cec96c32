// A cpu-clock event on each CPU that runs the sampling program.
//
// A timer for each CPU, and not for each task, also catches processes that live for less than one period.
#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace wick {

class Programs;

class Timers {
 public:
  static Result<Timers> start(const Programs& programs, uint32_t frequency);

  Result<> set_frequency(uint32_t frequency);

 private:
  explicit Timers(const Programs& programs) : programs_(&programs) {}

  const Programs* programs_;
  std::vector<Fd> events_;
};

}  // namespace wick
