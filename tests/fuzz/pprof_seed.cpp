// Prints a small journal with every kind of field and comment, as a seed for pprof_fuzzer.
#include <unistd.h>

#include "base/fd.h"
#include "profile/pprof/pprof_stream.h"
#include "tests/profile/sketch.h"

int main() {
  using namespace wick;
  using namespace std::chrono_literals;
  test::Sketch sketch({"blocked", "samples"});
  Metadata& metadata = sketch.profile().metadata;
  metadata = {"host", "6.1", "AMD", {{test::at(1000), 99, 10ms, 50ms}}, {{"ring_full", 3}}};
  PprofStream stream;
  const auto update = [&] {
    return stream.update(sketch.profile(), 0,
                         [](const std::string& member, bool) { return write_all(STDOUT_FILENO, member); });
  };
  if (!update()) return 1;
  sketch.add("main;parse:12>next;libc!0x40", {5, 1}, "comm=app pid=7 time=1003");
  if (!update()) return 1;
  sketch.add("main;wait", {9, 0}, "time=1004 until=1009");
  sketch.add("main;parse:12>next", {5, 1}, "pid=7 ms=1003000-1003010");
  sketch.add("main;parse:12>next", {5, 1}, "pid=7 ms=1003990-1004000");
  sketch.add("main;wait", {9, 0}, "pid=7 tid=8 stall=blocked ongoing=yes ms=1003950-1004125");
  sketch.add("main;wait", {9, 0},
             "pid=7 tid=8 stall=blocked began_us=1003950000 waker_tid=9 ms=1004125-1004200");
  sketch.add("main;wait", {9, 0},
             "pid=9 stall=blocked parked=yes peer=[::1]:80 peer_role=client ms=1005001-1005090");
  for (int kind = 0; kind <= static_cast<int>(EpisodeKind::kResampled); ++kind) {
    metadata.episodes.push_back({static_cast<EpisodeKind>(kind), test::at(1000 + kind), 2s, "why"});
  }
  return update() ? 0 : 1;
}
