#include "tests/cli/incident_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class WhyCommand : public IncidentTest {
 protected:
  // "NAME STATE", and a question mark for a guess.
  Words hops(const std::string& comm = "web") {
    Words all;
    const json answer = ask_json({"why", "--comm", comm});
    for (const json& hop : answer["chains"].at(0)["hops"]) {
      all.push_back(fmt::format("{} {}{}", hop["comm"].get<std::string>(), hop["state"].get<std::string>(),
                                hop["guess"] == true ? "?" : ""));
    }
    return all;
  }

  void wait_for(const std::string& comm, int pid) {
    stall("blocked", 2000, 2002, "main;call:5", process("web", 10) + woken_by(comm, pid) + "wait=pipe");
  }
};

TEST_F(WhyCommand, FollowsARowLockOutOfTheFilterToItsHolder) {
  row_lock(2000, 2008);
  EXPECT_THAT(ask({"why", "--comm", "web"}).out,
              EndsWith("00:33:20.000\n"
                       "web (10) waited 8s for 127.0.0.1:5432 in checkout checkout.c:55\n"
                       "└─ woken by db (21), which waited 8s for a lock in wait_latch wait_latch.c:7\n"
                       "   └─ woken by db (22), which was idle for 8s in read_command read_command.c:3\n"
                       "      └─ woken by batch (30), which slept for 8s in settle settle.c:31\n"));
  // The backend's stall is a hop of that chain, and is not told twice.
  EXPECT_EQ(ask_json({"why"})["chains"].size(), 1U);
}

TEST_F(WhyCommand, GoesOnThroughAWaitThatTimedOutAndWasRepeated) {
  wait_for("db", 21);
  stall("blocked", 1999, 2001.999, "main;compute", process("db", 22) + "wait=disk");
  stall("blocked", 2000, 2001.5, "main;LockRow;poll", process("db", 21) + "wait=poll waker=irq:timer");
  EXPECT_THAT(hops(), ElementsAre("web blocked", "db blocked", "db io?"));
  stall("blocked", 2001.5, 2002, "main;LockRow;poll", process("db", 21) + woken_by("db", 22) + "wait=poll");
  EXPECT_THAT(hops(), ElementsAre("web blocked", "db blocked", "db io"));
  EXPECT_EQ(ask_json({"why", "--pid", "21"})["chains"][0]["hops"].size(), 2U);
}

TEST_F(WhyCommand, EndsAtWhatTheWakerMostlyDid) {
  wait_for("helper", 11);
  EXPECT_THAT(hops(), ElementsAre("web blocked", "helper unknown"));
  steady("cpu", 0.2, "main;compress", process("helper", 11), 2000, 2002);
  EXPECT_THAT(hops(), ElementsAre("web blocked", "helper running?"));
  stall("blocked", 2000.5, 2002, "main;save", process("helper", 11) + "wait=disk file=/db/log");
  EXPECT_THAT(hops(), ElementsAre("web blocked", "helper io"));
}

TEST_F(WhyCommand, EndsAtALimitOrAtWhoHadTheCpu) {
  wait_for("helper", 11);
  stall("runqueue", 2000, 2002, "main;work", process("helper", 11) + "wait=throttled");
  EXPECT_THAT(hops(), ElementsAre("web blocked", "helper throttled"));
  stall("runqueue", 2010, 2011, "main;work", process("other", 12) + "preempted_by=hog");
  steady("cpu", 1, "main;spin", process("hog", 13), 2010, 2011);
  EXPECT_THAT(hops("other"), ElementsAre("other runqueue", "hog running?"));
}

TEST_F(WhyCommand, EndsAtARemotePeer) {
  stall("blocked", 2000, 2002, "main;call",
        process("web", 10) + "waker=irq:net wait=network peer=10.0.0.2:443 peer_role=server");
  EXPECT_THAT(hops(), ElementsAre("web blocked", "10.0.0.2:443 remote"));
}

TEST_F(WhyCommand, SaysThatTheServerOfAnUnfinishedWaitIsAGuess) {
  stall("blocked", 2190, 2200, "main;call",
        process("web", 10) + "ongoing=yes wait=network peer=127.0.0.1:80 peer_role=server");
  stall("blocked", 2190.002, 2200, "main;load", process("db", 21) + "ongoing=yes wait=disk");
  stall("blocked", 2150, 2200, "main;other", process("unrelated", 22) + "ongoing=yes wait=disk");
  EXPECT_THAT(hops(), ElementsAre("web blocked", "db io?"));
  EXPECT_THAT(ask({"why", "--comm", "web"}).out,
              HasSubstr("(a guess: its own stall began as the request was sent)"));
}

TEST_F(WhyCommand, ShowsADeadlocksCycleBehindAVictimThatIsNotInIt) {
  for (const auto& [tid, holder] : {std::pair(10, 11), {11, 12}, {12, 11}}) {
    stall("blocked", 2100 + tid, 2200, fmt::format("main;take{}", tid),
          fmt::format("comm=web pid=10 tid={} holder_tid={} ongoing=yes wait=lock", tid, holder));
  }
  const json chain = ask_json({"why"})["chains"].at(0);
  EXPECT_EQ(chain["hops"].size(), 3U);
  EXPECT_EQ(chain["cycle"], 1);
  EXPECT_THAT(ask({"why"}).out, EndsWith("└─ held by web (10/11), which closes the cycle\n"));
}

TEST_F(WhyCommand, FoldsAQueueForOneLock) {
  for (int pid = 10; pid < 510; ++pid)
    stall("blocked", 2000, 2003 - pid / 1e3, "main;enter",
          process("web", pid) + woken_by(pid < 509 ? "web" : "holder", pid + 1) + "wait=lock");
  steady("cpu", 1, "main;compute", process("holder", 510), 2000, 2003);
  EXPECT_THAT(hops(), ElementsAre("web blocked", "holder running"));
  EXPECT_EQ(ask_json({"why"})["chains"][0]["hops"][0]["alike"], 499);
}

TEST_F(WhyCommand, NamesStayText) {
  wait_for("\x1b[2Jevil", 11);
  EXPECT_THAT(ask({"why"}).out, HasSubstr("woken by \\x1b[2Jevil (11)"));
}

}  // namespace
}  // namespace wick::test
