// Frames that are hard to unwind, each with the call chain that it must give.
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "tests/e2e/daemon.h"

namespace wick::test {
namespace {

// Slow enough for an emulated machine.
const Words kRate = {"-F", "199"};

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

Recording record_case(const Words& arguments) { return record(Words{workload("frames")} + arguments, kRate); }

// The guest of scripts/test-vm has no symbols for libc's own functions.
void expect_chain_in_thread(const Recording& recording) {
  const auto right = [](const NamedSample& sample) {
    return !sample.has("work") || (sample.is_whole() && sample.has_chain("thread_main;work") &&
                                   sample.frames.back().module.ends_with("libc.so.6") && !sample.has("main"));
  };
  EXPECT_GT(recording.total_in("samples", "work"), 30);
  EXPECT_EQ(recording.others(right), "");
}

TEST(PortableUnwinding, CrossesASignalFrame) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_case({"signal"});
  expect_chain(recording, "work", "main;in_signal;interrupted");
  expect_chain(recording, "work", "handler;work");
}

// A stack copy holds one stack, so the samples taken before the tables are loaded stop where it ends.
TEST(PortableUnwinding, LeavesAnAlternateSignalStackOnceTheTablesAreLoaded) {
  WICK_NEEDS_ROOT();
  const Daemon daemon(own_processes() + "sampling: {frequency: 199, adaptive: false}\n");
  run({workload("frames"), "signal"});
  ASSERT_EQ(daemon.query().outcome.status, 0);  // It waits for the tables.
  Process load({workload("frames"), "signal_stack"});
  const auto is_load = in_process(load.pid());
  load.wait();
  Recording recording = daemon.query();
  std::erase_if(recording.samples, std::not_fn(is_load));
  expect_chain(recording, "work", "main;in_signal;interrupted");
}

TEST(PortableUnwinding, LeavesTheVdso) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_case({"vdso"});
  const auto in_vdso = [](const NamedSample& sample) {
    return std::ranges::find(sample.frames, "[vdso]", &NamedFrame::module) != sample.frames.end();
  };
  EXPECT_GT(recording.total("samples",
                            [&](const NamedSample& s) { return in_vdso(s) && s.has_chain("main;in_vdso"); }),
            3);
  EXPECT_EQ(recording.others([&](const NamedSample& s) { return !in_vdso(s) || s.is_whole(); }), "");
}

TEST(PortableUnwinding, CrossesARealignedStack) {
  WICK_NEEDS_ROOT();
  expect_chain(record_case({"realigned"}), "work", "main;realigned;work");
}

TEST(PortableUnwinding, FollowsTheFramePointerThroughGeneratedCode) {
  WICK_NEEDS_ROOT();
  expect_chain(record_case({"generated"}), "work", "main;through_generated_code;[anon];work");
}

TEST(PortableUnwinding, FindsCodeAmongSixtyThousandMappings) {
  WICK_NEEDS_ROOT();
  expect_chain(record_case({"many_mappings"}), "work", "main;among_many_mappings;work");
}

TEST(PortableUnwinding, FollowsAForkAndThreads) {
  WICK_NEEDS_ROOT();
  expect_chain(record_case({"fork"}), "work", "main;in_child;work");
  expect_chain_in_thread(record_case({"thread"}));
  expect_chain_in_thread(record_case({"orphaned_thread"}));
}

TEST(PortableUnwinding, NamesKernelFramesAboveTheUserStack) {
  WICK_NEEDS_ROOT();
  const Recording recording = record_case({"many_mappings"});
  const auto in_mmap = [](const NamedSample& s) {
    return s.has("do_mmap") && (s.has("do_syscall_64") || s.has("do_el0_svc"));
  };
  EXPECT_GT(recording.total("samples",
                            [&](const NamedSample& s) { return in_mmap(s) && s.has("among_many_mappings"); }),
            5);
}

TEST(Unwinding, LeavesAPltStub) {
  WICK_NEEDS_ROOT();
  expect_chain(record({workload("frames"), "plt"}, {"-F", "4000"}), "strlen@plt",
               "main;through_plt;strlen@plt");
}

TEST(Unwinding, CrossesAFrameWithUntouchedPages) {
  WICK_NEEDS_ROOT();
  expect_chain(record_case({"large_frame"}), "work", "main;large_frame;work");
}

TEST(Unwinding, KeepsAThousandFramesAndMarksADeeperStack) {
  WICK_NEEDS_ROOT();
  std::string chain = "main;";
  for (int i = 0; i < 1000; ++i) chain += "recurse;";
  expect_chain(record_case({"recurse", "1000"}), "work", chain + "work");

  const Recording deeper = record_case({"recurse", "1100"});
  EXPECT_GT(deeper.total_in("samples", "work"), 30);
  EXPECT_EQ(
      deeper.others([](const NamedSample& s) { return !s.has("work") || s.label("unwind") == "too_deep"; }),
      "");
}

TEST(Unwinding, StacksThatWouldStarveTheProgramKeepTheirTimeAndTheirLeaf) {
  WICK_NEEDS_ROOT();
  // The first run loads the tables. After it, each of 10,000 samples a second walks 1,000 frames.
  const std::string script = "$0 recurse 1; for i in 1 2 3 4; do $0 recurse_widely 1000; done";
  const Recording recording = record({"/bin/sh", "-c", script, workload("frames")}, {"-F", "10000"});
  const auto cut = [](const NamedSample& s) {
    return s.label("unwind") == "too_costly" && s.chain() == ";work;";
  };
  const auto deep = [](const NamedSample& s) { return s.is_whole() && s.frames.size() > 1000; };
  EXPECT_GT(measured("cut", recording.total("samples", cut)), 100);
  EXPECT_GT(measured("whole", recording.total("samples", deep)), 100);
}

TEST(Unwinding, AProgramThatIsOverwrittenNeverGetsItsSuccessorsNames) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const Recording recording =
      record({"/bin/sh", "-c", "for i in 1 2 3; do cp $1 $0; $0 100; cp $2 $0; $0; done", folder / "program",
              workload("split"), workload("frames")});
  const auto ran_long = [&](const NamedSample& s) { return s.label("exe") == folder / "program"; };
  EXPECT_GT(recording.total("samples", ran_long), 250);
  for (const char* function :
       {"work", "handler", "interrupted", "in_signal", "through_plt", "in_vdso", "realigned"}) {
    EXPECT_EQ(recording.total_in("samples", function), 0) << function;
  }
}

TEST(Unwinding, ReadsAStaticProgram) {
  WICK_NEEDS_ROOT();
  expect_chain(record({workload("split_static"), "500"}), "half", "main;half");
}

TEST(Unwinding, ReadsASetUidProgram) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string program = folder / "split";
  std::filesystem::copy_file(workload("split"), program);
  ASSERT_EQ(::chown(program.c_str(), 54321, 54321), 0);
  ASSERT_EQ(::chmod(program.c_str(), 04711), 0);
  const Recording recording = record({program, "500"});
  if (recording.reported("euid") != 54321) GTEST_SKIP() << folder.path() << " is mounted nosuid";
  expect_chain(recording, "half", "main;half");
}

TEST(Unwinding, ReadsAProgramThatDeletedItself) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  std::filesystem::copy_file(workload("frames"), folder / "frames");
  expect_chain(record({folder / "frames", "deleted"}), "work", "main;work");
}

TEST(Unwinding, ReadsAProgramThatRunsFromAMemfd) {
  WICK_NEEDS_ROOT();
  const std::string launcher =
      "import os, sys; fd = os.memfd_create('hidden'); os.write(fd, open(sys.argv[1], 'rb').read());"
      "os.execve(fd, sys.argv[1:], {})";
  const Recording recording = record({"/usr/bin/python3", "-S", "-c", launcher, workload("split"), "600"});
  expect_chain(recording, "half", "main;half");
}

TEST(Unwinding, LabelsEachProgramOfAProcessThatExecs) {
  WICK_NEEDS_ROOT();
  const Recording recording = record(
      {"/bin/sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; exec $0 900", workload("split")});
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
      record({workload("frames"), "fork"}, {}, {"unshare", "--pid", "--fork", "--mount-proc"});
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
  const Recording recording = record({"env", "LD_LIBRARY_PATH=" + folder.path(), workload("frames"), "vdso"});
  EXPECT_GT(recording.cpu_share([](const NamedSample& s) { return s.has_chain("in_vdso;clock_gettime"); }),
            0.5);
}

TEST(PortableNames, GivesInlinedCallsWithTheirLinesDemangled) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({workload("inlined")}, kRate);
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
