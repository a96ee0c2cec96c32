#include "daemon/recorder/triggers.h"

#include <gmock/gmock.h>

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class Triggering : public testing::Test {
 protected:
  // "SECOND: REASON", and a star for a closer look.
  std::vector<std::string> pass(int seconds, Pressure each = {}, const Drain& drain = {}) {
    std::vector<std::string> fired;
    for (const int end = second_ + seconds; second_ < end; ++second_) {
      total_ = {total_.cpu + each.cpu, total_.memory + each.memory, total_.io + each.io};
      triggers_.note(drain);
      if (const auto trigger = triggers_.step(Triggers::Clock::time_point(second_ * 1s), total_))
        fired.push_back(std::to_string(second_) + ": " + trigger->reason +
                        (trigger->may_look_closer ? " *" : ""));
    }
    return fired;
  }

  static Drain stalls(size_t count, uint16_t flags) {
    Drain drain;
    drain.counts.assign(count, {.key = {.kind = WICK_KIND_BLOCKED, .flags = flags}, .stall = {.began = 1}});
    return drain;
  }

  Triggers triggers_;
  Pressure total_;
  int second_ = 0;
};

TEST_F(Triggering, PressureMustBeHighAndUnusual) {
  EXPECT_THAT(pass(100, {.cpu = 900ms}), IsEmpty());
  EXPECT_THAT(pass(100, {.cpu = 1s, .memory = 50ms}), IsEmpty());
  EXPECT_THAT(pass(100, {.io = 600ms}), ElementsAre("202: I/O pressure of 36%, usually 0% *"));
}

TEST_F(Triggering, ABurstIsOfStallsThatAreNotRepeatedIdleWaits) {
  EXPECT_THAT(pass(60, {}, stalls(1, 0)), IsEmpty());
  EXPECT_THAT(pass(60, {}, stalls(100, WICK_REPEATED)), IsEmpty());
  EXPECT_THAT(pass(60, {}, stalls(30, 0)), ElementsAre("120: 6 stalls a second, usually 0.5 *"));
}

TEST_F(Triggering, OomKillsNeedNoPastAndAreLimitedInRate) {
  Drain drain;
  Count& exit = drain.counts.emplace_back(Count{.key = {.pid = 7, .kind = WICK_KIND_EXIT}});
  const wick_process_facts facts{.status = WICK_OOM_KILLED};
  std::memcpy(exit.value.counters, &facts, sizeof(facts));
  EXPECT_THAT(pass(700, {}, drain), ElementsAre("0: OOM kill of process 7 *", "300: OOM kill of process 7",
                                                "600: OOM kill of process 7 *"));
}

}  // namespace
}  // namespace wick::test
