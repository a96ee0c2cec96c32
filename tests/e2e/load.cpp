#include "tests/e2e/load.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>

namespace wick::test {

namespace fs = std::filesystem;

bool is_in_vm() { return std::getenv("WICK_IN_VM") != nullptr; }
std::string portable_rate() { return is_in_vm() ? "199" : "999"; }
std::string portable_ms(int milliseconds) { return std::to_string((is_in_vm() ? 5 : 1) * milliseconds); }

std::string own_name() { return "w" + std::to_string(::getpid()); }

Words lasting_split(const std::string& program) { return {program, "100000000", "200"}; }

// The two share their standard error, which is a file. The count is only there to end a hang.
std::string until_wick_says(const std::string& text) {
  return "for _ in $(seq 1200); do grep -q '" + text + "' /proc/self/fd/2 && break; sleep 0.1; done";
}

Held::Held(const Words& command)
    : Process(Words{"/bin/sh", "-c", "kill -STOP $$; exec \"$@\"", "sh"} + command) {
  await_state(pid(), 'T');
}

void Held::release() const { signal(SIGCONT); }

Outcome Held::run() {
  release();
  return wait();
}

// Each time it is continued, it runs the script and stops again.
Parent::Parent(std::unique_ptr<TempDir> folder)
    : Process({"/bin/sh", "-c",
               "while kill -STOP $$; do /bin/sh $0/script >$0/out & echo $! >$0/pid; wait; done",
               folder->path()}),
      folder_(std::move(folder)) {
  await_state(pid(), 'T');
}

Parent::Child Parent::run(const Words& command) {
  std::string script = "exec";
  for (const std::string& word : command) script += " '" + word + "'";
  folder_->write("script", script);
  signal(SIGCONT);
  await_state(pid(), 'T');
  const auto contents = [this](const char* name) { return read_file(*folder_ / name, SIZE_MAX).value(); };
  return {std::stoi(contents("pid")), {.out = contents("out")}};
}

void await_state(pid_t pid, char state) {
  const auto is_in_state = [state](const fs::directory_entry& thread) {
    const std::string stat = read_file(thread.path() / "stat", 4096).value_or("");
    return stat.find(std::string(") ") + state) != std::string::npos;
  };
  const std::string threads = "/proc/" + std::to_string(pid) + "/task";
  EXPECT_TRUE(eventually([&] { return std::all_of(fs::directory_iterator(threads), {}, is_in_state); }))
      << pid << " never got to the state " << state;
}

void await_cpu(pid_t pid, std::chrono::milliseconds more) {
  clockid_t clock = 0;
  ASSERT_EQ(::clock_getcpuclockid(pid, &clock), 0);
  const auto used = [clock] {
    timespec time{};
    ::clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  const auto end = used() + more;
  EXPECT_TRUE(eventually([&] { return used() >= end; })) << pid << " does not run";
}

Recording record_while(pid_t pid, const Words& options, const std::function<void()>& meanwhile) {
  const TempDir folder;
  const std::string file = folder / "out.pb.gz";
  Process wick(Words{wick_program(), "record", "-o", file, "-p", std::to_string(pid)} + options);
  EXPECT_TRUE(eventually([&] { return wick.err().find("recording") != std::string::npos; })) << wick.err();
  meanwhile();
  wick.signal(SIGINT);
  Recording recording{.outcome = wick.wait()};
  EXPECT_EQ(recording.outcome.status, 0) << recording.outcome.err;
  recording.add_file(file);
  return recording;
}

std::vector<Recording> record_each(const std::string& name, const std::vector<Words>& cases) {
  const TempDir folder;
  const auto copy = [](size_t i) { return "case" + std::to_string(i); };
  std::string script;
  for (size_t i = 0; i < cases.size(); ++i) {
    fs::copy_file(workload(name), folder / copy(i));
    script += folder / copy(i);
    for (const std::string& argument : cases[i]) script += " " + argument;
    script += "\n";
  }
  const Recording all = record({"/bin/sh", "-ec", script}, {"-F", portable_rate()});
  std::vector<Recording> each(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) each[i] = all.only(with("comm", copy(i)));
  return each;
}

double now() {
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

double chance(double samples) { return 5 / std::sqrt(samples); }

}  // namespace wick::test
