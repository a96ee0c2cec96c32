// Programs that are not 64-bit C or C++ with symbols and tables: Go, Rust, 32-bit, musl, greenlets, stripped.
#include <algorithm>

#include "tests/e2e/daemon.h"
#include "tests/support/debian_go.h"

namespace wick::test {
namespace {

std::string source(const std::string& name) { return source_path("tests/e2e/programs/" + name); }

void build(const Words& command) {
  const Outcome outcome = run(command);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
}

std::string at(const std::string& function, const std::string& file, const std::string& comment) {
  return frame_at(function, "tests/e2e/programs/" + file, comment);
}

void expect_share(const Recording& recording, double least, const Recording::Filter& filter) {
  const auto whole = [&](const NamedSample& sample) { return sample.is_whole() && filter(sample); };
  EXPECT_GT(recording.total("samples"), 50);
  EXPECT_GE(measured("share", recording.cpu_share(whole)), least) << recording.others(whole);
}

bool starts_in_scheduler(const NamedSample& sample) {
  const std::string chain = sample.chain();
  return std::ranges::any_of(Words{"mstart", "mcall", "morestack", "rt0_go"}, [&](const std::string& root) {
    return chain.starts_with(";runtime." + root + ";");
  });
}

struct GoBuild {
  std::string name;
  Words command;
};

void PrintTo(const GoBuild& variant, std::ostream* out) { *out << variant.name; }  // NOLINT(*-naming)

class Go : public testing::TestWithParam<GoBuild> {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    build(Words{"env", "-C", source("go"), "-u", "GOROOT", "GOFLAGS=-buildvcs=false"} + GetParam().command +
          Words{"-o", program_});
    daemon_.emplace(only(parent_) + kFast);
  }

  // A copy of one stack does not reach another, so a first run has the tables loaded. A query waits for them.
  Recording record_warm(const std::string& work, const std::string& cpu_time = "400ms") {
    parent_.run({program_, work, "50ms"});
    EXPECT_EQ(daemon_->query().outcome.status, 0);
    const auto is_its = in_process(parent_.run({program_, work, cpu_time}).pid);
    return daemon_->query().only(is_its).only(with("comm", "chain"));
  }

  // Without the whole stacks that belong to no workload. The broken ones all stay.
  Recording record_goroutines(const std::string& work) {
    return record_warm(work).only(
        [](const NamedSample& s) { return !s.is_whole() || !starts_in_scheduler(s); });
  }

  void expect_known_chain();
  void expect_stacks_from_the_vdso();
  void expect_roots_across_stack_switches();

  TempDir folder_;
  std::string program_ = folder_ / "chain";
  Parent parent_;
  std::optional<Daemon> daemon_;
};

using GoWithC = Go;

void Go::expect_known_chain() {
  const Words chain = {"runtime.goexit",
                       "runtime.main",
                       "main.main",
                       at("main.outer", "go/main.go", "calls inlined"),
                       at("[main.inlined]", "go/main.go", "calls inner"),
                       "main.inner"};
  const Recording recording = record_goroutines("chain");
  expect_share(recording, 0.95, [&](const NamedSample& sample) {
    if (sample.has("main.leaf")) return sample.has_frames(chain + Words{"main.leaf"});
    if (sample.has("main.inner")) return sample.has_frames(chain);
    return sample.chain() == ";runtime.goexit;runtime.main;main.main;main.outer;";
  });
  EXPECT_GT(recording.total_in("samples", "main.leaf"), 0);
}

void Go::expect_stacks_from_the_vdso() {
  const Recording recording = record_goroutines("clock");
  expect_share(recording, 0.95, [](const NamedSample& sample) {
    return sample.chain().starts_with(";runtime.goexit;runtime.main;main.main;main.readClock;");
  });
  EXPECT_GT(recording.total("samples",
                            [](const NamedSample& sample) {
                              return std::ranges::count(sample.frames, "[vdso]", &NamedFrame::module) > 0;
                            }),
            20);
}

void Go::expect_roots_across_stack_switches() {
  // Only one sample in a hundred is in the signal handler.
  const Recording recording = record_warm("runtime", "2s");
  expect_share(recording, 0.98, [](const NamedSample& sample) {
    const std::string chain = sample.chain();
    return chain == ";" || chain.starts_with(";runtime.goexit;") || starts_in_scheduler(sample);
  });
  for (const char* crossed : {"runtime.systemstack", "runtime.sigtramp", "runtime.newstack"}) {
    const auto crosses = [&](const NamedSample& sample) { return sample.is_whole() && sample.has(crossed); };
    EXPECT_GT(recording.total("samples", crosses), 0) << crossed;
  }
}

TEST_P(Go, ShowsInlinedCallsAndIsFollowedAcrossTheVdsoStackSwitchesAndSignals) {
  expect_known_chain();
  expect_stacks_from_the_vdso();
  expect_roots_across_stack_switches();
}

TEST_P(GoWithC, IsFollowedFromGoToCAndBackAfterItsStackHasMoved) {
  const Words out = {"main._Cfunc_c_outer", "runtime.cgocall", "runtime.asmcgocall"};
  const Words back = {"c_outer", "callback", "crosscall2", "runtime.cgocallback"};
  const Words out_again = {"main._Cfunc_c_leaf", "runtime.cgocall", "runtime.asmcgocall", "c_leaf"};
  const Recording recording = record_goroutines("cgo");
  expect_share(recording, 0.95, [&](const NamedSample& sample) {
    return sample.chain().starts_with(";runtime.goexit;") && sample.has("main.callC") &&
           sample.has_frames(out) && sample.has_frames(back) &&
           (!sample.has("c_leaf") || sample.has_frames(out_again));
  });
  EXPECT_GT(recording.total_in("samples", "c_leaf"), 50);
}

GoBuild stripped() { return {"stripped", {"CGO_ENABLED=0", "go", "build", "-ldflags=-s -w"}}; }
GoBuild old_stripped() { return {"old_stripped", {"CGO_ENABLED=0", debian_go(), "build", "-ldflags=-s -w"}}; }
GoBuild cgo() { return {"cgo", {"CGO_ENABLED=1", "go", "build"}}; }
GoBuild old_cgo_stripped() {
  // Older versions of Go export the names of the C functions without being asked.
  return {"old_cgo_stripped",
          {"CGO_ENABLED=1", debian_go(), "build", "-ldflags=-s -w -extldflags=-rdynamic"}};
}

INSTANTIATE_TEST_SUITE_P(Languages, Go, testing::Values(stripped(), old_stripped()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Languages, GoWithC, testing::Values(cgo(), old_cgo_stripped()),
                         testing::PrintToStringParamName());

class Rust : public testing::TestWithParam<std::string> {};

TEST_P(Rust, ShowsAKnownChainWithItsInlinedCall) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  // The older mangling can only be asked for by an unstable option.
  build({"env", "RUSTC_BOOTSTRAP=1", "rustc", "-Zunstable-options", "-Csymbol-mangling-version=" + GetParam(),
         "-O", "-g", source("chain.rs"), "-o", folder / "chain"});
  const bool is_v0 = GetParam() == "v0";
  const std::string outer = is_v0 ? "chain::shop::outer::<u32>" : "chain::shop::outer";
  const std::string add = is_v0 ? "<chain::shop::Till>::add" : "chain::shop::Till::add";
  const Words chain = {"chain::main", at(outer, "chain.rs", "calls inlined"),
                       at("[chain::shop::inlined]", "chain.rs", "calls add"), add};
  const Recording recording = record({folder / "chain"});
  expect_share(recording, 0.95, [&](const NamedSample& sample) {
    return sample.chain().starts_with(";_start;") &&
           (sample.has(add) ? sample.has_frames(chain)
                            : sample.chain().ends_with(";chain::main;" + outer + ";"));
  });
  EXPECT_GT(recording.total_in("samples", add), 50);
}

INSTANTIATE_TEST_SUITE_P(Languages, Rust, testing::Values("legacy", "v0"),
                         [](const auto& test) { return test.param; });

#ifdef __x86_64__
void expect_whole_sleep(const Recording& recording, const std::string& chain) {
  const auto is_right = [&](const NamedSample& s) { return s.is_whole() && s.has_chain(chain); };
  EXPECT_GT(recording.total("blocked", is_right), 90e6) << recording.others(is_right, "blocked");
}

TEST(Languages, A32BitProcessIsUnwoundThroughItsVdsoAndASignalHandler) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  build({"gcc", "-m32", "-O1", "-g", "-fno-pie", "-nostdlib", "-static", source("bare.c"), "-o",
         folder / "bare"});
  if (run({"sh", "-c", folder / "bare"}).status != 0) GTEST_SKIP() << "this kernel runs no 32-bit programs";
  const Recording recording = record({folder / "bare"});
  const auto is_right = [](const NamedSample& s) {
    return s.is_whole() && s.has_chain("_start;run;interrupted;__kernel_vsyscall") &&
           s.has_frames({"handler", "leaf", "[inlined]"});
  };
  EXPECT_GE(recording.cpu_share(is_right), 0.9) << recording.others(is_right);
  expect_whole_sleep(recording, "_start;run;naps;__kernel_vsyscall");
}

TEST(Languages, AProgramOnMuslHasWholeStacksWithoutAnyTable) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  for (const char* linking : {"-pie", "-static"}) {
    SCOPED_TRACE(linking);
    build({"musl-gcc", "-O1", "-fno-asynchronous-unwind-tables", linking, source("in_libc.c"), "-o",
           folder / linking});
    const Recording recording = record({folder / linking});
    expect_share(recording, 0.97, [](const NamedSample& s) {
      return (s.chain().starts_with(";_start;") && s.has_chain("main;sorts")) ||
             s.has_chain("thread_main;prints");
    });
    EXPECT_GT(recording.total_in("samples", "memcpy"), 0);
    expect_whole_sleep(recording, "thread_main;naps;usleep");
  }
}

TEST(Languages, AGreenletsStackStartsWithItsOwnFrames) {
  WICK_NEEDS_ROOT();
  const Recording recording = record({"/usr/bin/python3", source("greenlets.py")});
  expect_share(recording.only([](const NamedSample& s) { return s.has("work"); }), 0.99,
               [](const NamedSample& s) {
                 return s.frames.back().module.find("_greenlet") != std::string::npos && !s.has("switch_at");
               });
}
#endif

TEST(Languages, AStrippedFunctionIsOneRowInEveryReport) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  const std::string profile = folder / "out.pb.gz";
  build({"strip", workload("split"), "-o", folder / "bare"});
  build({wick_program(), "record", "-o", profile, "--", folder / "bare", "200"});
  // objdump prints "ADDRESS <half> (File Offset: 0x1230):".
  const std::string listing = run({"objdump", "-F", "--disassemble=half", workload("split")}).out;
  const size_t offset = listing.find("0x", listing.find("<half> (File Offset"));
  const std::string name = "bare+" + listing.substr(offset, listing.find(')', offset) - offset);

  for (const Words& report : {Words{wick_program(), "top"}, Words{"go", "tool", "pprof", "-top"}}) {
    const std::string rows = run(report + Words{profile}).out;
    EXPECT_NE(rows.find(" " + name), std::string::npos) << name << "\n" << rows;
  }
  const Outcome annotated = run({wick_program(), "annotate", name, profile});
  EXPECT_EQ(annotated.status, 0) << annotated.err;
  EXPECT_NE(annotated.out.find("ret"), std::string::npos) << annotated.out;
}

}  // namespace
}  // namespace wick::test
