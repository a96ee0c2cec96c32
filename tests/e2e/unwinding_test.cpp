// Frames that are hard to unwind, each with the call chain that it must give.
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// Every sample in `function` is whole and has the chain, from the first on.
void expect_chain(const Recording& recording, const std::string& function, const std::string& chain,
                  const std::string& root = "_start") {
  const auto right = [&](const NamedSample& sample) {
    return !sample.has(function) || (sample.is_whole() && sample.has_chain(chain) &&
                                     sample.chain().find(root + ";") <= std::string(";__").size());
  };
  EXPECT_GT(recording.total_in("samples", function), 30) << recording.outcome.err;
  EXPECT_EQ(recording.others(right), "");
}

std::vector<Recording> record_cases(const Words& names) {
  std::vector<Words> cases;
  for (const std::string& name : names) cases.push_back({name, portable_ms(150)});
  return record_each("frames", cases);
}

// The guest of scripts/test-vm has no symbols for libc's own functions.
void expect_chain_in_thread(const Recording& recording) {
  const auto right = [](const NamedSample& sample) {
    return !sample.has("work") || (sample.is_whole() && sample.has_chain("thread_main;work") &&
                                   sample.frames.back().module.ends_with("libc.so.6") && !sample.has("main"));
  };
  EXPECT_GT(recording.total_in("samples", "work"), 30);
  EXPECT_EQ(recording.others(right), "");
}

TEST(PortableUnwinding, CrossesASignalFrameARealignedStackAndGeneratedCode) {
  WICK_NEEDS_ROOT();
  const std::vector<Recording> each = record_cases({"signal", "realigned", "generated"});
  expect_chain(each[0], "work", "main;in_signal;interrupted");
  expect_chain(each[0], "work", "handler;work");
  expect_chain(each[1], "work", "main;realigned;work");
  expect_chain(each[2], "work", "main;through_generated_code;[anon];work");
}

TEST(PortableUnwinding, EndsAtAFibersStartAndReadsCodeThatWasMovedToAnonymousMemory) {
  WICK_NEEDS_ROOT();
  const std::vector<Recording> each = record_cases({"fiber", "moved"});
  const auto starts_in_fiber = [](const NamedSample& s) {
    return !s.has("work") || (s.is_whole() && s.has_chain("fiber_main;work") && !s.has("main"));
  };
  EXPECT_GT(each[0].total_in("samples", "work"), 30);
  EXPECT_EQ(each[0].others(starts_in_fiber), "");
  expect_chain(each[1], "work", "main;in_child;work");
}

// A second run of `frames`, which is walked in the kernel from its start.
Recording record_with_tables(const std::string& sampling, const Words& command) {
  Parent parent;
  const Daemon daemon(only(parent) + sampling);
  parent.run({workload("frames"), "signal", portable_ms(50)});
  EXPECT_EQ(daemon.query().outcome.status, 0);  // It waits for the tables.
  const auto is_load = in_process(parent.run(command).pid);
  return daemon.query().only(is_load);
}

// A stack copy holds one stack, so the samples taken before the tables are loaded stop where it ends.
TEST(PortableUnwinding, LeavesAnAlternateSignalStackOnceTheTablesAreLoaded) {
  WICK_NEEDS_ROOT();
  expect_chain(record_with_tables(kFast, {workload("frames"), "signal_stack", portable_ms(100)}), "work",
               "main;in_signal;interrupted");
}

TEST(PortableUnwinding, LeavesTheVdso) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_cases({"vdso"})[0];
  const auto in_vdso = [](const NamedSample& sample) {
    return std::ranges::find(sample.frames, "[vdso]", &NamedFrame::module) != sample.frames.end();
  };
  EXPECT_GT(recording.total("samples",
                            [&](const NamedSample& s) { return in_vdso(s) && s.has_chain("main;in_vdso"); }),
            3);
  EXPECT_EQ(recording.others([&](const NamedSample& s) { return !in_vdso(s) || s.is_whole(); }), "");
}

TEST(PortableUnwinding, FindsCodeAmongSixtyThousandMappingsAndNamesKernelFramesAboveIt) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_cases({"many_mappings"})[0];
  expect_chain(recording, "work", "main;among_many_mappings;work");
  const auto in_mmap = [](const NamedSample& s) {
    return s.has("do_mmap") && (s.has("do_syscall_64") || s.has("do_el0_svc")) &&
           s.has("among_many_mappings");
  };
  EXPECT_GT(recording.total("samples", in_mmap), 5);
}

TEST(PortableUnwinding, FollowsAForkAndThreads) {
  WICK_NEEDS_ROOT();
  const std::vector<Recording> each = record_cases({"fork", "thread", "orphaned_thread"});
  expect_chain(each[0], "work", "main;in_child;work");
  expect_chain_in_thread(each[1]);
  expect_chain_in_thread(each[2]);
}

TEST(Unwinding, CrossesAPltStubUntouchedPagesAndAProgramThatDeletedItself) {
  WICK_NEEDS_ROOT();
  const std::vector<Recording> each = record_cases({"plt", "large_frame", "deleted"});
  expect_chain(each[0], "strlen@plt", "main;through_plt;strlen@plt");
  expect_chain(each[1], "work", "main;large_frame;work");
  expect_chain(each[2], "work", "main;work");
}

TEST(Unwinding, KeepsAThousandFramesAndMarksADeeperStack) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(
      {"/bin/sh", "-c", "echo shell $$; $0 recurse 400 1000; exec $0 recurse 400 1100", workload("frames")},
      {"-F", "199"});
  const auto is_last = in_process(static_cast<pid_t>(recording.reported("shell")));
  std::string chain = "main;";
  for (int i = 0; i < 1000; ++i) chain += "recurse;";
  expect_chain(recording.only(std::not_fn(is_last)), "work", chain + "work");

  const Recording deeper = recording.only(is_last);
  EXPECT_GT(deeper.total_in("samples", "work"), 30);
  EXPECT_EQ(
      deeper.others([](const NamedSample& s) { return !s.has("work") || s.label("unwind") == "too_deep"; }),
      "");
}

TEST(Unwinding, StacksThatWouldStarveTheProgramKeepTheirTimeAndTheirLeaf) {
  WICK_NEEDS_ROOT();
  if (run({"chrt", "--fifo", "1", "true"}).status != 0)
    GTEST_SKIP() << "this machine allows no real-time thread";
  // Each page fault walks 1,000 frames. A fast timer would not do, since the kernel holds it back. Walks may
  // take a quarter of each CPU's time, so the program must keep one CPU whatever else runs.
  const Recording recording =
      record_with_tables("sampling: {frequency: 2000, adaptive: false, events: ['page-faults:1']}\n",
                         {"taskset", "-c", std::to_string(::sched_getcpu()), "chrt", "--fifo", "1",
                          workload("frames"), "recurse_widely", "600", "1000"});
  const auto cut = [](const NamedSample& s) {
    return s.label("unwind") == "too_costly" && s.chain() == ";work_and_fault;";
  };
  const auto deep = [](const NamedSample& s) { return s.is_whole() && s.frames.size() > 1000; };
  EXPECT_GT(measured("cut", recording.total("samples", cut)), 100);
  EXPECT_GT(measured("whole", recording.total("page_faults", deep)), 100);
}

TEST(Unwinding, AProgramThatIsOverwrittenNeverGetsItsSuccessorsNames) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Recording recording =
      record({"/bin/sh", "-c", "for i in 1 2 3; do cp $1 $0; $0 100; cp $2 $0; $0 none 0; done",
              folder / "program", workload("split"), workload("frames")});
  const auto ran_long = [&](const NamedSample& s) { return s.label("exe") == folder / "program"; };
  EXPECT_GT(recording.total("samples", ran_long), 250);
  for (const char* function :
       {"work", "handler", "interrupted", "in_signal", "through_plt", "in_vdso", "realigned"}) {
    EXPECT_EQ(recording.total_in("samples", function), 0) << function;
  }
}

TEST(Unwinding, ReadsAStaticProgram) {
  WICK_NEEDS_ROOT();
  expect_chain(record({workload("split_static"), "200"}), "half", "main;half");
}

TEST(Unwinding, ReadsASetUidProgram) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string program = folder / "split";
  std::filesystem::copy_file(workload("split"), program);
  ASSERT_EQ(::chown(program.c_str(), 54321, 54321), 0);
  ASSERT_EQ(::chmod(program.c_str(), 04711), 0);
  const Recording recording = record({program, "200"});
  if (recording.reported("euid") != 54321) GTEST_SKIP() << folder.path() << " is mounted nosuid";
  expect_chain(recording, "half", "main;half");
}

TEST(Unwinding, ReadsAProgramThatRunsFromAMemfd) {
  WICK_NEEDS_ROOT();
  const std::string launcher =
      "import os, sys; fd = os.memfd_create('hidden'); os.write(fd, open(sys.argv[1], 'rb').read());"
      "os.execve(fd, sys.argv[1:], {})";
  const Recording recording = record({"/usr/bin/python3", "-S", "-c", launcher, workload("split"), "200"});
  expect_chain(recording, "half", "main;half");
  EXPECT_EQ(recording.others(
                [](const NamedSample& s) { return !s.has("half") || s.label("exe").ends_with("hidden"); }),
            "");
}

TEST(Unwinding, LabelsEachProgramOfAProcessThatExecs) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(
      {"/bin/sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; exec $0 200", workload("split")});
  expect_chain(recording, "half", "main;half");
  EXPECT_GT(recording.total("samples", [](const NamedSample& s) { return s.label("comm") == "sh"; }), 20);
  const auto labelled = [](const NamedSample& s) {
    return !s.has("half") || (s.label("comm") == "split" && s.label("exe") == workload("split"));
  };
  EXPECT_EQ(recording.others(labelled), "");
}

TEST(Unwinding, WorksInsideAPidNamespace) {
  WICK_NEEDS_ROOT();
  const Recording recording =
      record({workload("frames"), "fork", "150"}, {}, {"unshare", "--pid", "--fork", "--mount-proc"});
  expect_chain(recording, "work", "main;in_child;work");
  EXPECT_EQ(recording.others([](const NamedSample& s) { return std::stoi(s.label("pid")) < 100; }), "");
}

TEST(Names, ComeFromALibraryThatHadSectionsRemoved) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  ASSERT_EQ(run({"objcopy", "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink",
                 "/lib/x86_64-linux-gnu/libc.so.6", folder / "libc.so.6"})
                .status,
            0);
  const Recording recording =
      record({"env", "LD_LIBRARY_PATH=" + folder.path(), workload("frames"), "vdso", "150"});
  EXPECT_GT(recording.cpu_share([](const NamedSample& s) { return s.has_chain("in_vdso;clock_gettime"); }),
            0.5);
}

TEST(PortableNames, GivesInlinedCallsWithTheirLinesDemangled) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("inlined"), portable_ms(150)}, {"-F", portable_rate()});
  const auto exact = [&](const NamedSample& sample) {
    const std::vector<NamedFrame>& frames = sample.frames;
    return frames.size() > 2 && frames[0].function.find("shapes::count_down<long") != std::string::npos &&
           frames[0].inlined && frames[0].file == source_path("tests/programs/inlined.cpp") &&
           frames[0].line == static_cast<int64_t>(recording.reported("hot_line")) &&
           frames[1].function.starts_with("shapes::Circle::draw") &&
           frames[1].line == static_cast<int64_t>(recording.reported("call_line"));
  };
  const double in_draw = recording.total_in("samples", "shapes::Circle::draw");
  EXPECT_GT(in_draw, 30);
  EXPECT_GT(recording.total("samples", exact), 0.5 * in_draw) << recording.others(exact);
}

}  // namespace
}  // namespace wick::test
