// Runs the real `wick` on a profile whose right answers are known.
#pragma once

#include <gmock/gmock.h>

#include "profile/pprof/pprof.h"
#include "tests/profile/sketch.h"
#include "tests/support/environment.h"
#include "tests/support/process.h"

namespace wick::test {

class CommandTest : public testing::Test {
 protected:
  // One second of CPU time in the minute from `start`, and a wait of 30 seconds.
  static Profile example(int64_t start = 1000) {
    const auto time = [start](int second) { return fmt::format(" time={}", start + second); };
    Sketch sketch({"cpu", "samples", "blocked"}, start);
    sketch.add("main;parse>next", {500'000'000, 50, 0}, "comm=app pid=7" + time(1));
    sketch.add("main;parse", {300'000'000, 30, 0}, "comm=app pid=7" + time(2));
    sketch.add("libc!0x40", {200'000'000, 20, 0}, "comm=db pid=9 unwind=no_table" + time(3));
    sketch.add("main;idle", {0, 0, 30'000'000'000},
               fmt::format("comm=app pid=7 wait=poll until={}", start + 40) + time(10));
    sketch.profile().metadata.lost = {{"ring_full", 4}};
    return sketch.profile();
  }

  // In UTC, and with a socket of the test's own.
  [[nodiscard]] Outcome wick(std::vector<std::string> arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), {"env", "TZ=UTC", "WICK_SOCKET=" + socket_, program_});
    return run(arguments, input);
  }

  TempDir folder_;
  std::string program_ = build_path("bin/wick");
  std::string socket_ = folder_ / "control.sock";
  std::string file_ = folder_.write("example.pb.gz", encode_pprof(example()));
};

}  // namespace wick::test
