// What the tests of Java and Node.js share. Their workloads warm up first, and then do each part in a thread
// that is named after it. So a check is about all samples of a thread, whatever the walker made of them.
#pragma once

#include <map>
#include <string>

#include "tests/e2e/daemon.h"

namespace wick::test {

// A part of this many milliseconds has 2,400 samples at this rate, so 99% allows 24 outside its known chain.
// On a busy machine, starting the thread and compiling take up to half of those.
inline const std::string kPart = "800";
inline const Words kDense = {"-F", "2999"};

// `program` on PATH, and the paths in that environment variable.
Words versions_of(const std::string& program, const char* variable);

// The frames of that module from the root on, without stubs, whose names are in brackets.
std::vector<NamedFrame> frames_of(const NamedSample& sample, const std::string& module);

// Each that is wanted is a function, or comes from frame_at().
bool starts_with(const std::vector<NamedFrame>& frames, const Words& wanted);
bool equals(const std::vector<NamedFrame>& frames, const Words& wanted);

// Whether functions that start with these are on the stack in this order from the root, with or without
// others between.
bool has_in_order(const NamedSample& sample, const Words& wanted);

// Expects at least that share of the CPU time to be whole and right, out of at least so many samples.
// Whole stacks in the workload's clock or in a thread's exit count neither way.
void expect_share(const std::string& name, const Recording& part, double share,
                  const Recording::Filter& is_right, double samples = 500);

// Under emulation, reading the clock and starting the thread take several percent of a part. This leaves out
// the whole stacks that have no function whose name ends in "leaf", and expects them to be few.
Recording without_overhead(const Recording& part);

// The pages of its mapped files keep being taken away.
Words while_reclaiming(const Words& command);

// Runs the program in new pid and mount namespaces. It and the workloads are at paths that exist only there,
// below `folder`: the workloads in `folder`/programs.
Words in_namespaces(const TempDir& folder, const std::string& program, const Words& arguments);

// Expects `function` to be the first row of `wick diff` between a run of each command.
void expect_regression(const Words& before, const Words& after, const std::string& function);

// From each function to those that it calls. "*" is any that no list names, and N is a generation's number.
using CallGraph = std::map<std::string, Words>;

// Records the workload's part "churn", for WICK_CHURN_SAMPLES samples or a few thousand. Expects no stack to
// have a call that the graph lacks, or a name from a generation that was not running.
void expect_only_possible_chains(const Words& command, const std::string& module, const CallGraph& graph);

// The CPU samples after the first one with frames of that module. A daemon that starts beside a running
// program takes some before it has read the runtime's file, and how many depends on the machine's load.
Recording once_known(const Recording& recording, const std::string& module);

// Waits for enough of those in the busy process's `part`, and expects 99% to be right. Returns all samples.
Recording expect_share_once_known(const Daemon& daemon, pid_t busy, const std::string& module,
                                  const std::function<Recording(const Recording&)>& part,
                                  const Recording::Filter& is_right);

}  // namespace wick::test
