// Prints a small journal with every kind of field and comment, as a seed for pprof_fuzzer.
#include <unistd.h>

#include "base/fd.h"
#include "profile/pprof/pprof_stream.h"
#include "tests/profile/sketch.h"

int main() {
  using namespace wick;
  using namespace std::chrono_literals;
  test::Sketch sketch({"cpu", "samples"});
  Metadata& metadata = sketch.profile().metadata;
  metadata = {"host", "6.1", "AMD", {{test::at(1000), 99, 10ms}}, {{"ring_full", 3}}};
  PprofStream stream;
  const auto update = [&] {
    return stream.update(sketch.profile(), 0,
                         [](const std::string& member, bool) { return write_all(STDOUT_FILENO, member); });
  };
  if (!update()) return 1;
  sketch.add("main;parse:12>next;libc!0x40", {5, 1}, "comm=app pid=7 time=1003");
  if (!update()) return 1;
  sketch.add("main;wait", {9, 0}, "time=1004 until=1009");
  for (int kind = 0; kind <= static_cast<int>(EpisodeKind::kResampled); ++kind) {
    metadata.episodes.push_back({static_cast<EpisodeKind>(kind), test::at(1000 + kind), 2s, "why"});
  }
  return update() ? 0 : 1;
}
