// A host with a known load, for a real Recorder or Service to sample.
//
// One thread computes all the time, seven tenths of it under `major` and the rest under `minor`. While the
// scheduler's hooks run, another is blocked all the time, in short waits under `pipe_read`.
#pragma once

#include <optional>
#include <random>

#include "daemon/recorder/sampler.h"
#include "tests/daemon/made_up/made_up_feed.h"
#include "tests/daemon/made_up/stepped_loop.h"

namespace wick::test {

class MadeUpHost : public SteppedLoop {
 public:
  // So many that what the test itself takes is nothing to the CPU budget, which is then 10 cores.
  static constexpr size_t kCpus = 1000;

  MadeUpHost();
  Sampler::Start sampler();

  MadeUpFeed feed{loop()};

  // For the test to set.
  int random_frames = 0;  // Above `major` and `minor`. A few make each sample a row of its own.
  std::chrono::nanoseconds cost_of_a_sample{};
  double cores_for_switches = 0;  // While the hooks run.
  double cores_for_faults = 0;    // Likewise.
  double cpu_pressure = 0;
  std::optional<Error> refusal;  // Of the next configurations.
  Losses unsampled;

  // As the recorder has set them.
  std::optional<Pace> pace;
  HookState hooks = HookState::kOff;

 private:
  class MadeUpSampler;
  void step();

  KernelCosts costs_;
  Pressure pressure_;
  double samples_due_ = 0;
  uint64_t samples_ = 0;
  std::mt19937 random_{1};
};

}  // namespace wick::test
