// Twenty made-up minutes of a host, into which a test puts an incident.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/cli/command_fixture.h"

namespace wick::test {

class IncidentTest : public CommandTest {
 protected:
  using Words = std::vector<std::string>;

  // In Unix seconds. The range that is asked about begins at kNow, and what comes before is its past.
  static constexpr int64_t kStart = 1000;
  static constexpr int64_t kNow = 1900;
  static constexpr int64_t kEnd = 2200;
  static constexpr int64_t kMebibyte = 1 << 20;
  static inline const Words kColumnNames{"cpu", "blocked",    "runqueue", "overrun",
                                         "rss", "rss_growth", "exits",    "cgroup_memory"};

  IncidentTest() {
    host_.profile().metadata.rates = {
        {at(kStart), 99, std::chrono::milliseconds(10), std::chrono::milliseconds(50)}};
  }

  // Its one thread has its pid.
  static std::string process(const std::string& comm, int pid) {
    return fmt::format(" comm={0} pid={1} tid={1} ", comm, pid);
  }
  static std::string woken_by(const std::string& comm, int pid) {
    return fmt::format(" waker={0} waker_pid={1} waker_tid={1} ", comm, pid);
  }

  void row(const std::string& column, int64_t value, const std::string& stack, const std::string& labels) {
    std::vector<int64_t> values(kColumnNames.size());
    values.at(std::ranges::find(kColumnNames, column) - kColumnNames.begin()) = value;
    host_.add(stack, values, labels);
  }

  // So many seconds in each second.
  void steady(const std::string& column, double rate, const std::string& stack, const std::string& labels,
              int64_t first = kStart, int64_t last = kEnd) {
    for (int64_t second = first; second < last; ++second)
      row(column, std::llround(rate * 1e9), stack, fmt::format("{} parked=no time={}", labels, second));
  }

  // Its labels may say parked=yes.
  void stall(const std::string& kind, double first, double last, const std::string& stack,
             const std::string& labels) {
    const auto ms = [](double seconds) { return std::llround(seconds * 1000); };
    row(kind == "running" ? "overrun" : kind, (ms(last) - ms(first)) * 1'000'000, stack,
        fmt::format("{} stall={} ms={}-{} {}", labels, kind, ms(first), ms(last),
                    labels.find("parked=") == std::string::npos ? "parked=no" : ""));
  }

  static std::string started(int64_t second) { return fmt::format(" started_us={} ", second * 1'000'000); }

  void size(int64_t mebibytes, int64_t first, int64_t last, const std::string& labels) {
    row("rss", mebibytes * kMebibyte, "", fmt::format("{} ms={}-{}", labels, 1000 * first, 1000 * last));
  }

  void exit_at(int64_t second, const std::string& labels) {
    row("exits", 1, "", fmt::format("{} ms={}-{}", labels, 1000 * second, 1000 * second + 1));
  }

  // The web app waits for a backend, which waits for a row of another, whose client sleeps.
  void row_lock(double first, double last) {
    stall("blocked", first, last, "main;checkout:55;libc.so.6!recv",
          process("web", 10) + woken_by("db", 21) + "wait=network peer=127.0.0.1:5432 peer_role=server");
    stall("blocked", first, last - 0.001, "main;LockRow;wait_latch:7",
          process("db", 21) + woken_by("db", 22) + "wait=poll");
    stall("blocked", first - 1, last - 0.002, "main;read_command:3",
          process("db", 22) + woken_by("batch", 30) + "wait=poll parked=yes");
    stall("blocked", first - 1, last - 0.003, "main;settle:31;libc.so.6!nanosleep",
          process("batch", 30) + "wait=sleep parked=yes");
  }

  std::string file() { return folder_.write("host.pb.gz", encode_pprof(host_.profile())); }

  Outcome ask(Words words) {
    words.insert(words.end(), {"--since", "@" + std::to_string(kNow), file()});
    Outcome outcome = wick(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  nlohmann::json ask_json(Words words) {
    words.emplace_back("--json");
    return nlohmann::json::parse(ask(words).out);
  }

  Sketch host_{kColumnNames, kStart, kEnd - kStart};
};

}  // namespace wick::test
