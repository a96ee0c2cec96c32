// Running workloads, and judging their profiles, on a machine that may be busy.
//
// A test gets an unknown share of a CPU, at unknown moments. So it waits for a condition and never for a
// time, gives a workload CPU time and not wall time, bounds a wait by what it has timed itself, and allows a
// count of samples what chance may do to it.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "tests/e2e/recording.h"

namespace wick::test {

// The guest of scripts/test-vm is emulated. There a Portable* test samples five times as slowly, and its
// workloads run five times as long.
bool is_in_vm();
std::string portable_rate();
std::string portable_ms(int milliseconds);

// Milliseconds for a workload whose samples are held against its CPU clock. That clock gains a few
// milliseconds whenever the thread before it is slow to leave the CPU, which short workloads cannot absorb.
inline const std::string kLongerThanClockErrors = "1500";

// For a program or a cgroup that tests which run side by side must not share.
std::string own_name();

// `split`, or a copy of it, for ever. It mostly sleeps, which leaves the CPUs to other tests.
Words lasting_split(const std::string& program = workload("split"));

// A script for a recorded command, which ends once `wick` has said `text`.
std::string until_wick_says(const std::string& text);

// A command that has a pid to target, but begins only when it is told to.
class Held : public Process {
 public:
  explicit Held(const Words& command);
  void release() const;
  Outcome run();
};

// A process to target, for tests that run several commands: they become its children.
class Parent : public Process {
 public:
  Parent() : Parent(std::make_unique<TempDir>()) {}

  struct Child {
    pid_t pid = 0;
    Outcome outcome;  // Only its standard output.
  };
  Child run(const Words& command);

 private:
  explicit Parent(std::unique_ptr<TempDir> folder);

  std::unique_ptr<TempDir> folder_;
};

// Until each thread of the process is in that state of /proc/PID/stat.
void await_state(pid_t pid, char state);

// Until the process has used that much more CPU time.
void await_cpu(pid_t pid, std::chrono::milliseconds more);

// Records a running process for as long as `meanwhile` takes.
Recording record_while(pid_t pid, const Words& options, const std::function<void()>& meanwhile);

// Runs a workload with each list of arguments in turn, and splits the one recording. Each has a new copy of
// the program, so its first samples are walked by Wick's own process, and the rest in the kernel.
std::vector<Recording> record_each(const std::string& name, const std::vector<Words>& cases);

// Nanoseconds on the clock that waits are timed by.
double now();

// How far an estimate from so many samples may be off, as a share of itself. It is five standard deviations
// of independent draws, which a timer's ticks approach when others keep taking the CPU.
double chance(double samples);

}  // namespace wick::test
