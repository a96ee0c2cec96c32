// What each command makes of --frames.
#include "tests/cli/incident_fixture.h"

namespace wick::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kNote = "# folded: the interpreter's own frames; --frames all shows them\n";
constexpr const char* kScript = "python3.11!Py_RunMain;[python]!handle:4@/srv/app.py;python3.11!eval;";

class FramesOption : public IncidentTest {
 protected:
  FramesOption() {
    steady("cpu", 0.1, std::string(kScript) + "python3.11!gc_collect", process("web", 10));
    steady("cpu", 0.1, "main;libc.so.6!memcpy", process("db", 20));
    stall("blocked", 2000, 2030,
          "python3.11!Py_RunMain;[python]!readinto:7@/usr/lib/python3.11/socket.py;python3.11!sock_recv",
          process("web", 10) + "wait=network peer=10.0.0.1:80 peer_role=server");
  }
};

TEST_F(FramesOption, OpensFoldedForPeopleAndSaysSo) {
  for (Words words :
       {Words{"tree"}, {"flame", "-o", "-"}, {"stalls"}, {"stalls", "--stacks"}, {"why"}, {"explain"}}) {
    const bool is_tree = words[0] == "tree" || words[0] == "flame";
    const char* const native = is_tree ? "gc_collect" : "sock_recv";
    EXPECT_THAT(ask(words).out, AllOf(HasSubstr("--frames all shows"),
                                      HasSubstr(is_tree ? "handle" : "readinto"), Not(HasSubstr(native))))
        << words[0];
    words.insert(words.end(), {"--frames", "all"});
    EXPECT_THAT(ask(words).out, AllOf(HasSubstr(native), Not(HasSubstr("folded")))) << words[0];
  }
  EXPECT_THAT(ask({"tree", "--comm", "db"}).out, Not(HasSubstr("folded")));
}

TEST_F(FramesOption, IsAllForProgramsUnlessTheyAsk) {
  for (Words words : {Words{"top"},
                      {"export", "--format", "folded", "-o", "-"},
                      {"tree", "--json"},
                      {"stalls", "--json"},
                      {"why", "--json"},
                      {"explain", "--json"},
                      {"butterfly", "handle"}}) {
    EXPECT_THAT(ask(words).out, HasSubstr("Py_RunMain")) << words[0];
    words.insert(words.end(), {"--frames", "script"});
    EXPECT_THAT(ask(words).out, Not(HasSubstr("Py_RunMain"))) << words[0];
  }
}

TEST_F(FramesOption, FoldsAnExportedProfile) {
  const std::string path = folder_ / "app.pb.gz";
  ask({"export", "--frames", "app", "-o", path});
  EXPECT_EQ(wick({"export", "--format", "folded", "-o", "-", path}).out,
            "db;main 30000000000\nweb;handle 30000000000\n");
}

TEST_F(FramesOption, DoesNotHideAFunctionSilently) {
  EXPECT_THAT(ask({"tree", "--focus", "gc_collect"}).out, AllOf(HasSubstr("handle"), HasSubstr(kNote)));
  for (const char* command : {"butterfly", "annotate"})
    EXPECT_THAT(wick({command, "gc_collect", "--frames", "script", file()}).err,
                HasSubstr("--frames all has"));
}

TEST_F(FramesOption, LeavesParkedWaitsToBeToldByTheirNativeFrames) {
  row("blocked", 7'000'000'000, std::string(kScript) + "libc.so.6!pthread_cond_wait",
      process("pool", 30) + "wait=lock time=2000 until=2007");
  for (const char* frames : {"all", "script", "app"})
    EXPECT_EQ(ask_json({"top", "--metric", "blocked", "--frames", frames})["parked"], 7'000'000'000)
        << frames;
}

}  // namespace
}  // namespace wick::test
