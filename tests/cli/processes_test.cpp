#include "tests/cli/incident_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class ProcessesCommand : public IncidentTest {
 protected:
  ProcessesCommand() {
    size(50, kStart, kEnd, process("db", 21) + started(500) + "ppid=1");
    size(100, kStart, 2000, web_);
    size(300, 2000, 2100, web_);
    exit_at(2100, web_ + "signal=9 sender=bash sender_pid=812");
    size(10, 2105, kEnd, process("web", 11) + started(2105) + "ppid=1");
  }

  std::string web_ = process("web", 10) + started(500) + "ppid=1 ";
};

TEST_F(ProcessesCommand, ListsWhatStartedOrEnded) {
  EXPECT_THAT(ask({"processes"}).out,
              testing::EndsWith(
                  "# STARTED         ENDED  PID  PPID  PEAK(MiB)  PROCESS AND FATE\n"
                  " 00:08:20  00:35:00.000   10     1      300.0  web was killed by SIGKILL from bash (812)\n"
                  " 00:35:05             -   11     1       10.0  web is running, at 10 MiB\n"));
  EXPECT_EQ(ask_json({"processes", "--all"})["processes"].size(), 3U);
}

TEST_F(ProcessesCommand, SaysInWhichContainerAProcessRan) {
  const std::string job = process("job", 30) + started(2000);
  exit_at(2100, job + "signal=11 container=c1 pod=p1 container_name=app pod_name=job-0 namespace=shop");
  exit_at(2100, process("cron", 31) + started(2000) + "exit_code=0 namespace=configured container_name=too");
  EXPECT_THAT(ask({"processes"}).out, testing::AllOf(HasSubstr("job in shop/job-0/app was killed by SIGSEGV"),
                                                     HasSubstr("cron exited")));
  EXPECT_EQ(ask_json({"processes", "--pid", "30"})["processes"][0]["pod_name"], "job-0");
  EXPECT_THAT(ask({"explain"}).out, HasSubstr("job (30) in shop/job-0/app was killed"));
}

TEST_F(ProcessesCommand, ARolloutIsADeployThoughItsContainerAndPodAreNew) {
  const auto run = [this](int pid, const std::string& pod_name, int64_t first, int64_t last) {
    const std::string exe = fmt::format("/v{}/app", pid);
    const std::string labels =
        fmt::format("{0} exe={1} container=c{2} pod=p-{2} container_name=app namespace=shop pod_name={3}",
                    process("app", pid), exe, pid, pod_name);
    size(1, first, last, labels + started(first));
    steady("cpu", 1, exe + "!main", labels, last - 1, last);
    host_.profile().mappings.back().build_id = host_.profile().mappings.back().file;
  };
  run(30, "cart-7d9f8b6c54-x2k9p", kStart, 2000);
  run(31, "other-7d9f8b6c54-x2k9p", 2001, kEnd);
  run(32, "cart-5b8c9d7f66-qwrtz", 2002, kEnd);
  const json deploys = ask_json({"processes"})["deploys"];
  ASSERT_EQ(deploys.size(), 1U);
  EXPECT_EQ(deploys[0]["old_pid"], 30);
  EXPECT_EQ(deploys[0]["pid"], 32);
}

TEST_F(ProcessesCommand, SumsUpManyShortLivesButNotACrashAmongThem) {
  for (int pid = 100; pid < 200; ++pid)
    exit_at(1900 + pid, process("cc", pid) + started(1900 + pid) + "ppid=9 " +
                            (pid == 150      ? "signal=11"
                             : pid % 10 == 1 ? "exit_code=1"
                                             : "exit_code=0"));
  const json answer = ask_json({"processes", "--comm", "cc"});
  ASSERT_EQ(answer["processes"].size(), 1U);
  EXPECT_EQ(answer["processes"][0]["signal"], 11);
  EXPECT_THAT(ask({"processes"}).out,
              HasSubstr("cc ran 99 times in 1m39s, started by 9, and failed 10 times\n"));
}

TEST_F(ProcessesCommand, ASizeIsNeverAddedUpOverTime) {
  EXPECT_EQ(ask_json({"top", "--metric", "rss", "--by", "comm"})["total"], 60 * kMebibyte);
  EXPECT_EQ(ask_json({"top", "--metric", "rss", "--until", "@2050"})["total"], 350 * kMebibyte);
  EXPECT_EQ(ask_json({"top", "--metric", "rss", "--pid", "10"})["total"], 300 * kMebibyte);
  std::vector<int64_t> sizes;
  const json timeline = ask_json({"timeline", "--metric", "rss", "--step", "100s"});
  for (const json& step : timeline["rows"]) sizes.push_back(step["value"].get<int64_t>() / kMebibyte);
  EXPECT_THAT(sizes, testing::ElementsAre(150, 350, 60));
}

TEST_F(ProcessesCommand, DiffTakesAGrownSizeForReal) {
  const Outcome diff =
      wick({"diff", "@1900..@1950", "@2000..@2050", "--metric", "rss", "--by", "comm", "--json", file()});
  for (const json& row : json::parse(diff.out).at("rows"))
    EXPECT_EQ(row["significant"], row["name"] == "web") << row;
  EXPECT_THAT(diff.out, HasSubstr("web"));
}

TEST_F(ProcessesCommand, CgroupsWithEqualLimitsAreKeptApart) {
  for (const int pid : {30, 31}) {
    const std::string labels = fmt::format("memory_limit=999 cgroup=/pod{}", pid);
    size(1, kStart, kEnd, process("replica", pid) + started(500) + labels + "/app");
    row("cgroup_memory", pid, "", fmt::format("{} ms={}-{}", labels, 1000 * kStart, 1000 * kEnd));
  }
  const json replicas = ask_json({"processes", "--all"})["processes"];
  EXPECT_EQ(std::ranges::count_if(replicas, [](const json& one) { return one["memory_used"] == one["pid"]; }),
            2);
}

TEST_F(ProcessesCommand, AStepOfTheClockLeavesOneProcess) {
  size(1, kStart, 2000, process("old", 30) + started(500));
  size(2, 2000, kEnd, process("old", 30) + started(560));
  EXPECT_EQ(ask_json({"processes", "--all", "--comm", "old"})["processes"].size(), 1U);
}

TEST_F(ProcessesCommand, TimelinesShowStartsAndKills) {
  const std::string text = ask({"timeline", "--step", "5s"}).out;
  EXPECT_THAT(text,
              testing::ContainsRegex(
                  "00:35:00[^\n]*web \\(10\\) was killed by SIGKILL[^\n]*\n[^\n]*web \\(11\\) started\n"));
  EXPECT_THAT(text, Not(HasSubstr("db (21)")));
}

TEST_F(ProcessesCommand, DiffComparesAcrossTheLatestMarkWithThatText) {
  steady("cpu", 1, "main;first", web_, kStart, 1500);
  steady("cpu", 1, "main;second", web_, 1500, 1700);
  steady("cpu", 1, "main;third", web_, 1700, kEnd);
  host_.profile().metadata.episodes = {{EpisodeKind::kMark, at(1500), {}, "deploy v2"},
                                       {EpisodeKind::kMark, at(1700), {}, "deploy v2.1"}};
  const auto diff = [&](const std::string& mark) { return wick({"diff", "--mark", mark, file()}); };
  EXPECT_THAT(diff("deploy").out, HasSubstr("# only in new: third\n# only in base: second\n"));
  EXPECT_THAT(diff("v2").out, HasSubstr("# only in base: first\n"));
  EXPECT_THAT(diff("v4").err, HasSubstr("the latest mark is \"deploy v2.1\""));
}

}  // namespace
}  // namespace wick::test
